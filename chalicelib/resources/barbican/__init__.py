"""Barbican's types. Nothing in Barbican can be changed, so every change is a replacement."""

INDEX = {
    "OS::Barbican::CertificateContainer": "containers:CertificateContainer",
    "OS::Barbican::GenericContainer": "containers:GenericContainer",
    "OS::Barbican::Order": "order:Order",
    "OS::Barbican::RSAContainer": "containers:RSAContainer",
    "OS::Barbican::Secret": "secret:Secret",
}
