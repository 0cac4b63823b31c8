"""What the tests of both kinds of agent deploy."""

from tests.support.guest import hot, ref

_METADATA = {"latent": {"agent": True}, "os-collect-config": {"polling_interval": 5}}
_GREETS = """#!/bin/sh
echo "$deploy_resource_name $deploy_action $who" >>/root/runs
printf 'hello %s' "$who" >"$heat_outputs_path.greeting"
[ "$who" != nobody ] || { echo 'there is nobody to greet' >&2; exit 7; }
"""


def server(metadata=None, **properties):
    base = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    return {"type": "OS::Nova::Server", "properties": base | properties, "metadata": metadata or {}}


def script(text, **more):
    return ("SoftwareConfig", {"group": "script", "config": text, **more})


def deployment(config, **more):
    return ("SoftwareDeployment", {"server": ref("server"), "config": ref(config), **more})


def greeting(who, **resources):
    """A multipart config at boot, and two deployments of which the second reads the first's output."""
    parts = [{"config": ref("settings")}, {"config": "#!/bin/sh\necho ünï >/root/from-script\n"}]
    return hot(
        {"second": {"get_attr": ["second", "greeting"]}},
        settings=("CloudConfig", {"cloud_config": {"write_files": [{"path": "/root/from-config", "content": "café"}]}}),
        boot=("MultipartMime", {"parts": parts}),
        server=server(_METADATA, user_data_format="SOFTWARE_CONFIG", user_data=ref("boot"), admin_user="ops"),
        greets=script(_GREETS, inputs=[{"name": "who"}], outputs=[{"name": "greeting"}]),
        first=deployment("greets", input_values={"who": who}, actions=["CREATE", "UPDATE", "DELETE"]),
        second=deployment(
            "greets", input_values={"who": {"get_attr": ["first", "greeting"]}}, signal_transport="HEAT_SIGNAL"
        ),
        **resources,
    )
