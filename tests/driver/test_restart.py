"""A batch whose worker died with the last `latent serve`."""

import time
from types import SimpleNamespace

import pytest

from chalicelib.cloud.client import LANDING
from chalicelib.driver import attendance
from chalicelib.engine.state.messages import Lost, Outcomes
from chalicelib.store.attempts import Standing


@pytest.mark.parametrize(
    ("ago", "armed", "told"), [(LANDING - 10, True, []), (LANDING + 1, True, [Lost]), (1, False, [Outcomes])]
)
def test_it_is_not_lost_until_its_change_can_no_longer_land(monkeypatch, ago, armed, told):
    restarted, sent = time.time() - ago, []
    monkeypatch.setattr(attendance, "settings", lambda: SimpleNamespace(started_at=restarted))
    monkeypatch.setattr(attendance.attempts, "standing", lambda root, batch: Standing(restarted - 1, armed, False))
    monkeypatch.setattr(attendance.inbox, "put", lambda root, message: sent.append(type(message)))
    attendance._look("root", SimpleNamespace(id="batch"))
    assert sent == told
