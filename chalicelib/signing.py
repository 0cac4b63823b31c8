"""Tokens for guests. Each names one version of one resource, and so is dead once that version is gone."""

from __future__ import annotations

import hmac
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass

# Letters and digits alone, because guests paste tokens into shell commands unquoted.
_TOKEN = re.compile(r"lt1([0-9a-f]{4})([0-9a-f]{32})([0-9a-f]{32})([0-9a-f]{40})(?:r([0-9]{1,9}))?")
RUN = "latent_run"  # The key under which the API adds a signal's run to its body.


@dataclass(frozen=True)
class Grant:
    root: str
    version: str


def is_guest_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def for_run(token: str, serial: int) -> str:
    """A token that also says which of its resource's actions it was given out for. It opens no more than before."""
    return f"{token}r{serial}"


def run_of(token: str) -> str:
    match = _TOKEN.fullmatch(token)
    return (match and match[5]) or ""


class Signer:
    """Signs with a numbered key. A resource keeps the number that it began with, so rotation changes no URL."""

    def __init__(self, key: Callable[[int], bytes | None], current: int) -> None:
        self._key = key
        self.current = current

    def token(self, grant: Grant, key: int) -> str:
        subject = f"{key:04x}{uuid.UUID(grant.root).hex}{uuid.UUID(grant.version).hex}"
        return f"lt1{subject}{self._digest(key, 'token', subject)}"

    def verify(self, token: str) -> Grant | None:
        match = _TOKEN.fullmatch(token)
        if not match or self._key(key := int(match[1], 16)) is None:
            return None
        grant = Grant(str(uuid.UUID(match[2])), str(uuid.UUID(match[3])))
        return grant if hmac.compare_digest(self.token(grant, key), token[: match.end(4)]) else None

    def secret(self, subject: str, key: int) -> str:
        """The secret half of a key pair or a login whose public half is `subject`."""
        return self._digest(key, "secret", subject)

    def _digest(self, key: int, purpose: str, subject: str) -> str:
        material = self._key(key)
        if material is None:
            raise KeyError(f"There is no signing key number {key}")
        return hmac.new(material, f"{purpose}:{subject}".encode(), "sha256").hexdigest()[:40]
