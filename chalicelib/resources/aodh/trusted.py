"""An alarm's action of the form `trust+` and a scaling policy's `signal_url`.

Aodh would call that URL with a trust, which Keystone does not make from a stack's delegated credential. So Aodh gets
the policy's signed URL, which needs none, and whatever Aodh says back is put in the template's terms again.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.signals import urls
from chalicelib.signing import Grant
from chalicelib.template.scope import StackIdentity

_ACTION = re.compile(r"trust\+https?://.+/v1/[^/]+/stacks/([^/]+)/([^/]+)/resources/([^/]+)/signal")


def targets(lists: Iterable[Any]) -> dict[str, tuple[str, str]]:
    """By action: the stack's id and the resource's name."""
    actions = (each for held in lists if isinstance(held, list) for each in held if isinstance(each, str))
    return {each: (found[2], unquote(found[3])) for each in actions if (found := _ACTION.fullmatch(each))}


def signed_urls(ctx: Context) -> dict[str, str]:
    """By action, for those whose resource is under the alarm's own root."""
    signed = {}
    for action, target in ctx.links.items():
        found = _ACTION.fullmatch(action)
        assert found
        token = ctx.guest.signer.token(Grant(ctx.guest.grant.root, target.version), ctx.guest.key)
        stack = StackIdentity(unquote(found[1]), found[2], ctx.stack.project)
        signed[action] = urls.signed_url_of(ctx.guest.endpoint, "signal", stack, target.name, token)
    return signed


def swapped(alarm: Body, by: Mapping[str, str]) -> Body:
    lists = {name: held for name, held in alarm.items() if name.endswith("_actions") and isinstance(held, list)}
    return alarm | {name: [by.get(each, each) for each in held] for name, held in lists.items()}
