"""Zaqar's types."""

INDEX = {
    "OS::Zaqar::MistralTrigger": "mistral_trigger:MistralTrigger",
    "OS::Zaqar::Queue": "queue:Queue",
    "OS::Zaqar::SignedQueueURL": "queue:SignedQueueURL",
    "OS::Zaqar::Subscription": "subscription:Subscription",
}
