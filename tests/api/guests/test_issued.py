"""What guests hold is baked into running servers and alarms, so no release may stop accepting it."""

from chalicelib.resources.signals import urls
from chalicelib.signing import Grant
from chalicelib.store import keyring

GRANT = Grant("11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222")
TOKEN = (
    "lt10000111111111111411181111111111111112222222222224222822222222222222237fc1bffd9f8d998792e13ef915982e5f039d54f"
)
ACCESS_KEY = "LTG00001111111111114111811111111111111122222222222242228222222222222222"
SECRET = "fa3c366ed986c1aa33014bd61fe21ab2e9e8cbff"


def test_the_first_releases_token_and_key_outlast_a_rotation(local_aws, monkeypatch):
    first = keyring.current()
    monkeypatch.setattr(keyring, "_unwrap", lambda wrapped: b"k" * 32 if wrapped == keyring._wrapped[0] else b"new")
    assert keyring.rotate() == first + 1
    signer = keyring.signer()
    assert signer.verify(TOKEN) == GRANT
    assert signer.token(GRANT, signer.current)[-40:] != TOKEN[-40:]
    assert urls.claimed_by(ACCESS_KEY) == (GRANT, 0)
    assert signer.secret(ACCESS_KEY, 0) == SECRET
