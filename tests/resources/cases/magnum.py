from tests.resources.harness import Case, Need, unique

RECIPE = {"coe": "kubernetes", "image": "cirros", "external_network": "public"}
RECIPE |= {"flavor": "m1.small", "master_flavor": "m1.small", "labels": {"kube_tag": "v1.30.1", "n": 1}}
TEMPLATE = Need("OS::Magnum::ClusterTemplate", RECIPE)

CASES = [
    *(
        Case(
            f"OS::Magnum::{type}",
            RECIPE | {"name": (name := unique())},
            drift={"name": unique()},
            update={"name": None},
            replace={"flavor": "m1.medium"},
            expect={("show", "name"): name, ("show", "labels", "n"): "1", ("show", "master_lb_enabled"): True},
        )
        for type in ("ClusterTemplate", "BayModel")
    ),
    Case(
        "OS::Magnum::Cluster",
        {"cluster_template": TEMPLATE, "name": unique()},
        drift={"node_count": 2},
        update={"node_count": 3, "create_timeout": 30},
        replace={"name": unique()},
        expect={"status": "CREATE_COMPLETE", "cluster_template_id": TEMPLATE, ("show", "labels", "n"): "1"},
        expect_updated={"status": "UPDATE_COMPLETE", "node_count": 3},
    ),
]
