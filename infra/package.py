"""The two zips that Lambda runs. The same sources and lock give the same bytes, whoever builds them.

Lambda's file system is read-only, so without bytecode in the zip every cold start compiles all that it imports. Room
for the bytecode comes from leaving out what never runs there.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import chalice
import click

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "requirements.txt"
PYTHON = "3.14"
RUNTIME = f"python{PYTHON}"
# The hooks replace private parts of Chalice, and its router goes into the package from the deployer's copy.
CHALICE = "1.34.0"
# Lambda's Amazon Linux 2023. With no source distribution allowed, nothing is built for the deployer's machine.
_TARGET = ("--python-version", PYTHON, "--python-platform", "x86_64-manylinux_2_34", "--only-binary", ":all:")
_NOT_IN_THE_LAYER = ("chalice", "click", "rich")
_AWS_SERVICES = "dynamodb|events|kms|lambda|s3|ssm|stepfunctions|sts"
_UNUSED = re.compile(
    rf"""
    .*__pycache__$
    | chalicelib/(cli|local)$
    | bin$ | \.lock$                                  # These tell of the deployer's machine,
    | [^/]+\.dist-info/RECORD$                        # and this has their digests.
    | (openstack|keystoneauth1|yaql|pbr)/tests$
    | botocore/data/(?!({_AWS_SERVICES})$)[^/.]+$
    """,
    re.VERBOSE,
)


def lock(*options: str) -> None:
    """Writes requirements.txt from pyproject.toml. It keeps the versions that are there, short of --upgrade."""
    form = ("--generate-hashes", "--no-annotate", "--custom-compile-command", "make lock", "--output-file", str(LOCK))
    sources = (str(ROOT / "pyproject.toml"), "--excludes", "-")
    _uv("pip", "compile", *sources, *_TARGET, *form, *options, given="\n".join(_NOT_IN_THE_LAYER))


@functools.cache
def interpreter() -> str:
    """One of Lambda's version. uv fetches it if this machine has none."""
    return _uv("run", "--no-project", "--python", PYTHON, "python", "-c", "import sys; print(sys.executable)").strip()


def libraries() -> Path:
    def fill(folder: Path) -> None:
        where = ("--python", interpreter(), "--target", str(folder), "--link-mode", "copy")
        _uv("pip", "install", *where, *_TARGET, "--require-hashes", "--requirements", str(LOCK))

    return _built("libraries", [LOCK], fill, "/opt", f"python/lib/{RUNTIME}/site-packages")


def application() -> Path:
    if chalice.__version__ != CHALICE:
        raise click.ClickException(f"This is Chalice {chalice.__version__}. make deploy installs {CHALICE}.")
    router = Path(chalice.__file__).parent
    files = {"app.py": ROOT / "app.py"} | {f"chalice/{name}": router / name for name in ("__init__.py", "app.py")}
    files |= {name: ROOT / name for name in _shipped(ROOT, ROOT / "chalicelib")}

    def fill(folder: Path) -> None:
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)

    return _built("application", list(files.values()), fill, "/var/task", "")


def _shipped(root: Path, folder: Path) -> Iterator[str]:
    """Unlike os.walk, this fails on a folder that it cannot read."""
    for path in sorted(folder.iterdir()):
        if not _UNUSED.match(name := path.relative_to(root).as_posix()):
            yield from _shipped(root, path) if path.is_dir() else [name]


def _built(kind: str, sources: list[Path], fill: Callable[[Path], None], mount: str, prefix: str) -> Path:
    """Only a finished zip gets the name by which a later build finds it."""
    digest = hashlib.sha256()
    for path in (Path(__file__), *sources):
        digest.update(os.path.relpath(path, ROOT).encode() + hashlib.sha256(path.read_bytes()).digest())
    target = ROOT / ".chalice/deployments" / f"{kind}-{digest.hexdigest()[:32]}.zip"
    if target.exists():
        return target
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        folder, draft = Path(work, "files"), Path(work, "draft.zip")
        fill(folder)
        names = list(_shipped(folder, folder))
        names += _compile(folder, names, f"{mount}/{prefix}")
        with zipfile.ZipFile(draft, "w") as archive:
            for name in names:
                entry = zipfile.ZipInfo(Path(prefix, name).as_posix())
                entry.external_attr = 0o100644 << 16  # Lambda reads as another user, whatever the deployer's umask.
                archive.writestr(entry, (folder / name).read_bytes(), zipfile.ZIP_DEFLATED)
        draft.replace(target)
    return target


def _compile(folder: Path, names: list[str], place: str) -> list[str]:
    """The .pyc files are of the unchecked kind (PEP 552), as a zip keeps no true times to check against."""
    modules = [Path(name) for name in names if name.endswith(".py") and not name.startswith("setuptools/")]
    options = ("-q", "--invalidation-mode", "unchecked-hash", "-s", str(folder), "-p", place, "-i", "-")
    listed = "\n".join(str(folder / each) for each in modules)
    _run("Compiling", interpreter(), "-I", "-B", "-W", "ignore", "-m", "compileall", *options, given=listed)
    tag = f"cpython-{PYTHON.replace('.', '')}"
    return [(each.parent / "__pycache__" / f"{each.stem}.{tag}.pyc").as_posix() for each in modules]


def _uv(*arguments: str, given: str = "") -> str:
    return _run(f"uv {' '.join(arguments[:2])}", sys.executable, "-m", "uv", *arguments, given=given)


def _run(what: str, *command: str, given: str) -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{what} failed, so there is no package:\n{done.stdout}{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    lock(*sys.argv[1:])
