import json
import re
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import trustme
from click import UsageError
from click.testing import CliRunner
from packaging.requirements import Requirement

from chalicelib.cloud.client import LANDING
from chalicelib.driver.attendance import ATTEMPT
from chalicelib.settings import Settings
from chalicelib.store import keyring
from infra import checks, client_certificate, core, package, rotate
from infra.stage import CONFIG, FUNCTIONS, Stage
from tests.support import policies
from tests.support.server import ROOT

MANUAL = "".join((ROOT / "docs" / name).read_text() for name in ("deploy.md", "limits.md", "guests.md"))


def test_the_lock_has_what_pyproject_asks_for_and_names_no_host():
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    lock = (ROOT / "requirements.txt").read_text()
    locked = dict(re.findall(r"^([\w-]+)==(\S+) \\$", lock, re.MULTILINE)) | {"chalice": package.CHALICE}
    wanted = [each for each in declared if each.name not in ("click", "rich")]
    assert [each for each in wanted if each.name not in locked or locked[each.name] not in each.specifier] == []
    assert "://" not in lock and f"chalice=={package.CHALICE}" in (ROOT / "make/deploy.mk").read_text()


@pytest.mark.parametrize("function", policies.FUNCTIONS)
def test_no_role_has_a_wildcard_action_or_can_scan(function):
    grants = policies.grants(function)
    assert not [action for action, _ in grants if "*" in action or action == "dynamodb:Scan"]
    assert {action for action, resource in grants if resource == "anything"} <= {"states:SendTaskSuccess"}


def test_a_call_outside_a_role_is_noticed():
    call = {"service": "dynamodb", "operation": "TransactWriteItems", "writes": ["Delete"], "index": None}
    assert policies.denied([call | {"handler": "plan"}]) == set()
    assert policies.denied([call | {"handler": "park"}]) == {("park", "dynamodb:DeleteItem", "table")}


def test_every_function_has_a_role_and_a_timeout():
    from chalicelib.local.shipped import chalice_module

    app = chalice_module().app
    names = {"api_handler", *(each.name for each in app.pure_lambda_functions + app.event_sources)}
    assert names == set(FUNCTIONS.values()) == set(json.loads(CONFIG.read_text())["lambda_functions"])
    assert set(FUNCTIONS) == set(policies.FUNCTIONS)


def test_act_is_dead_and_its_calls_have_landed_before_its_attempt_ends():
    assert json.loads(CONFIG.read_text())["lambda_functions"]["act"]["lambda_timeout"] + LANDING < ATTEMPT


def test_the_template_fits_in_a_request_to_cloudformation():
    assert len(json.dumps(core.template())) < 51_200


def test_the_manual_has_every_alarm_and_setting():
    resources = core.template()["Resources"].values()
    alarms = [each["Properties"]["AlarmName"]["Fn::Sub"] for each in resources if each["Type"].endswith("::Alarm")]
    names = [alarm.removeprefix("latent-${Stage}-") for alarm in alarms]
    names += [
        f"LATENT_{field.name.upper()}" for field in fields(Settings) if field.name not in ("started_at", "outbox")
    ]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_an_option_is_remembered_until_it_is_emptied():
    stage = Stage({}, "prod")
    stage.set_domain("heat.example.com", "arn:certificate")
    stage.set_concurrency("api=10")
    stage.set_domain(None, None)
    stage.set_concurrency(None)
    assert stage.variables["LATENT_PUBLIC_URL"] == "https://heat.example.com"
    assert stage.function("api") == {"reserved_concurrency": 10}
    stage.set_domain("", "")
    stage.set_concurrency("")
    assert not stage.variables and not stage.function("api") and "api_gateway_custom_domain" not in stage.values


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("set_cloud", (None, None), "AUTH_URL"),
        ("set_cloud", ("https://keystone.example.com", __file__), "not a file of PEM"),
        ("set_domain", ("heat.example.com", None), "CERTIFICATE"),
        ("set_vpc", ("subnet-1", None), "SECURITY_GROUPS"),
        ("set_concurrency", ("api=0",), "RESERVE"),
        ("set_concurrency", ("worker=5",), "RESERVE"),
        ("set_throttle", ("0",), "THROTTLE"),
        ("set_access", ("10.0.0.1/8", None, None), "ALLOW"),
        ("set_access", ("10.0.0.0/8", "vpce-1", None), "neither ALLOW"),
        ("set_governance", ("yes", None, None), "TRACING"),
        ("set_governance", (None, "admins", None), "BOUNDARY"),
        ("set_governance", (None, None, "team"), "TAGS"),
        ("set_settings", ({"LATENT_TABLE": "other"},), "itself"),
    ],
)
def test_a_bad_option_is_refused_by_name(method, given, message):
    with pytest.raises(UsageError, match=message):
        getattr(Stage({}, "prod"), method)(*given)


def test_a_deployed_stage_keeps_its_keystone_unless_that_has_moved():
    stage, first, second = Stage({}, "prod"), "https://one.example.com", "https://two.example.com/v3"
    stage.set_cloud(second, None)
    stage.set_cloud(first, None)
    stage.variables["LATENT_STATE_MACHINE"] = "arn"
    stage.set_cloud(f"{first}/v3/", None)
    for moved_from in (None, second):
        with pytest.raises(UsageError, match=f"MOVED_FROM={first}"):
            stage.set_cloud(second, None, moved_from)
    stage.set_cloud(second, None, first)
    assert stage.variables["LATENT_AUTH_URL"] == second


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"LATENT_TRUSTEE_PASSWORD": "hunter2"}, "Parameter Store"),
        ({"LATENT_MAX_STACK": "5"}, "Did you mean LATENT_MAX_STACKS?"),
        ({"LATENT_MAX_STACKS": 5}, "in quotes"),
        ({"LATENT_MAX_STACKS": "many"}, "of type int"),
        ({"LATENT_CA_BUNDLE": "/etc/ca.pem"}, "would not be in the package"),
        ({"LATENT_CLIENT_CERT": "chalicelib/ca/client.pem"}, "Parameter Store"),
        ({"LATENT_CLIENT_KEY": "chalicelib/ca/client.key"}, "Parameter Store"),
        ({"LATENT_HIDDEN_TAGS": "x" * 5000}, "4096 bytes"),
    ],
)
def test_a_bad_setting_is_refused_by_name(variables, message):
    (fault,) = checks.variables(variables)
    assert message in fault and "hunter2" not in fault


@pytest.fixture
def pems(tmp_path):
    authority = trustme.CA()
    client = authority.issue_cert("latent")
    certificate, key = client.cert_chain_pems[0].bytes(), client.private_key_pem.bytes()
    files = {"cert": certificate, "key": key, "other": authority.private_key_pem.bytes()}
    files["both"] = "Bag Attributes: é\n".encode("latin-1") + key + certificate
    files["long"] = certificate + authority.cert_pem.bytes() * 20
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return lambda name: name and str(tmp_path / name)


@pytest.mark.parametrize("files", [("cert", "key"), ("both", "")])
def test_a_client_certificate_is_kept_in_parameter_store_alone(pems, files):
    config = {}
    stage = Stage(config, "prod")
    stage.set_settings({"LATENT_CLIENT_CERT": pems(files[0]), "LATENT_CLIENT_KEY": pems(files[1])})
    assert stage.passwords == {"LATENT_CLIENT_CERT": Path(pems("cert")).read_text() + Path(pems("key")).read_text()}
    assert (stage.files, checks.variables(stage.variables)) == ({}, [])

    later = Stage(config, "prod")
    later.set_settings({})
    assert (later.passwords, later.variables["LATENT_CLIENT_CERT"]) == ({}, "/latent/prod/client_cert")
    later.set_settings({"LATENT_CLIENT_CERT": ""})
    assert "LATENT_CLIENT_CERT" not in later.variables


@pytest.mark.parametrize(
    ("certificate", "key", "message"),
    [("cert", "", "its key"), ("cert", "other", "its key"), ("", "key", "Give both"), ("long", "key", "holds 8192")],
)
def test_a_client_certificate_that_would_not_work_is_refused(pems, certificate, key, message):
    with pytest.raises(UsageError, match=message):
        Stage({}, "prod").set_settings({"LATENT_CLIENT_CERT": pems(certificate), "LATENT_CLIENT_KEY": pems(key)})


def test_a_private_key_that_would_be_in_the_package_is_refused(pems, tmp_path, monkeypatch):
    monkeypatch.setattr(client_certificate, "_SHIPPED", tmp_path)
    with pytest.raises(UsageError, match="Move the file out"):
        Stage({}, "prod").set_settings({"LATENT_CLIENT_CERT": pems("both")})
    Path(pems("bundle")).write_bytes(Path(pems("cert")).read_bytes() + Path(pems("key")).read_bytes())
    with pytest.raises(UsageError, match="Take the private key out"):
        Stage({}, "prod").set_cloud("https://keystone.example.com", pems("bundle"))


def test_the_roles_may_use_the_key_in_the_context_that_the_code_gives():
    roles = [each for each in core.template()["Resources"].values() if each["Type"] == "AWS::IAM::Role"]
    statements = [each for role in roles for each in role["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]]
    context = {"StringEquals": {f"kms:EncryptionContext:{key}": value for key, value in keyring.CONTEXT.items()}}
    assert [each["Condition"] for each in statements if "kms:Decrypt" in each["Action"]] == [context] * 5


def test_the_package_keeps_the_model_of_every_service_that_the_code_calls():
    source = "".join(path.read_text() for path in (ROOT / "chalicelib").rglob("*.py"))
    called = {"dynamodb", "ssm", *re.findall(r'aws\.client\("(\w+)"\)', source)}
    assert [name for name in (*called, "ec2") if package._UNUSED.match(f"botocore/data/{name}")] == ["ec2"]


def test_a_configuration_that_is_not_json_is_named_by_rotate_key(tmp_path, monkeypatch):
    (path := tmp_path / "config.json").write_text('{"stages": {},}')
    monkeypatch.setattr("infra.stage.CONFIG", path)
    done = CliRunner().invoke(rotate.rotate, ["prod"], catch_exceptions=False)
    assert done.exit_code == 1 and f"{path} is not JSON" in done.output
