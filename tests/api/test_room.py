import json

from chalicelib.api.http import room
from chalicelib.api.http.request import Response


def test_a_reply_is_ascii_unless_only_utf8_fits():
    assert Response(["é"]).content() == '["\\u00e9"]'
    body = ["é" * 1_200_000, "\ud800"]
    content = Response(body).content().encode()
    assert (json.loads(content), len(content) < 2_500_000) == (body, True)


def test_a_page_is_filled_by_bytes_and_always_has_an_item():
    item = '"é' * 100_000  # A quote is escaped twice.
    page, cut = room.first([item] * 20)
    assert (len(page), cut, json.loads(Response(page).content())) == (10, True, page)
    assert room.first(["x" * room.MAX_REPLY, "y"])[1] and room.first([1, 2]) == ([1, 2], False)


def test_the_largest_values_give_way():
    sizes = {"large": 80, "small": 10, "middle": 30, "huge": 500}
    assert list(room.smallest(sizes, lambda name: "x" * sizes[name], 100)) == ["small", "middle"]


def test_values_that_cannot_be_shown_are_not_all_worked_out(monkeypatch):
    monkeypatch.setattr(room, "MAX_TRIED", 1000)
    made = []
    assert room.smallest(map(str, range(100)), lambda name: made.append(name) or "x" * 200, 100) == {}
    assert len(made) == 5
