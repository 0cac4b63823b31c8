import pytest

from tests.simulation import invariants, story, teeth
from tests.simulation.moves import MOVES


@pytest.mark.parametrize("first", range(0, 30, 10))
def test_every_promise_holds(first):
    injected = [story.run(seed) for seed in range(first, first + 10)]
    assert sum(each.total() for each in injected) > 100


def test_those_seeds_may_draw_every_move():
    assert {name for seed in range(30) for name in story.Plan.of(seed).moves} == MOVES.keys()


def test_a_seed_gives_the_same_run_whatever_ran_before():
    assert [story.run(seed) for seed in (0, 1, 2)] == [story.run(seed) for seed in (2, 1, 0)][::-1]


@pytest.mark.parametrize("invariant", invariants.ALL)
def test_each_invariant_alone_must_catch_the_removal_of_some_rule(invariant):
    assert invariant.__name__ in {rule.values[1].partition(":")[0] for rule in teeth.RULES}
