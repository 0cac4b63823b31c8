"""Sends the same generated cases to REFERENCE_URL and to SUBJECT_URL (by default, the evaluator in this process)."""

import collections
import json
import os

import pytest

from tests.differential.cases import expressions, parameter_cases
from tests.differential.deliberate import explain
from tests.differential.subjects import Endpoint, InProcess

SEED = int(os.environ.get("SEED", "1"))
CASES = int(os.environ.get("CASES", "1000"))

pytestmark = pytest.mark.timeout(3600)


def batches(cases):
    """A stack for each version. A case that is likely to be refused goes alone, which saves halving its batch."""
    shared = collections.defaultdict(list)
    for case, guess in zip(cases, InProcess().observe(cases), strict=True):
        if guess.kind == "refused":
            yield [case]
        else:
            shared[case.version.name].append(case)
    for group in shared.values():
        yield from (group[start : start + 100] for start in range(0, len(group), 100))


def spelled(outcome):
    """Text, so that 1, 1.0 and true differ."""
    return json.dumps([outcome.kind, outcome.value, outcome.shown], sort_keys=True, ensure_ascii=False)


@pytest.mark.parametrize(
    ("generate", "share"), [(expressions, 0.7), (parameter_cases, 0.3)], ids=["functions", "parameters"]
)
def test_no_difference_but_the_deliberate_ones(generate, share):
    reference = Endpoint(os.environ["REFERENCE_URL"])
    subject = Endpoint(os.environ["SUBJECT_URL"]) if os.environ.get("SUBJECT_URL") else InProcess()
    cases = list({str(case): case for case in generate(SEED, round(CASES * share))}.values())
    tally, differences = collections.Counter(), []
    for batch in batches(cases):
        for case, theirs, ours in zip(batch, reference.observe(batch), subject.observe(batch), strict=True):
            assert not ours.reason.startswith("500"), f"{case}: {ours.reason}"
            if spelled(theirs) == spelled(ours):
                tally[f"same {ours.kind}"] += 1
            elif reason := explain(case, theirs, ours):
                tally[f"deliberate: {reason}"] += 1
            else:
                sides = (f"  {spelled(each)} {each.reason[:200]}" for each in (theirs, ours))
                differences.append("\n".join([str(case), *sides]))
    print(f"\n{len(cases)} distinct cases", *(f"{count:5} {what}" for what, count in sorted(tally.items())), sep="\n")
    if differences:
        pytest.fail(f"{len(differences)} differences, the reference first:\n" + "\n".join(differences), pytrace=False)
