"""Designate: DNS zones and their records."""

INDEX = {"OS::Designate::RecordSet": "dns:RecordSet", "OS::Designate::Zone": "dns:Zone"}
