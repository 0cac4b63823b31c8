"""`latent serve`, and what it shares with the other commands that work on a state folder."""

from __future__ import annotations

import contextlib
import importlib.util
import ipaddress
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chalicelib.cli.client import http_url

if TYPE_CHECKING:
    from chalicelib.local.listener import Address, Network
    from chalicelib.local.runtime import Runtime

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=".latent",
    show_default=True,
    help="The folder that keeps the stacks.",
)
key_option = click.option(
    "--key-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The master key. Default: systemd's credential `key`, or latent/key in your configuration folder.",
)


def _missing_extra() -> str:
    """It names the extra's own packages, because Latent may have come from a file or a git URL."""
    from importlib.metadata import requires

    declared = (line.partition(";") for line in requires("latent-heat") or ())
    packages = [package.strip() for package, _, marker in declared if "local" in marker]
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return f"The local runtime is not installed. Install Latent as latent-heat[local], or run: {command}"


@contextlib.contextmanager
def local_errors() -> Iterator[None]:
    """Around any use of chalicelib.local: its refusals become the command's errors."""
    if not all(map(importlib.util.find_spec, ("lark", "prometheus_client", "standardwebhooks", "tornado"))):
        raise click.ClickException(_missing_extra())
    from chalicelib.local.database import StateError

    try:
        yield
    except (StateError, OSError) as error:
        raise click.ClickException(str(error)) from None


@contextlib.contextmanager
def local_runtime(*args: Any, **options: Any) -> Iterator[Runtime]:
    with local_errors():
        from chalicelib.local import checks, logs, runtime

        checks.variables()
        logs.log_to_stderr()
        with runtime.start(*args, **options, in_process=False) as started:
            yield started


@click.command()
@click.option(
    "--host",
    type=ipaddress.ip_address,
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The IP address to listen on. 0.0.0.0 or :: means all.",
)
@click.option("--port", type=click.IntRange(0, 65535), help="Default: the state folder's, or 8004. 0 picks a free one.")
@state_option
@key_option
@click.option(
    "--auth-url", metavar="URL", callback=http_url, help="A real cloud's Keystone. Default: simulate a cloud."
)
@click.option("--tls-cert", type=_FILE, help="The certificate and its chain, in PEM.")
@click.option("--tls-key", type=_FILE, help="The certificate's private key, in PEM.")
@click.option(
    "--trusted-proxy",
    "proxies",
    type=ipaddress.ip_network,
    multiple=True,
    metavar="NETWORK",
    help="An address or a network whose X-Forwarded-For and X-Forwarded-Proto are believed. It may be repeated.",
)
@click.option("--allow-plain-http", is_flag=True, help="Serve without TLS beyond loopback, as behind a proxy.")
@click.option("--check", is_flag=True, help="Test the settings, change nothing, and exit.")
@click.option(
    "--delay",
    type=click.FloatRange(0),
    default=0.0,
    metavar="SECONDS",
    help="How long the simulated cloud takes to build a server or a volume.",
)
@click.option(
    "--trace",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Append each AWS call and execution history to this file, as JSON lines.",
)
def serve(
    host: Address,
    port: int | None,
    state: Path,
    key_file: Path | None,
    auth_url: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    proxies: tuple[Network, ...],
    allow_plain_http: bool,
    check: bool,
    delay: float,
    trace: Path | None,
) -> None:
    """Run the service on this machine, with no AWS account.

    Operations that a stop or a crash interrupts carry on at the next start.
    """
    if auth_url and delay:
        raise click.UsageError("--delay is for the simulated cloud, and --auth-url names a real one.")
    if bool(tls_cert) != bool(tls_key):
        raise click.UsageError("--tls-cert and --tls-key go together.")
    if not (host.is_loopback or auth_url):
        raise click.UsageError(
            "The simulated cloud's passwords are public, so it is for loopback only. Give --auth-url."
        )
    if not (host.is_loopback or tls_cert or allow_plain_http):
        raise click.UsageError(
            f"Passwords would reach {host} in the clear. Give --tls-cert and --tls-key, or --allow-plain-http."
        )
    with local_errors():
        from chalicelib.local import checks
        from chalicelib.local.key_file import KeyFile
        from chalicelib.local.listener import Listener

        listener, keys = Listener(host, tls_cert, tls_key, proxies), KeyFile(key_file)
        if check:
            for finding in checks.everything(state, port, auth_url, listener, keys):
                click.echo(f"ok  {finding}")
            return
    with local_runtime(state, port, auth_url, listener=listener, key_file=keys, delay=delay, trace_to=trace) as runtime:
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        login = f"export OS_AUTH_URL={runtime.url}/identity/v3" if auth_url else f". {shlex.quote(f'{state}/openrc')}"
        click.echo(
            f"Latent is serving at {runtime.url}\n"
            f"  Cloud    {auth_url or 'simulated'}\n"
            f"  State    {state}\n"
            f"  Key      {keys.path}\n"
            f"  Console  {runtime.url}/console\n"
            f"In another shell{', with your usual OS_* variables' if auth_url else ''}:\n"
            f"  {login}\n"
            "  openstack stack list"
        )
        while not signals:
            time.sleep(0.1)
        runtime.drain(hurry=lambda: len(signals) > 1)
        for number in (signal.SIGINT, signal.SIGTERM):  # As it exits, Python would let one kill it.
            signal.signal(number, signal.SIG_IGN)
