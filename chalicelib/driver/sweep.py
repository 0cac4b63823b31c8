"""The `sweep` function: whatever was lost, within a minute or two every root that has work has a driver.

With the time that is left, it removes what is no longer needed.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator

from chalicelib.driver import telemetry
from chalicelib.driver.wake import take_over, wake
from chalicelib.settings import settings
from chalicelib.store import blobs, events, heartbeats, inbox, items, leases, roots, trees, upgrades

# A message this old was not announced by its sender. One this much older shows that the driver is lost,
# unless it has done something in that time.
UNANNOUNCED = 10
IGNORED = 150
_BUDGET = 45
_UPGRADES_AT_ONCE = 200
_FOR_EVER = 10**12

_recovered = 0.0
_upgraded = False


def handle() -> None:
    now, failures = time.time(), 0
    for root, job in _jobs(now):
        if time.time() > now + _BUDGET:
            break
        try:
            job(root)
        except Exception:  # One root must not keep the rest waiting.
            telemetry.log.exception("The sweep failed for a root", root=root)
            failures += 1
    heartbeats.beat("sweep", failures)


def _jobs(now: float) -> Iterator[tuple[str, Callable[[str], None]]]:
    global _recovered
    # After the local runtime's restart, no lease has a holder.
    restarted, _recovered = settings().started_at > _recovered, settings().started_at
    for root, _, _ in items.due("lease", _FOR_EVER if restarted else now):
        yield root, _replace if restarted else _resume
    seen = set()
    for root, message, sent in items.due("inbox", now if restarted else now - UNANNOUNCED):
        if root not in seen and inbox.holds(root, message):  # The index may lag.
            seen.add(root)
            yield root, _rescue if sent < now - IGNORED else wake
    yield from _upgrades()
    for root, _, _ in items.due("purge", now):
        yield root, trees.purge
    for root, _, _ in items.due("trim", now):
        yield root, events.trim
    for partition, _, _ in items.due("blobs", now):
        yield partition, blobs.tidy


def _upgrades() -> Iterator[tuple[str, Callable[[str], None]]]:
    """A driver rewrites its root before anything else, so waking it is enough."""
    global _upgraded
    _upgraded = _upgraded or upgrades.is_finished()
    if not _upgraded:
        old = list(itertools.islice(upgrades.old_roots(roots.projects()), _UPGRADES_AT_ONCE))
        yield from ((root, wake) for root in old)
        if not old:
            upgrades.finish()


def _resume(root: str) -> None:
    _count(root, take_over(root))


def _replace(root: str) -> None:
    _count(root, take_over(root, force=True))


def _rescue(root: str) -> None:
    """A driver that is working through a backlog must stay: each take-over would undo the round that it is in."""
    if take_over(root, silent=IGNORED):
        _count(root, True)
    elif leases.read(root):
        wake(root)
    else:
        trees.purge(root)  # A message was stored while the root was being purged.


def _count(root: str, taken: bool) -> None:
    if taken:
        telemetry.log.warning("The sweep started a driver", root=root)
        telemetry.metric("SweeperTakeovers")
