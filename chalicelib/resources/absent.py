"""Heat's types that Latent lacks. Each is refused by name, with the reason: none is accepted and left unmade."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Absent:
    reason: str
    # As on a ResourceType. Where the cloud lacks these too, the caller gets the answer that Heat would give.
    service: str | None = None
    extension: str | None = None
    admin_only: bool = False


def _family(prefix: str, names: str, why: Absent) -> dict[str, Absent]:
    return {f"OS::{prefix}::{name}": why for name in names.split()}


def _service(project: str, service: str, names: str, *, admin_only: bool = False) -> dict[str, Absent]:
    return _family(project, names, Absent(f"It has no types for {project}.", service, admin_only=admin_only))


def _neutron(feature: str, extension: str | None, names: str) -> dict[str, Absent]:
    return _family("Neutron", names, Absent(f"It has no types for Neutron's {feature}.", "network", extension))


def _retired(project: str, names: str) -> dict[str, Absent]:
    return _family(project, names, Absent(f"{project} is retired, and Heat creates nothing for this type."))


def _stub(advice: str) -> Absent:
    return Absent(f"Its API is gone, and Heat creates nothing for this type. {advice}")


TYPES: dict[str, Absent] = {
    **_service("Blazar", "reservation", "Lease"),
    **_service("Blazar", "reservation", "Host", admin_only=True),
    **_service("Designate", "dns", "RecordSet Zone"),
    **_service("Ironic", "baremetal", "Port"),
    **_service("Magnum", "container-infra", "BayModel Cluster ClusterTemplate"),
    **_service("Manila", "sharev2", "SecurityService Share ShareNetwork"),
    **_service("Manila", "sharev2", "ShareType", admin_only=True),
    **_service("Mistral", "workflowv2", "CronTrigger ExternalResource Workflow"),
    **_service("Trove", "database", "Cluster Instance"),
    **_service("Zun", "container", "Container"),
    "OS::Zaqar::MistralTrigger": Absent("It has no types for Mistral.", "messaging"),
    **_neutron("firewalls", "fwaas", "Firewall FirewallPolicy FirewallRule"),
    **_neutron("VPNs", "vpnaas", "IKEPolicy IPsecPolicy IPsecSiteConnection VPNService"),
    **_neutron("gateways to other networks", "l2-gateway", "L2Gateway"),
    **_neutron("gateways to other networks", "l2-gateway-connection", "L2GatewayConnection"),
    **_neutron("gateways to other networks", None, "NetworkGateway"),
    **_neutron("metering", None, "MeteringLabel MeteringRule"),
    **_neutron("service chains", "sfc", "PortChain PortPairGroup"),
    **_neutron("service chains", None, "FlowClassifier PortPair"),
    **_neutron("port mirroring", "taas", "TaaS::TapFlow TaaS::TapService"),
    **_family("Neutron", "HealthMonitor LoadBalancer Pool PoolMember", _stub("Use the OS::Octavia types.")),
    **_family("Designate", "Domain Record", _stub("Manage the zone outside the stack.")),
    "OS::Aodh::CombinationAlarm": _stub("Use OS::Aodh::CompositeAlarm."),
    "OS::Glance::Image": _stub("Use OS::Glance::WebImage."),
    "OS::Magnum::Bay": _stub("Make the cluster outside the stack."),
    **_retired("Monasca", "AlarmDefinition Notification"),
    **_retired("Sahara", "Cluster ClusterTemplate DataSource ImageRegistry Job JobBinary NodeGroupTemplate"),
    **_retired("Senlin", "Cluster Node Policy Profile Receiver"),
    **_retired("Vitrage", "Template"),
    "OS::Heat::CWLiteAlarm": Absent("Heat removed it with its metrics API. Use one of the OS::Aodh alarms."),
    "AWS::RDS::DBInstance": Absent(
        "In Heat it is a template that boots Fedora 19. Map it to one of your own in the resource_registry."
    ),
}


def refusal(name: str) -> str:
    return f"Latent does not implement the resource type {name}. {TYPES[name].reason}"
