"""Signals that take calls to the cloud."""

import pytest

from chalicelib.cloud.errors import CloudError
from chalicelib.engine.state.messages import Signal
from chalicelib.resources import registry
from chalicelib.resources.contract import Done
from chalicelib.resources.protocols import Reaction
from chalicelib.resources.reacting import Reacting
from tests.engine.world import Thing, hot, thing


class Bell(Thing, Reacting):
    def check_signal(self, ctx, body):
        pass

    def on_signal(self, ctx, body):
        ctx.signals["count"] = ctx.signals.get("count", 0) + 1
        return Reaction()

    def owes_reaction(self, ctx):
        return ctx.signals.get("count", 0) > ctx.data.get("rung", 0)

    def react(self, ctx):
        ctx.cloud.enter("react", ctx)
        ctx.cloud.get(ctx.id)["rung"] = ctx.data["rung"] = ctx.signals["count"]
        return Done()


@pytest.fixture
def rung(world, monkeypatch):
    bell, others = Bell(), registry.get
    monkeypatch.setattr(registry, "get", lambda name: bell if name == Bell.name else others(name))
    assert world.do("CREATE", hot({"bell": thing()})) == "CREATE_COMPLETE"
    return lambda: world.cloud.get(world.id("bell")).get("rung")


def test_one_that_comes_during_a_reaction_is_not_lost(world, rung):
    world.tell(Signal, "bell")
    world.turn()
    world.tell(Signal, "bell")
    world.tell(Signal, "bell")
    world.run()
    assert (rung(), world.status) == (3, "CREATE_COMPLETE")


def test_one_that_comes_during_an_update_waits_for_it(world, rung):
    world.request("UPDATE", hot({"bell": thing(polls=5)}))
    world.run(seconds=2)
    world.tell(Signal, "bell")
    world.turn()
    assert (rung(), world.status) == (None, "UPDATE_IN_PROGRESS")
    world.run()
    assert (rung(), world.status) == (1, "UPDATE_COMPLETE")


def test_a_reaction_that_fails_says_so_and_waits_for_the_next(world, rung):
    world.cloud.faults["react", "bell"] = [CloudError("No", 403)]
    world.tell(Signal, "bell")
    world.run()
    assert (rung(), world.story()[-1], world.status) == (None, "bell SIGNAL_FAILED", "CREATE_COMPLETE")
    world.tell(Signal, "bell")
    world.run()
    assert rung() == 2
