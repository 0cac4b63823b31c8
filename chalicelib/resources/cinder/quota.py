"""OS::Cinder::Quota."""

from __future__ import annotations

from chalicelib.resources.neutron.quota import limits
from chalicelib.resources.quota_sets import QuotaSet


class Quota(QuotaSet):
    """A project's block storage quotas. Deleting it returns all of them to the cloud's defaults."""

    name = "OS::Cinder::Quota"
    service, api = "block-storage", "block_storage"
    properties = limits(
        backup_gigabytes="GiB in all backups",
        backups="backups",
        gigabytes="GiB in all volumes and snapshots",
        snapshots="snapshots",
        volumes="volumes",
    )
