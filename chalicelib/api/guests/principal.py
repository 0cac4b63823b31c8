"""The resource that a guest's token or key stands for."""

from __future__ import annotations

import functools
import time
from dataclasses import dataclass

from chalicelib.api.http.request import ApiError
from chalicelib.engine.evaluate import contexts
from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Context, Host
from chalicelib.settings import settings
from chalicelib.signing import Grant
from chalicelib.store import keyring, roots, trees
from chalicelib.template.scope import StackIdentity


@dataclass(frozen=True)
class Principal:
    """Its stack and its version's name are those in the guest's URLs, also after a move."""

    grant: Grant
    stack: StackIdentity
    version: Version

    def context(self) -> Context:
        """Enough for a type's pure methods, without loading the rest of the stack."""
        host = Host(self.grant, keyring.signer(), settings())
        return contexts.of(self.version, self.stack, host, time.time())


def denied(why: str = "The URL or the key is not one that this service gave out.") -> ApiError:
    return ApiError(403, f"You are not authorized to complete this action. {why}", "Forbidden")


def of_token(token: str) -> Principal:
    grant = keyring.signer().verify(token)
    if grant is None:
        raise denied()
    return of_grant(grant)


def of_grant(grant: Grant) -> Principal:
    version = trees.version(grant.root, grant.version)
    if version is None:
        raise _gone()
    version.name, stack = contexts.identity(version, _identity(grant.root, version.stack))
    return Principal(grant, stack, version)


@functools.lru_cache(maxsize=4096)
def _identity(root: str, stack_id: str) -> StackIdentity:
    """It never changes, so a warm function answers a poll without reading it."""
    desired, stack = roots.desired(root), trees.stack(root, stack_id)
    if desired is None or stack is None:
        raise _gone()
    return StackIdentity(stack.name, stack.id, desired.project, stack.region or desired.region)


def _gone() -> ApiError:
    return ApiError(404, "The resource that this URL or key belongs to has been deleted.", "EntityNotFound")
