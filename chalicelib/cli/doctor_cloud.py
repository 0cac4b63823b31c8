"""`latent doctor --cloud`: what will work on a cloud, found out with a login alone and by the service's own calls."""

from __future__ import annotations

import contextlib
import os
import secrets
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from os_service_types import ServiceTypes

from chalicelib.api.admission import availability
from chalicelib.cloud import addresses, client, delegation, errors, identity, regions, temporary_urls, transport
from chalicelib.resources import registry
from chalicelib.resources.nova.boot import TAGGED
from chalicelib.resources.zaqar.api import CLIENT
from chalicelib.settings import settings

if TYPE_CHECKING:
    from openstack.connection import Connection

PATIENCE = 10  # Seconds for each question.


@dataclass(frozen=True)
class Finding:
    mark: Literal["ok", "note", "FAIL"]
    text: str


# By the catalog's type: its name, the SDK's, and a cheap request that a member may make.
_SERVICES = {
    "compute": ("Nova", "compute", "/flavors?limit=1"),
    "network": ("Neutron", "network", "/networks?limit=1"),
    "image": ("Glance", "image", "/images?limit=1"),
    "block-storage": ("Cinder", "block_storage", "/volumes?limit=1"),
    "object-store": ("Swift", "object_store", "/?limit=1"),
    "load-balancer": ("Octavia", "load_balancer", "/lbaas/loadbalancers?limit=1"),
    "key-manager": ("Barbican", "key_manager", "/secrets?limit=1"),
    "message": ("Zaqar", "message", "/queues?limit=1"),
    "alarm": ("Aodh", "alarming", "/alarms?limit=1"),
}
# Most clouds lack most of these, which is said in one line.
_OPTIONAL = {
    "dns": ("Designate", "dns", "/zones?limit=1"),
    "shared-file-system": ("Manila", "shared_file_system", "/shares?limit=1"),
    "database": ("Trove", "database", "/instances?limit=1"),
    "container-infrastructure-management": ("Magnum", "container_infra", "/clusters?limit=1"),
    "application-container": ("Zun", "container", "/containers?limit=1"),
    "workflow": ("Mistral", "workflow", "/workflows?limit=1"),
    "reservation": ("Blazar", "reservation", "/leases"),
    "baremetal": ("Ironic", "baremetal", "/ports?limit=1"),
}
# What each of these microversions brings.
_FEATURES = {
    "compute": {"2.60": "attaching a volume to several servers", "2.67": "a volume type in a server's block devices"},
    "block_storage": {"3.42": "growing a volume without detaching it", "3.47": "making a volume from a backup"},
}


class Survey:
    def __init__(self, login: Connection) -> None:
        self._login = login
        self.to_set: dict[str, str] = {}

    def findings(self) -> Iterator[Finding]:
        try:
            self._configure()
        except errors.CloudError as error:
            yield Finding("FAIL", f"Latent cannot check your token at {settings().auth_url}: {error}")
            return
        yield Finding("ok", f"Latent can check your token at {settings().auth_url}")
        yield from self._address()
        yield self._roles()
        yield self._choose_region()
        self._cloud = client.connect(self._caller.credential, self._region)
        services = _SERVICES | {kind: each for kind, each in _OPTIONAL.items() if self._has(kind)}
        if lacking := [name for kind, (name, _, _) in _OPTIONAL.items() if kind not in services]:
            yield Finding("note", f"Of the optional services, the catalog lacks {', '.join(lacking)}")
        with ThreadPoolExecutor(len(services) + 3) as pool:
            asked = [pool.submit(_answer, name, self._service, kind) for kind, (name, _, _) in services.items()]
            asked += [pool.submit(_answer, "Types", self._types), pool.submit(_answer, "Keystone", self._delegation)]
            asked += [pool.submit(_answer, "Swift's transports", self._transports)]
            for each in asked:
                yield from each.result()

    def _configure(self) -> None:
        """Take on the settings that a service for this login would need."""
        session = self._login.session
        catalog = session.auth.get_access(session).service_catalog  # type: ignore[union-attr]
        behind_front = any(each.get("id") == "latent-orchestration" for each in catalog.catalog)
        url = self._login.endpoint_for("identity") if behind_front else self._login.auth["auth_url"]
        self.to_set["LATENT_AUTH_URL"] = url or ""
        if isinstance(session.verify, str):
            self.to_set["LATENT_CA_BUNDLE"] = session.verify
        if session.cert:
            files = session.cert if isinstance(session.cert, tuple) else (session.cert,)
            self.to_set.update(zip(("LATENT_CLIENT_CERT", "LATENT_CLIENT_KEY"), filter(None, files), strict=False))
        if (interface := self._login.config.get_interface()) in ("internal", "admin"):
            self.to_set["LATENT_INTERFACE"] = str(interface)
        os.environ.update(self.to_set)
        settings.cache_clear()
        self._caller = identity.validate(session.get_token() or "")

    def _address(self) -> Iterator[Finding]:
        try:
            addresses.checked(urlsplit(settings().auth_url).hostname or "")
        except addresses.Unreachable:
            yield Finding("note", "Its address is private. `latent serve` will do; on AWS, give SUBNETS that reach it")

    def _roles(self) -> Finding:
        roles = ", ".join(sorted(self._caller.roles))
        if self._caller.can_write:
            return Finding("ok", f"Your roles ({roles}) may change stacks")
        if writers := sorted(set(self._caller.roles) - {"reader"}):
            self.to_set["LATENT_WRITER_ROLES"] = ",".join(writers)
        return Finding("note", f"Your roles ({roles}) may only read stacks, unless LATENT_WRITER_ROLES names one")

    def _choose_region(self) -> Finding:
        known = regions.usable(self._caller.catalog)
        self._region = settings().region or self._login.config.get_region_name() or next(iter(known), "")
        if self._region and self._region not in known:
            return Finding("FAIL", f"The catalog has no region {self._region}, only {', '.join(known)}")
        if len(known) < 2:
            return Finding("ok", f"It has one region, {self._region or 'which has no name'}")
        self.to_set["LATENT_REGION"] = self._region
        return Finding(
            "note", f"Of its regions ({', '.join(known)}), LATENT_REGION must name one. This tries {self._region}"
        )

    def _has(self, kind: str) -> bool:
        return any(map(self._cloud.endpoint, ServiceTypes().get_all_types(kind)))

    def _service(self, kind: str) -> Iterator[Finding]:
        name, service, path = (_SERVICES | _OPTIONAL)[kind]
        if not self._has(kind):
            yield Finding("note", f"{name} is not in the catalog")
            return
        try:
            self._cloud.request(service, "GET", path, timeout=PATIENCE, headers=dict(CLIENT))
        except errors.CloudError as error:
            if error.status != 403:
                raise
            yield Finding("note", f"{name} refuses your roles: {error}")
            return
        if service not in _FEATURES:
            yield Finding("ok", f"{name} answers")
            return
        with transport.within(PATIENCE):
            newest = self._cloud.max_microversion(service)
        shown = ".".join(map(str, newest)) or "none"
        if service == "compute" and newest < _version(TAGGED):
            yield Finding("FAIL", f"{name} has microversion {shown}, and servers need {TAGGED}")
        elif lacking := [what for version, what in _FEATURES[service].items() if newest < _version(version)]:
            yield Finding("note", f"{name} has microversion {shown}, which lacks {' and '.join(lacking)}")
        else:
            yield Finding("ok", f"{name} answers, with microversion {shown}")

    def _types(self) -> Iterator[Finding]:
        allowed = [name for name in registry.names() if not availability.forbidden(self._caller, name)]
        absent = [name for name in allowed if availability.unavailable(self._caller, name, self._region)]
        yield Finding(
            "ok", f"You can use {len(allowed) - len(absent)} of the {len(allowed)} types that your roles allow"
        )
        extensions = Counter(each for name in absent if (each := registry.get(name).extension))
        if extensions and self._has("network"):
            lacking = ", ".join(f"{alias} ({count})" for alias, count in sorted(extensions.items()))
            yield Finding("note", f"Neutron lacks extensions that types need: {lacking}")

    def _delegation(self) -> Iterator[Finding]:
        caller, marker = self._caller, delegation.new_marker(str(uuid.uuid4()))
        try:
            delegation.require_able(caller)
            try:
                made = delegation.delegate(caller, marker, time.time() + 600)
            finally:
                for each in delegation.find(caller, marker):
                    delegation.revoke(each, caller.token)
        except delegation.CannotDelegate as why:
            yield Finding(
                "note",
                f"Your login cannot delegate: {why}. Work must end before your token does. Scaling and scheduled "
                "checks need a trustee, or a registered credential",
            )
        else:
            kind = "a trust" if made.kind == "trust" else "an application credential"
            yield Finding("ok", f"Your login can delegate {kind}, so stacks can scale and heal")

    def _transports(self) -> Iterator[Finding]:
        yield Finding("ok", "Guests that can reach Latent can use its signed URLs, which need nothing of the cloud")
        if self._has("message"):
            yield Finding("note", "Zaqar's transports need a domain for guests' users, which an admin must make")
        if not (account := self._cloud.endpoint("object-store")):
            return
        cloud, account = self._cloud.for_step(), account.rstrip("/")
        container, key = f"{account}/latent-doctor-{secrets.token_hex(8)}", secrets.token_hex(32)
        with contextlib.ExitStack() as undo:
            undo.callback(cloud.delete, temporary_urls.SERVICE, container)
            try:
                temporary_urls.make_container(cloud, container, key, history=True)
                handles = Finding("ok", "Wait conditions can take signals through Swift")
            except temporary_urls.Unusable as why:
                temporary_urls.make_container(cloud, container, key, history=False)
                handles = Finding("note", f"Wait conditions get signed URLs in place of Swift's: {why}")
            # In the account's second slot, so that no stack takes up a key that is about to go.
            slot, trial = f"{temporary_urls.ACCOUNT_KEY}-2", secrets.token_hex(32)
            undo.callback(_remove_trial_key, cloud, account, slot, trial)
            try:
                working, _ = temporary_urls.working_key(cloud, container, key, trial, slot)
            except temporary_urls.Unusable as why:
                yield Finding("note", f"Guests get signed URLs in place of Swift's: {why}")
                return
        whose = (
            "each container's own key" if working == key else "the account's key, which Latent sets if there is none"
        )
        yield Finding("ok", f"Deployments can reach guests through Swift, with {whose}")
        yield handles


def _remove_trial_key(cloud: client.Cloud, account: str, slot: str, trial: str) -> None:
    if cloud.request(temporary_urls.SERVICE, "HEAD", account, headers={"X-Newest": "true"}).headers.get(slot) == trial:
        temporary_urls.remove_key(cloud, account, slot)


def _answer(subject: str, question: Callable[..., Iterator[Finding]], *arguments: str) -> list[Finding]:
    found: list[Finding] = []
    try:
        found.extend(question(*arguments))
    except errors.CloudError as error:
        found.append(Finding("note" if error.status == 403 else "FAIL", f"{subject}: {error}"))
    return found


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))
