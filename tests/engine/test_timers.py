from tests.engine.world import World, hot, thing

MANY = hot({f"thing{number}": thing(polls=1) for number in range(200)})


def test_timers_are_written_once_a_round():
    world, rounds = World(), []
    world.crash = lambda commits: rounds.append(commits) or len(commits)
    assert world.do("CREATE", MANY) == "CREATE_COMPLETE"
    assert max(map(len, rounds)) > 2
    assert max(sum(("Facts", "facts") in commit.entities for commit in commits) for commits in rounds) == 1


def test_none_is_left_when_the_commit_that_cleared_them_is_lost():
    world, lost = World(), []

    def lose_the_last_commit_once(commits):
        if lost or not any(commit.final for commit in commits):
            return len(commits)
        lost.append(commits[-1])
        return len(commits) - 1

    world.crash = lose_the_last_commit_once
    assert world.do("CREATE", MANY) == "CREATE_COMPLETE"
    assert ("Facts", "facts") in lost[0].entities
    assert world.load().facts.timers == {}
