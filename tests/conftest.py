"""Fixtures for every test. Nothing here can reach AWS or a metadata address."""

import os

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="local",
    AWS_SECRET_ACCESS_KEY="local",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    no_proxy=",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"])),
)
os.environ.pop("AWS_PROFILE", None)

import pytest

import chalicelib.local.intercept  # noqa: F401  Hooks botocore before any test makes a client.

pytest.register_assert_rewrite("tests.support")

from tests.support.heat import Heat  # noqa: E402
from tests.support.server import Server  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--deploy", action="store_true", help="run the slow tests in tests/deploy (make test-deploy)")
    parser.addoption("--cloud", action="store_true", help="use the cloud in the OS_* variables, not the simulated one")


def pytest_configure(config):
    config.addinivalue_line("markers", "simulated: needs the simulated cloud's controls; skipped with --cloud")
    config.addinivalue_line("markers", "real: needs a real cloud; runs only with --cloud")
    config.addinivalue_line("markers", "types(*names): skipped if the cloud lacks the service of one of these types")
    if config.getoption("--cloud") and "OS_AUTH_URL" not in os.environ:
        raise pytest.UsageError("--cloud needs OS_AUTH_URL and the other OS_* variables of a login")


def pytest_runtest_setup(item):
    unfit = "simulated" if item.config.getoption("--cloud") else "real"
    if item.get_closest_marker(unfit):
        pytest.skip(f"needs a {unfit} cloud")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the end of the server's log beside a failure."""
    report = yield
    server = getattr(item, "funcargs", {}).get("latent")
    if report.failed and server:
        report.sections.append((str(server.log), server.log.read_text(errors="replace")[-4000:]))
    return report


@pytest.fixture(scope="session")
def auth_url(request):
    """The real cloud's Keystone; None for the simulated cloud."""
    return os.environ["OS_AUTH_URL"] if request.config.getoption("--cloud") else None


@pytest.fixture(scope="session")
def latent(tmp_path_factory, auth_url):
    """One `latent serve` for all tests. To restart one or change its settings, make your own `Server`."""
    with Server(tmp_path_factory.mktemp("latent"), auth_url) as server:
        yield server


@pytest.fixture
def heat(request, latent):
    """Tests share the cloud, so each must leave it as it was."""
    client = Heat(latent)
    for marker in request.node.iter_markers("types"):
        if missing := {*marker.args} - {*client.get("/resource_types")["resource_types"]}:
            pytest.skip(f"The cloud has no service for {min(missing)}")
    before = latent.holdings()
    yield client
    client.clean_up()
    assert latent.holdings() - before == set(), "The test left these in the cloud"


@pytest.fixture
def local_aws():
    """The local AWS in this process, empty, with no server."""
    from chalicelib.local import aws

    with aws.start() as local:
        yield local
