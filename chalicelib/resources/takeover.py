"""Compare an object with the resource that is to import it. The import's step and its preview both ask here."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed, ResourceType
from chalicelib.resources.importing import Importable
from chalicelib.resources.marks import below, cover
from chalicelib.resources.properties import same
from chalicelib.resources.protocols import HoldsData, Objecting, Observable
from chalicelib.resources.rest import agrees
from chalicelib.resources.schema import Props

MISMATCH = "ImportMismatch"


def differences(resource_type: ResourceType, ctx: Context) -> dict[str, Any]:
    """The properties that the template gives otherwise, with the object's values. An update can mend all of them.

    Raises Failed if only a replacement could, or an update that loses data.
    """
    assert isinstance(resource_type, Importable)
    schema, props = resource_type.properties, ctx.props
    actual = {
        name: held
        for name, held in resource_type.survey(ctx).items()
        if props[name] not in (None, "") and not schema[name].update and not agrees(props[name], held)
    }
    observed = resource_type.observe(ctx) if isinstance(resource_type, Observable) else {}
    actual |= {name: held for name, held in observed.items() if not same(held, props[name])}
    actual = {name: held for name, held in actual.items() if name not in ctx.declared.controls.ignore_changes}
    if actual:
        _require_harmless(resource_type, replace(ctx, old=Props(props, **actual), changed=frozenset(actual)), actual)
    return actual


def _require_harmless(resource_type: ResourceType, ctx: Context, actual: Mapping[str, Any]) -> None:
    if isinstance(resource_type, Objecting) and (objection := resource_type.objection(ctx)):
        raise Failed(f"{ctx.id} cannot be made what the template says. {objection}", MISMATCH)
    forced = sorted(ctx.changed.intersection(resource_type.replaces(ctx)))
    if forced or (isinstance(resource_type, HoldsData) and resource_type.erases(ctx)):
        marks = below(ctx.declared.marks, "properties")

        def shown(name: str, value: Any) -> str:
            return json.dumps(cover(value, [replace(each, path=()) for each in below(marks, name)]))[:200]

        listed = "; ".join(
            f"its {name} is {shown(name, actual[name])}, and the template says {shown(name, ctx.props[name])}"
            for name in forced or sorted(actual)
        )
        harm = "replace" if forced else "erase"
        remedy = "Make the template agree, or list that under ignore_changes"
        raise Failed(f"An import does not {harm} its object, and this one would: {listed}. {remedy}.", MISMATCH)
