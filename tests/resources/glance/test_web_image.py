"""On a real Glance with nothing to download from: the test uploads the bytes, and the import goes on from there."""

import contextlib
import dataclasses

import pytest

from chalicelib.resources.glance.web_image import WebImage
from tests.resources import test_contract as contract
from tests.resources.cases import storage
from tests.resources.harness import StepFailed

pytestmark = pytest.mark.real
NOWHERE = "http://127.0.0.1/disk"
IMAGE = {"location": NOWHERE, "disk_format": "raw", "container_format": "bare"}


@pytest.fixture
def uploads(monkeypatch):
    def begin_import(self, ctx):
        headers = {"Content-Type": "application/octet-stream"}
        ctx.cloud.request("image", "PUT", f"{self.item(ctx)}/stage", data=bytes(4096), headers=headers)
        self.call(ctx, "POST", f"{self.item(ctx)}/import", {"method": {"name": "glance-direct"}})

    monkeypatch.setattr(WebImage, "begin_import", begin_import)


def test_the_contract(bench, uploads):
    case = next(each for each in storage.CASES if each.type == WebImage.name)
    contract.test_contract(dataclasses.replace(case, props=case.props | IMAGE), lambda: contextlib.nullcontext(bench))


def test_a_protected_image_stays_until_the_template_lets_it_go(bench, uploads):
    image = bench.create(WebImage.name, IMAGE | {"protected": True, "active": False})
    with pytest.raises(StepFailed, match="protected"):
        image.delete()
    image.update({"protected": False, "active": True})
    assert image.drift() == {}


def test_an_image_that_never_came_can_be_deleted_though_it_was_to_be_protected(bench, monkeypatch):
    monkeypatch.setattr(WebImage, "begin_import", lambda self, ctx: None)  # As after a failed download, it is queued.
    image = bench.resource(WebImage.name, IMAGE | {"protected": True})
    with pytest.raises(StepFailed, match="could not import the image"):
        image.create()
    image.delete()
    with pytest.raises(StepFailed, match="NotFound"):
        image.run("check")
