"""The addresses and keys at which a guest reaches its own resource. None of them is stored, or ever changes."""

from __future__ import annotations

import re
import uuid
from typing import Any, Literal
from urllib.parse import quote

from chalicelib.resources.context import Context
from chalicelib.signing import Grant
from chalicelib.template.scope import StackIdentity

_ACCESS_KEY = re.compile(r"LTG([0-9a-f]{4})([0-9a-f]{32})([0-9a-f]{32})")

# Stands in for the region in a guest's catalog when the operator has named none.
DEFAULT_REGION = "RegionOne"


def signed_url(ctx: Context, kind: Literal["signal", "waitcondition", "metadata"]) -> str:
    return signed_url_of(ctx.guest.endpoint, kind, ctx.stack, ctx.name, ctx.guest.token)


def signed_url_of(endpoint: str, kind: str, stack: StackIdentity, name: str, token: str) -> str:
    """It needs no other credential. With one parameter there is no `&`, so a shell takes it unquoted."""
    arn = f"{stack.arn}/resources/{quote(name, safe='')}"
    return f"{endpoint}/v1/{kind}/{quote(arn)}?Signature={token}"


def resource_signal_url(ctx: Context) -> str:
    """The REST route, which takes a member's token or the resource's own."""
    parts = (ctx.stack.project, "stacks", ctx.stack.name, ctx.stack.id, "resources", ctx.name, "signal")
    return f"{ctx.guest.endpoint}/v1/{'/'.join(quote(part, safe='') for part in parts)}"


def login(ctx: Context) -> dict[str, Any]:
    """A login that only Latent's Keystone front knows. The password is the resource's token."""
    user = user_id(ctx.guest.grant)
    return {
        "auth_url": f"{ctx.guest.endpoint}/identity/v3",
        "username": user,
        "user_id": user,
        "password": ctx.guest.token,
        "project_id": ctx.stack.project,
        "domain_id": "default",
        "region_name": ctx.stack.region or DEFAULT_REGION,
    }


def user_id(grant: Grant) -> str:
    return uuid.UUID(grant.version).hex


def key_pair(ctx: Context) -> tuple[str, str]:
    """An access key and its secret, for CloudFormation's signatures. The access key alone opens nothing."""
    grant = ctx.guest.grant
    access = f"LTG{ctx.guest.key:04x}{uuid.UUID(grant.root).hex}{uuid.UUID(grant.version).hex}"
    return access, ctx.guest.signer.secret(access, ctx.guest.key)


def claimed_by(access: str) -> tuple[Grant, int] | None:
    """Whose access key this claims to be, and the number of the key behind its secret."""
    match = _ACCESS_KEY.fullmatch(access)
    return (Grant(str(uuid.UUID(match[2])), str(uuid.UUID(match[3]))), int(match[1], 16)) if match else None
