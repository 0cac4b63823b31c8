"""Leases, and the hosts that they reserve."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from chalicelib.cloud.errors import Unavailable
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body, InExtra, InText
from chalicelib.resources.protocols import AdminOnly, HoldsData
from chalicelib.resources.rest import OWN, Field, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, integer, list_of, map_of, string
from chalicelib.resources.text_maps import as_text
from chalicelib.resources.trusting import Trusting
from chalicelib.template.problems import Path

_DATE = r"\d{4}-\d{2}-\d{2}\s\d{2}:\d{2}"
_MOST = 2**31 - 1
# What each kind of reservation needs, and what else it takes.
_KINDS = {
    "physical:host": (("min", "max"), ("hypervisor_properties", "resource_properties", "before_end")),
    "virtual:instance": (("amount", "vcpus", "memory_mb", "disk_gb"), ("affinity", "resource_properties")),
}
RESERVATION = {
    "resource_type": string("Whole hosts, or room for servers.", required=True, allowed=[*_KINDS]),
    "min": integer("The fewest hosts.", minimum=1),
    "max": integer("The most hosts.", minimum=1),
    "hypervisor_properties": string("A filter on what Nova knows of a host, in JSON."),
    "resource_properties": string("A filter on a host's extra capabilities, in JSON."),
    "before_end": string(
        "What is done to hosts' servers near the end.", default="default", allowed=("default", "snapshot")
    ),
    "amount": integer("How many servers.", minimum=0, maximum=_MOST),
    "vcpus": integer("Each server's processors.", minimum=0, maximum=_MOST),
    "memory_mb": integer("Each server's memory, in MiB.", minimum=0, maximum=_MOST),
    "disk_gb": integer("Each server's disk, in GiB.", minimum=0, maximum=_MOST),
    "affinity": boolean("Whether the servers share a host, or each has its own.", default=False),
}
EVENT = {"event_type": string("Its kind.", required=True), "time": string("When it is due.", required=True)}
TIMES = {
    "created_at": Attribute("When it was made.", fixed=True),
    "updated_at": Attribute("When it last changed.", live=True),
}
TRUST = Attribute("The id of the trust by which Blazar acts.", fixed=True)


def _reservations(given: list[Body]) -> list[Body]:
    """Blazar wants every key of the kind, even if it is empty."""
    keys = {kind: ("resource_type", *needed, *more) for kind, (needed, more) in _KINDS.items()}
    return [{key: each.get(key, "") for key in keys[each["resource_type"]]} for each in given]


def _as_given(held: list[Body]) -> list[Body]:
    defaults = {key: rule.default for key, rule in RESERVATION.items() if rule.default is not None}
    return [defaults | {key: value for key, value in each.items() if value not in (None, "")} for each in held]


def _to_the_minute(time: str) -> str:
    return time[:16].replace("T", " ")


class BlazarType(Trusting):
    service = api = "reservation"

    @property
    def category(self) -> str:
        return f"blazar.{self.envelope}"

    def call(self, ctx: Context, method: str, path: str, body: Body | None = None) -> Body:
        """Only the reply has an envelope."""
        return dict(ctx.cloud.call(self.api, method, path, json=body)[self.envelope])


class Host(BlazarType, AdminOnly, Claiming):
    """Puts a compute host in the pool that leases draw on."""

    name = "OS::Blazar::Host"
    path, envelope = "/os-hosts", "host"
    marker = InExtra()
    properties = {
        "name": string("The host's name in Nova.", required=True),
        "extra_capability": map_of("Keys and values by which leases can choose it."),
    }
    attributes = {
        "cpu_info": Attribute("What Nova knows of its processors.", "map"),
        "extra_capability": Attribute("Its extra capabilities.", "map"),
        "hypervisor_hostname": Attribute("Its hypervisor's name."),
        "hypervisor_type": Attribute("Its hypervisor's kind."),
        "hypervisor_version": Attribute("Its hypervisor's version.", "integer"),
        "local_gb": Attribute("Its disk, in GiB.", "integer"),
        "memory_mb": Attribute("Its memory, in MiB.", "integer"),
        "reservable": Attribute("Whether a lease can have it.", "boolean", live=True),
        "service_name": Attribute("The name of its compute service."),
        "status": Attribute("Its status in Blazar.", live=True),
        "trust_id": TRUST,
        "vcpus": Attribute("Its processors.", "integer"),
        **TIMES,
    }
    fields = {"extra_capability": OWN}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        given = props["extra_capability"]
        for key in given if isinstance(given, dict) else ():
            if key in ("id", "name", *self.attributes):
                yield ("extra_capability", key), f"{key} is one of Blazar's own fields. Choose another key"

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("reservable host", own.props["name"], part="name")

    def create_body(self, ctx: Context) -> Body:
        return as_text(ctx.props["extra_capability"]) | super().create_body(ctx)

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        extra = {key: found.get(key) for key in ctx.props["extra_capability"] or ()}
        return super().describe(ctx, found | {"extra_capability": extra})

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        names = (found["service_name"], found["hypervisor_hostname"])
        extra = self.describe(ctx, found)["extra_capability"]
        return {"name": ctx.props["name"] if ctx.props["name"] in names else names[0], "extra_capability": extra}


class Lease(BlazarType, Listed, HoldsData):
    """Reserves hosts, or room for servers, between two times. Its servers are deleted when it ends, or is."""

    name = "OS::Blazar::Lease"
    path, envelope = "/leases", "lease"
    status_field, ready = "status", ("PENDING", "ACTIVE", "TERMINATED")
    marker = InText("name")
    properties = {
        "name": string("Its name.", required=True, update=True),
        "start_date": string("When it starts, in UTC, as in `2030-01-02 03:04`.", required=True, pattern=_DATE),
        "end_date": string("When it ends.", required=True, pattern=_DATE),
        "before_end_date": string("When `before_end` is carried out.", pattern=_DATE),
        "reservations": list_of("What it reserves.", required=True, item=map_of(keys=RESERVATION)),
        "events": list_of("Further events.", item=map_of(keys=EVENT), default=[]),
    }
    attributes = {
        "degraded": Attribute("Whether it lacks some of what it reserved.", "boolean", live=True),
        "end_date": Attribute("When it ends.", fixed=True),
        "events": Attribute("Its events.", "list", live=True),
        "name": Attribute("Its name."),
        "project_id": Attribute("The project that owns it.", fixed=True),
        "reservations": Attribute("Its reservations, each with the id that servers name.", "list", fixed=True),
        "start_date": Attribute("When it starts.", fixed=True),
        "status": Attribute("Its status in Blazar.", live=True),
        "trust_id": TRUST,
        "user_id": Attribute("The user who made it.", fixed=True),
        **TIMES,
    }
    fields = {
        "start_date": Field(read=_to_the_minute),
        "end_date": Field(read=_to_the_minute),
        "reservations": Field(send=_reservations, read=_as_given),
        "events": Field(observed=False),  # Blazar adds its own.
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        for index, each in enumerate(props["reservations"] if isinstance(props["reservations"], list) else ()):
            if isinstance(each, dict) and isinstance(kind := each.get("resource_type"), str) and kind in _KINDS:
                needed, more = _KINDS[kind]
                if missing := [key for key in needed if key not in each]:
                    yield ("reservations", index), f"A reservation of {kind} needs {', '.join(missing)}"
                for key in sorted(each.keys() - {"resource_type", *needed, *more}):
                    if key in RESERVATION and each[key] not in ("", RESERVATION[key].default):
                        yield ("reservations", index, key), f"A reservation of {kind} takes no {key}"

    def post(self, ctx: Context, body: Body) -> Body:
        try:
            return super().post(ctx, body)
        except Unavailable as error:
            if error.status == 500 and "Not enough" in str(error):  # It is a refusal, whatever its status.
                raise Failed(str(error), "NotEnoughResources") from None
            raise

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        if others := {each["resource_type"] for each in found["reservations"]} - _KINDS.keys():
            made.left_out = f"a template cannot reserve {', '.join(sorted(others))}"
        return made

    def fault(self, found: Body) -> str:
        return "an event that Blazar could not carry out"
