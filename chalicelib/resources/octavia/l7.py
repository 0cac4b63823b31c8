"""Routing by what a request holds."""

from __future__ import annotations

from chalicelib.resources.neutron.base import ADMIN_STATE, DESCRIPTION, NAME, Complaints, known
from chalicelib.resources.octavia.base import ListedPart
from chalicelib.resources.rest import KEEP, Field
from chalicelib.resources.schema import Attribute, Props, boolean, number, string

TARGETS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}
PARTS = ("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE")
COMPARISONS = ("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO")


class L7Policy(ListedPart):
    """What a listener does with the requests that match all of this policy's rules."""

    name = "OS::Octavia::L7Policy"
    path, envelope, plural = "/lbaas/l7policies", "l7policy", "l7policies"
    parents = ("listener",)
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "listener": string("Its listener.", required=True, lookup="octavia.listener"),
        "action": string("What to do.", required=True, allowed=("REJECT", *TARGETS), update=True),
        "redirect_pool": string("For REDIRECT_TO_POOL: the pool.", lookup="octavia.pool", update=True),
        "redirect_url": string("For REDIRECT_TO_URL: the URL.", update=True),
        "position": number("Its place among the listener's policies. By default, last.", minimum=1, update=True),
        "admin_state_up": ADMIN_STATE,
    }
    attributes = {"rules": Attribute("Its rules, each with an `id`.", "list", live=True)}
    fields = {
        "listener": Field("listener_id"),
        # A new action clears the old one's target.
        "redirect_pool": Field("redirect_pool_id", empty=KEEP),
        "redirect_url": Field(empty=KEEP),
        "position": Field(send=int, observed=False),  # Octavia renumbers as other policies come and go.
    }

    def validate(self, props: Props) -> Complaints:
        for action, target in TARGETS.items() if known(props["action"]) else ():
            if props["action"] == action and props[target] is None:
                yield ("action",), f"{action} needs {target}."
            if props["action"] != action and known(props[target]):
                yield (target,), f"{target} is only for the action {action}."


class L7Rule(ListedPart):
    """One test of a request."""

    name = "OS::Octavia::L7Rule"
    path, envelope = "/lbaas/l7policies/{l7policy}/rules", "rule"
    parents = ("l7policy",)
    properties = {
        "l7policy": string("Its policy.", required=True, lookup="octavia.l7policy"),
        "type": string("The part of the request to test.", required=True, allowed=PARTS, update=True),
        "key": string("For HEADER and COOKIE: its name.", update=True),
        "compare_type": string("How to compare.", required=True, allowed=COMPARISONS, update=True),
        "value": string("What to compare with.", required=True, update=True),
        "invert": boolean("Match the requests that fail the test.", default=False, update=True),
        "admin_state_up": ADMIN_STATE,
    }
    fields = {"key": Field(empty=None)}
    listed_under = ("l7policy", L7Policy.name)

    def validate(self, props: Props) -> Complaints:
        if props["type"] in ("HEADER", "COOKIE") and props["key"] is None:
            yield ("type",), f"{props['type']} needs key."
