heat_template_version: 2021-04-16

parameters:
  image: {type: string}
  flavor: {type: string}
  external_network: {type: string}
  public_key: {type: string}
  password: {type: string, hidden: true}
  release: {type: string, default: "1"}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.77.0/24
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: external_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      fixed_ips: [{subnet: {get_resource: subnet}}]
      security_groups: [{get_resource: firewall}]
  address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: port}
  token:
    type: OS::Heat::RandomString
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: {get_param: public_key}
  greeting:
    type: OS::Heat::Value
    properties:
      value: {list_join: [" ", [hello, {get_attr: [token, value]}]]}
  boot:
    type: OS::Heat::SoftwareConfig
    properties:
      config:
        str_replace:
          template: {get_file: parts/boot.sh}
          params: {TOKEN: {get_attr: [token, value]}, PASSWORD: {get_param: password}}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_resource: key}
      networks:
        - port: {get_resource: port}
        - subnet: {get_resource: subnet}  # The server makes this port itself.
      metadata: {release: {get_param: release}}
      user_data_format: RAW
      user_data: {get_resource: boot}
  disk:
    type: parts/disk.yaml
    properties:
      server: {get_resource: server}
  spares:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Neutron::Port
        properties:
          network: {get_attr: [subnet, network_id]}

outputs:
  token: {value: {get_attr: [token, value]}}
  greeting: {value: {get_attr: [greeting, value]}}
  address: {value: {get_attr: [address, floating_ip_address]}}
  volume: {value: {get_attr: [disk, volume]}}
  spares: {value: {get_attr: [spares, refs]}}
