from tests.resources.harness import Case, Need, unique

SPARE = "reservable"  # A compute host with no servers.
HOST = Need("OS::Blazar::Host", {"name": SPARE}, admin=True)
WHOLE = {"resource_type": "physical:host", "min": 1, "max": 1}
ROOM = {"resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 64, "disk_gb": 1}

CASES = [
    Case(
        "OS::Blazar::Host",
        {"name": SPARE, "extra_capability": {"gpu": True}},
        replace={"extra_capability": {"gpu": False}},
        expect={"service_name": SPARE, "reservable": True, "extra_capability": {"gpu": "True"}},
        admin=True,
    ),
    Case(
        "OS::Blazar::Lease",
        {"name": (name := unique()), "start_date": "2090-01-01 00:00", "end_date": "2090-01-02 00:00"}
        | {"reservations": [WHOLE]},
        after=(HOST,),
        drift={"name": unique()},
        update={"name": "renamed"},
        replace={"start_date": "2090-02-01 00:00", "end_date": "2090-02-02 00:00", "reservations": [ROOM]},
        expect={"name": name, "status": "PENDING", ("reservations", 0, "max"): 1},
        expect_updated={"name": "renamed"},
    ),
]
