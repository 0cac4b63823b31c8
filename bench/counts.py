"""What each workload uses on AWS, and its price. Apart from CPU time, these are the same on any machine."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

from bench import rig as rigs
from bench import workloads
from bench.client import Stack
from bench.meter import Usage
from bench.prices import price
from bench.report import Report, progress
from bench.rig import BUILD_SECONDS, Rig
from bench.workloads import Workload

Life = Mapping[str, Usage]

_HEADS = (
    *("Workload", "Step", "DynamoDB requests", "Items written", "Write units", "Read units", "Transitions"),
    *("Lambda calls", "CPU ms", "KMS", "S3", "OpenStack calls", "Cents"),
)


def servers(size: int) -> Workload:
    return workloads.servers(size, "cirros", "m1.tiny")


def hours_wait(rig: Rig) -> Usage:
    """A whole create, whose signal comes after an hour."""
    stack, request = Stack(rig.endpoint), workloads.waiting()

    def wait() -> None:
        stack.send(request)
        rig.run(3600)

    def signal() -> None:
        stack.signal(handle)
        rig.run()

    before = rig.measure(wait)
    handle = stack.handle()
    after = rig.measure(signal)
    stack.check(request)
    return before + after


def live_reads(rig: Rig, size: int) -> tuple[Usage, Usage]:
    """A no-op update and a show, of that many servers whose addresses are an output."""
    stack, request = Stack(rig.endpoint), workloads.addressed(size, "cirros", "m1.tiny").first
    rig.perform(stack, request)
    used = rig.perform(stack, request), rig.measure(lambda: stack.check(request))
    rig.perform(stack, None)
    return used


def changing_calls(usage: Usage) -> list[tuple[str, str]]:
    """Keystone is left out: a login is a POST, and every update delegates a credential afresh."""
    return [(method, path) for method, path in usage.cloud if method != "GET" and not path.startswith("/identity/")]


def polls(usage: Usage) -> tuple[int, int]:
    """How often Nova was asked for a list of servers, and for one server."""
    read = [path for method, path in usage.cloud if method == "GET"]
    lists = sum(bool(re.search("/servers(/detail)?$", path)) for path in read)
    return lists, sum(bool(re.search("/servers/[0-9a-f-]{36}$", path)) for path in read)


def pauses(usage: Usage) -> list[float]:
    return [seconds for each in usage.invocations for seconds in each.slept]


def one_of_many(rig: Rig, size: int) -> tuple[Usage, Usage]:
    """A show of one resource, and of one output, among that many resources."""
    stack = Stack(rig.endpoint)
    rig.perform(stack, workloads.flat(size).first)
    resource, output = (
        rig.measure(functools.partial(rig.endpoint.call, "GET", f"{stack.url}/{part}"))
        for part in ("resources/v7", "outputs/result")
    )
    return resource, output


def run() -> Report:
    local = [workloads.single(), workloads.flat(100), workloads.chain(50), workloads.group(100), workloads.flat(1000)]
    remote = [servers(10), servers(100)]
    with rigs.start() as rig:
        for warming in (workloads.group(1), servers(1)):
            rig.life(warming)
        lives = {}
        for workload in (*local, *remote):
            progress(f"counts: {workload.name}")
            lives[workload.name] = rig.life(workload)
        hour = hours_wait(rig)
        progress("counts: addressed1000")
        update, show = live_reads(rig, 1000)
        resource, output = one_of_many(rig, 3000)

    report = Report()
    rows = [_row(f"`{name}`", step, usage) for name, life in lives.items() for step, usage in life.items()]
    rows += [_row("`addressed1000`", "no-op update", update), _row("`addressed1000`", "show", show)]
    rows += [_row("`flat3000`", "show one resource", resource), _row("`flat3000`", "show one output", output)]
    report.table(_HEADS, [*rows, _row("`signal`", "create, with an hour's wait", hour)])
    for kind, (small, *large), limit in (("needs no cloud", local, 2), ("needs the cloud", remote, 10)):
        worst = max(_items_each(each, lives[each.name]) for each in large)
        measured = f"{worst:.2f}; bookkeeping makes it {_items_each(small, lives[small.name]):.1f} in `{small.name}`"
        report.target(f"At most {limit} items written for a resource that {kind}", measured, worst <= limit)
    _growth(report, lives)
    _no_op(report, lives)
    _polling(report, lives["servers100"]["create"])
    claim = "A no-op update of 1,000 servers whose addresses are an output makes under 20 cloud calls"
    report.target(claim, str(len(update.cloud)), len(update.cloud) < 20)
    report.target("An hour's wait takes under 20 transitions", str(hour.transitions), hour.transitions < 20)
    cents = 100 * price(lives["servers10"]["create"] + lives["servers10"]["delete"])
    report.target("Creating and deleting ten servers costs at most 0.45 cents", f"{cents:.2f} cents", cents <= 0.45)
    transitions, units = lives["servers10"]["create"].transitions, resource.total("read_units")
    report.target("Creating them takes at most 60 transitions", str(transitions), transitions <= 60)
    report.target("Showing one resource of 3,000 takes under 10 read units", f"{units:g}", units < 10)
    return report


def _row(name: str, step: str, usage: Usage) -> tuple[object, ...]:
    units = (f"{usage.total(measure):,.0f}" for measure in ("items", "write_units", "read_units"))
    compute = (usage.transitions, len(usage.invocations), f"{1000 * usage.total('cpu'):,.0f}")
    calls = (usage.calls("kms"), usage.calls("s3"), len(usage.cloud))
    return (name, step, usage.calls("dynamodb"), *units, *compute, *calls, f"{100 * price(usage):.3f}")


def _items_each(workload: Workload, life: Life) -> float:
    return max(usage.total("items") for usage in life.values()) / workload.resources


def _growth(report: Report, lives: Mapping[str, Life]) -> None:
    for small, large in (("flat100", "flat1000"), ("servers10", "servers100")):
        few, many = (lives[name]["create"].transitions for name in (small, large))
        claim = f"Transitions do not follow size: `{large}` takes under twice those of `{small}`"
        report.target(claim, f"{many} and {few}", many < 2 * few)


def _no_op(report: Report, lives: Mapping[str, Life]) -> None:
    changing = sum(len(changing_calls(life["no-op update"])) for life in lives.values())
    report.target("A no-op update changes nothing in the cloud but its credential", f"{changing} calls", not changing)
    for small, large in (("flat100", "flat1000"), ("servers10", "servers100")):
        few, many = (lives[name]["no-op update"].total("items") for name in (small, large))
        claim = f"A no-op update of `{large}` writes under twice the items of `{small}`"
        report.target(claim, f"{many:.0f} and {few:.0f}", many < 2 * few)


def _polling(report: Report, create: Usage) -> None:
    lists, singles = polls(create)
    rounds = len(pauses(create))
    claim = "Polling 100 building servers takes a few list calls each time"
    measured = f"{lists} lists in {rounds} polls, and {singles} reads of one server"
    report.target(claim, measured, lists <= 3 * rounds and singles <= 10)
    longest = max(pauses(create))
    report.target(f"In {BUILD_SECONDS} s no two polls are over 4 s apart", f"{longest:.1f} s", longest <= 4)
