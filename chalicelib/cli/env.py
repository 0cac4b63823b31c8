"""`latent env`."""

from __future__ import annotations

import json
import os
import shlex

import click

from chalicelib.cli.client import Api, connect, service_options


def has_front(api: Api) -> bool:
    return api.send("GET", f"{api.root}/identity/v3", authenticated=False).ok


def _exports(**variables: str) -> str:
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())


def _hcl(text: str) -> str:
    return json.dumps(text).replace("${", "$${").replace("%{", "%%{")


def _through_front(api: Api, client: str, os_cloud: str | None) -> str:
    front = f"{api.root}/identity/v3"
    if os_cloud:
        # Most clients prefer clouds.yaml to the environment.
        click.echo(f"Your login is in clouds.yaml. For the cloud {os_cloud} there, set auth_url: {front}", err=True)
    if client == "terraform":
        return f'provider "openstack" {{\n  auth_url = {_hcl(front)}\n}}'
    return _exports(LATENT_URL=api.root, OS_AUTH_URL=front)


def _direct(api: Api, client: str) -> str:
    if client == "terraform":
        return f'provider "openstack" {{\n  endpoint_overrides = {{ orchestration = {_hcl(api.endpoint + "/")} }}\n}}'
    if client == "sdk":
        return _exports(LATENT_URL=api.root, OS_ORCHESTRATION_ENDPOINT_OVERRIDE=api.endpoint)
    # `openstack stack` ignores overrides. It can only be given a token and one endpoint, in place of a login.
    click.echo("These settings hold a token, and only `openstack stack` works with them: use a subshell.", err=True)
    login = [name for name in sorted(os.environ) if name.startswith("OS_") and name not in ("OS_CACERT", "OS_INSECURE")]
    token = api.cloud.session.get_token() or ""
    exports = _exports(OS_AUTH_TYPE="admin_token", OS_ENDPOINT=api.endpoint, OS_TOKEN=token)
    return f"unset {shlex.join(login)}\n{exports}" if login else exports


@click.command()
@service_options
@click.option(
    "--client",
    type=click.Choice(["openstack", "sdk", "terraform"]),
    default="openstack",
    show_default=True,
    help="sdk is openstacksdk and Ansible; terraform is OpenTofu too.",
)
@click.option("--front/--no-front", default=None, help="Log in through the Keystone front. Default: if it is on.")
def env(url: str | None, os_cloud: str | None, client: str, front: bool | None) -> None:
    """Print the settings that point a stock client at the service.

    \b
    eval "$(latent env --url https://latent.example.com)"
    """
    api = connect(url, os_cloud)
    api.call("GET", "/stacks", limit=1)  # Passwords are not pointed at something that is not the service.
    available = front is not False and has_front(api)
    if front and not available:
        raise click.ClickException(f"{api.root} has its Keystone front switched off. Use --no-front.")
    click.echo(_through_front(api, client, os_cloud) if available else _direct(api, client))
