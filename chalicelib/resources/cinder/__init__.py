"""Cinder's types."""

INDEX = {
    "OS::Cinder::EncryptedVolumeType": "volume_type:EncryptedVolumeType",
    "OS::Cinder::QoSAssociation": "qos:QoSAssociation",
    "OS::Cinder::QoSSpecs": "qos:QoSSpecs",
    "OS::Cinder::Quota": "quota:Quota",
    "OS::Cinder::Volume": "volume:Volume",
    "OS::Cinder::VolumeAttachment": "attachment:VolumeAttachment",
    "OS::Cinder::VolumeType": "volume_type:VolumeType",
}
