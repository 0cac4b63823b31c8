"""A signal that takes calls to the cloud. `on_signal` runs in the planner, which makes none."""

from __future__ import annotations

from abc import abstractmethod

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Result
from chalicelib.resources.protocols import Signalled


class Reacting(Signalled):
    @abstractmethod
    def owes_reaction(self, ctx: Context) -> bool:
        """Whether `ctx.signals` has any that `react` has yet to act on."""

    @abstractmethod
    def react(self, ctx: Context) -> Result:
        """Act on those, and note that in `ctx.data`. It changes no status, and runs whenever no other step does."""
