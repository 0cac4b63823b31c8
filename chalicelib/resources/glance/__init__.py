"""Glance's images."""

INDEX = {"OS::Glance::WebImage": "web_image:WebImage"}
