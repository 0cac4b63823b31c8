"""A project's quotas, as Nova and Cinder both keep them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, ResourceType, Result
from chalicelib.resources.schema import Property, Props, integer, string
from chalicelib.template.problems import Path


def schema(limits: Mapping[str, str]) -> dict[str, Property]:
    rules = {name: integer(f"{text} -1 is no limit.", minimum=-1, update=True) for name, text in limits.items()}
    return {"project": string("The project.", required=True, lookup="keystone.project"), **rules}


class QuotaSet(ResourceType):
    api: ClassVar[str]
    admin_only = True

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if not self._limits(props):
            names = ", ".join(name for name, rule in self.properties.items() if name != "project" and not rule.refused)
            yield (), f"At least one of the following properties must be specified: {names}"

    def holds(self, props: Props) -> Iterable[str]:
        return [f"{self.api} quota {props['project']}"]

    def prepare(self, ctx: Context) -> None:
        ctx.data["set"] = True  # So that `delete` is called even if the reply to the only request is lost.

    def _limits(self, props: Props) -> dict[str, Any]:
        return {name: held for name, held in props.items() if name != "project"}

    def _path(self, ctx: Context) -> str:
        return f"/os-quota-sets/{segment(ctx.props['project'])}"

    def create(self, ctx: Context) -> Result:
        limits = self._limits(ctx.props)
        if removed := self._limits(ctx.old).keys() - limits.keys():
            defaults = ctx.cloud.get(self.api, f"{self._path(ctx)}/defaults")["quota_set"]
            limits |= {name: defaults[name] for name in removed}
        reply = ctx.cloud.put(self.api, self._path(ctx), {"quota_set": limits})
        ctx.id = ctx.id or ctx.physical_name()
        return Done({"show": reply["quota_set"]})

    def update(self, ctx: Context) -> Result:
        return self.create(ctx)

    def delete(self, ctx: Context) -> Result:
        ctx.cloud.delete(self.api, self._path(ctx))
        return Done()

    def read(self, ctx: Context) -> Mapping[str, Any]:
        return {"show": ctx.cloud.get(self.api, self._path(ctx))["quota_set"]}

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        actual = self.read(ctx)["show"]
        return {name: actual[name] for name in self._limits(ctx.props) if name in actual}
