"""The part of a server that faces its guest: user data, and the way by which deployments reach it.

`ctx.data["agent"]` exists for a server that takes deployments. It holds `collect`, the settings of os-collect-config,
`outlets`, the places in Swift or Zaqar to which its metadata is copied, `own` if it booted with Latent's agent, and
`wanted` if its controls ask for that.
"""

from __future__ import annotations

from typing import Any

from chalicelib.resources.claims import Claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed, Retry
from chalicelib.resources.schema import Attribute, Props, map_of, string
from chalicelib.resources.signals import places, swift, urls, zaqar
from chalicelib.resources.software import delivery, rows
from chalicelib.resources.software import user_data as formats

SWIFT_OBJECT = "Swift object"

PROPERTIES = {
    "user_data": string("What the server runs when it first boots, or a config's id.", default="", update=True),
    "user_data_format": string(
        "RAW passes it on, HEAT_CFNTOOLS runs it as a script, and SOFTWARE_CONFIG allows deployments too.",
        default="HEAT_CFNTOOLS",
        allowed=["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"],
    ),
    "user_data_update_policy": string(
        "What changed user data does to the server.",
        default="REPLACE",
        allowed=["REPLACE", "IGNORE", "REBUILD"],
        update=True,
    ),
    "software_config_transport": string(
        "How the server learns of its deployments.",
        default="POLL_SERVER_CFN",
        allowed=["POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"],
        update=True,
    ),
    "deployment_swift_data": map_of(
        "With POLL_TEMP_URL, where in Swift the metadata goes.",
        default={},
        update=True,
        keys={"container": string("The container.", min_length=1), "object": string("The object.", min_length=1)},
    ),
    "admin_user": string("The name of cloud-init's default user. It needs a format other than RAW."),
}
ATTRIBUTES = {
    "os_collect_config": Attribute("The settings with which os-collect-config polls.", "map", sensitive=True),
}


def claims(props: Props) -> list[Claim]:
    """Two guests that polled one object would run each other's deployments."""
    where = props.get("deployment_swift_data")
    if props.get("software_config_transport") != "POLL_TEMP_URL" or not isinstance(where, dict):
        return []
    return named(SWIFT_OBJECT, where.get("container"), where.get("object"), part="deployment_swift_data")


def polls_latent(props: Props) -> bool:
    return props["user_data_format"] == "SOFTWARE_CONFIG" and places.is_latents(props["software_config_transport"])


def provision(ctx: Context) -> bool:
    """Set up the transport. False means: store the context, and call again."""
    if not _takes_deployments(ctx):
        return True
    if ctx.id is None and _gets_own_agent(ctx):
        ctx.data.setdefault("agent", {"collect": {}, "outlets": []}).update(wanted=True, own=True)
    if _choose(ctx):
        return False
    if _open(ctx):
        delivery.write(ctx.cloud, _agent_record(ctx), [])
    return True


def user_data(ctx: Context, text: str | None, format: str) -> str | None:
    """What to give Nova, before base64."""
    built = compose(ctx, text, format)
    if built:
        formats.require_fit(built)
    return built


def compose(ctx: Context, text: str | None, format: str) -> str | None:
    """User data of any size."""
    text, user = text or "", ctx.props["admin_user"]
    if format != "SOFTWARE_CONFIG" and ctx.declared.controls.agent:
        ctx.notes.append("Latent's agent is not installed, because it needs user_data_format: SOFTWARE_CONFIG.")
    if format == "HEAT_CFNTOOLS":
        return formats.for_cfn_tools(text, ctx.declared.metadata, ctx.guest.endpoint, user)
    text = rows.text_or_config(ctx.records, text) or ""
    if not isinstance(text, str):
        raise Failed("user_data names a config that is not text. A structured config needs a deployment.")
    if user and (format == "RAW" or formats.is_ignition(text)):
        ctx.notes.append("admin_user has no effect, because this user data reaches the server as it is.")
    if format == "RAW":
        return text or None
    agent = ctx.data["agent"]
    # A rebuild may bring the agent to a server whose transport was chosen without it.
    unfit = "Ignition" if formats.is_ignition(text) else "Zaqar" if agent["using"] in places.ZAQAR else ""
    agent.update(wanted=_gets_own_agent(ctx), own=_gets_own_agent(ctx) and not unfit)
    if unfit and agent["wanted"]:
        ctx.notes.append(f"Latent's agent is not installed, because it does not work with {unfit}.")
    document = rows.document(ctx.declared.metadata, agent["collect"], [])
    return formats.for_software_config(text, document, user, agent=agent["own"])


def announce(ctx: Context) -> dict[str, Any]:
    """Tell deployments how to reach the server, and the guest of any change. Returns attributes."""
    if not _takes_deployments(ctx):
        return {"os_collect_config": ctx.declared.metadata.get("os-collect-config", {})}
    assert ctx.id
    if agent_has_changed(ctx):
        ctx.data["agent"]["wanted"] = wanted = _gets_own_agent(ctx)
        if wanted != ctx.data["agent"].get("own", False):
            ctx.notes.append(
                f"Latent's agent comes with the user data, so this server {'lacks' if wanted else 'keeps'} it "
                "until it is replaced. For that, mark it unhealthy and update the stack."
            )
    _choose(ctx)
    _open(ctx)
    record = _agent_record(ctx)
    if record["outlets"]:
        delivery.push(ctx.cloud, ctx.records, ctx.id, record)
    ctx.publish(rows.GUEST, rows.guest_key(ctx.id, "agent"), record)
    if not ctx.data["agent"].get("announced"):
        # The API writes this one. Publishing it makes it go with the version.
        ctx.publish(rows.GUEST, rows.guest_key(ctx.id, "asked"), {"asked": None})
        ctx.data["agent"]["announced"] = True
    return {
        "os_collect_config": rows.document(ctx.declared.metadata, ctx.data["agent"]["collect"], [])["os-collect-config"]
    }


def agent_has_changed(ctx: Context) -> bool:
    """Whether the control differs from what it was. That replaces no server, since a pattern may name hundreds."""
    return "agent" in ctx.data and _gets_own_agent(ctx) != ctx.data["agent"].get("wanted", False)


def retire(ctx: Context) -> None:
    if "agent" not in ctx.data:
        return
    outlets = ctx.data["agent"]["outlets"]
    while outlets:
        if not places.remove(ctx, outlets[-1]):
            raise Retry("The Swift container of the server's metadata is not yet empty")
        outlets.pop()
    if ctx.id:
        ctx.publish(rows.GUEST, rows.guest_key(ctx.id, "asked"), None)


def _takes_deployments(ctx: Context) -> bool:
    # A server that Nova does not run has a transport, but no user data.
    return "software_config_transport" in ctx.props and ctx.props["user_data_format"] in (None, "SOFTWARE_CONFIG")


def _gets_own_agent(ctx: Context) -> bool:
    return ctx.props["user_data_format"] == "SOFTWARE_CONFIG" and ctx.declared.controls.agent


def _choose(ctx: Context) -> bool:
    """Note a new or changed transport. Whether it needs something made in the cloud.

    Earlier outlets stay until the server goes, because the guest learns of the change through the one that it polls.
    """
    transport = ctx.props["software_config_transport"]
    where = (ctx.props["deployment_swift_data"] or {}) if transport in places.SWIFT else {}
    agent = ctx.data.setdefault("agent", {"collect": {}, "outlets": []})
    if agent.get("chosen") == [transport, where]:
        return False
    available, place = places.choose(ctx, transport, where.get("container"), own_agent=agent.get("own", False))
    agent.update(chosen=[transport, where], using=transport if available else "URL", ready=False)
    if place:
        if place["service"] == "swift":
            place["object"] = where.get("object") or ctx.marker
        same = [each for each in agent["outlets"] if place.items() <= each.items()]
        agent["outlets"] = [each for each in agent["outlets"] if each not in same] + (same or [place])
    return bool(place)


def _open(ctx: Context) -> bool:
    """Make what the chosen transport needs. Whether there is an outlet to which nothing is written yet."""
    agent = ctx.data["agent"]
    outlet = agent["outlets"][-1] if agent["using"] in (*places.SWIFT, *places.ZAQAR) else None
    if not agent["ready"]:
        if outlet and not places.make(ctx, agent["using"], outlet):
            agent["outlets"].pop()
            agent["using"], outlet = "URL", None
        collector, section = _collector(ctx, agent["using"], outlet or {})
        # A guest merges this into what it booted with, so an earlier collector's settings must be blanked.
        blanks = {name: dict.fromkeys(old) for name, old in agent["collect"].items() if name != "collectors"}
        in_nova = ["ec2"] if ctx.props["user_data_format"] else []
        agent["collect"] = {**blanks, collector: section, "collectors": [*in_nova, collector, "local"]}
        agent["ready"] = True
    return bool(outlet) and ctx.id is None


def _collector(ctx: Context, transport: str, outlet: places.Place) -> tuple[str, dict[str, Any]]:
    def credentials(login: dict[str, Any]) -> dict[str, Any]:
        return {key: login[key] for key in ("user_id", "password", "auth_url", "project_id", "region_name")}

    match transport:
        case "POLL_SERVER_CFN":
            access, secret = urls.key_pair(ctx)
            keys = {"access_key_id": access, "secret_access_key": secret}
            # The collector cuts the path at its first dot, and the key alone says which resource is meant.
            path = f"{ctx.name.partition('.')[0]}.Metadata"
            return "cfn", {
                "metadata_url": f"{ctx.guest.endpoint}/v1/",
                "stack_name": ctx.stack.name,
                "path": path,
                **keys,
            }
        case "POLL_SERVER_HEAT":
            own = {"stack_id": f"{ctx.stack.name}/{ctx.stack.id}", "resource_name": ctx.name}
            return "heat", credentials(urls.login(ctx)) | own
        case "POLL_TEMP_URL":
            return "request", {"metadata_url": swift.temporary_url(outlet, outlet["object"], "GET")}
        case "ZAQAR_MESSAGE":
            return "zaqar", credentials(zaqar.login(outlet)) | {"queue_id": delivery.QUEUE}
    return "request", {"metadata_url": urls.signed_url(ctx, "metadata")}


def _agent_record(ctx: Context) -> dict[str, Any]:
    agent = ctx.data["agent"]
    outlets = [each for each in agent["outlets"] if "key" in each or "user" in each]  # Those really made.
    return {
        "outlets": outlets,
        "metadata": ctx.declared.metadata if outlets else {},
        "collect": agent["collect"] if outlets else {},
        "polls_latent": agent["using"] not in (*places.SWIFT, *places.ZAQAR),
        "in_nova": bool(ctx.props["user_data_format"]),
        "own": agent.get("own", False),
    }
