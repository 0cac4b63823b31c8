"""AWS::EC2::Volume and its attachment, on Cinder."""

from __future__ import annotations

from collections.abc import Iterator

from chalicelib.resources.cinder import attachment
from chalicelib.resources.cinder.volume import BaseVolume
from chalicelib.resources.context import Context
from chalicelib.resources.ec2.common import as_map, pairs
from chalicelib.resources.schema import Props, integer, string
from chalicelib.template.problems import Path


class Volume(BaseVolume):
    """A block storage volume. It cannot be changed."""

    name = "AWS::EC2::Volume"
    properties = {
        "AvailabilityZone": string("The zone to make it in.", required=True, immutable=True),
        "Size": integer("In GiB.", minimum=1, immutable=True),
        "SnapshotId": string("A Cinder backup to fill it from.", immutable=True, lookup="cinder.backup"),
        "Tags": pairs("Stored as its metadata.", immutable=True),
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if not props["Size"] and not props["SnapshotId"]:
            yield (), "At least one of the following properties must be specified: Size, SnapshotId"

    def spec(self, ctx: Context) -> Props:
        props = ctx.props
        return Props(
            availability_zone=props["AvailabilityZone"],
            size=props["Size"],
            backup_id=props["SnapshotId"],
            metadata=as_map(props["Tags"]),
        )


class VolumeAttachment(attachment.VolumeAttachment):
    """A volume, attached to a server. It cannot be changed."""

    name = "AWS::EC2::VolumeAttachment"
    properties = {
        "Device": string("The device to ask for.", required=True, immutable=True, pattern="/dev/vd[b-z]"),
        "InstanceId": string("The server.", required=True, immutable=True, lookup="nova.server"),
        "VolumeId": string("The volume.", required=True, immutable=True, lookup="cinder.volume"),
    }
    spelling = {"server": "InstanceId", "volume": "VolumeId", "device": "Device"}
