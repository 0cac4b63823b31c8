from tests.resources.harness import Case, Need, unique

ZONE = Need("OS::Designate::Zone", {"name": (DOMAIN := f"{unique()}.example."), "email": "a@example.org"})
PRIMARY = "127.0.0.1:15053"

CASES = [
    Case(
        "OS::Designate::Zone",
        {"name": f"{unique()}.example.", "email": "a@example.org", "ttl": 600, "description": "mine"},
        drift={"ttl": 60},
        update={"email": "b@example.org", "ttl": None, "description": None},
        replace={"name": f"{unique()}.example."},
        expect={("show", "description"): "mine", ("show", "status"): "ACTIVE"},
        expect_updated={("show", "email"): "b@example.org", ("show", "ttl"): 3600},
    ),
    Case(
        "OS::Designate::Zone",
        {"name": f"{unique()}.example.", "type": "SECONDARY", "masters": [PRIMARY]},
        update={"description": "mine"},
        replace={},
        expect={("show", "masters"): [PRIMARY]},
        label="secondary",
    ),
    Case(
        "OS::Designate::RecordSet",
        {"zone": DOMAIN, "name": "www", "type": "A", "records": ["192.0.2.1", "192.0.2.2"], "ttl": 300},
        after=(ZONE,),
        drift={"records": ["192.0.2.9"]},
        update={"name": f"WWW.{DOMAIN}", "records": ["192.0.2.3"], "ttl": None, "description": "mine"},
        replace={"type": "CNAME", "records": ["web.example.org."]},
        expect={("show", "name"): f"www.{DOMAIN}"},
        expect_updated={("show", "records"): ["192.0.2.3"], ("show", "ttl"): None},
    ),
]
