import asyncio
import contextlib
import functools

import pytest

from chalicelib.local import health
from chalicelib.local.database import Database
from chalicelib.local.functions import FunctionError


@pytest.fixture
def faults(local_aws, tmp_path, monkeypatch):
    """A function that probes afresh, and names the parts that are not well."""
    monkeypatch.setattr(health, "FRESH", -1)
    with contextlib.closing(Database(tmp_path)) as database:
        with database.upgrading():
            probe = health.Health(database, local_aws.machine, local_aws.lambdas, lambda: False)
        run = local_aws.machine._loop.run
        yield lambda: {part: finding for part, finding in run(probe.parts()).items() if finding != "ok"}


def test_a_nearly_full_or_lost_store_is_not_well(faults, tmp_path, monkeypatch):
    assert faults() == {}
    (tmp_path / "aws.sqlite").unlink()
    assert faults() == {"store": "its file is gone"}
    monkeypatch.setattr(health, "LEAST_FREE", 2**70)
    assert faults() == {"store": "the disk is full"}


def test_a_driver_that_fails_is_not_well(faults, local_aws):
    local_aws.functions["plan"] = lambda event: {}
    assert faults() == {"driver": "it failed (States.Runtime)"}


def test_a_driver_that_does_not_answer_is_not_well(faults, local_aws, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE", 1)
    monkeypatch.setattr(local_aws.machine, "_invoke", lambda name, event: asyncio.sleep(600))
    assert faults()["driver"] == "no answer in 1 s"


def test_the_sweep_is_as_well_as_its_last_run(faults, local_aws):
    sweep = functools.partial(local_aws.lambdas.invoke, "sweep", {})
    local_aws.functions["sweep"] = lambda event: 1 / 0
    with pytest.raises(FunctionError):
        local_aws.machine._loop.run(sweep())
    assert faults() == {"sweep": "it failed (ZeroDivisionError)"}
    local_aws.functions["sweep"] = lambda event: None
    local_aws.machine._loop.run(sweep())
    assert faults() == {}
