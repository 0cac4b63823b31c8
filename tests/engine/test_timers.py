import pytest

from chalicelib.engine.state.batches import Timers
from tests.engine.world import World, hot, thing

MANY = hot({f"thing{number}": thing(polls=1) for number in range(200)})


def test_timers_are_written_once_a_round():
    world, rounds = World(), []
    world.crash = lambda commits: rounds.append(commits) or len(commits)
    assert world.do("CREATE", MANY) == "CREATE_COMPLETE"
    assert max(map(len, rounds)) > 2
    assert max(sum((Timers, "timers") in commit.entities for commit in commits) for commits in rounds) == 1


def test_none_is_left_when_the_commit_that_cleared_them_is_lost():
    world, lost = World(), []

    def lose_the_last_commit_once(commits):
        if lost or not any(commit.final for commit in commits):
            return len(commits)
        lost.append(commits[-1])
        return len(commits) - 1

    world.crash = lose_the_last_commit_once
    assert world.do("CREATE", MANY) == "CREATE_COMPLETE"
    assert (Timers, "timers") in lost[0].entities
    assert world.load().timers == {}


def lifetime(resources):
    world = World()
    began = world.now
    assert world.do("CREATE", hot(resources)) == "CREATE_COMPLETE"
    return world.now - began


def test_a_late_poll_adds_little_to_a_long_wait():
    last_pause = (waited := lifetime({"one": thing(polls=40)})) - lifetime({"one": thing(polls=39)})
    assert last_pause == pytest.approx(waited / 21, abs=0.1)
