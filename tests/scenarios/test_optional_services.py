"""What the optional services' types need of the engine. Their contracts are in tests/resources."""

import uuid

import pytest
import requests

from tests.support.waiting import until

pytestmark = pytest.mark.real


def hot(**resources):
    return {"heat_template_version": "2021-04-16", "resources": resources}


def resource(type, /, **properties):
    return {"type": f"OS::{type}", "properties": properties}


def ref(name):
    return {"get_resource": name}


def plan(heat, stack, template, **body):
    reply = heat.request("PUT", f"{stack.path}/preview", {"template": template, **body})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.types("OS::Designate::Zone")
def test_a_record_that_is_renamed_or_moved_never_stops_resolving(heat):
    domain = f"moved-{uuid.uuid4().hex[:8]}.example."
    zone = resource("Designate::Zone", name=domain, email="a@example.org")

    def record(zone, name="www", address="192.0.2.1"):
        return resource("Designate::RecordSet", zone=zone, name=name, type="A", records=[address])

    stack = heat.create(hot(zone=zone, www=record(ref("zone"))))
    first = heat.ids(stack)
    heat.update(stack, hot(dns=zone, site=record(ref("dns"), f"www.{domain}")))
    assert heat.ids(stack) == {"dns": first["zone"], "site": first["www"]}

    child = hot(www=record({"get_param": "zone"}, address="192.0.2.2")) | {"parameters": {"zone": {"type": "string"}}}
    moved = hot(dns=zone, child={"type": "child.yaml", "properties": {"zone": ref("dns")}})
    heat.update(stack, moved, files={"child.yaml": child})
    assert heat.resources(stack, nested_depth=1)["www"]["physical_resource_id"] == first["www"]
    assert heat.cloud.dns.get_recordset(first["www"], first["zone"]).records == ["192.0.2.2"]


@pytest.mark.types("OS::Mistral::Workflow")
def test_a_signal_runs_a_workflow_once(heat):
    task = {"name": "say", "action": "std.echo output=<% $.word %>"}
    stack = heat.create(hot(flow=resource("Mistral::Workflow", type="direct", input={"word": "hi"}, tasks=[task])))
    url = heat.resource(stack, "flow")["attributes"]["alarm_url"]
    assert requests.post(url, json={"input": {"other": 1}}, timeout=30).status_code == 400
    for word in ("one", "two", "three"):
        assert requests.post(url, json={"input": {"word": word}}, timeout=30).status_code == 200

    def words():
        return sorted(each["input"]["word"] for each in heat.resource(stack, "flow")["attributes"]["executions"])

    until(lambda: len(words()) >= 3, heat.timeout)
    assert words() == ["one", "three", "two"]
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"


@pytest.mark.types("OS::Trove::Instance")
def test_only_a_planned_update_drops_a_database(heat):
    def site(*names, **more):
        given = {"flavor": "m1.small", "size": 1, "datastore_type": "mysql", "networks": [{"network": "private"}]}
        return hot(db=resource("Trove::Instance", databases=[{"name": each} for each in names], **given), **more)

    def held():
        return sorted(each.name for each in heat.cloud.database.databases(heat.ids(stack)["db"]))

    stack = heat.create(site("shop", "logs"), tags=["latent:protected"])
    refused = heat.request("PUT", f"{stack.path}/preview", {"template": site("shop")})
    heat.update(stack, site("shop", "logs"), tags=[])
    assert "would be erased, because of databases" in refused.text
    [entry] = plan(heat, stack, site("shop"))["resource_changes"]["updated"]
    assert entry["loses_data"]

    failing = resource("Heat::TestResource", fail=True) | {"depends_on": "db"}
    heat.update(stack, site("shop", "logs", "stock", bad=failing), disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert held() == ["logs", "shop", "stock"]
    heat.update(stack, site("shop"))
    assert held() == ["shop", "stock"]


@pytest.mark.types("OS::Neutron::Firewall", "OS::Neutron::VPNService")
def test_a_v1_firewall_and_a_vpn_wait_for_their_router(heat):
    tunnel = {"vpnservice_id": ref("vpn"), "ikepolicy_id": ref("ike"), "ipsecpolicy_id": ref("ipsec"), "psk": "sesame"}
    tunnel |= {"peer_address": "127.0.0.1", "peer_id": "127.0.0.1", "peer_cidrs": ["10.200.0.0/24"]}
    template = hot(
        net=resource("Neutron::Net"),
        subnet=resource("Neutron::Subnet", network=ref("net"), cidr="10.61.0.0/24"),
        router=resource("Neutron::Router", external_gateway_info={"network": "public"}),
        interface=resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        rule=resource("Neutron::FirewallRule", protocol="tcp", destination_port=22, action="allow"),
        policy=resource("Neutron::FirewallPolicy", firewall_rules=[ref("rule")]),
        wall=resource(
            "Neutron::Firewall", firewall_policy_id=ref("policy"), value_specs={"router_ids": [ref("router")]}
        ),
        ike=resource("Neutron::IKEPolicy"),
        ipsec=resource("Neutron::IPsecPolicy"),
        vpn=resource("Neutron::VPNService", router=ref("router"), subnet=ref("subnet")),
        tunnel=resource("Neutron::IPsecSiteConnection", **tunnel),
    )
    stack = heat.create(template)
    wall = heat.resource(stack, "wall")["attributes"]
    assert (wall["status"], len(wall["ports"])) == ("ACTIVE", 1)
    assert heat.resource(stack, "rule", with_attr="position")["attributes"]["position"] == 1
    assert "sesame" not in str([heat.resource(stack, "tunnel"), heat.events(stack)])
    heat.action(stack, "check")


@pytest.mark.types("OS::Mistral::Workflow", "OS::Zaqar::Queue")
def test_what_needs_a_trust_is_made_on_the_senders_own_login(heat):
    stack = heat.create(
        hot(
            flow=resource("Mistral::Workflow", type="direct", tasks=[{"name": "a", "action": "std.noop"}]),
            cron=resource("Mistral::CronTrigger", pattern="0 3 * * *", workflow={"name": ref("flow")}),
            queue=resource("Zaqar::Queue"),
            trigger=resource("Zaqar::MistralTrigger", queue_name=ref("queue"), workflow_id=ref("flow")),
        )
    )
    assert [each for each in heat.events(stack) if "Waiting" in each["resource_status_reason"]] == []
    heat.action(stack, "check")


@pytest.mark.types("OS::Designate::Zone", "OS::Manila::Share", "OS::Mistral::Workflow", "OS::Magnum::ClusterTemplate")
def test_what_no_stack_owns_is_discovered_and_imported_unchanged(heat):
    name = f"found-{uuid.uuid4().hex[:8]}"
    rules = [{"access_type": "ip", "access_to": "10.0.0.1"}]
    tasks = [{"name": "a", "action": "std.noop", "on_success": ["b"]}, {"name": "b", "action": "std.noop"}]
    template = hot(
        zone=resource("Designate::Zone", name=f"{name}.example.", email="a@example.org"),
        record=resource("Designate::RecordSet", zone=ref("zone"), name=name, type="A", records=["192.0.2.1"]),
        share=resource(
            "Manila::Share", name=name, share_protocol="NFS", size=1, share_type="default", access_rules=rules
        ),
        flow=resource("Mistral::Workflow", name=name, type="direct", input={"word": "hi"}, tasks=tasks),
        cron=resource(
            "Mistral::CronTrigger",
            name=f"{name}-cron",
            pattern="0 3 * * *",
            workflow={"name": ref("flow"), "input": {"word": "x"}},
        ),
        recipe=resource(
            "Magnum::ClusterTemplate",
            name=name,
            coe="kubernetes",
            image="cirros",
            external_network="public",
            flavor="m1.small",
            master_flavor="m1.small",
        ),
    )
    first = heat.create(template)
    made = set(heat.ids(first).values())
    assert heat.request("DELETE", f"{first.path}/abandon").status_code == 200
    heat.wait(first, "DELETE_COMPLETE")

    found = heat.get("/discovery", name=f"{name}*")["template"]
    stack = heat.create(found)
    assert set(heat.ids(stack).values()) == made
    assert [each for each in heat.events(stack) if each["resource_status"].startswith("UPDATE")] == []
    changes = plan(heat, stack, found)["resource_changes"]
    assert len(changes["unchanged"]) == len(made)
