"""The cloud that resource types are tested on: the simulator, or with --cloud the one that OS_* names."""

import functools
import os

import pytest

from tests.resources.harness import Bench, Login


def _password(prefix):
    def read(name, default=None):
        return os.environ.get(f"{prefix}_{name}", default)

    return {
        "username": read("USERNAME"),
        "password": read("PASSWORD"),
        "project_name": read("PROJECT_NAME"),
        "user_domain_name": read("USER_DOMAIN_NAME", "Default"),
        "project_domain_name": read("PROJECT_DOMAIN_NAME", "Default"),
    }


@pytest.fixture(scope="session")
def real_cloud(request):
    return bool(request.config.getoption("--cloud", default=False))


@pytest.fixture(scope="session")
def shared_bench(real_cloud):
    if real_cloud:
        yield from _on_real_cloud()
    else:
        yield from _on_simulator()


def _on_real_cloud():
    auth_url, region = os.environ["OS_AUTH_URL"], os.environ.get("OS_REGION_NAME", "")

    @functools.cache
    def admin():
        if "LATENT_TEST_ADMIN_PASSWORD" not in os.environ:
            pytest.skip("It needs an administrator: set LATENT_TEST_ADMIN_USERNAME, _PASSWORD and _PROJECT_NAME")
        return Login(auth_url, region, **_password("LATENT_TEST_ADMIN"))

    bench = Bench(Login(auth_url, region, **_password("OS")), admin, pause=1.0)
    yield bench
    bench.close()


def _on_simulator():
    from chalicelib.local.sim.seed_data import PASSWORD
    from chalicelib.local.sim.server import serve

    with serve(delay=0.05) as sim:

        @functools.cache
        def login(user):
            domains = {"user_domain_name": "Default", "project_domain_name": "Default"}
            return Login(sim.auth_url, username=user, password=PASSWORD, project_name=user, **domains)

        bench = Bench(login("demo"), lambda: login("admin"), pause=0.02)
        yield bench
        bench.close()


@pytest.fixture
def bench(shared_bench):
    """A plain member's resources, deleted after the test."""
    made = Bench(shared_bench.login, shared_bench.admin, shared_bench.pause, parent=shared_bench)
    yield made
    made.close()
