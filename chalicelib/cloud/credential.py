"""What a stack's work runs on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Credential:
    # "application" was made for one stack; "registered" is the project's, and outlives its stacks.
    kind: Literal["token", "trust", "application", "registered"]
    secret: str = field(default="", repr=False)  # The token, or the application credential's secret.
    id: str = ""  # Of the trust or the application credential.
    user: str = ""  # Who delegated it.

    @property
    def delegated(self) -> bool:
        """Whether Latent made it, and so must revoke it."""
        return self.kind in ("trust", "application")
