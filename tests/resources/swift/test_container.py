import pytest

from chalicelib.cloud.client import segment
from chalicelib.resources import registry
from chalicelib.resources.properties import normalise
from tests.resources.harness import StepFailed

CONTAINER = "OS::Swift::Container"


def fill(container, *names):
    for name in names:
        container.bench.cloud.request("object_store", "PUT", f"/{segment(container.id)}/{segment(name)}", data=b"x")


@pytest.mark.parametrize("meta", [{"a b": "c"}, {"a": "b\r\nX-Container-Read: .r:*"}, {"é": "c"}])
def test_text_that_cannot_be_a_header_is_refused(meta):
    kind = registry.get(CONTAINER)
    props, _ = normalise(kind.properties, {"X-Container-Meta": meta})
    assert [path for path, _ in kind.validate(props)] == [("X-Container-Meta", *meta)]


@pytest.mark.real
def test_objects_go_only_when_the_template_says_so(bench, monkeypatch):
    monkeypatch.setattr("chalicelib.resources.swift.base.AT_ONCE", 2)
    container = bench.create(CONTAINER)
    fill(container, "a", "b/../c", "d?e#f é")
    with pytest.raises(StepFailed, match="non-empty container"):
        container.delete()
    assert container.attribute("ObjectCount") == "3"
    container.update({"PurgeOnDelete": True})
    container.delete()
    with pytest.raises(StepFailed, match="NotFound"):
        container.run("check")


@pytest.mark.real
def test_a_container_that_was_there_first_outlives_the_stack(bench):
    theirs = bench.create(CONTAINER, {"PurgeOnDelete": True})
    fill(theirs, "precious")
    ours = bench.create(CONTAINER, {"name": theirs.id, "PurgeOnDelete": True, "X-Container-Meta": {"a": "b"}})
    assert "will not delete it" in ours.notes[0]
    ours.delete()
    assert (theirs.attribute("ObjectCount"), theirs.attribute("show", "x-container-meta-a")) == ("1", "b")


@pytest.mark.real
def test_an_opened_container_is_drift(bench):
    container = bench.create(CONTAINER, {"X-Container-Read": "a:b"})
    bench.cloud.request("object_store", "POST", f"/{container.id}", headers={"X-Container-Read": ".r:*"})
    assert container.drift() == {"X-Container-Read": ".r:*"}
    container.repair()
    assert container.attribute("show", "x-container-read") == "a:b"
