"""Requests, replies and Heat's error body, apart from API Gateway's formats."""

from __future__ import annotations

import base64
import functools
import re
import time
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode

from chalicelib.api.http import room
from chalicelib.settings import settings
from chalicelib.template.plain import NotPlain, from_json

if TYPE_CHECKING:
    from chalicelib.cloud.identity import Caller

MAX_DEPTH = 120
GATEWAY_TIMEOUT = 29
_ARN_START = re.compile(r"arn:openstack:heat::[^:]*:stacks")
_HOST = re.compile(r"[A-Za-z0-9._:\[\]-]{1,260}")
_TYPES = ("application/json", "text/plain", "")


class ApiError(Exception):
    """`kind` is Heat's `error.type`."""

    def __init__(self, status: int, message: str, kind: str = "", headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind or f"HTTP{HTTPStatus(status).phrase.replace(' ', '')}"
        self.headers = headers or {}

    def response(self) -> Response:
        status = HTTPStatus(self.status)
        error = {"type": self.kind, "message": str(self), "traceback": None}
        body = {"code": self.status, "title": status.phrase, "explanation": f"{status.description}.", "error": error}
        return Response(body, self.status, self.headers)


@dataclass
class Response:
    """The body is sent as JSON, unless `text` is given. With neither there is none."""

    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    text: str | None = None

    def content(self) -> str:
        """JSON is in ASCII if that fits, as Heat's is, for the clients that guess a reply's encoding."""
        for escaped in (True, False):
            is_json = self.text is None and self.body is not None
            content = room.to_json(self.body, escaped=escaped) if is_json else self.text or ""
            if room.of_text(content) <= room.MAX_REPLY:
                return content
        raise too_large()


def too_large(advice: str = "") -> ApiError:
    return ApiError(400, f"The reply would be larger than the limit of 6 MB. {advice}".strip(), "RequestLimitExceeded")


def _without_arn(segments: list[str]) -> list[str]:
    """Stock clients take an ARN for NAME/ID, as it has a slash, and put all of it in the path."""
    if segments[2:3] == ["stacks"] and len(segments) > 5 and _ARN_START.fullmatch(segments[3]):
        del segments[3]
    return segments


@functools.lru_cache(maxsize=256)
def _as_path(segment: str) -> str:
    """A page of events or resources has thousands of links, which share most of their segments."""
    return f"/{quote(segment, safe='')}"


@dataclass
class Request:
    method: str
    segments: list[str] = field(default_factory=list)  # Of the path below `base`, decoded.
    base: str = ""  # The service's absolute URL, with any gateway prefix and no final slash.
    query: dict[str, list[str]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # By lower-case name.
    body: bytes = field(default=b"", repr=False)
    id: str = ""
    full_path: str = "/"  # As the client sent and perhaps signed it: encoded, with the prefix.
    source: str = ""  # The client's address.
    params: dict[str, str] = field(default_factory=dict)  # The route's placeholders.
    authenticated: Caller | None = None
    audited: dict[str, Any] | None = None  # None until it is in the audit log; then what its entries add.
    began: float = field(default_factory=time.monotonic)

    @classmethod
    def from_event(cls, event: dict[str, Any]) -> Request:
        context = event.get("requestContext") or {}
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        below = (event.get("pathParameters") or {}).get("proxy") or ""
        parts = below.rstrip("/").split("/") if below.strip("/") else []
        # A stage or a custom domain's base path comes before the part that the route caught.
        full_path = context.get("path") or event.get("path") or "/"
        whole = full_path.rstrip("/").split("/")
        prefix = "/".join(whole[: max(len(whole) - len(parts), 0)])
        host = headers.get("host", "")
        if not _HOST.fullmatch(host):
            host = context.get("domainName") or "localhost"
        scheme = "http" if headers.get("x-forwarded-proto") == "http" else "https"
        body = event.get("body") or ""
        single = {name: [value] for name, value in (event.get("queryStringParameters") or {}).items()}
        return cls(
            event.get("httpMethod") or context["httpMethod"],
            _without_arn([unquote(part) for part in parts]),
            settings().public_url.rstrip("/") or f"{scheme}://{host}{quote(prefix, safe='/%$')}",
            event.get("multiValueQueryStringParameters") or single,
            headers,
            base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="surrogatepass"),
            context.get("requestId", ""),
            full_path,
            (context.get("identity") or {}).get("sourceIp", ""),
        )

    @functools.cached_property
    def text(self) -> str:
        try:
            return self.body.decode()
        except UnicodeError as error:
            raise ApiError(400, f"The request's body is not UTF-8: {error}") from None

    @property
    def path(self) -> str:
        return "/" + "/".join(self.segments)

    @property
    def time_left(self) -> float:
        return GATEWAY_TIMEOUT - (time.monotonic() - self.began)

    @property
    def token(self) -> str:
        return self.headers.get("x-auth-token", "")

    @property
    def caller(self) -> Caller:
        if self.authenticated is None:
            raise ApiError(401, "The request you have made requires authentication.")
        return self.authenticated

    @property
    def project(self) -> str:
        return self.params["project"]

    def get(self, name: str, default: str = "") -> str:
        """A query parameter."""
        return self.query[name][-1] if self.query.get(name) else default

    def flag(self, name: str, default: bool = False) -> bool:
        return boolean(name, self.get(name)) if name in self.query else default

    def count(self, name: str) -> int | None:
        """A query parameter that must be a whole number, if it is given."""
        return whole_number(name, self.get(name)) if name in self.query else None

    def json(self) -> Any:
        """The body, or None if there is none."""
        if not self.text.strip():
            return None
        kind = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in _TYPES:
            raise ApiError(415, f"The body must be application/json, not {kind[:100]}.")
        return parse_json(self.text)

    def object(self) -> dict[str, Any]:
        """The body, which must be a JSON object or absent."""
        body = self.json()
        if not isinstance(body, dict | None):
            raise ApiError(400, "The request's body must be a JSON object.")
        return body or {}

    def url(self, *segments: str, query: dict[str, Any] | None = None) -> str:
        path = "".join(map(_as_path, segments))
        return f"{self.base}{path}?{urlencode(query, doseq=True)}" if query else f"{self.base}{path}"


def parse_json(text: str) -> Any:
    try:
        return from_json(text, max_depth=MAX_DEPTH)
    except NotPlain as error:
        raise ApiError(400, f"The request's body is not valid JSON: {error}") from None


def boolean(name: str, value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        message = f'Unrecognized value "{str(value)[:100]}" for "{name}", acceptable values are: true, false'
        raise ApiError(400, message)
    return str(value).lower() == "true"


def whole_number(name: str, value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value)):
        raise ApiError(400, f"Only integer is acceptable by '{name}', from 0 to 999999999.")
    return int(str(value))
