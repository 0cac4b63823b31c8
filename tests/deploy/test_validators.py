import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from chalicelib.local import machine
from infra import core
from tests.support.server import ROOT

TOOLS = Path(sys.prefix)
OFFLINE = {"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"}


@pytest.fixture(params=[core.template, core.gateway_logs])
def template(request, tmp_path):
    (tmp_path / "template.json").write_text(json.dumps(request.param(), indent=1))
    return tmp_path / "template.json"


def test_cfn_lint_is_clean(template):
    done = subprocess.run([TOOLS / "bin/cfn-lint", template], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_checkov_finds_only_what_is_explained(template):
    command = [ROOT / ".venv-checkov/bin/checkov", "--file", template, "--config-file", ROOT / "infra/checkov.yaml"]
    command += ["--skip-download", "--compact", "--quiet"]
    done = subprocess.run(command, env=os.environ | OFFLINE, capture_output=True, text=True)
    assert done.returncode == 0 and "Failed checks: 0" in done.stdout, done.stdout + done.stderr


def test_the_dashboard_is_json():
    body, _ = core.template()["Resources"]["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"]
    assert all(widget["properties"]["metrics"] for widget in json.loads(body)["widgets"])


@pytest.mark.parametrize("next_state", ["Plan", "Nowhere"])
def test_an_independent_validator_accepts_the_state_machine_and_not_a_broken_one(tmp_path, next_state):
    definition = tmp_path / "machine.json"
    definition.write_text(machine.definition().replace('"Next": "Plan"', f'"Next": "{next_state}"'))
    command = [TOOLS / "node_modules/.bin/asl-validator", "--json-path", definition]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0) == (next_state == "Plan"), done.stdout + done.stderr
