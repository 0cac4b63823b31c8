"""What configures a server from within: user data, software configs and deployments."""

INDEX = {
    "OS::Heat::CloudConfig": "configs:CloudConfig",
    "OS::Heat::DeployedServer": "deployed_server:DeployedServer",
    "OS::Heat::MultipartMime": "configs:MultipartMime",
    "OS::Heat::SoftwareComponent": "configs:SoftwareComponent",
    "OS::Heat::SoftwareConfig": "configs:SoftwareConfig",
    "OS::Heat::SoftwareDeployment": "deployment:SoftwareDeployment",
    "OS::Heat::SoftwareDeploymentGroup": "groups:SoftwareDeploymentGroup",
    "OS::Heat::SoftwareDeployments": "groups:SoftwareDeployments",
    "OS::Heat::StructuredConfig": "configs:StructuredConfig",
    "OS::Heat::StructuredDeployment": "deployment:StructuredDeployment",
    "OS::Heat::StructuredDeploymentGroup": "groups:StructuredDeploymentGroup",
    "OS::Heat::StructuredDeployments": "groups:StructuredDeployments",
}
