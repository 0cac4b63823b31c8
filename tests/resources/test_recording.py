"""A tape does not depend on how often a type polls."""

import gzip
import json

import pytest
import requests

from tests.resources import recording

URL = "http://127.0.0.1:1/thing"


@pytest.fixture
def played(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "FOLDER", tmp_path)
    key = recording.Tape("tape", None)._key
    calls = [("POST", "made"), ("GET", "busy"), ("GET", "busy"), ("GET", "ready"), ("DELETE", ""), ("GET", "gone")]
    calls = [[key(requests.Request(method, URL).prepare()), 200, {}, text] for method, text in calls]
    whole = {"seed": 0, "began": 0, "needs": [], "calls": calls}
    (tmp_path / "tape.json.gz").write_bytes(gzip.compress(json.dumps(whole).encode()))
    with recording.Player("tape").running():
        yield lambda method, **more: requests.request(method, URL, timeout=1, **more).text


@pytest.mark.parametrize("polls", [0, 1, 3, 6])
def test_reads_may_be_fewer_or_more(played, polls):
    assert played("POST") == "made"
    assert [played("GET") for _ in range(polls)] == ["busy", "busy", "ready", "ready", "ready", "ready"][:polls]
    played("DELETE")
    assert played("GET") == "gone"


def test_another_write_is_an_error(played):
    with pytest.raises(AssertionError, match="make record-types"):
        played("POST", json={"other": 1})
