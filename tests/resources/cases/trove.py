from tests.resources.cases.neutron import INTERFACE, NET
from tests.resources.harness import Case, unique

MYSQL = {"flavor": "m1.small", "size": 1, "datastore_type": "mysql", "datastore_version": "8.0"}
MEMBER = {"flavor": "m1.small", "volume_size": 1, "networks": [{"network": NET}]}


def user(name, *databases):
    return {"name": name, "password": unique().replace("-", "_"), "databases": list(databases)}


def databases(*names):
    return [{"name": name} for name in names]


def has_only_what_it_names(instance):
    cloud, path = instance.bench.cloud, f"/instances/{instance.id}"
    for key in ("databases", "users"):
        held = sorted(each["name"] for each in cloud.list("database", f"{path}/{key}", key))
        assert held == sorted(each["name"] for each in instance.props[key])


def has_three_addresses(cluster):
    assert [each.rpartition(".")[0] for each in cluster.attribute("ip")] == ["10.71.0"] * 3
    assert len(cluster.attribute("instances")) == 3


CASES = [
    Case(
        "OS::Trove::Instance",
        MYSQL
        | {"name": (name := unique()), "networks": [{"network": NET, "fixed_ip": "10.71.0.150"}]}
        | {"databases": databases("shop", "logs"), "users": [user("app", "shop"), user("old", "logs")]},
        after=(INTERFACE,),
        drift={"databases": databases("shop"), "users": [user("app", "shop")]},
        update={"name": "renamed", "flavor": "m1.medium", "size": 2, "databases": databases("shop", "stock")}
        | {"users": [user("app", "stock"), user("new", "shop", "stock")]},
        replace={"networks": [{"network": NET}]},
        expect={"hostname": "10.71.0.150", ("show", "name"): name},
        expect_updated={("show", "name"): "renamed", ("show", "volume", "size"): 2},
        verify=has_only_what_it_names,
    ),
    Case(
        "OS::Trove::Cluster",
        {"name": unique(), "datastore_type": "mariadb", "datastore_version": "11.4", "instances": [MEMBER] * 3},
        after=(INTERFACE,),
        replace={"name": unique()},
        expect={("show", "task", "name"): "NONE"},
        verify=has_three_addresses,
    ),
]
