"""What a reply means: whether the service itself gave it, and which error it is."""

from __future__ import annotations

import contextlib
import json
from typing import TYPE_CHECKING

import urllib3

from chalicelib.cloud import errors

if TYPE_CHECKING:
    from requests import Response

MAX_MESSAGE = 1500
# Every OpenStack service puts one of these on its replies, and nothing in front of it does.
_REQUEST_IDS = ("X-Openstack-Request-Id", "X-Compute-Request-Id", "X-Trans-Id", "X-Amz-Request-Id")
# Neutron's 503s for what it has run out of. They are refusals, and no outage.
_EXHAUSTED = ("NoNetworkAvailable", "NoNetworkFoundInMaximumAllowedAttempts")


def require_own_answer(service: str, response: Response) -> None:
    """A proxy with no back end answers 404, and one that wants a login redirects or shows its page. Neither says
    anything about the object, so each is an outage. A redirect is not followed, since the token would go with it."""
    status, is_page = response.status_code, "html" in response.headers.get("Content-Type", "").lower()
    if status == 404:
        own = _is_json(response) or any(name in response.headers for name in _REQUEST_IDS)
    else:
        # An object in Swift may be a page, and Swift's own short replies claim to be.
        own = not (
            300 <= status < 400
            or (
                status < 300
                and is_page
                and response.content
                and not any(name in response.headers for name in _REQUEST_IDS)
            )
        )
    if not own:
        raise errors.Unavailable(f"Something other than the {service} service answered (HTTP {status})", status)


def _is_json(response: Response) -> bool:
    """In the shape of a service's error, that is. Gateways answer in JSON too, with a bare message."""
    try:
        body = response.json()
    except ValueError:
        return False
    return isinstance(body, dict) and (
        any(isinstance(part, dict) for part in body.values())
        or bool(body.keys() & {"faultstring", "title", "error_message"})
    )


def error_from(response: Response) -> errors.CloudError:
    status = response.status_code
    message, kind = _explanation(response)
    retry_after = _retry_after(response.headers.get("Retry-After", "0"))
    if kind in _EXHAUSTED:
        sort: type[errors.CloudError] = errors.Conflict
    elif status >= 500 and status != 501:
        sort = errors.Unavailable
    # 498 is Swift's rate limit. An old Nova's is 413, as is Cinder's full quota, which says to wait no time.
    elif status in (429, 498) or (status == 413 and retry_after):
        sort = errors.Throttled
    elif status == 409 and kind != "OverQuota":
        sort = errors.Conflict
    else:
        sort = {401: errors.Unauthorized, 404: errors.NotFound}.get(status, errors.CloudError)
    names = {400: "BadRequest", 403: "Forbidden", 413: "OverLimit"}
    if len(message) > MAX_MESSAGE:
        message = message[:MAX_MESSAGE] + " [shortened]"
    return sort(f"{message} (HTTP {status})", status, kind or names.get(status, ""), retry_after)


def _retry_after(text: str) -> float:
    try:
        seconds = urllib3.Retry().parse_retry_after(text)
    except urllib3.exceptions.InvalidHeader:
        return 0.0
    # A date that has just passed, by our clock, still shows a limit.
    return float(seconds) if text.strip().isdecimal() else max(seconds, 1.0)


def _explanation(response: Response) -> tuple[str, str]:
    """Each service wraps its message differently: at the top, under a single key, or in a list."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if isinstance(body, dict):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            body["error_message"] = json.loads(body["error_message"])  # Ironic's is JSON in a string.
        listed = body["errors"] if isinstance(body.get("errors"), list) else ()
        for part in (body, *body.values(), *listed):
            for key in ("message", "faultstring", "description", "error_message", "detail"):
                if isinstance(part, dict) and isinstance(part.get(key), str):
                    return part[key], str(part.get("type") or "")
    return " ".join(response.text.split()) or str(response.reason), ""
