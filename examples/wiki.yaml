heat_template_version: 2021-04-16

description: >
  A wiki: one server, with a name in the DNS, its uploads on a share and its pages in a database. The server holds
  nothing, so it can be replaced at will. The cloud needs Designate, Manila and Trove.
  openstack stack create -t wiki.yaml --parameter zone=example.org. wiki

parameters:
  zone:
    type: string
    description: A zone that your project has.
  image:
    type: string
    default: cirros
  flavor:
    type: string
    default: m1.small
  network:
    type: string
    default: private
  external_network:
    type: string
    default: public
  share_type:
    type: string
    default: default

resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  nic:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups:
        - {get_resource: firewall}

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: nic}

  record:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_param: zone}
      name: wiki
      type: A
      records:
        - {get_attr: [address, floating_ip_address]}

  uploads:
    type: OS::Manila::Share
    properties:
      share_protocol: NFS
      share_type: {get_param: share_type}
      size: 1
      access_rules:
        - access_type: ip
          access_to: {get_attr: [nic, fixed_ips, 0, ip_address]}

  password:
    type: OS::Heat::RandomString

  database:
    type: OS::Trove::Instance
    properties:
      datastore_type: mysql
      flavor: {get_param: flavor}
      size: 1
      networks:
        - network: {get_param: network}
      databases:
        - name: wiki
      users:
        - name: wiki
          password: {get_attr: [password, value]}
          databases: [wiki]

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: nic}
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            mkdir -p /srv/uploads && mount -t nfs SHARE /srv/uploads
            (umask 077; echo 'DATABASE_URL=mysql://wiki:PASSWORD@HOST/wiki' > /etc/wiki.env)
          params:
            SHARE: {get_attr: [uploads, export_locations, 0]}
            HOST: {get_attr: [database, hostname]}
            PASSWORD: {get_attr: [password, value]}

outputs:
  url:
    value: {list_join: ["", ["http://wiki.", {get_param: zone}]]}
