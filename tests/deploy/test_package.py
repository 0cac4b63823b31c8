import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.timeout(900)
MB = 1000 * 1000
NOWHERE = "http://127.0.0.1:1"  # Packaging calls no service.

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
for service in ("dynamodb", "events", "kms", "s3", "stepfunctions"):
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
    command = [sys.executable, "-I", "-S", "-B", "-c", IMPORT_ALL, task, libraries]
    done = subprocess.run(command, cwd=task, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stdout + done.stderr


def test_the_zip_has_every_file_that_the_service_reads(checkout, zips):
    files = [path.relative_to(checkout.path) for path in (checkout.path / "chalicelib").rglob("*") if path.is_file()]
    data = {str(path) for path in files if path.suffix not in (".py", ".pyc") and path.parts[1] not in ("cli", "local")}
    assert data and data <= set(zipfile.ZipFile(zips[0]).namelist())
