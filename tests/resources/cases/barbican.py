import datetime

from tests.resources.harness import Case, Need
from tests.resources.recording import varying

# What an order generates outlives it, but not this.
SOON = varying((datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=2)).strftime("%Y-%m-%dT%H:%M:%S"))
FIRST, SECOND = (Need("OS::Barbican::Secret", {"payload": text}) for text in ("one", "two"))
BINARY = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}


def case(type, props, **more):
    return Case(f"OS::Barbican::{type}", props, **more)


def has_one_key(order):
    assert "/secrets/" in order.attribute("secret_ref")
    assert order.attribute("private_key") is None


def has_two_keys(order):
    assert "BEGIN PUBLIC KEY" in order.attribute("public_key")
    assert "BEGIN ENCRYPTED PRIVATE KEY" in order.attribute("private_key")
    assert "sesame" not in str(order.attribute("show"))


CASES = [
    case("Secret", {"payload": "pässword"}, expect={"status": "ACTIVE", "decrypted_payload": "pässword"}),
    case(
        "Secret", {"name": "a+b 100%"}, expect={("show", "name"): "a+b 100%", "decrypted_payload": None}, label="bare"
    ),
    case(
        "Secret",
        {"name": "key", "mode": "cbc", "algorithm": "aes", "bit_length": 24, "secret_type": "symmetric"}
        | {"payload": "//79", "expiration": SOON, **BINARY},
        expect={"decrypted_payload": "//79", ("show", "mode"): "cbc"},
        label="unmarked",
    ),
    case(
        "GenericContainer",
        {"name": "mine", "secrets": [{"name": "b", "ref": FIRST}, {"name": "a", "ref": SECOND}]},
        expect={"secret_refs": {"b": FIRST, "a": SECOND}, "status": "ACTIVE", "consumers": []},
    ),
    case(
        "CertificateContainer",
        {"certificate_ref": FIRST, "private_key_ref": lambda bench: bench.resolve(SECOND).rpartition("/")[2]},
        expect={"secret_refs": {"certificate": FIRST, "private_key": SECOND}},
    ),
    case(
        "RSAContainer",
        {"public_key_ref": FIRST, "private_key_ref": SECOND},
        expect={"secret_refs": {"public_key": FIRST, "private_key": SECOND}},
    ),
    case(
        "Order",
        {"type": "key", "algorithm": "aes", "bit_length": 256, "mode": "cbc", "expiration": SOON},
        expect={"status": "ACTIVE", "container_ref": None},
        verify=has_one_key,
    ),
    case(
        "Order",
        {"type": "asymmetric", "algorithm": "rsa", "bit_length": 2048, "pass_phrase": "sesame", "expiration": SOON},
        verify=has_two_keys,
        label="pair",
    ),
]
