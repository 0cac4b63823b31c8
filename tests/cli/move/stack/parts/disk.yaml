heat_template_version: 2021-04-16

parameters:
  server: {type: string}

resources:
  volume:
    type: OS::Cinder::Volume
    properties:
      size: 1
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_param: server}
      volume_id: {get_resource: volume}

outputs:
  volume: {value: {get_resource: volume}}
