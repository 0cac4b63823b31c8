"""The resource that a guest's token or key stands for."""

from __future__ import annotations

import functools
import time
from dataclasses import dataclass

from chalicelib.api.http import ApiError
from chalicelib.engine.model import Version
from chalicelib.resources.context import Context, Guest
from chalicelib.resources.schema import Props
from chalicelib.signing import Grant
from chalicelib.store import keyring, roots, trees
from chalicelib.template.scope import StackIdentity


@dataclass(frozen=True)
class Holder:
    grant: Grant
    stack: StackIdentity
    version: Version

    def context(self) -> Context:
        """Enough for a type's pure methods, without loading the rest of the stack."""
        version = self.version
        return Context(
            version.name,
            version.impl,
            self.stack,
            version.marker,
            Guest(version.endpoint, self.grant, version.key, keyring.signer()),
            Props(version.props),
            time.time(),
            id=version.physical_id,
            data=version.data,
            signals=version.signals,
            attributes=version.attributes,
            metadata=version.metadata,
            action=version.action,
            serial=version.serial,
        )


def denied(why: str = "The URL or the key is not one that this service gave out.") -> ApiError:
    return ApiError(403, f"You are not authorized to complete this action. {why}", "Forbidden")


def of_token(token: str) -> Holder:
    grant = keyring.signer().verify(token)
    if grant is None:
        raise denied()
    return of_grant(grant)


def of_grant(grant: Grant) -> Holder:
    version = trees.version(grant.root, grant.version)
    if version is None or (version.action, version.status) == ("DELETE", "COMPLETE"):
        raise _gone()
    return Holder(grant, _identity(grant.root, version.stack), version)


@functools.lru_cache(maxsize=4096)
def _identity(root: str, stack_id: str) -> StackIdentity:
    """It never changes, so a warm function answers a poll without reading it."""
    wanted, stack = roots.wanted(root), trees.stack(root, stack_id)
    if wanted is None or stack is None:
        raise _gone()
    return StackIdentity(stack.name, stack.id, wanted.project, stack.region)


def _gone() -> ApiError:
    return ApiError(404, "The resource that this URL or key belongs to has been deleted.", "EntityNotFound")
