heat_template_version: 2021-04-16

description: One server of web_tier.yaml, and its place in the load balancer's pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  subnet: {type: string}
  security_group: {type: string}
  pool:
    type: string
    description: Empty for no load balancer.

conditions:
  balanced:
    not: {equals: [{get_param: pool}, ""]}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - subnet: {get_param: subnet}
      security_groups:
        - {get_param: security_group}
      user_data_format: RAW
      user_data: |
        #!/bin/sh
        # A stand-in for your application.
        while :; do printf 'HTTP/1.0 200 OK\r\n\r\n%s\n' "$(hostname)" | nc -l -p 80; done &

  member:
    type: OS::Octavia::PoolMember
    condition: balanced
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 80

outputs:
  address:
    value: {get_attr: [server, first_address]}
