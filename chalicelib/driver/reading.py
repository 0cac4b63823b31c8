"""Outputs and attributes for the API. Live ones are read from the cloud, or else the stored value stands."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from chalicelib.cloud import lookups
from chalicelib.cloud.client import connect
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.errors import CloudError
from chalicelib.engine import blueprints, masking
from chalicelib.engine.model import Answer, Stack, Version
from chalicelib.engine.scope import Reader
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.steps import perform
from chalicelib.store.records import ProjectRecords
from chalicelib.template.problems import TemplateError
from chalicelib.template.unknown import has_unknown

T = TypeVar("T")

_PATIENCE = 10


def outputs(
    tree: Tree, stack: Stack, credential: Credential, keys: Iterable[str] | None = None, *, guest_secrets: bool = True
) -> list[dict[str, Any]]:
    try:
        defined = blueprints.blueprint(tree, stack).outputs
    except TemplateError:
        return []  # The stack's reason says what is wrong with its template.

    def one(reader: Reader, key: str) -> dict[str, Any]:
        shown = {"output_key": key, "description": defined[key].description or "No description given"}
        try:
            value = reader.output(stack, key)
        except TemplateError as error:
            # Clients compare this text whole. Validation's warnings and `latent lint` give the line.
            text = "; ".join(each.message for each in error.problems)
            return shown | {"output_value": None, "output_error": masking.reason(tree, stack, text)}
        return shown | {"output_value": None if has_unknown(value) else value}

    chosen = [key for key in (defined if keys is None else keys) if key in defined]
    return _freshly(tree, credential, guest_secrets, lambda reader: [one(reader, key) for key in chosen])


def attributes(
    tree: Tree, version: Version, credential: Credential, extra: Iterable[str] = (), *, guest_secrets: bool = True
) -> dict[str, Any]:
    asked = list(extra)

    def evaluate(reader: Reader) -> dict[str, Any]:
        found: dict[str, Any] = {}
        with contextlib.suppress(TemplateError):
            found = dict.fromkeys([*registry.get(version.impl).attribute_names(reader.context(version)), *asked])
        for name in found if version.physical_id else ():
            with contextlib.suppress(TemplateError):
                value = reader.attribute(version, name)
                found[name] = None if has_unknown(value) else value
        return found

    return _freshly(tree, credential, guest_secrets, evaluate)


def _freshly(tree: Tree, credential: Credential, guest_secrets: bool, evaluate: Callable[[Reader], T]) -> T:
    now = time.time()
    reader = Reader(tree, now, since=now, guest_secrets=guest_secrets)
    value = evaluate(reader)
    if not (reader.stale or reader.unanswered):
        return value
    pool = ThreadPoolExecutor(8)
    reads = {
        pool.submit(_read, reader, tree.versions[each], names, credential): each for each, names in reader.stale.items()
    }
    for key, (region, kind, name) in reader.unanswered.items():
        with contextlib.suppress(CloudError):
            tree.facts.answers[key] = Answer(lookups.resolve(connect(credential, region), kind, name))
    for done in wait(reads, timeout=_PATIENCE).done:
        version = tree.versions[reads[done]]
        version.attributes = version.attributes | done.result()
    pool.shutdown(wait=False, cancel_futures=True)
    return evaluate(Reader(tree, now, guest_secrets=guest_secrets))


def _read(reader: Reader, version: Version, names: set[str], credential: Credential) -> dict[str, Any]:
    ctx = reader.context(version)
    ctx._cloud = connect(credential, reader.tree.stacks[version.stack].region)
    ctx._records, ctx.reading = ProjectRecords(reader.tree.wanted.project), frozenset(names)
    return perform(registry.get(version.impl), "read", ctx).attributes
