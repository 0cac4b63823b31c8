"""What a preview makes of a step that reads what the stack does not have yet: an import, or another stack."""

from __future__ import annotations

import json
from collections.abc import Mapping

from msgspec.structs import replace

from chalicelib.engine.evaluate import echoes
from chalicelib.engine.preview import problems
from chalicelib.engine.preview.report import Enquiry, Report
from chalicelib.engine.round import Round
from chalicelib.engine.state.versions import Version
from chalicelib.resources.contract import Failed
from chalicelib.resources.schema import Props
from chalicelib.resources.steps import NOT_FOUND, Ending, Outcome
from chalicelib.resources.words import Verb
from chalicelib.template.controls import KEY
from chalicelib.template.unknown import UNKNOWN, has_unknown


def answer(rnd: Round, report: Report, surveys: Mapping[str, Outcome], version: Version, blind: Outcome) -> Outcome:
    """The outcome that is among the surveys. Otherwise `blind`, and the report asks for one."""
    assert version.step
    tree, stack, schema = rnd.tree, rnd.tree.stacks[version.stack], version.resource_type.properties
    unknown = [name for name, held in version.props.items() if has_unknown(held)]
    importing = version.step.verb is Verb.IMPORT
    if not (importing or version.step.verb is Verb.ADOPT) or version.physical.id == str(UNKNOWN):
        return blind
    here = ("resources", version.name, *(("metadata", KEY, "import_id") if importing else ("external_id",)))
    if vital := [name for name in unknown if name not in schema or schema[name].required or not schema[name].update]:
        report.uncompared[tree.path_of(version)] = f"its {vital[0]} is not yet known"
        return blind
    ctx = rnd.reader().writable(version)
    ctx.props = Props({name: held for name, held in ctx.props.items() if name not in unknown})
    key = json.dumps(
        [version.builtin, stack.region, ctx.id, ctx.props, ctx.declared.controls.ignore_changes], sort_keys=True
    )
    if (outcome := surveys.get(key)) is None:
        report.enquiries[key] = Enquiry(version, Verb.SURVEY if importing else Verb.ADOPT, stack.region, ctx)
    if outcome is None or outcome.ending not in (Ending.DONE, Ending.FAILED):
        report.uncompared[tree.path_of(version)] = "no answer came in time"
        return blind
    if outcome.ending is Ending.DONE:
        seen = outcome.observation
        # What is not yet known may well differ, and is shown so.
        seen = seen and replace(seen, actual={**dict.fromkeys(unknown), **seen.actual})
        return replace(blind, attributes=outcome.attributes, observation=seen)
    if importing and outcome.error == NOT_FOUND and tree.root.operation.terms.returns_to is not None:
        return replace(blind, ending=Ending.FAILED, error=NOT_FOUND)
    fault = Failed(echoes.reason(outcome.message, echoes.given_to(version)), "StackValidationFailed")
    problems.note(report, tree, stack, fault, here)
    return blind
