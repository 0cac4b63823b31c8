"""OS::Cinder::Quota."""

from __future__ import annotations

from chalicelib.resources.quota_sets import QuotaSet, schema


class Quota(QuotaSet):
    """A project's block storage quotas. Deleting it returns all of them to the cloud's defaults."""

    name = "OS::Cinder::Quota"
    service, api = "block-storage", "block_storage"
    properties = schema(
        {
            "backup_gigabytes": "The size of all backups in GiB.",
            "backups": "Backups.",
            "gigabytes": "The size of all volumes and snapshots in GiB.",
            "snapshots": "Snapshots.",
            "volumes": "Volumes.",
        }
    )
