"""The cloud that resource types are tested on: the simulator, or with --cloud the one that OS_* names."""

import contextlib
import functools
import os

import pytest

from tests.resources.harness import Bench, Login
from tests.resources.recording import Player, Recorder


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


def _discover(login):
    """A connection does this once, so no case's tape could be sure to have it."""
    cloud = login.cloud()
    for service in ("network", "image", "identity", "load_balancer", "key_manager", "object_store", "message"):
        getattr(login.connection, service)
    for service in ("compute", "block_storage"):
        cloud.max_microversion(service)
    return login


def _secrets(*logins):
    passwords = (os.environ.get(f"{prefix}_PASSWORD") for prefix in ("OS", "LATENT_TEST_ADMIN"))
    return [*filter(None, passwords), *(login.token for login in logins)]


@pytest.fixture(scope="session")
def recording_bench(shared_bench):
    """The real cloud, once its two logins are on tape."""
    for name, login in (("member", shared_bench.login), ("admin", shared_bench.admin())):
        tape = Recorder(f"login-{name}", secrets=_secrets(login))
        with tape.running():
            place = tape.need(lambda login=login: [os.environ["OS_AUTH_URL"], login.region], list, None)
            _discover(Login(*place, token=login.token))
        _discover(login)
    return shared_bench


@pytest.fixture(scope="session")
def played_bench():
    @functools.cache
    def login(name):
        tape = Player(f"login-{name}")
        with tape.running():
            return _discover(Login(*tape.need(None, None, list), token="token"))

    login("admin")  # Not in the middle of a case's tape.
    return Bench(login("member"), lambda: login("admin"), pause=0)


@pytest.fixture
def stage(request, case, real_cloud):
    """Gives the bench on which the case runs: the simulated cloud, the real one, or its tape."""

    @contextlib.contextmanager
    def plain():
        yield request.getfixturevalue("bench")

    @contextlib.contextmanager
    def recorded():
        shared = request.getfixturevalue("recording_bench")
        tape = Recorder(case.id, case, _secrets(shared.login, shared.admin()))
        with contextlib.closing(Bench(shared.login, shared.admin, shared.pause, shared, tape)) as made, tape.running():
            yield made

    @contextlib.contextmanager
    def played():
        if case.unrecorded:
            pytest.skip(case.unrecorded)
        shared, tape = request.getfixturevalue("played_bench"), Player(case.id, case)
        with tape.running():
            yield Bench(shared.login, shared.admin, 0, shared, tape)

    if case.simulated or (real_cloud and (case.unrecorded or not os.environ.get("LATENT_TEST_RECORD"))):
        return plain
    return recorded if real_cloud else played
