heat_template_version: wallaby
description: A web server, which is complete once it has called back.

parameters:
  subnet: {type: string}
  firewall: {type: string}

resources:
  callback: {type: OS::Heat::WaitConditionHandle}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: firewall}]
  serving:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties: {handle: {get_resource: callback}, timeout: 600}
