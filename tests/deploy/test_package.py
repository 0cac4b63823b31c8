import hashlib
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from infra import package
from tests.deploy.checkout import Checkout

pytestmark = pytest.mark.timeout(900)
MB = 1000 * 1000
NOWHERE = "http://127.0.0.1:1"  # Packaging calls no service.
BUILD = "from infra import package; print(package.application(), package.libraries())"

# Run with the standard library and the two zips alone.
IMPORT_ALL = """
import importlib, importlib.machinery, pathlib, sys
sys.path[:0] = sys.argv[1:]
compiled = []
loader = importlib.machinery.SourceFileLoader
original = loader.source_to_code
loader.source_to_code = lambda self, data, path, **named: compiled.append(path) or original(self, data, path, **named)
import app, boto3, collections.abc, openstack, paramiko, yaql
for path in sorted(pathlib.Path("chalicelib").rglob("*.py")):
    importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
for service in ("dynamodb", "events", "kms", "lambda", "s3", "ssm", "stepfunctions"):
    boto3.client(service)
print([path for path in compiled if path.startswith(tuple(sys.argv[1:]))])
"""


@pytest.fixture(scope="module")
def zips(checkout):
    checkout.configure(lambda config: config["stages"].update(packaged={"iam_role_arn": "arn:aws:iam::1:role/r"}))
    checkout.run(NOWHERE, "chalice", "package", "--stage", "packaged", "out")
    return checkout.path / "out/deployment.zip", checkout.path / "out/layer-deployment.zip"


def test_it_is_within_lambdas_limits(zips):
    zipped = [path.stat().st_size for path in zips]
    unzipped = sum(entry.file_size for path in zips for entry in zipfile.ZipFile(path).infolist())
    print(f"zipped {zipped}, unzipped {unzipped}")
    assert max(zipped) < 50 * MB
    assert unzipped < 250 * MB


def test_every_module_imports_from_the_zips_alone_and_none_is_compiled(zips, tmp_path):
    task, opt = tmp_path / "task", tmp_path / "opt"
    for path, folder in zip(zips, (task, opt), strict=True):
        zipfile.ZipFile(path).extractall(folder)
    assert not (task / "chalicelib/local").exists()
    (libraries,) = opt.glob("python/lib/*/site-packages")
    command = [package.interpreter(), "-I", "-S", "-B", "-c", IMPORT_ALL, task, libraries]
    done = subprocess.run(command, cwd=task, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stdout + done.stderr


def test_the_zip_has_every_file_that_the_service_reads(checkout, zips):
    files = [path.relative_to(checkout.path) for path in (checkout.path / "chalicelib").rglob("*") if path.is_file()]
    data = {str(path) for path in files if path.suffix not in (".py", ".pyc") and path.parts[1] not in ("cli", "local")}
    assert data and data <= set(zipfile.ZipFile(zips[0]).namelist())


def test_another_checkout_with_another_umask_builds_the_same_readable_bytes(tmp_path):
    other = Checkout(tmp_path).fill()
    shutil.rmtree(tmp_path / ".chalice/deployments")
    (tmp_path / "app.py").chmod(0o600)
    built = other.run(NOWHERE, "sh", "-c", f"umask 077 && python -c '{BUILD}'").stdout.split()
    assert [digest(path) for path in built] == [digest(package.application()), digest(package.libraries())]
    assert {entry.external_attr >> 16 for path in built for entry in zipfile.ZipFile(path).infolist()} == {0o100644}


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"^bcrypt==.*?(?=^\w)", ""),
        (r"(?<=--hash=sha256:)\w{4}", "0000"),
        (r"^msgspec==.*?(?=^\w)", f"msgspec==0.19.0 --hash=sha256:{'0' * 64}\n"),
    ],
    ids=["a package is missing", "a download differs", "no wheel fits Lambda"],
)
def test_a_bad_lock_fails_the_build_and_leaves_no_zip(tmp_path, pattern, replacement):
    other, lock = Checkout(tmp_path).fill(), tmp_path / "requirements.txt"
    shutil.rmtree(tmp_path / ".chalice/deployments")
    lock.write_text(re.sub(pattern, replacement, lock.read_text(), flags=re.MULTILINE | re.DOTALL))
    done = other.run(NOWHERE, "python", "-c", "from infra import package; package.libraries()", check=False)
    assert done.returncode and "there is no package" in done.stderr
    assert list((tmp_path / ".chalice/deployments").iterdir()) == []


def test_a_file_that_cannot_be_read_fails_the_build(tmp_path):
    other = Checkout(tmp_path).fill()
    (tmp_path / "chalicelib/dangling.py").symlink_to("nowhere")
    done = other.run(NOWHERE, "python", "-c", BUILD, check=False)
    assert done.returncode and "dangling.py" in done.stderr


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
