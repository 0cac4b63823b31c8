"""What a stack asks of its credential."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from chalicelib.engine.state.tags import CHECK, health_policy
from chalicelib.resources import registry
from chalicelib.resources.protocols import Local, Unattended
from chalicelib.resources.trusting import Trusting


@dataclass(frozen=True)
class Need:
    cloud: bool = False  # The work calls the cloud.
    unattended: str = ""  # What will do so long after the request, and is of no use if it cannot.
    posts: bool = False  # Its events go to queues in the cloud, and a signal makes an event at any time.
    unsure: bool = False  # Part of the template is not known yet, and may work unattended.
    trusts: bool = False  # A service will ask Keystone for a trust, which takes the caller's own token.

    @classmethod
    def of(
        cls,
        types: Iterable[str],
        tags: Collection[str] = (),
        *,
        cloud: bool = False,
        posts: bool = False,
        unsure: bool = False,
    ) -> Need:
        found = {name: registry.get(name) for name in types}
        remote = not all(isinstance(each, Local) for each in found.values())
        unattended = next((name for name, each in found.items() if isinstance(each, Unattended)), "")
        if not unattended and (remote or unsure) and health_policy(tags).interval:
            unattended = f"The tag {CHECK}"
        trusts = any(isinstance(each, Trusting) for each in found.values())
        return cls(cloud or remote or posts or unsure or bool(unattended), unattended, posts, unsure, trusts)

    @property
    def standing(self) -> bool:
        return bool(self.unattended) or self.posts
