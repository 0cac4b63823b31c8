"""Servers whose images lack cloud-init, and which are therefore set up over SSH."""

INDEX = {"Rackspace::Cloud::Server": "server:CloudServer"}
