"""Each name that a server cannot use has an error of its own."""

import pytest

from chalicelib.cloud.errors import CloudError
from chalicelib.cloud.lookups import resolve
from chalicelib.resources.nova.api import busy
from tests.resources.harness import unique
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("kind", "what"), [("glance.image", "Image"), ("nova.flavor", "Flavor"), ("nova.keypair", "Key")]
)
def test_a_missing_name(bench, kind, what):
    with pytest.raises(CloudError, match=rf"The {what}.* \(absent\) could not be found"):
        resolve(bench.cloud, kind, "absent")


def test_two_images_of_one_name_are_found_by_id_alone(bench):
    cloud, name, images = bench.cloud, unique(), []
    server = bench.create(
        "OS::Nova::Server", {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    )
    try:
        for _ in range(2):
            made = cloud.post(
                "compute", f"/servers/{server.id}/action", {"createImage": {"name": name}}, microversion="2.45"
            )
            images.append(made["image_id"])
            until(lambda: cloud.get("image", f"/images/{images[-1]}")["status"] == "active")
            until(lambda: not busy(cloud.get("compute", f"/servers/{server.id}")["server"]))
        with pytest.raises(CloudError, match="Multiple physical resources"):
            resolve(cloud, "glance.image", name)
        assert resolve(cloud, "glance.image", images[0]) == images[0]
    finally:
        for image in images:
            cloud.delete("image", f"/images/{image}")
