heat_template_version: wallaby

resources:
  shared:
    type: OS::Heat::Stack
    external_id: network

outputs:
  id:
    value: {get_attr: [shared, outputs, id]}
