"""Tell a service's outage from the failure of one request."""

from __future__ import annotations

from chalicelib.cloud import errors
from chalicelib.cloud.client import Cloud

# Each is cheap, and needs the service's database, which its version document does not.
_PATHS = {
    "alarming": "/alarms",
    "block_storage": "/types",
    "compute": "/flavors",
    "identity": "/auth/catalog",
    "image": "/images",
    "key_manager": "/secrets",
    "load_balancer": "/lbaas/loadbalancers",
    "message": "/queues",
    "network": "/networks",
    "object_store": "/",
    "baremetal": "/ports",
    "container": "/containers",
    "container_infra": "/clustertemplates",
    "database": "/datastores",
    "dns": "/zones",
    "reservation": "/leases",
    "shared_file_system": "/types",
    "workflow": "/workflows",
}


def failure(cloud: Cloud, service: str, timeout: float) -> errors.Unavailable | None:
    """Why the service is down, or None if it answers. A refusal is an answer."""
    try:
        cloud.afresh().request(service, "GET", _PATHS[service], timeout, params={"limit": 1})
    except errors.Unavailable as error:
        return error
    except errors.CloudError:
        pass
    return None
