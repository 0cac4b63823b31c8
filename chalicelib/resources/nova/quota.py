"""OS::Nova::Quota."""

from __future__ import annotations

from chalicelib.resources.quota_sets import QuotaSet, schema


class Quota(QuotaSet):
    """A project's compute quotas. Deleting it returns all of them to the cloud's defaults."""

    name = "OS::Nova::Quota"
    service = api = "compute"
    properties = schema(
        {
            "cores": "Virtual CPUs.",
            "fixed_ips": "Fixed addresses, on a cloud without Neutron.",
            "floating_ips": "Floating IPs, on a cloud without Neutron.",
            "injected_file_content_bytes": "The size of a personality file.",
            "injected_file_path_bytes": "The length of a personality file's path.",
            "injected_files": "Personality files for each server.",
            "instances": "Servers.",
            "key_pairs": "Key pairs for each user.",
            "metadata_items": "Metadata keys for each server.",
            "ram": "Memory in MiB.",
            "security_group_rules": "Rules for each group, on a cloud without Neutron.",
            "security_groups": "Security groups, on a cloud without Neutron.",
            "server_group_members": "Servers for each server group.",
            "server_groups": "Server groups.",
        }
    )
