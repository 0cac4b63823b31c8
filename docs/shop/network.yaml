heat_template_version: wallaby

resources:
  net:
    type: OS::Neutron::Net
    properties:
      name: shop

  subnet:
    type: OS::Neutron::Subnet
    properties:
      name: shop-subnet
      network: {get_resource: net}
      cidr: 10.20.0.0/24

  router:
    type: OS::Neutron::Router
    properties:
      name: shop-router
      external_gateway_info: {network: public}

  link:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

outputs:
  id:
    value: {get_resource: net}
