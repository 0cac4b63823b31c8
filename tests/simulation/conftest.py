import pytest

from tests.simulation.day import Day


@pytest.fixture
def day(monkeypatch):
    """The test's body runs as the user."""
    day = Day(monkeypatch)

    def live(body):
        day.tell = lambda: body(day)
        day.play()

    return live
