"""The ports that a server makes for itself, where Nova cannot make what an entry of `networks` asks for.

Each carries the server's marker as its description, and its id joins `ctx.data["ports"]`. They are looked for before
any is made and again when the server goes, so a lost reply neither doubles nor leaks one.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Sequence
from typing import Any

from chalicelib.cloud import lookups
from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.nova.api import Json

EXTRAS = "port_extra_properties"
# What a setting returns to when the template stops giving it.
_UNSET: Json = {"admin_state_up": True, "allowed_address_pairs": [], "qos_policy_id": None}


def where(ctx: Context, **filters: Any) -> list[Json]:
    listed = ctx.cloud.list("network", "/ports", "ports", filters)
    return [port for port in listed if all(port.get(key) == held for key, held in filters.items())]


def needs_own(entry: Json) -> bool:
    return not entry.get("port") and any(entry.get(key) for key in ("subnet", EXTRAS, "floating_ip"))


def own_ids(ctx: Context) -> list[str]:
    ids: list[str] = ctx.data.setdefault("ports", [])
    return ids


def _marked(ctx: Context) -> list[Json]:
    found = where(ctx, description=ctx.marker)
    own_ids(ctx).extend([port["id"] for port in found if port["id"] not in own_ids(ctx)])
    return found


def provide(ctx: Context, index: int, entry: Json, groups: Sequence[str], taken: Collection[str] = ()) -> str:
    """The id of a port for this entry, made unless an earlier call made it."""
    name = f"{ctx.name[:240]}-port-{index}"
    for port in _marked(ctx):
        if port["name"] == name and port["id"] not in taken and fits(entry, port):
            return str(port["id"])
    body = {"network_id": _network_of(ctx, entry)} | _addressing(entry)
    extras = settings(entry)
    if any(groups) and extras.get("port_security_enabled") is not False:
        body["security_groups"] = [group_id(ctx, group) for group in groups if group]
    body |= extras | {"name": name, "description": ctx.marker}
    made: str = ctx.cloud.post("network", "/ports", {"port": body})["port"]["id"]
    own_ids(ctx).append(made)
    return made


def group_id(ctx: Context, group: str) -> str:
    return str(ctx.cloud.once(f"group {group}", lambda: lookups.resolve(ctx.cloud, "neutron.security_group", group)))


def _network_of(ctx: Context, entry: Json) -> str:
    if not (subnet := entry.get("subnet")):
        return str(entry["network"])
    network: str = ctx.cloud.get("network", f"/subnets/{segment(subnet)}")["subnet"]["network_id"]
    if entry.get("network") not in (None, "", network):
        raise Failed(f"Subnet {subnet} is not part of network {entry['network']}", "StackValidationFailed")
    return network


def _addressing(entry: Json) -> Json:
    if (entry.get(EXTRAS) or {}).get("no_fixed_ips"):
        return {"fixed_ips": []}
    wish = {field: entry[key] for key, field in (("subnet", "subnet_id"), ("fixed_ip", "ip_address")) if entry.get(key)}
    return {"fixed_ips": [wish]} if wish else {}


def settings(entry: Json) -> Json:
    """An entry's `port_extra_properties`, as Neutron's fields."""
    extras = {key: held for key, held in (entry.get(EXTRAS) or {}).items() if held != ""}
    extras.pop("no_fixed_ips", None)
    if "qos_policy" in extras:
        extras["qos_policy_id"] = extras.pop("qos_policy")
    if extras.get("binding:vnic_type") == "normal":  # The default, which some clouds let only administrators state.
        del extras["binding:vnic_type"]
    specs: Json = extras.pop("value_specs", None) or {}
    return specs | extras


def adjust(ctx: Context, port: str, before: Json, after: Json) -> None:
    """Bring a port's settings from those of one entry to those of another."""
    old, new = settings(before), settings(after)
    changes = {key: held for key, held in _UNSET.items() if key in old and key not in new and old[key] != held}
    changes |= {key: held for key, held in new.items() if old.get(key) != held and key != "mac_address"}
    if changes.get("port_security_enabled") is False:
        changes["security_groups"] = []
    if changes:
        ctx.cloud.put("network", f"/ports/{segment(port)}", {"port": changes})


def restore_labels(ctx: Context, port: str, entry: Json) -> None:
    """Give back the name and description of `value_specs`, which stood aside until the port's id was stored."""
    if labels := {key: held for key, held in settings(entry).items() if key in ("name", "description")}:
        ctx.cloud.put("network", f"/ports/{segment(port)}", {"port": labels})


def fits(entry: Json, port: Json) -> bool:
    """Whether the port is what the entry asks for, in all that cannot change while it is attached."""
    if entry.get("port"):
        return bool(entry["port"] == port["id"])
    extras = entry.get(EXTRAS) or {}
    wishes = _addressing(entry).get("fixed_ips")
    return (
        entry.get("network") in (None, "", port["network_id"])
        and (extras.get("mac_address") or port["mac_address"]).lower() == port["mac_address"].lower()
        and extras.get("binding:vnic_type", "normal") == port.get("binding:vnic_type", "normal")
        and (wishes != [] or not port["fixed_ips"])
        and all(any(_has(held, wish) for held in port["fixed_ips"]) for wish in wishes or ())
    )


def _has(held: Json, wish: Json) -> bool:
    if "ip_address" in wish and ipaddress.ip_address(wish["ip_address"]) != ipaddress.ip_address(held["ip_address"]):
        return False
    return wish.get("subnet_id") in (None, held["subnet_id"])


def discard(ctx: Context, keep: Collection[str] = ()) -> None:
    """Delete the server's own ports, but for `keep`. Nova has let go of them."""
    _marked(ctx)
    for port in [each for each in own_ids(ctx) if each not in keep]:
        ctx.cloud.delete("network", f"/ports/{segment(port)}")
        own_ids(ctx).remove(port)
