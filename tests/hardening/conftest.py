import pytest

from tests.support.heat import Heat
from tests.support.server import Server

# The slow ones run when they are named: see make/hardening.mk.
collect_ignore = ["slow"]

LOW_LIMITS = {
    "LATENT_MAX_STACK_BYTES": "2000000",
    "LATENT_MAX_EVENTS": "20",
    "LATENT_MAX_SNAPSHOTS": "2",
    "LATENT_MAX_WORKERS": "2",
    "LATENT_KEEP_DELETED": "1",
    "LATENT_PRIVATE_HOSTS": "",  # As in a deployment.
}


@pytest.fixture(scope="session")
def strict_server(tmp_path_factory):
    # The tally of a project's rate would count as a write by whichever request it fell to.
    untallied = {"LATENT_MAX_REQUESTS_PER_MINUTE": str(10**9)}
    with Server(tmp_path_factory.mktemp("strict"), env=LOW_LIMITS | untallied) as server:
        yield server


@pytest.fixture
def strict(strict_server):
    """A client of a server whose limits are quick to reach."""
    client = Heat(strict_server)
    yield client
    client.clean_up()
