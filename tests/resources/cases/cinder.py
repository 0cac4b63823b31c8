from tests.resources.cases.nova import OTHER_SERVER, SERVER, member_project
from tests.resources.harness import Case, Need, unique

VOLUME = Need("OS::Cinder::Volume", {"size": 1})
TYPE, OTHER_TYPE = (Need("OS::Cinder::VolumeType", {"name": unique()}, admin=True) for _ in range(2))
SPECS = Need("OS::Cinder::QoSSpecs", {"specs": {"read_iops_sec": 10}}, admin=True)


def only_these_types(association):
    path = f"/qos-specs/{association.props['qos_specs']}/associations"
    found = association.bench.cloud.get("block_storage", path)["qos_associations"]
    assert [each["id"] for each in found] == association.props["volume_types"]


CASES = [
    Case(
        "OS::Cinder::Volume",
        {"size": 1, "description": "mine", "metadata": {"a": 1, "b": "x"}},
        update={"size": 2, "name": "renamed", "description": None, "metadata": {"a": 2}},
        expect={"size": "1", "status": "available", "display_description": "mine", "snapshot_id": "None"},
        expect_updated={
            "size": "2",
            "display_name": "renamed",
            "metadata_values": {"a": "2"},
            "metadata": '{"a": "2"}',
        },
        simulated=True,
    ),
    Case(
        "OS::Cinder::Volume",
        {"source_volid": VOLUME, "read_only": True},
        update={"read_only": False, "volume_type": TYPE},
        expect={"size": "1", "source_volid": VOLUME, ("metadata_values", "readonly"): "True"},
        expect_updated={"volume_type": TYPE.attr("show", "name"), ("metadata_values", "readonly"): "False"},
        label="copy",
    ),
    Case(
        "OS::Cinder::VolumeAttachment",
        {"volume_id": VOLUME, "instance_uuid": SERVER},
        update={"instance_uuid": OTHER_SERVER, "mountpoint": "/dev/vdc"},
        expect={("show", "serverId"): SERVER},
        expect_updated={("show", "serverId"): OTHER_SERVER},
        simulated=True,
    ),
    Case(
        "OS::Cinder::VolumeType",
        {"name": unique(), "description": "mine", "metadata": {"a": 1}},
        update={"name": unique(), "is_public": False, "projects": [member_project], "metadata": {"b": "x"}},
        expect={("show", "extra_specs"): {"a": "1"}, ("show", "is_public"): True},
        expect_updated={("show", "extra_specs"): {"b": "x"}, ("show", "is_public"): False},
        admin=True,
    ),
    Case(
        "OS::Cinder::EncryptedVolumeType",
        {"volume_type": TYPE, "provider": "luks", "cipher": "aes-xts-plain64", "key_size": 256},
        update={"key_size": 512, "control_location": "back-end"},
        expect={("show", "key_size"): 256},
        expect_updated={("show", "key_size"): 512, ("show", "control_location"): "back-end"},
        admin=True,
    ),
    Case(
        "OS::Cinder::QoSSpecs",
        {"specs": {"read_iops_sec": 10, "consumer": "front-end"}},
        update={"specs": {"write_iops_sec": 20}},
        expect={("show", "consumer"): "front-end"},
        expect_updated={("show", "specs"): {"write_iops_sec": "20"}, ("show", "consumer"): "back-end"},
        admin=True,
    ),
    Case(
        "OS::Cinder::QoSAssociation",
        {"qos_specs": SPECS, "volume_types": [TYPE]},
        update={"volume_types": [OTHER_TYPE]},
        verify=only_these_types,
        admin=True,
    ),
    Case(
        "OS::Cinder::Quota",
        {"project": lambda bench: bench.project_id, "backups": 77},
        update={"backups": None, "snapshots": 88},
        expect={("show", "backups"): 77},
        expect_updated={("show", "snapshots"): 88},
        admin=True,
        lasts=True,
    ),
]
