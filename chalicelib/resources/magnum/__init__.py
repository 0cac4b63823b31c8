"""Magnum: Kubernetes clusters."""

INDEX = {
    "OS::Magnum::BayModel": "cluster_template:BayModel",
    "OS::Magnum::Cluster": "cluster:Cluster",
    "OS::Magnum::ClusterTemplate": "cluster_template:ClusterTemplate",
}
