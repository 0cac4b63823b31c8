heat_template_version: 2021-04-16

description: >
  A server on its own network, with a volume and a public address. The stack is complete when the server has reported
  that it is up.

parameters:
  image:
    type: string
    default: cirros
  flavor:
    type: string
    default: m1.tiny
  external_network:
    type: string
    default: public
  port:
    type: number
    default: 80
    description: The TCP port to open.
    constraints:
      - range: {min: 1, max: 65535}
  release:
    type: string
    default: "1"
    description: Kept in the server's metadata. A change does not replace the server.

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.10.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: external_network}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - protocol: tcp
          port_range_min: {get_param: port}
          port_range_max: {get_param: port}

  nic:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      fixed_ips:
        - subnet: {get_resource: subnet}
      security_groups:
        - {get_resource: firewall}

  address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: nic}

  callback:
    type: OS::Heat::WaitConditionHandle

  server:
    type: OS::Nova::Server
    depends_on: uplink  # It needs a way out, to call back.
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: nic}
      metadata:
        release: {get_param: release}
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            NOTIFY --data-binary '{"status": "SUCCESS", "data": "hello from the server"}'
          params:
            NOTIFY: {get_attr: [callback, curl_cli]}

  volume:
    type: OS::Cinder::Volume
    properties:
      size: 1

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: volume}

  booted:
    type: OS::Heat::WaitCondition
    depends_on: uplink
    properties:
      handle: {get_resource: callback}
      timeout: 600

outputs:
  url:
    description: Where the server can be reached.
    value:
      str_replace:
        template: http://ADDRESS:PORT/
        params:
          ADDRESS: {get_attr: [address, floating_ip_address]}
          PORT: {get_param: port}
  server_id:
    value: {get_resource: server}
  greeting:
    description: What the server said when it had booted.
    value: {get_attr: [booted, data]}
