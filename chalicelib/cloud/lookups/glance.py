"""Names in Glance."""

from __future__ import annotations

import re

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import Finder, only


def image(cloud: Cloud, value: str) -> str:
    if re.fullmatch(r"[0-9a-fA-F-]{36}", value):
        try:
            return str(cloud.get("image", f"/images/{value}")["id"])
        except NotFound:
            pass  # It may be a name.
    # Glance reads what precedes a colon as an operator.
    name = f"eq:{value}" if ":" in value else value
    return only("Image", value, cloud.list("image", "/images", "images", {"name": name}))


FINDERS: dict[str, Finder] = {"glance.image": image}
