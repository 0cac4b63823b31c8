"""Everything that is checked before a template is stored: the dry run, its types, and the names that it uses."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait

from chalicelib.api import offers
from chalicelib.api.http import Request
from chalicelib.cloud import client, errors, lookups
from chalicelib.cloud.credential import Credential
from chalicelib.engine import dry, masking
from chalicelib.engine.model import Answer, Source, Wanted
from chalicelib.engine.report import Question, Report
from chalicelib.engine.tree import Tree
from chalicelib.template.problems import Problem, TemplateError

SECONDS = 15
RESERVE = 8  # For delegating and storing.
THREADS = 6


def vet(request: Request, wanted: Wanted, source: Source, old: Tree | None = None) -> Report:
    """Raises whatever is wrong. Fills in the request's description, parameters and answers."""
    tree, report = dry.validate(wanted, source)
    offers.refuse_admin_types(request.caller, report.types)
    if problems := [*absent_types(request, report), *report.problems]:
        raise TemplateError(*problems)
    regions = [each.region for each in tree.stacks.values() if each.spec and each.spec.region]
    offers.refuse_unknown_regions(request.caller, regions)
    assert tree.root
    wanted.description, wanted.parameters = tree.root.description, tree.root.parameters
    # A resource keeps the id that a name once gave it, so an image may be gone or renamed by now.
    kept = {key for version in old.versions.values() for key in version.names} if old else set()
    questions = {key: each for key, each in report.questions.items() if f"{each.kind}|{each.value}" not in kept}
    wanted.answers = answer(request, wanted, questions)
    wrong = [
        dataclasses.replace(questions[key].where, message=_complaint(tree, questions[key], each))
        for key, each in wanted.answers.items()
        if each.error
    ]
    if wrong:
        raise TemplateError(*wrong)
    return report


def _complaint(tree: Tree, question: Question, answer: Answer) -> str:
    text = f"Error validating value '{question.value[:300]}': {answer.error}"
    return masking.reason(tree, tree.stacks.get(question.stack) or tree.stacks[tree.wanted.root], text)


def absent_types(request: Request, report: Report) -> list[Problem]:
    return [
        dataclasses.replace(where, message=why, kind="ResourceTypeUnavailable")
        for name, where in report.types.items()
        if (why := offers.unavailable(request.caller, name))
    ]


def answer(request: Request, wanted: Wanted, questions: Mapping[str, Question]) -> dict[str, Answer]:
    """Those that the cloud answers in time. The driver asks the rest."""
    # An admin's token sees other names than the stack's project does.
    if not questions or wanted.project != request.caller.project:
        return {}
    pool = ThreadPoolExecutor(THREADS)
    asked = {key: pool.submit(_ask, request.caller.credential, each) for key, each in questions.items()}
    wait(asked.values(), timeout=max(0.0, min(SECONDS, request.time_left - RESERVE)))
    pool.shutdown(wait=False, cancel_futures=True)
    done = {key: each.result() for key, each in asked.items() if each.done() and not each.cancelled()}
    return {key: each for key, each in done.items() if each}


def _ask(credential: Credential, question: Question) -> Answer | None:
    try:
        value = lookups.resolve(client.connect(credential, question.region), question.kind, question.value)
    except (errors.Unavailable, errors.Throttled, errors.Conflict):
        return None
    except errors.Unauthorized:
        raise
    except errors.CloudError as error:
        return Answer(error=str(error), kind=error.kind, at=time.time())
    return Answer(value, at=time.time())
