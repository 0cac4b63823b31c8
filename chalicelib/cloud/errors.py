"""What the cloud can answer, sorted by what the caller should do next."""

from __future__ import annotations


class CloudError(Exception):
    """A refusal that asking again will not change."""

    def __init__(
        self, message: str, status: int = 0, kind: str = "", retry_after: float = 0.0, service: str = ""
    ) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind or type(self).__name__  # The service's own name for it, such as "PortInUse".
        self.retry_after = retry_after
        self.service = service  # The one that failed. It is Keystone if a call's login did.


class NotFound(CloudError):
    """The object, or one that the request names, does not exist."""


class Unauthorized(CloudError):
    """The credential is expired, revoked or deleted."""


class NoService(CloudError):
    """The catalog has no such service in this region."""


class Conflict(CloudError):
    """The object is busy or in use, which often passes. The request had no effect."""


class Throttled(CloudError):
    """The service asks for patience. The request had no effect."""


class Unavailable(CloudError):
    """A 5xx, a time-out or a broken connection. The request may have taken effect."""
