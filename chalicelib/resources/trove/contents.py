"""The databases and users inside an instance. Those that the template has never named are left alone."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.gradual import Change
from chalicelib.resources.markers import Body
from chalicelib.resources.phases import asked
from chalicelib.resources.schema import list_of, string

API = "database"
_WORDS = r"[a-zA-Z0-9_][a-zA-Z0-9_@?#\s]*[a-zA-Z0-9_]"
DATABASE = {
    "name": string("Its name.", required=True, max_length=64, pattern=r"[a-zA-Z0-9_-][a-zA-Z0-9_@?#\s-]*[a-zA-Z0-9_-]"),
    "character_set": string("Its character set.", default="utf8"),
    "collate": string("How its text is ordered.", default="utf8_general_ci"),
}
USER = {
    "name": string("Their name.", required=True, max_length=16, pattern=_WORDS, update=True),
    "password": string("Their password.", required=True, pattern=_WORDS, update=True, sensitive=True),
    "host": string("Where they may connect from.", default="%", update=True),
    "databases": list_of("The databases that they may use.", required=True, item=string(), min_length=1, update=True),
}


def login(user: Body) -> str:
    return f"{user['name']}@{user.get('host') or '%'}"


def as_sent(user: Body) -> Body:
    return user | {"databases": [{"name": name} for name in user["databases"]]}


class Contents:
    def __init__(self, ctx: Context, instance: str) -> None:
        self._ctx, self._cloud, self._path = ctx, ctx.cloud, instance

    @functools.cached_property
    def databases(self) -> set[str]:
        return {each["name"] for each in self._cloud.list(API, f"{self._path}/databases", "databases")}

    @functools.cached_property
    def users(self) -> dict[str, set[str]]:
        """The databases that each may use."""
        listed = self._cloud.list(API, f"{self._path}/users", "users")
        return {login(user): {each["name"] for each in user["databases"] or ()} for user in listed}

    def observed(self) -> dict[str, Any]:
        props, users = self._ctx.props, []
        for user in props["users"]:
            if (grants := self.users.get(login(user))) is not None:
                users.append(user if grants == set(user["databases"]) else user | {"databases": sorted(grants)})
        return {"databases": [each for each in props["databases"] if each["name"] in self.databases], "users": users}

    def new_databases(self) -> Iterator[Change]:
        if missing := [each for each in self._ctx.props["databases"] if each["name"] not in self.databases]:
            yield "add databases", lambda: self._cloud.post(API, f"{self._path}/databases", {"databases": missing})

    def drop(self, names: list[str]) -> Iterator[Change]:
        for name in filter(self.databases.__contains__, names):
            path = f"{self._path}/databases/{segment(name)}"
            yield f"drop the database {name}", functools.partial(self._cloud.delete, API, path)

    def user_changes(self) -> Iterator[Change]:
        ctx, path = self._ctx, f"{self._path}/users"
        wanted = {login(user): user for user in ctx.props["users"]}
        # The data also covers users that a failed update added.
        ours = ctx.data["users"] = sorted({*map(login, ctx.old["users"] or ()), *ctx.data.get("users", ()), *wanted})
        # A password cannot be read back, so each is set again.
        kept = [
            {key: wanted[each][key] for key in ("name", "host", "password")} for each in wanted if each in self.users
        ]
        if kept and "users" in ctx.changed and not (asked(ctx, "set passwords") or asked(ctx, "add users")):
            yield "set passwords", lambda: self._cloud.put(API, path, {"users": kept})
        if missing := [as_sent(user) for each, user in wanted.items() if each not in self.users]:
            yield "add users", lambda: self._cloud.post(API, path, {"users": missing})
        for each in ours:
            if each in wanted:
                yield from self._grants(each, set(wanted[each]["databases"]))
            elif each in self.users:
                yield f"remove the user {each}", functools.partial(self._cloud.delete, API, f"{path}/{segment(each)}")
        del ctx.data["users"]

    def _grants(self, user: str, wanted: set[str]) -> Iterator[Change]:
        path, held = f"{self._path}/users/{segment(user)}/databases", self.users[user]
        if granted := [{"name": name} for name in sorted(wanted - held)]:
            yield f"grant {user} access", lambda: self._cloud.put(API, path, {"databases": granted})
        for name in sorted(held - wanted):
            yield f"keep {user} from {name}", functools.partial(self._cloud.delete, API, f"{path}/{segment(name)}")
