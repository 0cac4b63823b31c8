"""Ironic: bare metal."""

INDEX = {"OS::Ironic::Port": "port:Port"}
