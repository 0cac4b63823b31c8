"""What only one resource can have, and what one needs another to keep.

A cloud refuses a second port with the same address, and refuses to take an address away from under a floating IP. An
update that merely went through its resources in order would meet both refusals. So each type says what its objects
*claim* and what they *rely on*, and the engine clears the way. Claims are compared by meaning, whichever type or
property spells them.
"""

from __future__ import annotations

import ipaddress
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

from msgspec import field

from chalicelib.resources.schema import Props
from chalicelib.stored import Value, Word
from chalicelib.template.unknown import UNKNOWN, has_unknown


class Kind(Word):
    """Each comment gives the claim's scope, its name and its value."""

    ADDRESS = "address"  # A network, or empty for any; the address.
    RANGE = "range"  # A network; a subnet's prefix. Two clash if they overlap.
    REACH = "reach"  # A router; the prefix of a subnet that it is on. Likewise.
    MAC = "mac"  # A network; the address.
    PORT = "port"  # A port, which serves one server, router or trunk.
    VOLUME = "volume"  # A volume, which is attached once.
    NAME = "name"  # What sort of thing, in words; what tells it from the others of its sort.

    # Facts, which one resource can take over from another without a call.
    RULE = "rule"  # A security group; what the rule matches; its description.
    ROUTE = "route"  # A router; the destination and the next hop.
    GATEWAY = "gateway"  # A router; nothing; the external network.
    LINK = "link"  # A floating IP; nothing; the port that it leads to.
    NAT = "nat"  # A port; which of its addresses, if it has several; the floating IP that leads there.

    # These are never contested. They are there to be relied on.
    OBJECT = "object"  # Any object's id. The engine adds this one.
    PATH = "path"  # A subnet; nothing; a router that is on it.
    GATEWAY_ADDRESS = "gateway_address"  # A subnet; nothing; the address.
    INTERFACE = "interface"  # A server; an entry of its networks.


_FACTS = (Kind.RULE, Kind.ROUTE, Kind.GATEWAY, Kind.LINK, Kind.NAT)
_UNCONTESTED = (Kind.OBJECT, Kind.PATH, Kind.GATEWAY_ADDRESS, Kind.INTERFACE)
_WORDS = {
    Kind.ADDRESS: "the address {name}",
    Kind.RANGE: "the range {name}",
    Kind.REACH: "the router's way to {name}",
    Kind.MAC: "the MAC address {name}",
    Kind.PORT: "the port {scope}",
    Kind.VOLUME: "the volume {scope}",
    Kind.NAT: "the floating IP of port {scope}",
    Kind.NAME: "the {scope} {name}",
    Kind.RULE: "the rule {name}",
    Kind.ROUTE: "the route {name}",
    Kind.GATEWAY: "the router's gateway",
    Kind.LINK: "the floating IP's link",
    Kind.OBJECT: "the object {scope}",
    Kind.PATH: "the subnet's router interface",
    Kind.GATEWAY_ADDRESS: "the subnet's gateway address",
    Kind.INTERFACE: "an interface of the server",
}


class Claim(Value, frozen=True):
    kind: Kind = field(name="kind")
    scope: str = field(name="scope")
    name: str = field(name="name", default="")
    value: str = field(name="value", default="")
    # The property that spells it. Empty if it is the whole of the resource.
    part: str = field(name="part", default="")
    # The cloud chose it, so another would do as well.
    chosen: bool = field(name="chosen", default=False)

    @property
    def key(self) -> str:
        return f"{self.kind.value} {self.scope} {self.name}"

    @property
    def is_fact(self) -> bool:
        return self.kind in _FACTS

    @property
    def is_exclusive(self) -> bool:
        return self.kind not in _UNCONTESTED

    def same_as(self, other: Claim) -> bool:
        return (self.key, self.value) == (other.key, other.value) and self.value != str(UNKNOWN)

    def filed_under(self) -> Iterator[str]:
        """Two claims clash if one is filed under a key that the other looks under."""
        yield self.key
        if self.kind is Kind.ADDRESS:
            yield f"any {self.name}"
        yield from (f"within {each}" for each in self._wider())

    def looks_under(self) -> Iterator[str]:
        yield self.key
        if self.kind is Kind.ADDRESS:
            yield Claim(Kind.ADDRESS, "", self.name).key if self.scope else f"any {self.name}"
        elif self.kind in (Kind.RANGE, Kind.REACH):
            yield f"within {self.key}"
            yield from self._wider()

    def _wider(self) -> list[str]:
        if self.kind not in (Kind.RANGE, Kind.REACH):
            return []
        prefix = ipaddress.ip_network(self.name)
        return [
            f"{self.kind.value} {self.scope} {prefix.supernet(new_prefix=bits)}" for bits in range(prefix.prefixlen)
        ]

    def __str__(self) -> str:
        return _WORDS[self.kind].format(scope=self.scope, name=self.name)


def claim(
    kind: Kind, scope: Any, name: Any = "", value: Any = "", part: str = "", *, chosen: bool = False
) -> list[Claim]:
    """None at all if what it is about is absent or not yet known. Addresses and prefixes are brought to one form."""
    if scope is None or name is None or has_unknown([scope, name]) or (scope == "" and kind is not Kind.ADDRESS):
        return []
    try:
        if kind is Kind.ADDRESS:
            name = ipaddress.ip_address(name)
        elif kind in (Kind.RANGE, Kind.REACH):
            name = ipaddress.ip_network(name, strict=False)
    except ValueError:  # The cloud will refuse it.
        return []
    return [Claim(kind, str(scope), str(name), str(value or ""), part, chosen)]


def named(noun: str, *parts: Any, part: str = "") -> list[Claim]:
    if has_unknown(list(parts)) or any(each in (None, "") for each in parts):
        return []
    return claim(Kind.NAME, noun, " ".join(map(str, parts)), part=part)


class Holder(Protocol):
    """A resource as it is, or as it is about to be. In a preview any value in `props` may be UNKNOWN."""

    @property
    def id(self) -> str | None: ...

    @property
    def type(self) -> str: ...

    @property
    def props(self) -> Props: ...

    @property
    def attributes(self) -> Mapping[str, Any]:
        """As they were last stored. They tell what the cloud chose."""

    @property
    def data(self) -> Mapping[str, Any]: ...

    def claims(self) -> list[Claim]:
        """What it holds now."""

    def other(self, physical_id: Any) -> Holder | None:
        """The resource under the same root that has this id."""

    def built_on(self) -> list[Holder]: ...

    def reachable(self) -> list[Holder]:
        """What it may be built on through nested stacks' outputs and parameters."""

    def holders(self, claims: Iterable[Claim]) -> list[tuple[Holder, Claim]]:
        """Who has any of these. Only `relies_on` may ask."""


class Claiming(ABC):
    """An object that has what another needs, and cannot lend it, is deleted first."""

    @abstractmethod
    def claims(self, own: Holder) -> Iterable[Claim]: ...


class Reliant(ABC):
    """An object that relies on what is about to go steps aside if it can lend, and is deleted first if it cannot."""

    @abstractmethod
    def relies_on(self, own: Holder) -> Iterable[Claim]:
        """Others' claims, which the cloud will not let go of while this object is as it is. `part` is its own."""


class Consuming(ABC):
    @abstractmethod
    def consumes(self, props: Props) -> Iterable[str]:
        """The ids of the objects that the cloud deletes along with this one."""
