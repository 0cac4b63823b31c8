"""Calls to OpenStack's services, through openstacksdk's proxies.

The proxies' plain HTTP methods cost a fifth of the SDK's resource objects, and let a request choose its microversion.
Services go by the SDK's names: compute, network, block_storage, image, identity, load_balancer, key_manager,
object_store, message, and `alarming` for Aodh. Paths are relative to the service's versioned root.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

from chalicelib.cloud import errors
from chalicelib.cloud.credential import Credential
from chalicelib.settings import settings

if TYPE_CHECKING:
    from keystoneauth1.access import AccessInfo
    from openstack.connection import Connection
    from requests import Response

T = TypeVar("T")

TIMEOUT = 30
# How long a change whose answer never came may still take to land.
LANDING = 30
MAX_MESSAGE = 1500


def segment(text: object) -> str:
    """A user's text as exactly one segment of a path."""
    quoted = quote(str(text), safe="")
    if not quoted.strip("."):
        raise errors.NotFound(f"{quoted!r} is not a usable name or id", 404)
    return quoted


class Cloud:
    """One project's view of one region, for the length of one request or batch. Threads may share it."""

    def __init__(self, connection: Connection, region: str = "") -> None:
        self._connection = connection
        self.region = region
        self._shared: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}

    def request(self, service: str, method: str, path: str, **options: Any) -> Response:
        """Options are keystoneauth's: json, data, params, headers, microversion. An error status raises."""
        proxy = self.once(f"proxy {service}", lambda: _guarded(lambda: self._proxy(service)))
        try:
            response: Response = _guarded(
                lambda: proxy.request(path, method, connect_retries=0, raise_exc=False, **options)
            )
            if response.status_code >= 400:
                raise error_from(response)
        except errors.Unavailable as error:
            # Only the service's own answer shows that it has finished with the request.
            if method not in ("GET", "HEAD") and error.status in (0, 502, 504):
                error.retry_after = max(error.retry_after, LANDING)
            raise
        return response

    def call(self, service: str, method: str, path: str, **options: Any) -> Any:
        """The reply's JSON, or None if it has none."""
        response = self.request(service, method, path, **options)
        try:
            return response.json()
        except ValueError:
            return None

    def get(self, service: str, path: str, **options: Any) -> Any:
        return self.call(service, "GET", path, **options)

    def post(self, service: str, path: str, body: Any, **options: Any) -> Any:
        return self.call(service, "POST", path, json=body, **options)

    def put(self, service: str, path: str, body: Any, **options: Any) -> Any:
        return self.call(service, "PUT", path, json=body, **options)

    def delete(self, service: str, path: str, **options: Any) -> bool:
        """Whether there was something to delete: already gone is success."""
        try:
            self.request(service, "DELETE", path, **options)
        except errors.NotFound:
            return False
        return True

    def list(
        self, service: str, path: str, key: str, params: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[dict[str, Any]]:
        """Every item under `key`, page after page. A service may ignore a filter, so check what comes back."""
        query = dict(params or {})
        while True:
            page = self.get(service, path, params=query, **options)
            yield from page[key]
            links = [link["href"] for link in page.get(f"{key}_links") or [] if link["rel"] == "next"]
            following = links[0] if links else page.get("next")
            if not page[key] or not following:
                return
            # The link's host may be the service's internal name: take only its place in the listing.
            place = {k: v for k, v in parse_qsl(urlsplit(following).query) if k in ("marker", "offset", "limit")}
            if place.items() <= query.items():
                return
            query.update(place)

    def once(self, key: str, fetch: Callable[[], T]) -> T:
        """Share one answer among the steps of a batch, such as a listing that stands in for many polls."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._shared:
                self._shared[key] = fetch()
        return self._shared[key]  # type: ignore[no-any-return]

    @property
    def access(self) -> AccessInfo:
        """The login: project_id, user_id, role_names, service_catalog."""
        session: Any = self._connection.session
        return _guarded(lambda: session.auth.get_access(session))  # type: ignore[no-any-return]

    def endpoint(self, service_type: str) -> str | None:
        """The catalog's URL for a service type such as "object-store", or None if this region lacks it."""
        urls = self.access.service_catalog.get_urls(
            service_type=service_type, interface=settings().interface, region_name=self.region or None
        )
        return urls[0] if urls else None

    def max_microversion(self, service: str) -> tuple[int, ...]:
        data = self.once(f"versions {service}", lambda: _guarded(lambda: self._proxy(service).get_endpoint_data()))
        return tuple(data.max_microversion or ())

    def _proxy(self, service: str) -> Any:
        if service == "alarming":  # The SDK has no proxy of its own for Aodh.
            from keystoneauth1.adapter import Adapter

            if not (url := self.endpoint(service)):
                raise errors.NoService("The catalog has no alarming service")
            return Adapter(self._connection.session, endpoint_override=url.rstrip("/").removesuffix("/v2") + "/v2")
        return getattr(self._connection, service)


def connect(credential: Credential, region: str = "") -> Cloud:
    region = region or settings().region
    return Cloud(_connection(credential, region, settings().auth_url), region)


@functools.lru_cache(maxsize=32)
def _connection(credential: Credential, region: str, auth_url: str) -> Connection:
    """Kept, so that a warm function neither logs in nor discovers versions again. The key holds the secret."""
    from chalicelib.cloud.login import open_connection

    return open_connection(credential, region, auth_url)


def _guarded(call: Callable[[], T]) -> T:
    from keystoneauth1 import exceptions as keystone
    from openstack import exceptions as sdk

    try:
        return call()
    except keystone.HttpError as error:
        # Only a login raises this. Keystone answers 404 for a deleted credential, which must not read as "gone".
        if (error.http_status or 500) >= 500 or error.http_status == 429:
            raise errors.Unavailable(f"Keystone answered {error.http_status}", error.http_status or 0) from None
        raise errors.Unauthorized("Keystone refused the credential", 401) from None
    except (keystone.EndpointNotFound, keystone.EmptyCatalog, sdk.ServiceDisabledException) as error:
        raise errors.NoService(str(error)) from None
    except (keystone.ConnectionError, keystone.DiscoveryFailure, sdk.ServiceDiscoveryException, OSError) as error:
        raise errors.Unavailable(f"The cloud did not answer: {str(error)[:300]}") from None


def error_from(response: Response) -> errors.CloudError:
    status = response.status_code
    message, kind = _explanation(response)
    wait = response.headers.get("Retry-After", "")
    retry_after = float(wait) if wait.isdecimal() else 0.0
    if status >= 500 and status != 501:
        sort: type[errors.CloudError] = errors.Unavailable
    elif status == 429 or (status == 413 and retry_after):
        sort = errors.Throttled
    elif status == 409 and kind != "OverQuota":
        sort = errors.Conflict
    else:
        sort = {401: errors.Unauthorized, 404: errors.NotFound}.get(status, errors.CloudError)
    names = {400: "BadRequest", 403: "Forbidden", 413: "OverLimit"}
    if len(message) > MAX_MESSAGE:
        message = message[:MAX_MESSAGE] + " [shortened]"
    return sort(f"{message} (HTTP {status})", status, kind or names.get(status, ""), retry_after)


def _explanation(response: Response) -> tuple[str, str]:
    """Each service wraps its message differently: at the top, or under a single key."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if isinstance(body, dict):
        for part in (body, *body.values()):
            for key in ("message", "faultstring", "description"):
                if isinstance(part, dict) and isinstance(part.get(key), str):
                    return part[key], str(part.get("type") or "")
    return " ".join(response.text.split()) or str(response.reason), ""
