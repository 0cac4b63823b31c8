"""Plays each running server's guest. What a guest has yet to send is stored, so it carries on after a restart."""

import base64
import json
import logging
import threading
from contextlib import AbstractContextManager
from typing import Any

from chalicelib.local.sim.guests import user_data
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
    signals, poll_url = user_data.read(base64.b64decode(server["user_data"] or ""), server_id)
    world.db.drop("guests", server_id)
    if signals or poll_url:
        guest = {"id": server_id, "signals": signals, "poll_url": poll_url, "answered": []}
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
                if not guest["signals"] and not guest["poll_url"]:
                    db.drop("guests", guest["id"])


def _signal(guest: Row, send: Send) -> tuple[Row, float]:
    """Send the next signal. Returns the guest's changes, and the pause before its next step."""
    signal = guest["signals"][0]
    try:
        status = send(signal["method"], signal["url"], signal["headers"], signal["body"].encode(errors="replace"))[0]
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
        status, _, body = send("GET", guest["poll_url"], {}, b"")
        configs = json.loads(body).get("deployments", []) if status == 200 else []
        fresh = [config for config in configs if config["id"] not in guest["answered"]]
        signals = [signal for config in fresh if (signal := _answer(config))]
    except Dropped as reason:
        log.info("Server %s: its metadata is not polled. %s", guest["id"], reason)
        return {"poll_url": None}, 0
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        # Like the real agent, it tries again whatever went wrong.
        fresh = []
    if not fresh:
        return {"pause": min(guest["pause"] * 1.2, SLOWEST_POLL)}, guest["pause"]
    answered = guest["answered"] + [config["id"] for config in fresh]
    return {"signals": signals, "answered": answered, "pause": FIRST_POLL}, 0


def _answer(config: Row) -> Row | None:
    inputs = {each["name"]: each.get("value") for each in config.get("inputs") or []}
    if not isinstance(url := inputs.get("deploy_signal_id"), str):
        return None
    outputs = {each["name"]: "" for each in config.get("outputs") or [] if not each.get("error_output")}
    body = json.dumps(outputs | {"deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": 0})
    method = "PUT" if inputs.get("deploy_signal_verb") == "PUT" else "POST"
    return {"method": method, "url": url, "headers": {"Content-Type": "application/json"}, "body": body}
