heat_template_version: wallaby

parameters:
  network: {type: string}
  keep_data: {type: boolean}

resources:
  server:
    type: OS::Nova::Server
    metadata:
      latent: {moved_from: ../db, ignore_changes: [networks]}
    properties:
      name: db
      image: cirros
      flavor: m1.tiny
      user_data_format: RAW
      networks: [{network: {get_param: network}}]

  data:
    type: OS::Cinder::Volume
    metadata:
      latent: {moved_from: ../db_data, protect: {get_param: keep_data}}
    properties:
      name: db-data
      size: 1

  attachment:
    type: OS::Cinder::VolumeAttachment
    metadata:
      latent: {moved_from: ../db_data_db_volume_attachment}
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}
