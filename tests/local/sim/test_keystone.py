import pytest

faithful = pytest.mark.faithful


def by_credential(credential):
    given = {"id": credential["id"], "secret": credential["secret"]}
    return {"methods": ["application_credential"], "application_credential": given}


def by_token(token):
    return {"methods": ["token"], "token": {"id": token}}


def holding(token):
    return {"X-Auth-Token": token, "X-Subject-Token": token}


def trust_for(api, trustee_id):
    sides = {"trustor_user_id": api.user_id, "trustee_user_id": trustee_id, "project_id": api.project_id}
    return sides | {"impersonation": True, "roles": [{"name": "member"}]}


@faithful
def test_tokens(api):
    unscoped, facts = api.log_in(api.password)
    assert "catalog" not in facts
    projects = api(200, "GET identity/auth/projects", headers=holding(unscoped))["projects"]
    assert api.project_id in [project["id"] for project in projects]
    token, scoped = api.log_in(by_token(unscoped), {"project": {"id": api.project_id}})
    assert scoped["expires_at"] == facts["expires_at"]
    assert {role["name"] for role in scoped["roles"]} == {"member", "reader"}
    assert "catalog" not in api(200, "GET identity/auth/tokens?nocatalog", headers=holding(token))["token"]
    api(204, "DELETE identity/auth/tokens", headers=holding(token))
    # A real Keystone gives either, when a token that was just revoked validates itself.
    api(None, "GET identity/auth/tokens", headers=holding(token))
    assert api.status in (401, 404)
    api(404, "GET identity/auth/tokens", headers={"X-Subject-Token": token})
    api.log_in({"methods": ["password"], "password": {"user": {"id": api.user_id, "password": "wrong"}}}, status=401)
    api.log_in(api.password, {"project": {"name": "alt", "domain": {"id": "default"}}}, 401)
    for kind in ("users", "roles", "projects"):
        api(403, f"GET identity/{kind}")
    api(401, "GET compute/servers", headers={"X-Auth-Token": "nonsense"})


@faithful
@pytest.mark.parametrize("unrestricted", [False, True])
def test_application_credentials(api, unrestricted):
    path, name = f"identity/users/{api.user_id}/application_credentials", api.unique()
    credential = api.make(path, name=name, secret="chosen", unrestricted=unrestricted)
    api(409, f"POST {path}", {"application_credential": {"name": name}})
    [listed] = api(200, f"GET {path}?name={name}")["application_credentials"]
    assert "secret" not in listed
    token, facts = api.log_in(by_credential(credential))
    assert facts["application_credential"]["restricted"] is not unrestricted
    api.log_in(by_credential(credential | {"secret": "wrong"}), status=401)
    api.log_in(by_token(token), {"project": {"id": api.project_id}}, 403)
    own = holding(token)
    api(200, "GET identity/auth/tokens", headers=own)
    api(403, "POST identity/OS-TRUST/trusts", {"trust": trust_for(api, api.user_id)}, headers=own)
    wanted = {"application_credential": {"name": api.unique()}}
    child = api(201 if unrestricted else 403, f"POST {path}", wanted, headers=own).get("application_credential")
    api(204 if unrestricted else 403, f"DELETE {path}/{credential['id']}", headers=own)
    if unrestricted:
        api.made.append((f"DELETE {path}/{child['id']}", None))
        api.log_in(by_credential(child))
        api.log_in(by_credential(credential), status=404)
        api(404, "GET identity/auth/tokens", headers=own)


@faithful
def test_trusts(api):
    wanted = trust_for(api, api.user_id)
    api(404, "POST identity/OS-TRUST/trusts", {"trust": wanted | {"trustee_user_id": "0" * 32}})
    api(404, "POST identity/OS-TRUST/trusts", {"trust": wanted | {"roles": [{"name": "admin"}]}})
    trust = api.make("identity/OS-TRUST/trusts", **wanted)
    scope = {"OS-TRUST:trust": {"id": trust["id"]}}
    token, facts = api.log_in(api.password, scope)
    assert facts["project"]["id"] == api.project_id
    own = holding(token)
    api(200, "GET compute/servers", headers=own)
    api(403, "POST identity/OS-TRUST/trusts", {"trust": wanted}, headers=own)
    credential = {"application_credential": {"name": api.unique()}}
    api(403, f"POST identity/users/{api.user_id}/application_credentials", credential, headers=own)
    api(204, f"DELETE identity/OS-TRUST/trusts/{trust['id']}", headers=own)
    api.log_in(api.password, scope, 401)


def test_a_trustee_acts_as_the_trustor(sim, api):
    trustee = sim.user("trustee")
    scope = {"OS-TRUST:trust": {"id": api.make("identity/OS-TRUST/trusts", **trust_for(api, trustee.user_id))["id"]}}
    token, facts = trustee.log_in(trustee.password, scope)
    assert facts["user"]["name"] == "demo"
    api(403, "GET identity/auth/tokens", headers=holding(token))
    alt = sim.user("alt")
    alt.log_in(alt.password, scope, 403)


def test_tokens_expire(sim, api):
    sim.clock.sleep(3599)
    api(200, "GET compute/servers")
    sim.clock.sleep(1)
    api(401, "GET compute/servers")


@pytest.mark.parametrize("loss", ["user", "role"])
def test_delegations_end_with_their_user_or_role(sim, api, loss):
    admin = sim.user("admin")
    user = admin.make("identity/users", name="leaver", password="secret")["id"]
    grant = f"identity/projects/{api.project_id}/users/{user}/roles/{admin.named('identity/roles', 'member')['id']}"
    api(403, f"PUT {grant}")
    admin(204, f"PUT {grant}")
    leaver = type(api)(api.send, api.sleep, api.env | {"OS_USERNAME": "leaver", "OS_PASSWORD": "secret"})
    credential = leaver.make(f"identity/users/{user}/application_credentials", name="mine")
    token, _ = api.log_in(by_credential(credential))
    admin(204, f"DELETE identity/users/{user}" if loss == "user" else f"DELETE {grant}")
    api.log_in(by_credential(credential), status=404)
    api(401, "GET compute/servers", headers=holding(token))


def test_projects_are_apart_and_readers_only_read(sim, api):
    server, _ = api.boot()
    paths = [server, f"network/networks/{api.make('network/networks')['id']}"]
    paths.append(f"volume/volumes/{api.make('volume/volumes', size=1)['id']}")
    alt, reader, colleague = map(sim.user, ("alt", "reader", "colleague"))
    for path in paths:
        collection, _, key = path.rpartition("/")
        assert key not in str(alt(200, f"GET {collection}"))
        alt(404, f"GET {path}")
        alt(404, f"DELETE {path}")
        reader(200, f"GET {path}")
        reader(403, f"DELETE {path}")
        colleague(200, f"GET {path}")
