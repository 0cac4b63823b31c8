"""More moves: renaming, importing, saved plans, going back and repairing."""

from tests.simulation.history import Request
from tests.simulation.moves import MOVES, move, stir
from tests.simulation.scheduler import require


@move(0.3, weight=1.5)
def refactor(user):
    """In a run that has this, other updates rename resources too."""
    stir(user)
    user.update(user.refactor())


@move(0.15)
def take_over(user):
    made = {"volume": {"name": "spare--unit", "size": 1, "description": "x"}}
    known = next((each.id for each in user.story.ledger.living("volumes") if each.place == "spare"), None)
    if not known and (reply := user.client.by_hand("block_storage", "POST", "/volumes", made)):
        known = reply["volume"]["id"]
        user.history.tell("made_by_hand", user.story.ledger.things[known])
        user.scheduler.sleep(30)
    if known:
        stir(user)
        user.update(user.edit().importing(known))


@move(0.25, weight=1.5)
def apply_plan(user):
    """Between the review and the merge, anything may happen."""
    design = user.edit()
    body = design.body() | user.settings() | {"converge": user.rng.random() < 0.2}
    _review_and_apply(user, Request("UPDATE", design, tuple(body["tags"]), body["converge"], saved=True), "PUT", body)


@move(0.12)
def go_back(user):
    earlier = [(number, each) for number, each in enumerate(user.stack.requests, 1) if each.action in _TEMPLATED]
    if earlier:
        number, request = user.rng.choice(earlier)
        _review_and_apply(
            user, Request("UPDATE", request.design, saved=True), "POST", {"revision": number}, "/rollback"
        )


@move(0.08)
def repair(user):
    user.rest()
    if user.stack.operation.design:
        asked = Request("UPDATE", user.stack.operation.design, converge=True, saved=True)
        _review_and_apply(user, asked, "POST", {}, "/repair")


_TEMPLATED = ("CREATE", "UPDATE")
_ALONE = ("apply_plan", "go_back", "repair", "adopt")


def _review_and_apply(user, request, method, body, of=""):
    stack = user.stack
    user.rest()
    if not (user.preview(request, method, body, of=of) and request.preview.plan):
        return
    known = len(stack.requests)
    if user.rng.random() < 0.4:
        MOVES[user.rng.choice([each for each in user.story.plan.moves if each not in _ALONE])].play(user)
        user.pause()
    stale = len(stack.requests) > known
    stir(user)
    user.send(request, "POST", f"/plans/{request.preview.plan}/apply")
    require(not (stale and request.at), "A plan was applied to a stack that had changed")
    if request.at:
        user.design = request.design
        user.world.injected["plans applied"] += 1
