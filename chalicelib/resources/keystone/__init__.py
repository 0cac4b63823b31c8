"""Keystone's types. All are for administrators."""

INDEX = {
    "OS::Keystone::Domain": "tenancy:Domain",
    "OS::Keystone::Endpoint": "catalog:Endpoint",
    "OS::Keystone::Group": "people:Group",
    "OS::Keystone::GroupRoleAssignment": "roles:GroupRoleAssignment",
    "OS::Keystone::Project": "tenancy:Project",
    "OS::Keystone::Region": "catalog:Region",
    "OS::Keystone::Role": "roles:Role",
    "OS::Keystone::Service": "catalog:Service",
    "OS::Keystone::User": "people:User",
    "OS::Keystone::UserRoleAssignment": "roles:UserRoleAssignment",
}
