"""Zones and record sets.

Each claims its name. So a resource that is renamed or moved takes its former self's object over, and the name goes on
resolving.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed, Result, Retry
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import KEEP, Field, Listed
from chalicelib.resources.schema import Attribute, Props, integer, legacy, list_of, map_of, string
from chalicelib.resources.text_maps import as_text
from chalicelib.template.problems import Path

KINDS = ("A", "AAAA", "CNAME", "MX", "SRV", "TXT", "SPF", "NS", "PTR", "SSHFP", "SOA", "CAA", "CERT", "NAPTR")
DESCRIPTION = string("Free text about it.", max_length=160, update=True)
TTL = integer("How long resolvers may keep an answer, in seconds.", minimum=1, maximum=2**31 - 1, update=True)
DEFAULT_TTL = 3600


class DesignateType(Listed, Claiming):
    service = api = "dns"
    status_field = "status"
    deletes_later = True

    def fault(self, found: Body) -> str:
        return "Designate's name servers did not take the change"


class Zone(DesignateType):
    """A DNS zone. Deleting it deletes every record in it."""

    name = "OS::Designate::Zone"
    category = "designate.zone"
    path, plural, update_method = "/zones", "zones", "PATCH"
    properties = {
        "name": string("Its domain, with the final dot.", required=True, max_length=255),
        "ttl": TTL,
        "description": DESCRIPTION,
        "email": string("Its administrator's address. A primary zone needs one.", update=True),
        "type": string(
            "A secondary zone is copied from elsewhere.", default="PRIMARY", allowed=("PRIMARY", "SECONDARY")
        ),
        "primaries": list_of("The servers that a secondary zone is copied from.", item=string(), update=True),
        "masters": legacy("primaries", "list"),
        "attributes": map_of("Hints for choosing its pool of name servers."),
    }
    attributes = {"serial": Attribute("The serial number in its SOA record.", live=True)}
    fields = {
        "ttl": Field(empty=DEFAULT_TTL),
        "email": Field(empty=KEEP),
        "primaries": Field("masters", empty=KEEP),
        "attributes": Field(send=as_text),
    }
    usual = {"ttl": DEFAULT_TTL}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        for kind, needed in (("PRIMARY", "email"), ("SECONDARY", "primaries")):
            if props["type"] == kind and props[needed] in (None, "", []):
                yield (), f"Property {needed} is required for zone type {kind}"
        if isinstance(name := props["name"], str) and not name.endswith("."):
            yield ("name",), "A zone's name ends in a dot, as in example.org."

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("zone", _lower(own.props["name"]), part="name")

    def replaces(self, ctx: Context) -> Iterable[str]:
        respelt = _lower(ctx.old["name"]) == _lower(ctx.props["name"])
        return [name for name in super().replaces(ctx) if not (name == "name" and respelt)]

    def check(self, ctx: Context) -> Result:
        """Designate keeps trying with a zone in error. If that counted as unhealthy, a repair would replace the zone,
        and so delete the records that others have put in it."""
        try:
            return super().check(ctx)
        except Failed as error:
            raise Retry(str(error), error.kind) from None

    def create_body(self, ctx: Context) -> Body:
        return {key: value for key, value in super().create_body(ctx).items() if value}

    def as_found(self, ctx: Context, found: Body) -> Found:
        copied = found["type"] == "SECONDARY"  # Designate then fills these in, and takes neither.
        return super().as_found(ctx, found | {"email": None, "ttl": None} if copied else found)


class RecordSet(DesignateType):
    """The DNS records of one name and type."""

    name = "OS::Designate::RecordSet"
    category = "designate.recordset"
    path, plural = "/zones/{zone}/recordsets", "recordsets"
    name_limit = 63
    properties = {
        "zone": string("Its zone.", required=True, lookup="designate.zone"),
        "name": string("Its DNS name. Without a final dot, the zone's name is added.", max_length=255),
        "type": string("The records' type.", required=True, allowed=KINDS),
        "records": list_of("The records' data, such as addresses.", item=string(), required=True, update=True),
        "ttl": TTL,
        "description": DESCRIPTION,
    }
    fields = {"ttl": Field(empty=None)}
    listed_under = ("zone", Zone.name)

    def claims(self, own: Holder) -> Iterator[Claim]:
        zone, kind = own.other(own.props["zone"]), own.props["type"]
        domain = zone.props["name"] if zone else _zone_name(own.attributes)
        for name in _spellings(own.props["name"], domain):
            for each in KINDS if kind == "CNAME" else (kind,):  # A CNAME can share its name with nothing.
                yield from named("record set", name, each, "in zone", own.props["zone"], part="name")

    def replaces(self, ctx: Context) -> Iterable[str]:
        respelt = _lower(ctx.props["name"]) in _spellings(ctx.old["name"], _zone_name(ctx.attributes))
        return [name for name in super().replaces(ctx) if not (name == "name" and respelt)]

    def post(self, ctx: Context, body: Body) -> Body:
        if not body["name"].endswith("."):
            zone = ctx.cloud.get(self.api, f"/zones/{segment(ctx.props['zone'])}")
            body = body | {"name": f"{body['name']}.{zone['name']}"}
        return super().post(ctx, body)

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        same = _lower(ctx.props["name"]) in _spellings(found["name"], found["zone_name"])
        return super().properties_of(ctx, found | {"name": ctx.props["name"]} if same else found)

    def discover(self, ctx: Context) -> Iterable[Found]:
        zone = ctx.cloud.get(self.api, f"/zones/{segment(ctx.props['zone'])}")
        return super().discover(ctx) if zone["type"] == "PRIMARY" else ()

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        """Without the two that Designate makes for each zone."""
        listed = super().listing(ctx, query)
        return (each for each in listed if each["type"] not in ("SOA", "NS") or each["name"] != each["zone_name"])


def _lower(name: Any) -> Any:
    return name.lower() if isinstance(name, str) else name


def _zone_name(attributes: Mapping[str, Any]) -> Any:
    return (attributes.get("show") or {}).get("zone_name")


def _spellings(name: Any, domain: Any) -> list[Any]:
    """With and without the zone's name, where that is known. A resource that is yet to be made may not know it."""
    if not (name and isinstance(name, str) and isinstance(domain, str)):
        return [_lower(name)]
    name, suffix = name.lower(), f".{domain.lower()}"
    whole = name if name.endswith(".") else name + suffix
    return list(dict.fromkeys([whole, whole.removesuffix(suffix)]))
