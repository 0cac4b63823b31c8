"""Connect to the region that a stack is in. One that format 1 stored names none, so its objects are sought once.

In any other region each object would seem to be gone: a delete would leak it, and a repair would make a second.
"""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

from msgspec.structs import replace

from chalicelib.cloud import errors, regions, transport
from chalicelib.cloud.client import Cloud, connect
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.state.requests import DesiredState
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.engine.unattended.health import can_be_inspected
from chalicelib.resources.context import Context
from chalicelib.resources.steps import NOT_FOUND, Condition, Ending, perform
from chalicelib.resources.words import Verb
from chalicelib.settings import settings
from chalicelib.store import roots, trees
from chalicelib.store.records import ProjectRecords

_EACH_SERVICE = 3  # Objects to seek. Format 1 chose a region for each service, and not for each object.
_THREADS = 10
_PATIENCE = 10


class _Barred(Cloud):
    """Fails every call, so that each step reports why in its own outcome."""

    def __init__(self, error: errors.CloudError) -> None:
        super().__init__(None)  # type: ignore[arg-type]
        self._error = error

    @property
    def access(self) -> NoReturn:
        raise self._error


def cloud_of(desired: DesiredState, region: str) -> Cloud:
    """`region` is a nested stack's own, or empty for the root's."""
    try:
        return connect(desired.access.credential, region or desired.region or _locate(desired))
    except errors.CloudError as error:
        return _Barred(error)


def _locate(desired: DesiredState) -> str:
    known = regions.usable(connect(desired.access.credential).access.service_catalog.catalog)
    region = _seek(trees.load(desired), known) if len(known) > 1 else "".join(known)
    if region and (newest := roots.desired(desired.root)):
        with contextlib.suppress(roots.Superseded):  # The next batch then seeks it again.
            roots.amend(replace(newest, region=region))
    return region


def _seek(tree: Tree, known: list[str]) -> str:
    by_service: dict[str | None, list[Version]] = defaultdict(list)
    for version in tree.versions.values():
        if can_be_inspected(tree, version) and not tree.stacks[version.stack].region:
            by_service[version.resource_type.service].append(version)
    sample, usual = [each for held in by_service.values() for each in held[:_EACH_SERVICE]], settings().region
    if usual in known and len(_found_in(tree, sample, [usual])[usual]) == len(sample):
        return usual
    found = _found_in(tree, sample, known)
    anywhere = set().union(*found.values())
    fitting = [region for region in known if found[region] == anywhere]
    if usual in fitting or len(fitting) == 1:
        return usual if usual in fitting else fitting[0]
    if fitting:
        message = f"The stack's region may be {' or '.join(fitting)}. The operator must set LATENT_REGION."
    else:
        spread = " and ".join(region for region in known if found[region])
        message = (
            f"The stack's objects are spread over {spread}. Abandon it, and adopt or delete them region by region."
        )
    raise errors.CloudError(message, kind="RegionUnknown")


def _found_in(tree: Tree, sample: list[Version], names: list[str]) -> dict[str, set[str]]:
    """By region, the versions whose objects are there."""
    reader, records, until = Reader(tree, time.time()), ProjectRecords(tree.desired.project), time.time() + _PATIENCE
    clouds = {region: connect(tree.desired.access.credential, region) for region in names}
    pairs = [(region, version, reader.writable(version)) for region in names for version in sample]

    def is_there(region: str, version: Version, ctx: Context) -> bool:
        ctx.host.cloud, ctx.host.records = clouds[region], records
        with transport.within(until - time.time()):
            outcome = perform(version.resource_type, Verb.INSPECT, ctx)
        if outcome.observation:
            return outcome.observation.condition is not Condition.MISSING
        if outcome.ending is Ending.FAILED and outcome.error in (NOT_FOUND, "NoService"):
            return False
        message = f"{region} did not say whether the stack is there: {outcome.message}"
        raise errors.Throttled(message, service=outcome.service)

    found: dict[str, set[str]] = {region: set() for region in names}
    with ThreadPoolExecutor(_THREADS) as pool:
        for (region, version, _), there in zip(pairs, pool.map(lambda each: is_there(*each), pairs), strict=True):
            found[region].update([version.id] if there else ())
    return found
