heat_template_version: 2021-04-16

description: Types whose id is made up, is that of something else, or is absent.

parameters:
  image: {type: string}
  flavor: {type: string}
  external_network: {type: string}

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.168.78.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: {get_param: external_network}}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  route:
    type: OS::Neutron::ExtraRoute
    depends_on: uplink
    properties: {router_id: {get_resource: router}, destination: 10.99.0.0/24, nexthop: 192.168.78.9}
  port:
    type: OS::Neutron::Port
    depends_on: subnet
    properties: {network: {get_resource: network}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: {get_param: external_network}}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: uplink
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: port}}
  firewall: {type: OS::Neutron::SecurityGroup}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: firewall}, protocol: icmp}
  spread: {type: OS::Nova::ServerGroup}
  nothing: {type: OS::Heat::None}
  pause: {type: OS::Heat::Delay}
  callback: {type: OS::Heat::WaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: callback}, timeout: 1200}
  cloud_config:
    type: OS::Heat::CloudConfig
    properties: {cloud_config: {timezone: UTC}}
  user_data:
    type: OS::Heat::MultipartMime
    properties: {parts: [{config: {get_resource: cloud_config}}]}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: user_data}
  script:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: "true"}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: script}, server: {get_resource: server}, signal_transport: NO_SIGNAL}
  fleet:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 2, max_size: 3, resource: {type: OS::Heat::RandomString}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: fleet}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [OS::Heat::RandomString]}
  empty:
    type: OS::Heat::ResourceGroup
    properties: {count: 0, resource_def: {type: OS::Heat::None}}

outputs:
  said: {value: {get_attr: [ready, data]}}
  members: {value: {get_attr: [fleet, refs_map]}}
  chain: {value: {get_attr: [chain, refs]}}
