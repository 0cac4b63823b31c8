import pytest

from chalicelib.cloud.client import LANDING
from chalicelib.driver.attendance import ATTEMPT
from chalicelib.local import clock, functions

HOUR = 3600


class Machine:
    """Both of its clocks."""

    def __init__(self, monkeypatch):
        self.uptime, self.set_by = 0, 0
        monkeypatch.setattr(clock, "time", self)

    def monotonic(self):
        return self.uptime

    def __call__(self):
        return 1_000_000 + self.uptime + self.set_by

    def run(self, steady, seconds, idle=False):
        """How much time the service sees pass."""
        began = steady.now()
        for _ in range(seconds):
            steady.follow(idle)
            self.uptime += 1
        return steady.now() - began


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


@pytest.mark.parametrize("step", [-HOUR, HOUR])
def test_a_timer_neither_waits_nor_fires_early_and_the_gap_closes(machine, step):
    steady = clock.Clock(machine=machine)
    machine.set_by = step
    assert machine.run(steady, 100) == pytest.approx(100, abs=4.1)
    machine.run(steady, 25 * HOUR)
    assert steady.gap() == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("step", "idle", "followed"), [(HOUR, True, True), (48 * HOUR, False, True), (-48 * HOUR, True, False)]
)
def test_it_leaps_only_ahead(machine, step, idle, followed):
    steady = clock.Clock(machine=machine)
    machine.set_by = step
    assert machine.run(steady, 1, idle) > 0
    assert (steady.gap() == 0) == followed


def test_a_start_goes_on_from_the_last_run_unless_that_was_far_off(machine):
    assert clock.Clock(machine() + HOUR, machine).now() > machine() + HOUR
    assert (
        clock.Clock(machine() - HOUR, machine).now() == clock.Clock(machine() + 48 * HOUR, machine).now() == machine()
    )


def test_a_claim_outlasts_its_worker_while_the_time_gains():
    assert (functions.declared()["act"].timeout + LANDING) * (1 + clock.SLEW) <= ATTEMPT
