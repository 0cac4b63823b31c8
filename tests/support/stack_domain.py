"""A server whose operator has set a Keystone domain aside for guests' users, as docs/guests.md describes."""

import secrets

import pytest

from tests.support.heat import Heat
from tests.support.server import Server


@pytest.fixture(scope="module")
def zaqar_latent(latent, tmp_path_factory, auth_url):
    keystone = Heat(latent, latent.login("admin")).cloud.identity
    name, password = f"latent-test-{secrets.token_hex(4)}", f"Lt-0{secrets.token_hex(16)}"
    domain = keystone.create_domain(name=name)
    try:
        user = keystone.create_user(name=name, password=password, domain_id=domain.id)
        keystone.assign_domain_role_to_user(domain, user, keystone.find_role("admin"))
        env = {
            "LATENT_STACK_DOMAIN": domain.id,
            "LATENT_STACK_DOMAIN_ADMIN": user.id,
            "LATENT_STACK_DOMAIN_PASSWORD": password,
            "LATENT_STACK_USER_ROLE": "member",
        }
        with Server(tmp_path_factory.mktemp("zaqar"), auth_url, env) as server:
            yield server
        assert [each.id for each in keystone.users(domain_id=domain.id)] == [user.id]
        assert list(keystone.projects(domain_id=domain.id)) == []
    finally:
        keystone.update_domain(domain, is_enabled=False)
        keystone.delete_domain(domain)


@pytest.fixture
def zaqar_heat(zaqar_latent):
    client = Heat(zaqar_latent)
    yield client
    client.clean_up()
