"""How a guest's requests leave the simulator. User data is anyone's text, so they go to loopback or nowhere."""

import http.client
import ipaddress
from collections.abc import Callable, Mapping
from contextlib import closing
from urllib.parse import urlsplit, urlunsplit

Send = Callable[[str, str, Mapping[str, str], bytes], tuple[int, dict[str, str], bytes]]
"""Takes a method, a URL, headers and a body, and returns the reply. OSError means that it is worth another try."""

TIMEOUT = 10


class Dropped(Exception):
    """The request was not sent, and never will be."""


def send_to_loopback(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes,
    connect: Callable[..., http.client.HTTPConnection] = http.client.HTTPConnection,
) -> tuple[int, dict[str, str], bytes]:
    """Send plain HTTP to a loopback address. No name is resolved, no proxy used and no redirect followed."""
    try:
        parts = urlsplit(url)
        host = ipaddress.ip_address("127.0.0.1" if parts.hostname == "localhost" else parts.hostname or "")
        if parts.scheme != "http" or not host.is_loopback:
            raise Dropped("A simulated guest speaks only plain HTTP, to loopback addresses.")
        with closing(connect(str(host), parts.port or 80, timeout=TIMEOUT)) as connection:
            target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
            connection.request(method, target, body or None, {"Host": parts.netloc.rpartition("@")[2], **headers})
            reply = connection.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()
    except (ValueError, http.client.InvalidURL):
        raise Dropped("A simulated guest sends only well-formed requests, to loopback addresses.") from None
    except http.client.HTTPException as error:
        raise OSError(str(error)) from error
