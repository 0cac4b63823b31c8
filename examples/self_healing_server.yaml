heat_template_version: 2021-04-16

description: >
  A server that comes back, at the same address, when it is deleted, stopped or in error. The tags turn the checks on:
  openstack stack create -t self_healing_server.yaml --tags latent:check=1m,latent:repair app

parameters:
  image:
    type: string
    default: cirros
  flavor:
    type: string
    default: m1.tiny
  network:
    type: string
    default: private

resources:
  # With latent:repair, a rule that someone removes is put back.
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}

  # The port holds the address, and outlives each server.
  nic:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups:
        - {get_resource: firewall}

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: nic}

  # It replaces the server, disk and all. Without it, a stopped server is started and keeps its disk.
  restarter:
    type: OS::Heat::HARestarter
    properties:
      InstanceId: {get_resource: server}

outputs:
  address:
    value: {get_attr: [nic, fixed_ips, 0, ip_address]}
  server_id:
    value: {get_resource: server}
  restart_url:
    description: For a monitor that knows better than Nova when the server is dead. A POST replaces the server.
    value: {get_attr: [restarter, AlarmUrl]}
