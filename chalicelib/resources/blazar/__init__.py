"""Blazar: hosts and instances that are reserved for a time."""

INDEX = {"OS::Blazar::Host": "reserving:Host", "OS::Blazar::Lease": "reserving:Lease"}
