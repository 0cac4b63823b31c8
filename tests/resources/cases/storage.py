"""Swift, Glance and Zaqar."""

import os
from urllib.parse import parse_qs

import pytest
import requests

from tests.resources.harness import Case, Need, unique

QUEUE = Need("OS::Zaqar::Queue")


def image_url(_):
    if "LATENT_TEST_IMAGE_URL" not in os.environ:
        pytest.skip("It needs a small raw image that Glance may download: set LATENT_TEST_IMAGE_URL")
    return os.environ["LATENT_TEST_IMAGE_URL"]


def only_these_members(image):
    if image.props["visibility"] == "shared":
        members = image.bench.cloud.get("image", f"/images/{image.id}/members")["members"]
        assert [each["member_id"] for each in members] == image.props["members"]


def lets_a_stranger_read(signed):
    query = {key: values[0] for key, values in parse_qs(signed.attribute("query_str")).items()}
    headers = {f"URL-{key}": query[key] for key in ("signature", "expires", "paths", "methods")}
    headers |= {"X-Project-ID": query["project_id"], "Client-ID": signed.version}
    url = f"{signed.bench.need(QUEUE).attribute('href')}/messages"
    assert requests.get(url, headers=headers, timeout=30).status_code == 200
    assert requests.delete(url, headers=headers, timeout=30).status_code == 404


CASES = [
    Case(
        "OS::Swift::Container",
        {"name": unique("é ?#"), "X-Container-Read": ".r:*, .rlistings", "X-Container-Meta": {"a_b": 1, "c": "ü€"}},
        update={"X-Container-Read": None, "X-Container-Meta": {"d": "x"}, "X-Account-Meta": {"latent-test": "y"}},
        expect={"ObjectCount": "0", "BytesUsed": "0", ("HeadContainer", "x-container-meta-c"): "ü€"},
        expect_updated={
            ("show", "x-container-read"): None,
            ("show", "x-container-meta-c"): None,
            ("show", "x-container-meta-d"): "x",
        },
    ),
    Case(
        "AWS::S3::Bucket",
        {"AccessControl": "PublicReadWrite", "WebsiteConfiguration": {"IndexDocument": "index.html"}},
        update={"AccessControl": "AuthenticatedRead", "WebsiteConfiguration": None}
        | {"Tags": [{"Key": "team", "Value": "web"}]},
        expect={("show", "x-container-read"): ".r:*", ("show", "x-container-meta-web-index"): "index.html"},
        expect_updated={
            ("show", "x-container-read"): lambda bench: f"{bench.project_id}:*",
            ("show", "x-container-meta-web-index"): None,
            ("show", "x-container-meta-s3-tag-team"): "web",
        },
    ),
    Case(
        "OS::Glance::WebImage",
        {"location": image_url, "disk_format": "raw", "container_format": "bare", "tags": ["a"], "os_distro": "arch"}
        | {"visibility": "shared", "members": ["a" * 32], "extra_properties": {"hw_disk_bus": "scsi", "a/b": 1}},
        update={"tags": None, "os_distro": None, "os_version": "9", "active": False}
        | {"members": ["b" * 32], "extra_properties": {"hw_disk_bus": "virtio"}},
        expect={("show", "status"): "active", ("show", "a/b"): "1"},
        expect_updated={
            ("show", "status"): "deactivated",
            ("show", "tags"): [],
            ("show", "a/b"): None,
            ("show", "os_distro"): None,
            ("show", "hw_disk_bus"): "virtio",
        },
        verify=only_these_members,
        unrecorded="No download has been recorded. glance/test_web_image.py has the rest of the contract",
    ),
    Case(
        "OS::Zaqar::Queue",
        {"name": (name := unique()), "metadata": {"a/b": {"c": 1}, "_default_message_ttl": 600}},
        update={"metadata": {"d": "x"}},
        expect={"queue_id": name, ("show", "metadata", "_default_message_ttl"): 600},
        expect_updated={("show", "metadata", "a/b"): None, ("show", "metadata", "d"): "x"},
    ),
    Case(
        "OS::Zaqar::Subscription",
        {"queue_name": QUEUE, "subscriber": "mailto:a@example.org", "options": {"subject": "news"}},
        update={"subscriber": "mailto:b@example.org", "ttl": 3600, "options": None},
        expect={("show", "options"): {"subject": "news"}},
        expect_updated={("show", "subscriber"): "mailto:b@example.org", ("show", "options"): {}},
    ),
    Case(
        "OS::Zaqar::SignedQueueURL",
        {"queue": QUEUE, "ttl": 600, "methods": ["GET", "POST"], "paths": ["messages"]},
        expect={"methods": ["GET", "POST"], "project": lambda bench: bench.project_id},
        verify=lets_a_stranger_read,
    ),
]
