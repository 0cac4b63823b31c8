import pytest

from tests.simulation import story


@pytest.mark.parametrize("first", range(0, 200, 20))
def test_every_promise_holds(first):
    injected = [story.run(seed) for seed in range(first, first + 20)]
    assert sum(sum(each.values()) for each in injected) > 100


def test_a_seed_gives_the_same_run_each_time():
    assert [story.run(seed) for seed in range(5)] == [story.run(seed) for seed in range(5)]
