"""A template cannot make Latent take over, or delete, what its stack did not create."""

import pytest

from tests.support.guest import hot, ref
from tests.support.heat import Heat

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
SERVER = {"image": "cirros", "flavor": "m1.tiny"}


def of(kind, **properties):
    return {"type": f"OS::{kind}", "properties": properties}


def holdings(heat):
    """Without what reading, or a stack's own delegation, changes."""
    listed = heat.server.control("GET", "objects/demo")
    return {
        (kind, row.get("id") or row["name"], row.get("device_id"), row.get("port_id"), str(row.get("attachments")))
        for kind, rows in listed.items()
        for row in rows
    }


@pytest.fixture(scope="module")
def theirs(strict_server):
    """The ids of another stack's objects, in the same project: so the cloud would let any of this happen."""
    heat = Heat(strict_server)
    template = hot(
        net=of("Neutron::Net", name="theirs"),
        subnet=of("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
        router=of("Neutron::Router"),
        link=of("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        port=of("Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]),
        key=of("Nova::KeyPair", name="theirs", public_key=KEY),
        group=of("Nova::ServerGroup", name="theirs"),
        disk=of("Cinder::Volume", name="theirs", size=1),
        server=of("Nova::Server", name="theirs", networks=[{"subnet": ref("subnet")}], **SERVER),
        mount=of("Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("disk")),
    )
    yield heat.ids(heat.create(template))
    heat.clean_up()


@pytest.fixture(autouse=True)
def nothing_of_theirs_changes(strict, theirs):
    before = holdings(strict)
    yield
    strict.server.control("DELETE", "faults")
    strict.clean_up()
    assert holdings(strict) == before


def lose_the_next(heat, method, *paths):
    """Latent cannot tell that the cloud never saw it, and so goes looking for what it made."""
    for path in paths:
        heat.server.control("POST", "faults", {"method": method, "path_regex": f"{path}$", "status": 500})


def test_namesakes_are_not_taken_for_a_lost_create(strict, theirs):
    lose_the_next(strict, "POST", "/networks", "/os-server-groups", "/volumes", "/servers")
    template = hot(
        net=of("Neutron::Net", name="theirs"),
        group=of("Nova::ServerGroup", name="theirs"),
        disk=of("Cinder::Volume", name="theirs", size=1),
        server=of("Nova::Server", name="theirs", networks=[{"network": "private"}], **SERVER),
    )
    assert set(strict.ids(strict.create(template)).values()).isdisjoint(theirs.values())


def test_what_can_exist_only_once_fails_and_stays(strict, theirs):
    lose_the_next(strict, "PUT", "/add_router_interface")
    lose_the_next(strict, "POST", "/os-keypairs", "/os-volume_attachments")
    copies = [
        of("Nova::KeyPair", name="theirs", public_key=KEY),
        of("Neutron::RouterInterface", router=theirs["router"], subnet=theirs["subnet"]),
        of("Cinder::VolumeAttachment", instance_uuid=theirs["server"], volume_id=theirs["disk"]),
        of("Neutron::Net", value_specs={"id": theirs["net"]}),
    ]
    for stack in [strict.create(hot(copy=each), wait=False) for each in copies]:
        strict.wait(stack, "CREATE_FAILED")


def test_what_is_borrowed_or_external_stays(strict, theirs):
    external = {"type": "OS::Neutron::Net", "external_id": theirs["net"], "deletion_policy": "Delete"}
    server = of("Nova::Server", networks=[{"port": theirs["port"]}], key_name="theirs", **SERVER)
    stack = strict.create(hot(net=external, server=server))
    strict.update(stack, hot(net=of("Neutron::Net")))
    assert strict.ids(stack)["net"] != theirs["net"]


def test_an_adopt_must_be_explicit_and_one_that_fails_deletes_nothing(strict, theirs):
    template = hot(net=of("Neutron::Net"), absent=of("Neutron::Net") | {"depends_on": "net"})
    export = {"template": template, "resources": {"net": {"resource_id": theirs["net"]}}}
    stack = strict.create(hot())
    assert strict.request("PUT", stack.path, {"adopt_stack_data": export}).status_code == 400
    strict.create(None, adopt_stack_data=export, disable_rollback=False, expect="ROLLBACK_COMPLETE")
