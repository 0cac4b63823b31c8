"""Ask each discoverable type for the project's objects, and find out which of them a stack owns."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field

from chalicelib.api.admission import availability
from chalicelib.api.http.request import Request
from chalicelib.cloud import errors
from chalicelib.cloud.client import Cloud
from chalicelib.resources import registry
from chalicelib.resources.context import Context, GuestAddress, Host
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.importing import Discoverable, Found
from chalicelib.resources.rest import Listed
from chalicelib.resources.schema import Props
from chalicelib.settings import settings
from chalicelib.signing import Grant
from chalicelib.store import keyring, owners
from chalicelib.store.records import ProjectRecords
from chalicelib.template.scope import StackIdentity

RESERVE = 4  # Seconds, for writing the template.


@dataclass(eq=False)
class Candidate:
    type: ResourceType
    found: Found
    owner: str = ""  # The name of the stack that has it.

    @property
    def is_object(self) -> bool:
        """As opposed to a relation, such as an attachment, which only borrows an id."""
        return bool(self.type.category or self.found.name) or isinstance(self.type, Listed)


@dataclass
class Census:
    candidates: list[Candidate] = field(default_factory=list)
    unlisted: list[tuple[str, str]] = field(default_factory=list)  # Each type that the cloud would not list, and why.


def take(request: Request, cloud: Cloud, pool: Executor) -> Census:
    """Raises TimeoutError if the request's time runs out."""
    census, project = Census(), request.project
    host = Host(Grant("", ""), keyring.signer(), settings(), cloud=cloud, records=ProjectRecords(project))

    def ask(job: tuple[ResourceType, Props]) -> list[Candidate]:
        resource_type, props = job
        assert isinstance(resource_type, Discoverable)
        ctx = Context("", StackIdentity("", "", project), "", GuestAddress("", 0), props, time.time(), lent=host)
        try:
            return [Candidate(resource_type, each) for each in resource_type.discover(ctx)]
        except (errors.Unavailable, errors.Throttled, errors.Unauthorized):
            raise  # A template that silently lacked a whole service would look complete.
        except errors.CloudError as error:
            census.unlisted.append((resource_type.name, str(error)))
            return []

    def run(jobs: list[tuple[ResourceType, Props]]) -> None:
        for found in pool.map(ask, jobs, timeout=request.time_left - RESERVE):
            census.candidates += found

    types = list(_discoverable(request))
    run([(each, Props()) for each, under in types if under is None])
    run(
        [
            (each, Props({under[0]: parent.found.id}))
            for each, under in types
            for parent in (census.candidates if under else ())
            if under and parent.type.name == under[1]
        ]
    )

    def own(each: Candidate) -> None:
        owner = owners.owner_of(project, each.type, each.found.id)
        each.owner = owner.name if owner else ""

    list(pool.map(own, census.candidates, timeout=request.time_left - RESERVE))
    return census


def _discoverable(request: Request) -> Iterator[tuple[ResourceType, tuple[str, str] | None]]:
    listed = {name: found for name in registry.names() if isinstance(found := registry.get(name), Discoverable)}
    classes = set(map(type, listed.values()))
    for name, each in listed.items():
        usable = not (availability.forbidden(request.caller, name) or availability.unavailable(request.caller, name))
        if usable and each.name == name and classes.isdisjoint(type(each).__mro__[1:]):
            yield each, each.listed_under
