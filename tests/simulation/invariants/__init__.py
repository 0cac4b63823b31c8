"""The promises that every run must keep. To add one, subclass `Invariant` and list it here."""

from tests.simulation.invariants.complete import CompleteIsTrue
from tests.simulation.invariants.data import NoSurpriseLoss
from tests.simulation.invariants.health import HealthyIsTrue
from tests.simulation.invariants.messages import EventsAreExact, SignalsAreKept
from tests.simulation.invariants.operations import FailuresHaveCauses, UnattendedWorkIsModest
from tests.simulation.invariants.ownership import NothingLeaks, OneOwner
from tests.simulation.invariants.planned import ImportsAreSafe, PlansAreKept
from tests.simulation.invariants.undoing import RestoreRestores, RollbackKeeps

ALL = [
    NoSurpriseLoss,
    PlansAreKept,
    ImportsAreSafe,
    CompleteIsTrue,
    RollbackKeeps,
    RestoreRestores,
    HealthyIsTrue,
    OneOwner,
    NothingLeaks,
    UnattendedWorkIsModest,
    FailuresHaveCauses,
    EventsAreExact,
    SignalsAreKept,
]
