from tests.resources.harness import Case, Need, unique


def need(type, props=None):
    return Need(f"OS::Keystone::{type}", props or {}, admin=True)


def case(type, props, **more):
    return Case(f"OS::Keystone::{type}", props, admin=True, **more)


DOMAIN, PROJECT, GROUP, OTHER_GROUP, REGION = map(need, ("Domain", "Project", "Group", "Group", "Region"))
USER, OTHER_USER, ROLE = map(need, ("User", "User", "Role"))
SERVICE = need("Service", {"type": unique()})
ON_PROJECT, ON_DOMAIN = {"role": ROLE, "project": PROJECT}, {"role": "reader", "domain": DOMAIN}


def only_these_roles(actor):
    def verify(subject):
        who, cloud = subject.props[actor] or subject.id, subject.bench.cloud
        listed = cloud.get("identity", "/role_assignments", params={f"{actor}.id": who})["role_assignments"]
        found = [{"role": each["role"]["id"], **{k: v["id"] for k, v in each["scope"].items()}} for each in listed]
        assert sorted(found, key=str) == sorted(subject.props["roles"] or [], key=str)

    return verify


def only_these_groups_and_roles(user):
    only_these_roles("user")(user)
    groups = user.bench.cloud.get("identity", f"/users/{user.id}/groups")["groups"]
    assert [each["id"] for each in groups] == user.props["groups"]


def only_this_user(assignment):
    only_these_roles("user")(assignment)
    query = {"role.id": assignment.bench.resolve(ROLE)}
    listed = assignment.bench.cloud.get("identity", "/role_assignments", params=query)["role_assignments"]
    assert [each["user"]["id"] for each in listed] == [assignment.props["user"]]


CASES = [
    case(
        "Domain",
        {"name": unique(), "description": "mine"},
        update={"name": None, "description": None, "enabled": False},
        expect={("show", "description"): "mine", ("show", "enabled"): True},
        expect_updated={("show", "description"): "", ("show", "enabled"): False},
    ),
    case(
        "Project",
        {"name": unique(), "parent": PROJECT, "tags": ["a", "b"]},
        update={"name": (renamed := unique()), "tags": None, "enabled": False, "description": "mine"},
        expect={"parent_id": PROJECT, "domain_id": "default", "enabled": True, "is_domain": False},
        expect_updated={"name": renamed, "enabled": False, ("show", "tags"): []},
    ),
    case(
        "User",
        {"password": "First-1!", "email": "a@example.org", "default_project": PROJECT}
        | {"groups": [GROUP], "roles": [ON_PROJECT]},
        update={"password": "Second-2!", "default_project": None, "groups": [OTHER_GROUP], "roles": [ON_DOMAIN]},
        expect={"default_project_id": PROJECT, "domain_id": "default", ("show", "email"): "a@example.org"},
        expect_updated={"default_project_id": None},
        verify=only_these_groups_and_roles,
    ),
    case(
        "Group",
        {"domain": DOMAIN, "roles": [ON_PROJECT, ON_DOMAIN]},
        update={"description": "mine", "roles": None},
        expect={("show", "domain_id"): DOMAIN},
        expect_updated={("show", "description"): "mine"},
        verify=only_these_roles("group"),
    ),
    case(
        "Role",
        {"domain": DOMAIN},
        update={"name": "renamed"},
        expect={("show", "domain_id"): DOMAIN},
        expect_updated={("show", "name"): "renamed"},
    ),
    case(
        "UserRoleAssignment",
        {"user": USER, "roles": [ON_PROJECT, ON_DOMAIN]},
        update={"user": OTHER_USER, "roles": [ON_PROJECT]},
        verify=only_this_user,
    ),
    case(
        "GroupRoleAssignment",
        {"group": GROUP, "roles": [ON_PROJECT]},
        update={"roles": [ON_DOMAIN]},
        verify=only_these_roles("group"),
    ),
    case(
        "Region",
        {"id": (region := unique("a region")), "parent_region": REGION},
        update={"parent_region": None, "description": "mine", "enabled": False},
        expect={("show", "id"): region, ("show", "parent_region_id"): REGION},
        expect_updated={("show", "parent_region_id"): None, ("show", "enabled"): False},
    ),
    case(
        "Service",
        {"type": unique(), "enabled": False},
        update={"name": "renamed", "description": "mine"},
        expect={("show", "enabled"): False},
        expect_updated={("show", "name"): "renamed"},
    ),
    case(
        "Endpoint",
        {"service": SERVICE, "region": REGION, "interface": "admin", "url": "http://127.0.0.1/a", "enabled": False},
        update={"url": "http://127.0.0.1/b", "interface": "internal", "region": None},
        expect={("show", "region_id"): REGION, ("show", "service_id"): SERVICE},
        expect_updated={("show", "url"): "http://127.0.0.1/b", ("show", "region_id"): None},
    ),
]
