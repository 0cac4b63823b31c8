"""`make emulated-aws`: the real `make deploy` onto ministack, with IAM enforced, behind a front like API Gateway."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import boto3
import click
from botocore.config import Config

from chalicelib.local import gateway
from chalicelib.local.loop import Loop
from chalicelib.local.sim.cloud import SimulatedCloud
from infra import package
from tests.deploy.api_gateway import ApiGateway
from tests.deploy.checkout import LOGIN, REGION, Checkout, environment
from tests.support.server import ROOT
from tests.support.waiting import until

STAGE = "emulated"


@contextlib.contextmanager
def ministack(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "ministack.log"
    # Left to itself it listens everywhere, opens further ports and reaps Docker's containers.
    env = {"BIND_HOST": "127.0.0.1", "GATEWAY_PORT": str(port), "SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0"}
    env |= {"DOCKER_HOST": f"unix://{folder}/no-docker", "TMPDIR": str(folder), "MINISTACK_HOST": "127.0.0.1"}
    command = [ROOT / ".venv-ministack/bin/python", "-P", Path(__file__).with_name("mended_ministack.py")]
    with log.open("w") as file:
        process = subprocess.Popen(
            [*command, package.RUNTIME, package.interpreter()],
            env=environment(url) | env | {"AUTH": "true"},
            stdout=file,
            stderr=file,
            start_new_session=True,
        )

    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(listening, 120)
        yield url
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # Its own group: it and its Lambda workers.
        process.wait()


@dataclass
class Emulation:
    aws: str
    checkout: Checkout
    url: str
    auth_url: str
    cloud: SimulatedCloud | None

    def client(self, service):
        return self.checkout.client(self.aws, service)

    def deploy(self, *options):
        return self.checkout.run(self.aws, "make", "deploy", f"STAGE={STAGE}", f"AUTH_URL={self.auth_url}", *options)


@contextlib.contextmanager
def emulation(folder, keystone=None, port=0, prefix=""):
    """Its checkout is still empty, and nothing is deployed."""
    with Loop() as loop, gateway.Gateway(loop, port) as front, ministack(folder) as aws:
        config = Config(max_pool_connections=32, retries={"total_max_attempts": 1})
        lambdas = boto3.client("lambda", endpoint_url=aws, region_name=REGION, config=config, **LOGIN)
        front.services[""] = ApiGateway(lambdas, f"latent-{STAGE}", prefix)
        cloud = None if keystone else SimulatedCloud(f"{front.url}/cloud", folder, time.time, 0)
        if cloud:
            front.services["cloud"] = gateway.blocking(cloud.handle)
        front.open()
        (folder / "checkout").mkdir()
        url = f"{front.url}/{prefix}".rstrip("/")
        yield Emulation(aws, Checkout(folder / "checkout"), url, keystone or cloud.auth_url, cloud)


@click.command()
@click.option("--keystone")
@click.option("--port", default=8004)
@click.option("--setting", "typed", multiple=True)
def main(keystone, port, typed):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, emulation(Path(folder), keystone, port) as made:
        made.checkout.fill()
        made.deploy(*(f"{name}={os.environ[name]}" for name in typed))
        click.echo(
            f"The API is at {made.url}/v1, and AWS at {made.aws} (key and secret: test). Its log is in {folder}."
        )
        if made.cloud:
            click.echo(" ".join(["export", *(f"{name}={value}" for name, value in made.cloud.login("demo").items())]))
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                signal.pause()


if __name__ == "__main__":
    main(prog_name="make emulated-aws")
