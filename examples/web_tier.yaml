heat_template_version: 2021-04-16

description: >
  Web servers whose number follows two alarms, optionally behind a load balancer. Give the two URLs to Aodh or any
  other monitor, or try one by hand: curl -X POST "$scale_out_url"

parameters:
  image:
    type: string
    default: cirros
  flavor:
    type: string
    default: m1.tiny
  subnet:
    type: string
    default: private-subnet
  load_balancer:
    type: boolean
    default: false
    description: Needs Octavia, which the simulated cloud lacks.
  cooldown:
    type: number
    default: 60
    description: Seconds after a change of size in which alarms are ignored.

conditions:
  balanced: {get_param: load_balancer}

resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  balancer:
    type: OS::Octavia::LoadBalancer
    condition: balanced
    properties:
      vip_subnet: {get_param: subnet}

  listener:
    type: OS::Octavia::Listener
    condition: balanced
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80

  pool:
    type: OS::Octavia::Pool
    condition: balanced
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN

  servers:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 2
      max_size: 5
      # A new image or flavor rolls through the group, with two servers in service throughout.
      rolling_updates: {min_in_service: 2, max_batch_size: 1}
      resource:
        type: web_tier_member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_param: subnet}
          security_group: {get_resource: firewall}
          pool: {if: [balanced, {get_resource: pool}, ""]}

  scale_out:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: servers}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
      cooldown: {get_param: cooldown}

  scale_in:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: servers}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
      cooldown: {get_param: cooldown}

outputs:
  addresses:
    description: The servers, oldest first.
    value: {get_attr: [servers, outputs_list, address]}
  balancer_address:
    condition: balanced
    value: {get_attr: [balancer, vip_address]}
  scale_out_url:
    value: {get_attr: [scale_out, alarm_url]}
  scale_in_url:
    value: {get_attr: [scale_in, alarm_url]}
