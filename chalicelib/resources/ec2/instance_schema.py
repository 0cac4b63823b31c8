"""The properties of AWS::EC2::Instance, and what they are in the terms of OS::Nova::Server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.resources.ec2.common import pairs, refused
from chalicelib.resources.nova.server_rules import conflict, entries
from chalicelib.resources.schema import Attribute, Props, boolean, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN, has_unknown

_EBS = {
    "DeleteOnTermination": boolean("Delete the volume with the server.", default=True),
    "Iops": refused("A volume's type decides this in Cinder. Remove it.", "number"),
    "SnapshotId": string("The snapshot to make the volume from.", required=True, lookup="cinder.snapshot"),
    "VolumeSize": string("In GiB.", pattern=r"\d*"),
    "VolumeType": string("The volume's type in Cinder.", lookup="cinder.vtype"),
}
_MAPPING = {
    "DeviceName": string("Such as `vdb`. The server boots from `vda`.", required=True),
    "Ebs": map_of("The volume.", required=True, keys=_EBS),
    "NoDevice": refused("Only Ebs volumes can be mapped.", "map"),
    "VirtualName": refused("Only Ebs volumes can be mapped."),
}
_VOLUME = {
    "Device": string("The device to ask for, such as /dev/vdb.", required=True),
    "VolumeId": string("The volume.", required=True, lookup="cinder.volume"),
}

PROPERTIES = {
    "AvailabilityZone": string("The zone to run in."),
    "BlockDeviceMappings": list_of("Volumes to make from snapshots.", item=map_of(keys=_MAPPING)),
    "DisableApiTermination": refused("Use a deletion policy of Retain."),
    "ImageId": string("The image to boot.", required=True, lookup="glance.image"),
    "InstanceType": string("The flavor. A change resizes.", required=True, update=True, lookup="nova.flavor"),
    "KernelId": refused("The image decides the kernel. Remove it."),
    "KeyName": string("The key pair to log in with.", lookup="nova.keypair"),
    "Monitoring": refused("Nova has no such switch. Remove it.", "boolean"),
    "NetworkInterfaces": list_of("Ports: ids, or maps of NetworkInterfaceId and DeviceIndex.", update=True),
    "NovaSchedulerHints": pairs("Hints for placement. A repeated key gives a list."),
    "PlacementGroupName": refused("Use the key `group` in NovaSchedulerHints."),
    "PrivateIpAddress": refused("Give the address to an AWS::EC2::NetworkInterface."),
    "RamDiskId": refused("The image decides the RAM disk. Remove it."),
    "SecurityGroupIds": list_of("Security groups.", item=string()),
    "SecurityGroups": list_of("More security groups. Both lists take names and ids.", item=string()),
    "SourceDestCheck": refused("Use OS::Neutron::Port with allowed_address_pairs.", "boolean"),
    "SubnetId": string("A subnet to make a port on, unless there are NetworkInterfaces.", update=True),
    "Tags": pairs("Stored as the server's metadata.", update=True),
    "Tenancy": refused("Nova has no dedicated tenancy. Remove it."),
    "UserData": string("A script or cloud-config, delivered with cfn-tools' files."),
    "Volumes": list_of("Existing volumes, attached once the server runs.", default=[], item=map_of(keys=_VOLUME)),
}

ADDRESSES = ("PrivateDnsName", "PrivateIp", "PublicDnsName", "PublicIp")
ATTRIBUTES = {
    "AvailabilityZone": Attribute("The zone that it runs in."),
    **{name: Attribute("Its first address, or 0.0.0.0.", live=True) for name in ADDRESSES},
}


def check(props: Props) -> Iterator[tuple[Path, str]]:
    if not isinstance(given := props["NetworkInterfaces"], list):
        return
    if given and any(props[name] not in (None, [], UNKNOWN) for name in ("SecurityGroups", "SecurityGroupIds")):
        yield (), conflict("SecurityGroups/SecurityGroupIds", "NetworkInterfaces")
    for index, each in enumerate(given):
        if not has_unknown(each) and not _is_interface(each):
            yield ("NetworkInterfaces", index), "Give a port's id, or a map of NetworkInterfaceId and DeviceIndex"


def _is_interface(given: Any) -> bool:
    if not isinstance(given, dict):
        return isinstance(given, str) and bool(given)
    return (
        given.keys() <= {"NetworkInterfaceId", "DeviceIndex"}
        and isinstance(given.get("NetworkInterfaceId"), str)
        and str(given.get("DeviceIndex", 0)).isdecimal()
    )


def as_server(props: Props) -> Props:
    """Whatever is not yet known is left out."""
    hints: dict[str, list[str]] = {}
    for _, each in entries(props["NovaSchedulerHints"]):
        hints.setdefault(each["Key"], []).append(each["Value"])
    groups = [props[name] for name in ("SecurityGroups", "SecurityGroupIds") if isinstance(props[name], list)]
    return Props(
        availability_zone=props["AvailabilityZone"],
        block_device_mapping=[
            _mapping(each) for _, each in entries(props["BlockDeviceMappings"]) if not has_unknown(each)
        ],
        flavor=props["InstanceType"],
        image=props["ImageId"],
        key_name=props["KeyName"],
        metadata={each["Key"]: each["Value"] for _, each in entries(props["Tags"])},
        networks=_networks(props),
        scheduler_hints={key: held[0] if len(held) == 1 else held for key, held in hints.items()},
        security_groups=[group for listed in groups for group in listed],
    )


def _networks(props: Props) -> list[dict[str, Any]]:
    given = props["NetworkInterfaces"] if isinstance(props["NetworkInterfaces"], list) else []
    maps = [each if isinstance(each, dict) else {"NetworkInterfaceId": each} for each in given if _is_interface(each)]
    order = sorted(range(len(maps)), key=lambda index: int(str(maps[index].get("DeviceIndex", index))))
    found = [{"port": maps[index]["NetworkInterfaceId"]} for index in order]
    return found or ([{"subnet": props["SubnetId"]}] if props["SubnetId"] else [])


def _mapping(given: dict[str, Any]) -> dict[str, Any]:
    ebs = given["Ebs"]
    return {
        "device_name": given["DeviceName"],
        "snapshot_id": ebs["SnapshotId"],
        "volume_size": int(ebs.get("VolumeSize") or 0),
        "volume_type": ebs.get("VolumeType"),
        "delete_on_termination": ebs["DeleteOnTermination"],
    }
