"""OS::Magnum::ClusterTemplate, and its older name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud import lookups
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.json_patch import Patched
from chalicelib.resources.markers import Body, InText
from chalicelib.resources.protocols import Alias
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Props, boolean, integer, map_of, string
from chalicelib.resources.text_maps import as_text
from chalicelib.template.problems import Path

_VOLUME_DRIVERS = {"kubernetes": "cinder", "swarm": "rexray", "mesos": "rexray"}


class Recipe(Patched):
    category = "magnum.cluster_template"
    service, api, path, plural = "container-infra", "container_infra", "/clustertemplates", "clustertemplates"
    marker = InText("name")  # Its clusters would inherit a label.
    properties = {
        "name": string("Its name. By default, one made from the stack's and the resource's.", update=True),
        "coe": string(
            "The orchestrator. Today's Magnum has only the first.", required=True, allowed=[*_VOLUME_DRIVERS]
        ),
        "image": string("The nodes' image.", required=True, lookup="glance.image"),
        "flavor": string("The workers' flavor.", lookup="nova.flavor"),
        "master_flavor": string("The control plane's flavor.", lookup="nova.flavor"),
        "keypair": string("The key pair for logging in to nodes.", lookup="nova.keypair"),
        "external_network": string("The network that leads outside.", required=True, lookup="neutron.network"),
        "fixed_network": string("The nodes' network. By default each cluster gets one.", lookup="neutron.network"),
        "fixed_subnet": string("The nodes' subnet.", lookup="neutron.subnet"),
        "dns_nameserver": string("The nodes' name server.", constraint="ip_addr"),
        "docker_volume_size": integer("Each node's storage for containers, in GiB.", minimum=1),
        "docker_storage_driver": string(
            "How that storage is used. By default Magnum chooses.", allowed=("devicemapper", "overlay", "overlay2")
        ),
        "network_driver": string("The containers' network, such as `calico`."),
        "volume_driver": string("What gives containers their volumes.", allowed=("cinder", "rexray")),
        "http_proxy": string("The nodes' proxy for HTTP."),
        "https_proxy": string("The nodes' proxy for HTTPS."),
        "no_proxy": string("The hosts that they reach without one, with commas between."),
        "labels": map_of("Settings for Magnum's driver."),
        "tls_disabled": boolean("Whether the cluster's API goes without TLS.", default=False),
        "public": boolean("Whether every project may use it.", default=False, update=True),
        "registry_enabled": boolean("Whether each cluster has an image registry.", default=False),
        "server_type": string("Virtual machines or bare metal.", default="vm", allowed=("vm", "bm")),
        "master_lb_enabled": boolean("Whether a load balancer fronts the control plane.", default=True),
        "floating_ip_enabled": boolean("Whether nodes get floating IPs.", default=True),
    }
    fields = {
        **{name: Field(f"{name}_id") for name in ("image", "flavor", "master_flavor", "keypair", "external_network")},
        "labels": Field(send=as_text),
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        coe, driver = props["coe"], props["volume_driver"]
        if isinstance(coe, str) and isinstance(driver, str) and driver != (right := _VOLUME_DRIVERS.get(coe, driver)):
            yield ("volume_driver",), f"The volume driver for {coe} is {right}"

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return super().listing(ctx, {})  # Magnum answers 400 to a filter.

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        """Magnum keeps a name or an id, whichever it was given."""
        shown = super().properties_of(ctx, found)
        for name, value in shown.items():
            if value and (kind := self.properties[name].lookup) and value != ctx.props[name]:
                with contextlib.suppress(NotFound):
                    shown[name] = lookups.resolve(ctx.cloud, kind, value)
        return shown


class ClusterTemplate(Recipe, Listed):
    """What clusters are made from. Replacing it replaces them."""

    name = "OS::Magnum::ClusterTemplate"


class BayModel(Recipe, Alias):
    """An older name of OS::Magnum::ClusterTemplate."""

    name = "OS::Magnum::BayModel"
    renamed = "OS::Magnum::ClusterTemplate"
    properties = Recipe.properties | {"ssh_authorized_key": string(refused="Magnum dropped it. Use keypair.")}
