_SCENARIOS = "tests/scenarios/test_{}.py: it makes nothing that a health check could see"

COVERED_ELSEWHERE = {
    "OS::Heat::DeployedServer": _SCENARIOS.format("deployments"),
    "OS::Heat::MultipartMime": _SCENARIOS.format("user_data"),
    "OS::Heat::SoftwareDeployment": _SCENARIOS.format("deployments"),
    "OS::Heat::StructuredDeployment": _SCENARIOS.format("deployments"),
    "Rackspace::Cloud::Server": "tests/resources/rackspace: it needs an SSH server",
}
