"""Names in Mistral. Workflows call one another by name, so a name stays a name."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import Finder


def workflow(cloud: Cloud, value: str) -> str:
    try:
        cloud.get("workflow", f"/workflows/{segment(value)}")
    except NotFound:
        raise NotFound(f"The Workflow ({value}) could not be found.", 404, "EntityNotFound") from None
    return value


FINDERS: dict[str, Finder] = {"mistral.workflow": workflow}
