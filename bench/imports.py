"""The CPU time that a cold function spends on imports, from the zips that Chalice deploys."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bench.report import BenchError, Report, progress
from bench.service import ROOT
from infra import package

RUNS = 5
HEAVY = ("openstack", "paramiko", "yaql")
# What each function has loaded by its first answer, the resource types that it uses, and its target in seconds.
FUNCTIONS: dict[str, tuple[list[str], list[str], float]] = {
    "A guest's poll": (["api.entry", "api.guests.cfn"], [], 0.5),
    "A guest's signal": (["api.entry", "driver.requests"], ["OS::Heat::WaitConditionHandle"], 0.5),
    "`plan`, for servers": (["driver.plan"], ["OS::Nova::Server", "OS::Neutron::Port"], 1.2),
    "`act`, for servers": (["driver.act", "cloud.login"], ["OS::Nova::Server", "OS::Neutron::Port"], 1.2),
}
# Run with the standard library and the two zips alone. It makes clients, and calls none.
_PROBE = """
import importlib, json, sys, time
task, libraries, modules, types = json.loads(sys.argv[1])
sys.path[:0] = [task, libraries]
began = time.process_time()
import app
for name in modules:
    importlib.import_module(f"chalicelib.{name}")
for name in types:
    importlib.import_module("chalicelib.resources.registry").get(name)
imported = time.process_time()
from chalicelib.store import aws, items
items.Item._get_connection().connection.client, aws.client("kms")
print(json.dumps([imported - began, time.process_time() - imported, list(sys.modules)]))
"""
_NOWHERE = {
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def _run(folder: Path, *command: str) -> str:
    variables = {name: value for name, value in os.environ.items() if name != "AWS_PROFILE"} | _NOWHERE
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _package(folder: Path) -> tuple[Path, Path]:
    """Packages a copy, as Chalice writes to its project. Returns the unpacked application and libraries."""
    project = folder / "project"
    for name in ("chalicelib", "infra", ".chalice"):
        shutil.copytree(
            ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__", "deploy*s", "deployed")
        )
    for name in ("app.py", "requirements.txt"):
        shutil.copy(ROOT / name, project)
    config = project / ".chalice/config.json"
    stages = {"stages": {"bench": {"iam_role_arn": "arn:aws:iam::123456789012:role/unused"}}}
    config.write_text(json.dumps(json.loads(config.read_text()) | stages))
    _run(project, str(Path(sys.executable).with_name("chalice")), "package", "--stage", "bench", "out")
    for name, place in (("deployment", "task"), ("layer-deployment", "opt")):
        with zipfile.ZipFile(project / f"out/{name}.zip") as archive:
            archive.extractall(folder / place)
    return folder / "task", next(folder.glob("opt/python/lib/*/site-packages"))


def families(loaded: list[str]) -> list[str]:
    """The folders of resource types from which more than the index has been loaded."""
    parts = (name.split(".") for name in loaded if name.startswith("chalicelib.resources."))
    return sorted({each[2] for each in parts if len(each) > 3})


def run() -> Report:
    report, rows, unwanted = Report(), [], set[str]()
    with tempfile.TemporaryDirectory() as folder:
        progress("imports: packaging")
        task, libraries = _package(Path(folder))
        for name, (modules, types, limit) in FUNCTIONS.items():
            given = json.dumps([str(task), str(libraries), modules, types])
            probes = (_run(task, package.interpreter(), "-I", "-S", "-B", "-c", _PROBE, given) for _ in range(RUNS))
            imports, clients, loaded = sorted(map(json.loads, probes))[RUNS // 2]
            heavy = [each for each in HEAVY if each in loaded]
            unwanted.update(set(heavy) - ({"openstack"} if "cloud.login" in modules else set()))
            rows.append((name, f"{imports:.2f}", f"{clients:.2f}", ", ".join(heavy), ", ".join(families(loaded))))
            report.target(f"{name}: under {limit} s of imports", f"{imports:.2f} s", imports < limit)
    report.table(("Cold start", "Imports, s", "Making AWS clients, s", "Large libraries", "Resource families"), rows)
    report.target("No large library loads unless it is used", ", ".join(sorted(unwanted)) or "none does", not unwanted)
    return report
