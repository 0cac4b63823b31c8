"""Guests that really boot, with the user data that Latent gave the simulated Nova. `make test-guests` runs these."""

import base64
import os

import pytest

from tests.guests.machine import LATENT, PATIENCE, Machine
from tests.support.heat import Heat
from tests.support.server import Server
from tests.support.waiting import until

if "LATENT_TEST_GUESTS" not in os.environ:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def latent(tmp_path):
    """Simulated guests call only loopback addresses, so at this URL they leave the work to the real ones."""
    with Server(tmp_path, env={"LATENT_PUBLIC_URL": f"http://{LATENT}"}) as server:
        yield server


@pytest.fixture
def heat(latent):
    client = Heat(latent)
    client.timeout = PATIENCE
    return client


@pytest.fixture
def boot(heat):
    """Boots a stack's server. The machine before it is switched off."""
    machines = []

    def start(stack, image, name="server", **options):
        server_id = until(lambda: heat.ids(stack).get(name))
        shown = heat.as_user("admin").cloud.compute.get(f"/servers/{server_id}", microversion="2.3").json()["server"]
        if machines:
            machines.pop().stop()
        user_data = base64.b64decode(shown["OS-EXT-SRV-ATTR:user_data"])
        machines.append(Machine(image, heat.server.port, server_id, user_data, **options))
        return machines[0]

    yield start
    for machine in machines:
        machine.stop()
