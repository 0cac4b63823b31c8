"""Zun: containers."""

INDEX = {"OS::Zun::Container": "container:Container"}
