"""GET /discovery."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from chalicelib.api.admission import availability
from chalicelib.api.discovery import census
from chalicelib.api.discovery.choosing import Choice, Filters
from chalicelib.api.discovery.writing import Writer
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import client, errors, lookups
from chalicelib.store import owners
from chalicelib.template.versions import HOT_VERSIONS

THREADS = 8
MAX_FILTERS = 50


def discover(request: Request) -> dict[str, Any]:
    if request.project != request.caller.project:
        raise ApiError(400, "The cloud lists what a token's own project has. Log in to that project.")
    given = {name: [each for each in request.query.get(name, ()) if each] for name in ("name", "tag", "network")}
    if sum(map(len, given.values())) > MAX_FILTERS:
        raise ApiError(400, f"Give at most {MAX_FILTERS} filters.", "RequestLimitExceeded")
    cloud = client.connect(request.caller.credential, availability.require_region(request.caller))
    filters = Filters(given["name"], given["tag"], [_network(cloud, each) for each in given["network"]])
    pool = ThreadPoolExecutor(THREADS)
    try:
        found = census.take(request, cloud, pool)
    except TimeoutError:
        raise ApiError(503, "The cloud did not list the project's objects in time.") from None
    except owners.NotYetKnown:
        raise ApiError(503, "The project's stacks are still being upgraded.", headers={"Retry-After": "30"}) from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    choice = Choice(found.candidates, filters)
    writer = Writer(choice, cloud)
    return {
        "template": {"heat_template_version": HOT_VERSIONS[-1].date, "resources": writer.resources()},
        "left_out": [
            *(
                {"type": each.type.name, "id": each.found.id, "name": each.found.name, "because": why}
                for each, why in choice.left_out.items()
            ),
            *({"type": name, "id": None, "name": "", "because": why} for name, why in dict(found.unlisted).items()),
        ],
        "remarks": [
            {"resource": name, "remark": remark} for each, name in writer.names.items() for remark in each.found.remarks
        ],
    }


def _network(cloud: client.Cloud, label: str) -> str:
    try:
        return str(lookups.resolve(cloud, "neutron.network", label[:255]))
    except (errors.Unavailable, errors.Throttled, errors.Unauthorized):
        raise
    except errors.CloudError as error:
        raise ApiError(400, str(error), "EntityNotFound") from None
