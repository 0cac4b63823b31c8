"""A volume's steps beyond the shared contract."""

import pytest

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.cinder import volume_changes
from tests.resources.cases.nova import SERVER
from tests.resources.harness import StepFailed


def test_a_volume_does_not_shrink(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 2})
    with pytest.raises(StepFailed, match="Shrinking volume is not supported"):
        volume.update({"size": 1})
    assert volume.attribute("show", "size") == 2


def test_an_attached_volume_is_not_deleted_and_names_its_server(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    bench.create("OS::Cinder::VolumeAttachment", {"volume_id": volume, "instance_uuid": SERVER})
    with pytest.raises(StepFailed, match=f"in use by server {bench.resolve(SERVER)}"):
        volume.delete(retries=0)


@pytest.mark.real
def test_an_attached_volume_grows_is_restored_in_place_and_ends_attached(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 1, "name": "before"})
    bench.create("OS::Cinder::VolumeAttachment", {"volume_id": volume, "instance_uuid": SERVER})
    volume.run("snapshot", crash=True)
    saved = volume.stored["data"]["snapshot"]
    try:
        volume.update({"size": 2})
        volume.update({"backup_id": saved["backup_id"], "name": "after", "read_only": True})
        assert [volume.attribute(name) for name in ("status", "size", "display_name")] == ["in-use", "2", "after"]

        copy = bench.create("OS::Cinder::Volume", {"backup_id": saved["backup_id"], "name": "copy"})
        assert (copy.attribute("size"), copy.attribute("display_name")) == ("1", "copy")
    finally:
        volume.run("delete_snapshot", given=saved)
    assert list(bench.cloud.list("block_storage", "/backups", "backups", {"volume_id": volume.id})) == []


@pytest.mark.real
def test_the_deletion_policy_snapshot_leaves_a_backup(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    volume.delete(deletion_policy="Snapshot")
    saved = volume.stored["data"]["snapshot"]
    assert bench.cloud.get("block_storage", f"/backups/{saved['backup_id']}")["backup"]["status"] == "available"
    volume.run("delete_snapshot", given=saved)


def test_a_404_for_the_backup_is_not_taken_for_a_deleted_volume(bench, monkeypatch):
    def no_backups(*arguments):
        raise NotFound("The resource could not be found.", 404)

    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    with monkeypatch.context() as patch, pytest.raises(StepFailed, match="Volume backup failed") as failure:
        patch.setattr(Cloud, "list", no_backups)
        volume.delete(deletion_policy="Snapshot")
    assert failure.value.outcome.error != "NotFound"
    assert volume.attribute("status") == "available"


@pytest.mark.parametrize("built", [True, False])
def test_a_volume_in_error_is_not_deleted_without_the_backup_that_its_policy_asks_for(bench, monkeypatch, built):
    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    if not built:
        volume.stored["attributes"] = {}
    fetch, writes = volume_changes.fetch, len(bench.login.writes)
    with monkeypatch.context() as patch:
        patch.setattr(volume_changes, "fetch", lambda ctx: fetch(ctx) | {"status": "error"})
        outcome = volume.step("delete", deletion_policy="Snapshot")
    assert ("cannot make the backup" in outcome.message) == built
    assert bench.login.writes[writes:] == ([] if built else [f"DELETE block_storage /volumes/{volume.id}"])


def test_a_copy_restored_from_its_backup_is_no_twin(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    # As Cinder leaves it: with the metadata of the volume that was backed up.
    restored = {"latent-marker": volume.marker, "src_backup_id": "any"}
    copy = bench.create("OS::Cinder::Volume", {"size": 1})
    bench.cloud.post("block_storage", f"/volumes/{copy.id}/metadata", {"metadata": restored})
    volume.unsure = True
    volume.delete()
    assert copy.attribute("status") == "available"


def test_a_backup_whose_reply_was_lost_is_deleted_all_the_same(bench):
    volume = bench.create("OS::Cinder::Volume", {"size": 1})
    volume.keep("snapshot", volume.step("snapshot"))
    copy = volume.stored["data"]["snapshot"]
    volume.step("snapshot")

    def backups():
        return list(bench.cloud.list("block_storage", "/backups", "backups", {"volume_id": volume.id}))

    assert "backup_id" not in copy and len(backups()) == 1
    volume.run("delete_snapshot", given=copy)
    assert backups() == []
