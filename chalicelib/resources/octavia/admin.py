"""What an operator offers: flavors, zones and quotas. These change at once, with no status to wait on."""

from __future__ import annotations

from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, InText
from chalicelib.resources.neutron import quota
from chalicelib.resources.neutron.base import NAME
from chalicelib.resources.octavia.base import DESCRIPTION
from chalicelib.resources.protocols import AdminOnly
from chalicelib.resources.rest import KEEP, Field, RestType
from chalicelib.resources.schema import Attribute, boolean, string
from chalicelib.resources.unique_names import UniquelyNamed

ENABLED = boolean("Whether new load balancers can use it.", default=True, update=True)
PROVIDER = string("The driver that it is for.", update=True)


class Offer(RestType, AdminOnly):
    service, api = "load-balancer", "load_balancer"


class Profile(Offer):
    marker = InText("name")  # It has no description.
    fields = {"provider_name": Field(empty=KEEP)}


class Named(Offer, UniquelyNamed):
    """An offer that users choose by its name."""


class FlavorProfile(Profile):
    """A provider's settings, for flavors to offer."""

    name = "OS::Octavia::FlavorProfile"
    path, envelope = "/lbaas/flavorprofiles", "flavorprofile"
    properties = {
        "name": NAME,
        "provider_name": PROVIDER,
        "flavor_data": string("The settings, as JSON.", required=True, constraint="json_string", update=True),
    }


class Flavor(Named):
    """A kind of load balancer that users can choose."""

    name = "OS::Octavia::Flavor"
    path, envelope = "/lbaas/flavors", "flavor"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "flavor_profile": string("Its settings.", required=True, lookup="octavia.flavorprofile"),
    }
    attributes = {"flavor_profile_id": Attribute("The id of its profile.", fixed=True)}
    fields = {"flavor_profile": Field("flavor_profile_id")}


class AvailabilityZoneProfile(Profile):
    """A provider's settings, for zones to offer."""

    name = "OS::Octavia::AvailabilityZoneProfile"
    category = "octavia.availabilityzoneprofile"
    path, envelope = "/lbaas/availabilityzoneprofiles", "availability_zone_profile"
    properties = {
        "name": NAME,
        "provider_name": PROVIDER,
        "availability_zone_data": string(
            "The settings, as JSON.", required=True, constraint="json_string", update=True
        ),
    }


class AvailabilityZone(Named):
    """A place for load balancers that users can choose."""

    name = "OS::Octavia::AvailabilityZone"
    path, envelope, id_field = "/lbaas/availabilityzones", "availability_zone", "name"
    properties = {
        "name": string("Its name, which is also its id. Octavia cannot change it."),
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "availability_zone_profile": string("Its settings.", required=True, lookup="octavia.availabilityzoneprofile"),
    }
    attributes = {"availability_zone_profile_id": Attribute("The id of its profile.", fixed=True)}
    fields = {"availability_zone_profile": Field("availability_zone_profile_id")}


class Quota(quota.Quota):
    """A project's limits in Octavia. Deleting it brings back the cloud's defaults."""

    name = "OS::Octavia::Quota"
    service, extension, api, path = "load-balancer", None, "load_balancer", "/lbaas/quotas"
    properties = quota.limits(
        loadbalancer="load balancers",
        listener="listeners",
        pool="pools",
        member="pool members",
        healthmonitor="health monitors",
    )

    def defaults(self, ctx: Context) -> Body:
        return {}  # Octavia takes null for its default.

    def read(self, ctx: Context) -> dict[str, Any]:
        found = super().read(ctx)["show"]
        older = {"loadbalancer": found.get("load_balancer"), "healthmonitor": found.get("health_monitor")}
        return {"show": older | found}
