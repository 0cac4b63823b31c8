"""Heat's types that Latent lacks. Each is refused by name, with the reason: none is accepted and left unmade."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Absent:
    reason: str
    # As on a ResourceType. Where the cloud lacks these too, the caller gets the answer that Heat would give.
    service: str | None = None
    extension: str | None = None


def _family(prefix: str, names: str, why: Absent) -> dict[str, Absent]:
    return {f"OS::{prefix}::{name}": why for name in names.split()}


def _retired(project: str, names: str, advice: str) -> dict[str, Absent]:
    return _family(project, names, Absent(f"{project} is retired, and Heat creates nothing for this type. {advice}"))


def _stub(advice: str) -> Absent:
    return Absent(f"Its API is gone, and Heat creates nothing for this type. {advice}")


_NO_SWITCH = "It needs a hardware switch to be tested against. Use a VLAN network: OS::Neutron::ProviderNet."

TYPES: dict[str, Absent] = {
    "OS::Neutron::L2Gateway": Absent(_NO_SWITCH, "network", "l2-gateway"),
    "OS::Neutron::L2GatewayConnection": Absent(_NO_SWITCH, "network", "l2-gateway-connection"),
    "OS::Neutron::NetworkGateway": Absent(
        "Only a plug-in for VMware NSX had its API. Use a VLAN network: OS::Neutron::ProviderNet.", "network"
    ),
    **_family("Neutron", "HealthMonitor LoadBalancer Pool PoolMember", _stub("Use the OS::Octavia types.")),
    **_family("Designate", "Domain Record", _stub("Use OS::Designate::Zone and OS::Designate::RecordSet.")),
    "OS::Aodh::CombinationAlarm": _stub("Use OS::Aodh::CompositeAlarm."),
    "OS::Glance::Image": _stub("Use OS::Glance::WebImage."),
    "OS::Magnum::Bay": _stub("Use OS::Magnum::Cluster."),
    **_retired("Monasca", "AlarmDefinition Notification", "Use one of the OS::Aodh alarms."),
    **_retired(
        "Sahara",
        "Cluster ClusterTemplate DataSource ImageRegistry Job JobBinary NodeGroupTemplate",
        "Use a group of servers with software deployments.",
    ),
    **_retired("Senlin", "Cluster Node Policy Profile Receiver", "Use OS::Heat::AutoScalingGroup."),
    **_retired("Vitrage", "Template", "Use an OS::Aodh alarm that signals OS::Heat::HARestarter."),
    "OS::Heat::CWLiteAlarm": Absent("Heat removed it with its metrics API. Use one of the OS::Aodh alarms."),
    "AWS::RDS::DBInstance": Absent("In Heat it is a template that boots Fedora 19. Use OS::Trove::Instance."),
}


def refusal(name: str) -> str:
    return f"Latent does not implement the resource type {name}. {TYPES[name].reason}"
