"""`make deploy`: the checks and the package; only then the CloudFormation stack, Chalice, and what it leaves."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import boto3
import click
from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.cli.client import http_url
from infra import checks, core, finishing, package, passwords, restored_table
from infra.stage import FUNCTIONS, ROOT, Stage


def _session(stage: Stage) -> boto3.Session:
    session = boto3.Session()
    if not session.region_name:
        raise click.ClickException("No AWS region is set. Set AWS_DEFAULT_REGION, or give your profile a region.")
    here = f"{session.region_name}/{session.client('sts').get_caller_identity()['Account']}"
    known = "/".join(stage.variables.get("LATENT_STATE_MACHINE", "").split(":")[3:5])
    if known and known != here:
        raise click.ClickException(
            f"The stage {stage.name} lives in {known}, but your AWS settings name {here}. "
            "Set AWS_PROFILE and AWS_DEFAULT_REGION, or choose another STAGE."
        )
    click.echo(f"Checking the stage {stage.name} in {here}")
    return session


def _deployed(session: boto3.Session, stage: Stage) -> list[dict[str, Any]]:
    """The functions as they are. AWS knows them even if this checkout's configuration is new, or was edited."""
    client, found = session.client("lambda"), []
    for name in FUNCTIONS:
        with contextlib.suppress(client.exceptions.ResourceNotFoundException):
            found.append(client.get_function_configuration(FunctionName=stage.function_name(name)))
    return found


def _in_use(functions: list[dict[str, Any]], setting: str) -> set[str]:
    return {value for each in functions if (value := each.get("Environment", {}).get("Variables", {}).get(setting))}


def _apply_core(session: boto3.Session, stage: Stage, table: str | None, *, was_in_vpc: bool) -> dict[str, str]:
    # Lambda needs the role's rights for 20 minutes after a function has left a VPC. The deploy after that drops them.
    in_vpc = was_in_vpc or "subnet_ids" in stage.function("act")
    parameters = {
        "Stage": stage.name,
        "InVpc": str(in_vpc).lower(),
        "Tracing": str(bool(stage.values.get("xray"))).lower(),
        "Boundary": stage.own.get("boundary", ""),
        **({} if table is None else {"RestoredTable": table}),
    }
    client, name, tags = session.client("cloudformation"), stage.function_name(), stage.values.get("tags", {})
    click.echo(f"Deploying the CloudFormation stack {name}")
    if not core.exists(client, name):  # A create that fails must be able to delete what it has made.
        core.apply(client, name, core.template(), parameters | {"Protected": "false"}, tags)
    outputs = core.apply(client, name, core.template(), parameters | {"Protected": "true"}, tags)
    client.update_termination_protection(StackName=name, EnableTerminationProtection=True)
    return outputs


def _deploy(stage: Stage, table: str | None, moved_from: str | None) -> dict[str, str]:
    session = _session(stage)
    before = _deployed(session, stage)
    for known in _in_use(before, "LATENT_AUTH_URL") - {stage.variables["LATENT_AUTH_URL"]}:
        stage.require_same_cloud(known, stage.variables["LATENT_AUTH_URL"], moved_from)
    if faults := checks.before_deploy(session, stage, table) or passwords.gather(session.client("ssm"), stage):
        raise click.ClickException("\n  ".join(["Nothing was changed.", *faults]))
    click.echo(f"Building the package for {package.RUNTIME}")
    package.application()
    package.libraries()

    passwords.store(session.client("ssm"), stage)
    outputs = _apply_core(
        session, stage, table, was_in_vpc=any(f.get("VpcConfig", {}).get("SubnetIds") for f in before)
    )
    if table:
        restored_table.protect(session.client("dynamodb"), table)
    if outputs["Table"] not in _in_use(before, "LATENT_TABLE"):
        restored_table.hold(session.client("dynamodb"), outputs["Table"])
    stage.set_outputs(outputs)
    stage.save()

    finishing.recover_api(session.client("apigateway"), stage)
    chalice = [str(Path(sys.executable).with_name("chalice")), "deploy", "--stage", stage.name]
    if status := subprocess.run([*chalice, "--connection-timeout", "300"], cwd=ROOT).returncode:
        sys.exit(status)
    finishing.finish_functions(session, stage)
    finishing.finish_api(session, stage, outputs["AccessLogs"])
    stage.save()
    return outputs


@click.command()
@click.argument("name", metavar="STAGE")
@click.option("--auth-url", callback=http_url)
@click.option("--moved-from")
@click.option("--ca-bundle")
@click.option("--domain")
@click.option("--certificate")
@click.option("--subnets")
@click.option("--security-groups")
@click.option("--reserve")
@click.option("--table")
@click.option("--throttle")
@click.option("--allow")
@click.option("--vpc-endpoints")
@click.option("--waf")
@click.option("--tracing")
@click.option("--boundary")
@click.option("--tags")
@click.option("--setting", "typed", multiple=True, help="The name of an environment variable to take as a setting.")
def deploy(name: str, typed: tuple[str, ...], **options: str | None) -> None:
    """Deploy a stage. docs/deploy.md explains the options, which are remembered."""
    # No hyphen: the API of a stage `a-plan` would have the name of the stage `a`'s plan function.
    if not re.fullmatch(r"[a-z][a-z0-9]{0,19}", name):
        raise click.UsageError("STAGE is up to 20 lower-case letters and digits, and starts with a letter.")
    stage = Stage.load(name)
    stage.set_domain(options["domain"], options["certificate"])
    stage.set_vpc(options["subnets"], options["security_groups"])
    stage.set_concurrency(options["reserve"])
    stage.set_throttle(options["throttle"])
    stage.set_access(options["allow"], options["vpc_endpoints"], options["waf"])
    stage.set_governance(options["tracing"], options["boundary"], options["tags"])
    stage.set_cloud(options["auth_url"], options["ca_bundle"], options["moved_from"])
    # Out of the environment, or Chalice would inherit the passwords.
    stage.set_settings({key: os.environ.pop(key, "") for key in typed})
    try:
        outputs = _deploy(stage, options["table"], options["moved_from"])
    except (BotoCoreError, ClientError) as error:
        raise click.ClickException(f"AWS: {error}") from None
    except OSError as error:
        raise click.ClickException(str(error)) from None
    url = stage.variables.get("LATENT_PUBLIC_URL") or finishing.api_record(stage)["rest_api_url"].rstrip("/")
    click.echo(
        f"\nAlarms go to {outputs['AlarmTopic']}; subscribe to it.\n"
        "With your OpenStack login in the environment, check the deployment:\n"
        f"  .venv/bin/latent doctor --url {url}"
    )


if __name__ == "__main__":
    deploy(prog_name="make deploy")
