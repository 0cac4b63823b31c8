"""The same ports and rules, made by OpenTofu."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.report import BenchError
from bench.workloads import CIDR, FIRST_PORT, Json

_PROVIDER = "terraform-provider-openstack/openstack"


def _configuration(size: int) -> Json:
    network, port = "${openstack_networking_network_v2.it.id}", f"${{{FIRST_PORT} + count.index}}"
    rule = {
        "direction": "ingress",
        "ethertype": "IPv4",
        "protocol": "tcp",
        "port_range_min": port,
        "port_range_max": port,
    }
    resources = {
        "network": {},
        "subnet": {"network_id": network, "cidr": CIDR},
        "secgroup": {"name": "bench-tofu"},
        "port": {
            "count": size,
            "network_id": network,
            "fixed_ip": [{"subnet_id": "${openstack_networking_subnet_v2.it.id}"}],
        },
        "secgroup_rule": {"count": size, "security_group_id": "${openstack_networking_secgroup_v2.it.id}", **rule},
    }
    return {
        "terraform": {"required_providers": {"openstack": {"source": _PROVIDER}}},
        "resource": {f"openstack_networking_{kind}_v2": {"it": each} for kind, each in resources.items()},
    }


def ports_and_rules(prefix: Path, size: int) -> dict[str, float]:
    """`prefix` is a conda environment that has OpenTofu and the provider."""
    provider = next((each.parent for each in prefix.rglob("terraform-provider-openstack_v*")), None)
    if provider is None:
        raise BenchError(f"{prefix} has no OpenStack provider")
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf.json").write_text(json.dumps(_configuration(size)))
        # With this it needs no `init`, and so asks no registry.
        override = f'dev_overrides {{ "{_PROVIDER}" = {json.dumps(str(provider.resolve()))} }}'
        (settings := Path(folder, ".tofurc")).write_text(f"provider_installation {{\n{override}\n}}\n")
        variables = os.environ | {"TF_CLI_CONFIG_FILE": str(settings), "CHECKPOINT_DISABLE": "1"}
        failures = []
        for step, command in (("create", "apply"), ("delete", "destroy")):
            began, arguments = time.monotonic(), [str(prefix.resolve() / "bin/tofu"), command, "-auto-approve"]
            ran = subprocess.run(arguments, cwd=folder, env=variables, capture_output=True, text=True, check=False)
            seconds[step] = time.monotonic() - began
            failures += [ran.stderr] if ran.returncode else []
    if failures:
        raise BenchError(f"OpenTofu failed: {failures[0][-1000:]}")
    return seconds
