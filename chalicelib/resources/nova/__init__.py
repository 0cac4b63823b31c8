"""Nova's types. The modules that `server` is made of take its properties as `spec`, so other types can use them."""

INDEX = {
    "OS::Nova::Flavor": "flavor:Flavor",
    "OS::Nova::FloatingIP": "floating_ip:FloatingIP",
    "OS::Nova::FloatingIPAssociation": "floating_ip:FloatingIPAssociation",
    "OS::Nova::HostAggregate": "aggregate:HostAggregate",
    "OS::Nova::KeyPair": "keypair:KeyPair",
    "OS::Nova::Quota": "quota:Quota",
    "OS::Nova::Server": "server:Server",
    "OS::Nova::ServerGroup": "server_group:ServerGroup",
}
