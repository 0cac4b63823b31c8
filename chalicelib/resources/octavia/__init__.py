"""Octavia: load balancers and their parts, also under the names that they had in Neutron."""

INDEX = {
    "OS::Neutron::LBaaS::HealthMonitor": "lbaas:HealthMonitor",
    "OS::Neutron::LBaaS::L7Policy": "lbaas:L7Policy",
    "OS::Neutron::LBaaS::L7Rule": "lbaas:L7Rule",
    "OS::Neutron::LBaaS::Listener": "lbaas:Listener",
    "OS::Neutron::LBaaS::LoadBalancer": "lbaas:LoadBalancer",
    "OS::Neutron::LBaaS::Pool": "lbaas:Pool",
    "OS::Neutron::LBaaS::PoolMember": "lbaas:PoolMember",
    "OS::Octavia::AvailabilityZone": "admin:AvailabilityZone",
    "OS::Octavia::AvailabilityZoneProfile": "admin:AvailabilityZoneProfile",
    "OS::Octavia::Flavor": "admin:Flavor",
    "OS::Octavia::FlavorProfile": "admin:FlavorProfile",
    "OS::Octavia::HealthMonitor": "pool:HealthMonitor",
    "OS::Octavia::L7Policy": "l7:L7Policy",
    "OS::Octavia::L7Rule": "l7:L7Rule",
    "OS::Octavia::Listener": "balancer:Listener",
    "OS::Octavia::LoadBalancer": "balancer:LoadBalancer",
    "OS::Octavia::Pool": "pool:Pool",
    "OS::Octavia::PoolMember": "pool:PoolMember",
    "OS::Octavia::Quota": "admin:Quota",
}
