"""Zaqar's types."""

INDEX = {
    "OS::Zaqar::Queue": "queue:Queue",
    "OS::Zaqar::SignedQueueURL": "queue:SignedQueueURL",
    "OS::Zaqar::Subscription": "subscription:Subscription",
}
