"""Swift objects that a guest reads or writes through temporary URLs."""

from __future__ import annotations

import hmac
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote, urlsplit

from chalicelib.cloud import errors
from chalicelib.cloud.client import Cloud, segment
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed

SERVICE = "object_store"
MAX_SIGNAL = 5 * 1024 * 1024
_NEVER = 2**31 - 1
_AT_ONCE = 50  # Objects read or deleted in one step.


def locate(ctx: Context, container: str | None = None) -> dict[str, Any] | None:
    """A place in the user's container, or else in one of this resource's own. None if the cloud has no Swift."""
    account = ctx.cloud.endpoint("object-store")
    if not account:
        return None
    url = f"{account.rstrip('/')}/{segment(container or ctx.marker)}"
    return {"service": "swift", "container": url, "shared": bool(container)}


def make(ctx: Context, place: dict[str, Any], *, history: bool = False) -> None:
    """The key is the container's, so the account stays as it is. Servers that share one all derive the same key."""
    url = place["container"]
    key = None
    if place["shared"]:
        try:
            key = ctx.cloud.request(SERVICE, "HEAD", url).headers.get("X-Container-Meta-Temp-URL-Key")
        except errors.NotFound:
            place["made"] = True
    if not key:
        key = ctx.guest.signer.secret(f"swift {url}", ctx.guest.key)
        headers = {"X-Container-Meta-Temp-URL-Key": key}
        if history:
            headers["X-Versions-Location"] = url.rpartition("/")[2]
        ctx.cloud.request(SERVICE, "PUT", url, headers=headers)
    place["key"] = key


def temporary_url(place: dict[str, Any], name: str, method: str) -> str:
    url = _object(place, name)
    path = unquote(urlsplit(url).path)
    path = path[max(path.find("/v1/"), 0) :]  # Swift does not see a prefix that a proxy adds.
    signature = hmac.new(place["key"].encode(), f"{method}\n{_NEVER}\n{path}".encode(), "sha256").hexdigest()
    return f"{url}?temp_url_sig={signature}&temp_url_expires={_NEVER}"


def write(cloud: Cloud, place: dict[str, Any], name: str, document: Any) -> None:
    cloud.put(SERVICE, _object(place, name), document)


def read(cloud: Cloud, place: dict[str, Any], name: str) -> tuple[str, str] | None:
    """When the object was written, and its text."""
    try:
        reply = cloud.request(
            SERVICE, "GET", _object(place, name), headers={"X-Newest": "true"}, stream=True, log=False
        )
    except errors.NotFound:
        return None
    with reply:
        if int(reply.headers.get("Content-Length", MAX_SIGNAL + 1)) > MAX_SIGNAL:
            raise Failed(f"The signal in Swift is larger than {MAX_SIGNAL} bytes")
        return reply.headers.get("X-Timestamp", ""), reply.content.decode(errors="replace")


def history(cloud: Cloud, place: dict[str, Any], name: str, known: Collection[str]) -> dict[str, str]:
    """Some of the texts written to one object, by the time of writing, which names them in Swift's archive too."""
    archived = [each for each in _names(cloud, place) if each != name and each.rpartition("/")[2] not in known]
    found = {}
    for each in archived[:_AT_ONCE]:
        if held := read(cloud, place, each):
            found[each.rpartition("/")[2]] = held[1]
    # The newest goes last, so that a repeated id keeps its last value.
    if len(archived) <= _AT_ONCE and (held := read(cloud, place, name)) and held[0] not in known:
        found[held[0]] = held[1]
    return found


def empty(cloud: Cloud, place: dict[str, Any]) -> bool:
    """False while objects remain. The archive sorts first, so that deleting the object restores nothing."""
    names = _names(cloud, place)
    for name in names[:_AT_ONCE]:
        cloud.delete(SERVICE, _object(place, name))
    return len(names) <= _AT_ONCE


def remove(cloud: Cloud, place: dict[str, Any]) -> bool:
    """False while something remains. A user's container goes only if Latent made it and it is empty."""
    if place["shared"]:
        cloud.delete(SERVICE, _object(place, place["object"]))
        if not place.get("made"):
            return True
    elif not empty(cloud, place):
        return False
    try:
        cloud.delete(SERVICE, place["container"])
    except errors.Conflict:
        return bool(place["shared"])
    return True


def _names(cloud: Cloud, place: dict[str, Any]) -> list[str]:
    try:
        return [each["name"] for each in cloud.get(SERVICE, place["container"], params={"format": "json"}) or []]
    except errors.NotFound:
        return []


def _object(place: dict[str, Any], name: str) -> str:
    return "/".join([place["container"], *(part and segment(part) for part in name.split("/"))])
