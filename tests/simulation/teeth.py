"""Take away each rule that keeps Latent correct, and the simulation must notice: make test-teeth."""

import itertools
import re
import time
from types import SimpleNamespace

import pytest

from chalicelib.api.auth import revocation
from chalicelib.api.heat import saved_plans
from chalicelib.cloud import client
from chalicelib.driver import attendance, park, plan, sweep, worker
from chalicelib.engine import door, gate, operations
from chalicelib.engine.door import Entrant, Situation
from chalicelib.engine.preview import permits
from chalicelib.engine.resource import beliefs, converge, diff, planned
from chalicelib.engine.stack import take_up
from chalicelib.engine.state.batches import Batch
from chalicelib.engine.unattended import health
from chalicelib.resources import steps
from chalicelib.resources.cinder.volume import Volume
from chalicelib.resources.nova.server import Server
from chalicelib.store import attempts, events, inbox, items, owners, receipts, sealing, trees
from chalicelib.store.items import Item
from tests.simulation import story
from tests.simulation.scheduler import Violation

RULES = []
_SEEDS = 1000


def removed(violation, *wanted, setting=None):
    """`violation` is a pattern for what the simulation must find, in the seeds whose plans have all that is wanted.

    A `setting` makes the rule matter more often, and holds both with the rule and without.
    """

    def register(remove):
        RULES.append(pytest.param(remove, violation, wanted, setting, id=remove.__name__))
        return remove

    return register


# The driver


def around_commits(patch, instead):
    commit = trees.commit
    patch.setattr(
        trees,
        "commit",
        lambda tree, head, change, **options: instead(
            lambda: commit(tree, head, change, **options), tree, head, change
        ),
    )


@removed("SignalsAreKept|EventsAreExact|CompleteIsTrue", "handle", "duplicate", "slow_commit")
def commits_are_not_fenced(patch):
    update = items.TransactWrite.update
    patch.setattr(
        items.TransactWrite, "update", lambda self, item, actions, condition=None: update(self, item, actions)
    )


@removed("EventsAreExact: .* last operation", "slow_commit")
def a_final_status_ignores_newer_requests(patch):
    patch.setattr(items.TransactWrite, "condition_check", lambda *_, **__: None)


@removed("SignalsAreKept: .* was lost", "handle", "crash")
def messages_are_deleted_before_their_effects_are_stored(patch):
    def instead(commit, tree, head, change):
        while change.consumed:
            items.conditionally(Item(f"inbox#{tree.desired.root}", change.consumed.pop()).delete)
        commit()

    around_commits(patch, instead)


@removed("DynamoDB would refuse", "wide")
def transactions_are_not_cut(patch):
    patch.setattr(trees, "_FULL", 10_000)


class Empty:
    """The inbox, to a function that never looks again."""

    read = staticmethod(inbox.read)

    @staticmethod
    def is_empty(root):
        return True


@removed("did not wake", "calm", "handle", "wait")
def park_does_not_look_again(patch):
    patch.setattr(park, "inbox", Empty)


@removed("did not wake", "calm", "handle")
def a_retiring_driver_does_not_look_again(patch):
    patch.setattr(plan, "inbox", Empty)


@removed("stuck", "lost_execution")
def nothing_sweeps(patch):
    patch.setattr(sweep, "handle", lambda: None)


@removed("SignalsAreKept", "handle", "torn_read")
def a_driver_trusts_a_torn_read(patch):
    patch.setattr(receipts, "is_torn", lambda *_: False)


@removed("CompleteIsTrue|NothingLeaks", "duplicate")
def a_batch_is_taken_twice(patch):
    def untaken(root, batch):
        item = items.get(f"tree#{root}", f"Batch#{batch}")
        return item and sealing.unseal(item, Batch)

    patch.setattr(attempts, "untaken", untaken)
    for method in ("take", "arm", "is_held"):
        patch.setattr(attempts.Attempt, method, lambda self: True)


@removed("CompleteIsTrue|NothingLeaks", "cancel", "slow_cloud")
def a_worker_that_has_changed_something_can_be_recalled(patch):
    patch.setattr(attempts.Attempt, "arm", lambda self: True)


@removed("CompleteIsTrue|NothingLeaks", "slow_cloud", "duplicate", "key")
def an_attempt_is_overtaken_before_its_deadline(patch):
    patch.setattr(attendance, "ATTEMPT", 0)
    patch.setattr(attendance, "OVERDUE", 0)


@removed("CompleteIsTrue|NothingLeaks", "cloud_error")
def a_lost_create_is_not_looked_for(patch):
    patch.setattr(steps, "_find_lost", lambda kind, ctx: True)


@removed("CompleteIsTrue|NothingLeaks", "cloud_error", "nets")
def a_create_may_land_after_it_was_looked_for(patch):
    patch.setattr(client, "LANDING", 0)


@removed("EventsAreExact: .* missing", "crash")
def events_are_written_apart_from_their_commit(patch):
    def instead(commit, tree, head, change):
        late, change.events = change.events, []
        head.last_event += len(late)
        commit()
        if late:
            time.sleep(0.1)
            items.conditionally(events.page(tree.desired.root, late).save)

    around_commits(patch, instead)


@removed("outlasted", "nets", "slow_cloud", "no_stall", setting=(worker, "THREADS", 1))
def a_batch_starts_steps_for_ever(patch):
    patch.setattr(worker, "START_WITHIN", 10_000)
    patch.setattr(worker, "END_WITHIN", 10_000)


@removed("history events", "handle", "cloud_error")
def a_driver_never_hands_over(patch):
    patch.setattr(plan, "HANDOVER", 10**9)


# The door


def admit(patch, entrant, situation):
    patch.setitem(door.TABLE[situation], entrant, door.GO)


@removed("RollbackKeeps|NoSurpriseLoss", "cancel", "top")
def a_cancel_is_taken_in_clean_up(patch):
    admit(patch, Entrant.CANCEL, Situation.CLEANING_UP)


@removed("RollbackKeeps|plan raised", "cancel", "inner", "slow_commit")
def the_driver_does_not_ask_the_door_again(patch):
    patch.setattr(take_up, "door", SimpleNamespace(entrant_of=lambda request: None))


@removed("UnattendedWorkIsModest: Restarting", "restart", "cancel")
def a_restart_carries_on_a_failed_update(patch):
    admit(patch, Entrant.RESTART, Situation.UNFINISHED)


@removed("UnattendedWorkIsModest: Repairing", "latent:repair", "fail_builds", "damage", "inner")
def a_repair_carries_on_a_failed_update(patch):
    admit(patch, Entrant.REPAIR, Situation.UNFINISHED)


@removed("UnattendedWorkIsModest: .* suspended", "scale", "suspend")
def a_suspended_stack_scales(patch):
    admit(patch, Entrant.SCALE, Situation.SUSPENDED)


@removed("FailuresHaveCauses", "calm", "scale", "cancel")
def a_group_scales_in_the_midst_of_an_update(patch):
    patch.setattr(door, "ask_to_scale", lambda tree, group: door.ask(Entrant.SCALE, tree.root, tree.desired))


@removed("NoSurpriseLoss|CompleteIsTrue|NothingLeaks", "adopt", "top")
def an_update_supersedes_an_adoption(patch):
    admit(patch, Entrant.UPDATE, Situation.ADOPTING)


@removed("NoSurpriseLoss", "protects", "inner")
def a_protected_stack_can_be_deleted(patch):
    patch.setattr(door, "_DESTRUCTIVE", frozenset())


# The gate


@removed("NoSurpriseLoss", "top", "damage", "latent:repair")
def the_gate_admits_everything(patch):
    patch.setattr(gate, "admits", lambda rnd, version: True)


@removed("NoSurpriseLoss", "protects", "inner")
def a_protected_stack_can_be_replaced(patch):
    patch.setattr(gate, "require_unprotected", lambda rnd, what: None)


@removed("NoSurpriseLoss: .* erased", "top")
def a_type_can_go_round_the_gate(patch):
    patch.setattr(Server, "erases", lambda self, ctx: False)
    patch.setattr(client, "destruction", lambda *call: None)


@removed("NoSurpriseLoss", "adopt", "top", "lie")
def a_failed_adoption_deletes_what_it_took(patch):
    patch.setattr(operations, "Removal", type("Removal", (), {"__new__": lambda cls, abandon: None}))


@removed("OneOwner", "adopt")
def an_adoption_does_not_look_for_an_owner(patch):
    patch.setattr(owners, "other_owner", lambda *object: None)


@removed("RollbackKeeps", "cancel", "top")
def a_rollback_makes_new_objects(patch):
    def decide(rnd, stack, target):
        current = rnd.tree.current(stack, target.definition.name)
        return diff.compare(rnd, current, target) if current and current.begun else usual(rnd, stack, target)

    usual = diff.decide
    patch.setattr(diff, "decide", decide)


# Beliefs


@removed("NoSurpriseLoss", "forget")
def what_was_missing_is_not_asked_about_again(patch):
    patch.setattr(converge, "_is_confirmed", lambda rnd, stack, version: True)


def believe(patch, status):
    require = client.require_own_answer
    patch.setattr(
        client, "require_own_answer", lambda service, reply: reply.status_code == status or require(service, reply)
    )


@removed("NothingLeaks: .* still there", "lie", "inner")
def any_404_means_gone(patch):
    believe(patch, 404)


@removed("NothingLeaks: .* still there", "lie", "inner")
def a_redirect_is_a_success(patch):
    believe(patch, 302)


@removed("NothingLeaks: .* still there|A step failed", "lie", "inner")
def a_page_is_a_success(patch):
    believe(patch, 200)


@removed("CompleteIsTrue: .* 'SHUTOFF'", "damage", "converge", "inner", "no_cloud_error", "no_crash")
def an_update_leaves_a_server_stopped(patch):
    patch.setattr(beliefs, "why_start", lambda tree, version: None)


@removed("RestoreRestores", "snapshot", "inner")
def a_restore_is_only_a_change_of_properties(patch):
    patch.setattr(Volume, "erases", lambda self, ctx: ctx.props["backup_id"] not in (None, ctx.data.get("backup")))


@removed("HealthyIsTrue", "damage", "check_health", "inner")
def a_check_trusts_an_earlier_one(patch):
    inspect_all = health.inspect_all
    patch.setattr(health, "inspect_all", lambda rnd, since: inspect_all(rnd, since if rnd.tree.running else 0))


# Saved plans and imports


@removed("PlansAreKept", "apply_plan", "mark", "inner")
def a_saved_plan_is_only_an_update(patch):
    for module in (saved_plans, take_up):
        patch.setattr(module, "fingerprint", lambda tree: "")
    patch.setattr(permits, "excess", lambda report, contract: [])
    patch.setattr(planned, "contract_of", lambda tree, stack: None)


@removed("ImportsAreSafe", "take_over", "cancel")
def an_import_is_owned_at_once(patch):
    patch.setattr(gate, "is_on_trial", lambda tree, version: False)


# Credentials


@removed("NothingLeaks: Leaked the credentials", "inner")
def a_superseded_credential_is_not_revoked(patch):
    patch.setattr(revocation.Ledger, "retire", lambda self, credential, root="": None)


def narrow_seeds(wanted):
    """The soak's own seeds that are about little else than what is wanted. They are quick, and soon come to it."""
    for seed in story.seeds(0, *wanted):
        plan = story.Plan.of(seed)
        if len({*plan.parts} - {*wanted}) <= 2 and len({*plan.moves} - {*wanted, "update"}) <= 1:
            yield seed


@pytest.mark.parametrize(("remove", "violation", "wanted", "setting"), RULES)
def test_the_simulation_fails_if(remove, violation, wanted, setting, monkeypatch):
    if setting:
        monkeypatch.setattr(*setting)
    for seed in itertools.islice(narrow_seeds(wanted), _SEEDS):
        try:
            story.run(seed, remove)
        except Violation as found:
            if re.search(violation, str(found)):
                print(str(found)[:200])
                story.run(seed)  # With the rule in place, the same seed passes.
                return
    pytest.fail(f"{_SEEDS} seeds passed without the rule")
