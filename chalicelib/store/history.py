"""A root's history: the requests that it has accepted, and the chapters that its driver has written."""

from __future__ import annotations

from chalicelib.engine.state.history import Chapter
from chalicelib.engine.state.requests import Revision
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

_CHAPTER = "chapter#"


def item(root: str, chapter: Chapter) -> Item:
    return sealing.seal(f"history#{root}", _CHAPTER + chapter.slot, chapter)


def read(root: str) -> tuple[dict[int, Revision], list[Chapter]]:
    """The revisions are by number."""
    found = list(items.query(f"history#{root}"))
    revisions = (sealing.unseal(each, Revision) for each in found if not each.sk.startswith(_CHAPTER))
    chapters = [sealing.unseal(each, Chapter) for each in found if each.sk.startswith(_CHAPTER)]
    return {each.number: each for each in revisions}, chapters
