heat_template_version: wallaby
description: Three web servers and a database, on a network of their own.

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.20.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]}
  frontend:
    type: OS::Neutron::Port
    properties: {network: {get_resource: network}}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: web
    properties: {floating_network: public, port_id: {get_resource: frontend}}

  web:
    type: OS::Heat::ResourceGroup
    depends_on: uplink
    properties:
      count: 3
      resource_def:
        type: web.yaml
        properties: {subnet: {get_resource: subnet}, firewall: {get_resource: firewall}}

  database:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.small, networks: [{subnet: {get_resource: subnet}}]}
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  data_disk:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: database}, volume_id: {get_resource: data}}
  callback: {type: OS::Heat::WaitConditionHandle}
  migrated:
    type: OS::Heat::WaitCondition
    depends_on: data_disk
    properties: {handle: {get_resource: callback}, timeout: 600}

outputs:
  address:
    description: Where the shop can be reached.
    value: {get_attr: [address, floating_ip_address]}
  web_servers:
    value: {get_attr: [web, refs]}
