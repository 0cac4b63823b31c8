"""Plays each running server's guest. What a guest has yet to send is stored, so it carries on after a restart."""

import base64
import logging
import threading
from contextlib import AbstractContextManager
from typing import Any

from chalicelib.local.sim.guests import agent, user_data
from chalicelib.local.sim.guests.transport import Dropped, Send
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.world import World, deferred

log = logging.getLogger(__name__)

RETRY_PAUSES = (0.2, 0.5, 1, 2, 4, 8, 15, 30)
FIRST_POLL, SLOWEST_POLL = 0.25, 5.0


@deferred
def start_guest(world: World, server_id: str) -> None:
    if not (server := world.db.get("servers", server_id)):
        return
    signals, poll = user_data.read(base64.b64decode(server["user_data"] or ""), server_id)
    world.db.drop("guests", server_id)
    if signals or poll:
        guest = {"id": server_id, "signals": signals, "poll": poll, "answered": []}
        world.db.put("guests", guest | {"boot": world.hex(), "due": world.now, "tries": 0, "pause": FIRST_POLL})


class Guests:
    def __init__(self, world: World, lock: AbstractContextManager[Any]) -> None:
        self._world = world
        self._lock = lock
        self._playing = threading.Lock()

    def play(self, send: Send) -> None:
        # One player at a time, or a signal would be sent twice.
        if not self._playing.acquire(blocking=False):
            return
        try:
            with self._lock:
                keys = [guest["id"] for guest in self._world.db.all("guests") if guest["due"] <= self._world.now]
            for key in keys:
                while guest := self._due(key):
                    # The cloud is unlocked meanwhile: whoever is called may call it back.
                    self._save(guest, _signal(guest, send) if guest["signals"] else _poll(guest, send))
        finally:
            self._playing.release()

    def _due(self, key: str) -> Row | None:
        with self._lock:
            guest, server = self._world.db.get("guests", key), self._world.db.get("servers", key)
            running = server and server["status"] in ("ACTIVE", "VERIFY_RESIZE") and server["task"] != "deleting"
            return guest if guest and running and guest["due"] <= self._world.now else None

    def _save(self, guest: Row, step: tuple[Row, float]) -> None:
        db, (changes, pause) = self._world.db, step
        with self._lock, db.atomic():
            if (current := db.get("guests", guest["id"])) and current["boot"] == guest["boot"]:
                guest = db.put("guests", guest | changes | {"due": self._world.now + pause})
                if not guest["signals"] and not guest["poll"]:
                    db.drop("guests", guest["id"])


def _signal(guest: Row, send: Send) -> tuple[Row, float]:
    """Send the next signal. Returns the guest's changes, and the pause before its next step."""
    signal = guest["signals"][0]
    try:
        status = agent.perform(signal, send)[0]
    except Dropped as reason:
        log.info("Server %s: a signal was dropped. %s", guest["id"], reason)
    except OSError:
        return _retry(guest)
    else:
        if status >= 500 or status in (409, 429):
            return _retry(guest)
        if status >= 300:
            log.warning("Server %s: a signal was refused with status %s.", guest["id"], status)
    return {"signals": guest["signals"][1:], "tries": 0}, 0


def _retry(guest: Row) -> tuple[Row, float]:
    if guest["tries"] < len(RETRY_PAUSES):
        return {"tries": guest["tries"] + 1}, RETRY_PAUSES[guest["tries"]]
    log.warning("Server %s: a signal was given up.", guest["id"])
    return {"signals": guest["signals"][1:], "tries": 0}, 0


def _poll(guest: Row, send: Send) -> tuple[Row, float]:
    try:
        status, body = agent.perform(guest["poll"], send)
        configs = agent.deployments(guest["poll"], body) if status == 200 else []
        fresh = [config for config in configs if config["id"] not in guest["answered"]]
        signals = [signal for config in fresh for signal in agent.signals(config)]
    except Dropped as reason:
        log.info("Server %s: its metadata is not polled. %s", guest["id"], reason)
        return {"poll": None}, 0
    except (OSError, ValueError, KeyError, TypeError, AttributeError, SyntaxError):
        # Like the real agent, it tries again whatever went wrong.
        fresh = []
    if not fresh:
        return {"pause": min(guest["pause"] * 1.2, SLOWEST_POLL)}, guest["pause"]
    answered = guest["answered"] + [config["id"] for config in fresh]
    return {"signals": signals, "answered": answered, "pause": FIRST_POLL}, 0
