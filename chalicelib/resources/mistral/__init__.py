"""Mistral: workflows, and what runs them."""

INDEX = {
    "OS::Mistral::CronTrigger": "cron_trigger:CronTrigger",
    "OS::Mistral::ExternalResource": "external_resource:ExternalResource",
    "OS::Mistral::Workflow": "workflow:Workflow",
}
