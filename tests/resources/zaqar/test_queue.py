import pytest

pytestmark = pytest.mark.real
QUEUE = "OS::Zaqar::Queue"


def test_a_queue_that_was_there_first_outlives_the_stack(bench, monkeypatch):
    monkeypatch.setattr("chalicelib.resources.zaqar.api.PAGE", 1)
    *_, theirs = sorted((bench.create(QUEUE, {"metadata": {"a": 1}}) for _ in range(3)), key=lambda each: each.id)
    bench.create(QUEUE, {"name": theirs.id, "metadata": {"b": 2}}).delete()
    assert theirs.attribute("show", "metadata").items() >= {"a": 1, "b": 2}.items()


def test_a_signed_url_survives_an_abandon(bench):
    props = {"queue": bench.create(QUEUE)}
    first, second = bench.create("OS::Zaqar::SignedQueueURL", props), bench.resource("OS::Zaqar::SignedQueueURL", props)
    second.run("adopt", given=first.kind.export(first.context()))
    assert second.stored["attributes"] == first.stored["attributes"]
