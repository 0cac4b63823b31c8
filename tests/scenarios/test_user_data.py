import base64
import email
import json
from urllib.parse import unquote

import pytest
import yaml

from chalicelib.resources.software import user_data
from tests.support.guest import Agent, hot, ref


def server(**more):
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}], **more}
    return {"type": "OS::Nova::Server", "properties": properties, "metadata": {"role": "web"}}


def booted_with(heat, stack, name="server"):
    reply = heat.as_user("admin").cloud.compute.get(f"/servers/{heat.ids(stack)[name]}", microversion="2.3")
    return base64.b64decode(reply.json()["server"]["OS-EXT-SRV-ATTR:user_data"]).decode()


def parts(text):
    found = email.message_from_string(text).get_payload()
    return {part.get_filename(): (part.get_content_subtype(), part.get_payload(decode=True).decode()) for part in found}


def test_cfn_tools_and_raw(heat):
    script = "#!/bin/sh\necho café\n"
    raw = server(user_data=ref("config"), user_data_format="RAW")
    stack = heat.create(
        hot(server=server(user_data=script, admin_user="ops"), raw=raw, config=("SoftwareConfig", {"config": script}))
    )
    assert booted_with(heat, stack, "raw") == script
    found = parts(booted_with(heat, stack))
    assert list(found) == [
        "cloud-config",
        "boothook.sh",
        "part-handler.py",
        "cfn-userdata",
        "loguserdata.py",
        "cfn-init-data",
        "cfn-metadata-server",
        "cfn-boto-cfg",
    ]
    assert found["cfn-userdata"] == ("x-cfninitdata", script)
    assert json.loads(found["cfn-init-data"][1]) == {"role": "web"}
    assert found["cfn-metadata-server"][1] == heat.server.url
    assert yaml.safe_load(found["cloud-config"][1])["user"] == {"name": "ops"}


def test_cfn_tools_are_told_the_port_of_a_custom_domain():
    found = parts(user_data.for_cfn_tools("", {}, "https://heat.example", None))
    assert found["cfn-metadata-server"][1] == "https://heat.example:443"


def test_only_a_server_that_asks_gets_the_agent(heat):
    plain = server(user_data_format="SOFTWARE_CONFIG")
    asks = plain | {"metadata": {"role": "web", "latent": {"agent": True}}}
    raw = asks | {"properties": plain["properties"] | {"user_data_format": "RAW"}}
    deploy = ("SoftwareDeployment", {"server": ref("asks"), "signal_transport": "ZAQAR_SIGNAL"})
    environment = {"parameter_defaults": {"latent_controls": {"by_*": {"agent": True}}}}
    template = hot(plain=plain, asks=asks, by_environment=plain, raw=raw)
    template["resources"] |= hot(deploy=deploy)["resources"] if heat.server.simulated else {}
    stack = heat.create(template, environment=environment)
    usual = ["cloud-config", "boothook.sh", "part-handler.py", "cfn-init-data"]
    assert list(parts(booted_with(heat, stack, "plain"))) == usual
    for name in ("asks", "by_environment"):
        assert list(parts(booted_with(heat, stack, name))) == [*usual, "00-latent-agent"]
    said = "\n".join(each["resource_status_reason"] for each in heat.events(stack))
    assert "agent is not installed, because it needs user_data_format: SOFTWARE_CONFIG" in said
    assert ("agent does not speak to Zaqar" in said) == heat.server.simulated

    before = heat.ids(stack)
    heat.update(stack, template | {"resources": template["resources"] | {"plain": asks}}, environment=environment)
    assert heat.ids(stack) == before
    (late,) = [each for each in heat.events(stack) if "until it is replaced" in each["resource_status_reason"]]
    assert late["resource_name"] == "plain"


def test_software_config_flattens_its_parts_and_says_where_to_poll(heat):
    inner = [{"config": "#!/bin/sh\necho ünï", "filename": "run.sh", "subtype": "x-shellscript"}]
    outer = [
        {"config": ref("settings"), "filename": "cloud-config.yaml"},
        {"config": ref("inner"), "type": "multipart"},
    ]
    template = hot(
        settings=("CloudConfig", {"cloud_config": {"packages": ["nginx"]}}),
        inner=("MultipartMime", {"parts": inner}),
        outer=("MultipartMime", {"parts": outer}),
        server=server(user_data=ref("outer"), user_data_format="SOFTWARE_CONFIG"),
        deploy=("SoftwareDeployment", {"server": ref("server"), "signal_transport": "NO_SIGNAL"}),
    )
    found = parts(booted_with(heat, heat.create(template)))
    assert found["cloud-config.yaml"] == ("cloud-config", "#cloud-config\npackages:\n- nginx\n")
    assert found["run.sh"] == ("x-shellscript", "#!/bin/sh\necho ünï")
    settings = json.loads(found["cfn-init-data"][1])["os-collect-config"]
    assert settings["collectors"] == ["ec2", "cfn", "local"]
    metadata = Agent(settings).poll()
    assert (metadata["role"], len(metadata["deployments"])) == ("web", 1)


def test_ignition_stays_json(heat):
    given = json.dumps({"ignition": {"version": "3.4.0"}})
    stack = heat.create(hot(server=server(user_data=given, user_data_format="SOFTWARE_CONFIG")))
    first, second = json.loads(booted_with(heat, stack))["storage"]["files"]
    assert (first["path"], second["path"]) == (
        "/var/lib/heat-cfntools/cfn-init-data",
        "/var/lib/cloud/data/cfn-init-data",
    )
    assert "filesystem" not in first
    assert "os-collect-config" in json.loads(unquote(first["contents"]["source"].removeprefix("data:,")))


@pytest.mark.parametrize(
    ("resources", "reason"),
    [
        ({"server": server(user_data="x" * 49_200, user_data_format="RAW")}, "65600 bytes in base64, and Nova accepts"),
        ({"parts": ("MultipartMime", {"parts": [{"config": "x", "filename": "a\nBcc: b"}]})}, "cannot have"),
        ({"server": server(), "deploy": ("SoftwareDeployment", {"server": ref("server")})}, "set to SOFTWARE_CONFIG"),
    ],
)
def test_clear_errors(heat, resources, reason):
    assert reason in heat.show(heat.create(hot(**resources), expect="CREATE_FAILED"))["stack_status_reason"]


def test_a_users_name_reaches_cloud_init_as_it_was_written():
    name = 'zoë "😀"\x85'
    _, config = parts(user_data.for_software_config("", {}, name))["cloud-config"]
    assert yaml.safe_load(config)["user"] == {"name": name}
