"""OS::Nova::Quota."""

from __future__ import annotations

from chalicelib.resources.neutron.quota import limits
from chalicelib.resources.quota_sets import QuotaSet


class Quota(QuotaSet):
    """A project's compute quotas. Deleting it returns all of them to the cloud's defaults."""

    name = "OS::Nova::Quota"
    service = api = "compute"
    properties = limits(
        cores="virtual CPUs",
        fixed_ips="fixed addresses, on a cloud without Neutron",
        floating_ips="floating IPs, on a cloud without Neutron",
        injected_file_content_bytes="bytes in a personality file",
        injected_file_path_bytes="bytes in a personality file's path",
        injected_files="personality files for each server",
        instances="servers",
        key_pairs="key pairs for each user",
        metadata_items="metadata keys for each server",
        ram="MiB of memory",
        security_group_rules="rules for each group, on a cloud without Neutron",
        security_groups="security groups, on a cloud without Neutron",
        server_group_members="servers for each server group",
        server_groups="server groups",
    )
