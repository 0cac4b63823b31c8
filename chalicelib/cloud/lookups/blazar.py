"""Ids in Blazar."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, only


def reservation(cloud: Cloud, value: str) -> str:
    leases = cloud.list("reservation", "/leases", "leases")
    return only("Reservation", value, (each for lease in leases for each in lease["reservations"]))


FINDERS: dict[str, Finder] = {"blazar.reservation": reservation}
