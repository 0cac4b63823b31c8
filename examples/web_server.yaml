heat_template_version: 2021-04-16

description: >
  A web server on its own network, with a volume and a public address. The stack is complete when the server has
  reported that its page is being served.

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
    default: 443
    description: A TCP port to open, besides 80.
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
          port_range_min: 80
          port_range_max: 80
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
            #!/bin/sh -e
            mkdir -p /srv/www
            cd /srv/www
            echo '<h1>Hello from Latent</h1>' >index.html
            # CirrOS has only BusyBox. Other cloud images have Python, for cloud-init.
            if command -v python3; then
              setsid python3 -m http.server 80 >/dev/null 2>&1 &
            else
              while true; do (printf 'HTTP/1.0 200 OK\r\n\r\n'; cat index.html) | nc -l -p 80; done >/dev/null 2>&1 &
            fi
            until curl -sf http://127.0.0.1/; do sleep 1; done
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
    description: Where the page is.
    value:
      str_replace:
        template: http://ADDRESS/
        params:
          ADDRESS: {get_attr: [address, floating_ip_address]}
  server_id:
    value: {get_resource: server}
  greeting:
    description: What the server said when it had booted.
    value: {get_attr: [booted, data]}
