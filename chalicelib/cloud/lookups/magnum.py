"""Names in Magnum."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, only


def cluster_template(cloud: Cloud, value: str) -> str:
    listed = cloud.list("container_infra", "/clustertemplates", "clustertemplates")  # It takes no filter.
    return only("ClusterTemplate", value, (each | {"id": each["uuid"]} for each in listed))


FINDERS: dict[str, Finder] = {"magnum.cluster_template": cluster_template}
