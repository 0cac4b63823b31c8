from urllib.parse import quote

import pytest

pytestmark = pytest.mark.faithful


def test_a_volume_is_found_by_metadata_and_only_grows(api):
    marker = api.unique()
    volume = api.make("volume/volumes", size=1, metadata={"mark": marker})
    assert volume["status"] == "creating"
    path = f"volume/volumes/{volume['id']}"
    api.reaches(path, "available")
    found = api(200, f"GET volume/volumes/detail?metadata={quote(str({'mark': marker}))}")["volumes"]
    assert [row["id"] for row in found] == [volume["id"]]
    assert volume["id"] in str(api(200, "GET volume/volumes?description=other"))
    api(400, "GET volume/volumes?description=other", version="3.70")
    api(400, f"POST {path}/action", {"os-extend": {"new_size": 1}})
    api(202, f"POST {path}/action", {"os-extend": {"new_size": 2}})
    assert api.reaches(path, "available")["size"] == 2
    api(202, f"POST {path}/action", {"os-update_readonly_flag": {"readonly": True}})
    assert api(200, f"GET {path}")["volume"]["metadata"] == {"mark": marker, "readonly": "True"}
    assert api(200, f"PUT {path}", {"volume": {"name": "n", "metadata": {"a": "b"}}})["volume"]["name"] == "n"
    for status, fields in ((400, {"size": 0}), (400, {"availability_zone": "moon"}), (404, {"volume_type": "none"})):
        api(status, "POST volume/volumes", {"volume": {"size": 1} | fields})


def test_snapshots_and_backups(api):
    key = api.make("volume/volumes", size=2)["id"]
    path = f"volume/volumes/{key}"
    api.reaches(path, "available")
    snapshot = api.make("volume/snapshots", volume_id=key)
    api.reaches(f"volume/snapshots/{snapshot['id']}", "available")
    api(400, f"DELETE {path}")
    api(400, "POST volume/volumes", {"volume": {"size": 1, "snapshot_id": snapshot["id"]}})
    clone = api.make("volume/volumes", snapshot_id=snapshot["id"])
    assert api.reaches(f"volume/volumes/{clone['id']}", "available")["size"] == 2
    backup = f"volume/backups/{api.make('volume/backups', volume_id=key)['id']}"
    api.reaches(backup, "available")
    restored = api(202, f"POST {backup}/restore", {"restore": {"volume_id": clone["id"]}})["restore"]
    assert restored["volume_id"] == clone["id"]
    api.reaches(f"volume/volumes/{clone['id']}", "available")
    api.reaches(backup, "available")
