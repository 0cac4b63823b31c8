"""Trove: databases."""

INDEX = {"OS::Trove::Cluster": "cluster:Cluster", "OS::Trove::Instance": "instance:Instance"}
