"""One short SSH session as root. Nothing in it waits for the work that it starts."""

from __future__ import annotations

import contextlib
import io
import socket
import threading
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from chalicelib.cloud import addresses
from chalicelib.resources.contract import Failed

if TYPE_CHECKING:
    import paramiko

PORT = 22
_PATIENCE = 10  # Seconds for any one exchange, and
_LONGEST = 40  # for the whole session, however slowly the server drips its answers.


class NotReady(Exception):
    """The server cannot be used yet. The message says how far the session got."""


def new_key() -> tuple[str, str]:
    """A private key and its public half, in OpenSSH's formats."""
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return private.decode(), public.decode()


class Session:
    def __init__(self, transport: paramiko.Transport) -> None:
        self._transport = transport

    def run(self, command: str) -> str:
        """The beginning of what the command prints."""
        with self._transport.open_session(timeout=_PATIENCE) as channel:
            channel.settimeout(_PATIENCE)
            channel.exec_command(command)
            return channel.makefile().read(4096).decode(errors="replace")

    def upload(self, folder: str, files: Mapping[str, str]) -> None:
        """Each file appears whole, so a repeated upload cannot disturb a script that is running."""
        import paramiko

        sftp = paramiko.SFTPClient.from_transport(self._transport)
        assert sftp
        with sftp:
            for name, text in files.items():
                draft = f"{folder}/{uuid.uuid4().hex}"
                sftp.putfo(io.BytesIO(text.encode()), draft)
                sftp.posix_rename(draft, f"{folder}/{name}")


def host_key(address: str, private_key: str) -> str:
    """The key of the host, once it accepts ours: until then it may still be making its own."""
    with _transport(address, private_key, None) as transport:
        return _named(transport.get_remote_server_key())


@contextlib.contextmanager
def session(address: str, private_key: str, pinned: str) -> Iterator[Session]:
    with _transport(address, private_key, pinned) as transport:
        yield Session(transport)


@contextlib.contextmanager
def _transport(address: str, private_key: str, pinned: str | None) -> Iterator[paramiko.Transport]:
    import paramiko

    try:
        address = addresses.checked(address)
    except addresses.Unreachable:
        raise Failed(
            f"The server's address {address} is not public, so SSH may not go there. Give it a floating IP, or have "
            "the operator add its network to LATENT_PRIVATE_HOSTS."
        ) from None
    try:
        with socket.create_connection((address, PORT), _PATIENCE) as link, paramiko.Transport(link) as transport:
            watchdog = threading.Timer(_LONGEST, transport.close)
            watchdog.start()
            try:
                transport.banner_timeout = transport.auth_timeout = _PATIENCE
                transport.start_client(timeout=_PATIENCE)
                if pinned and _named(transport.get_remote_server_key()) != pinned:
                    raise Failed(f"The SSH host key at {address} has changed since the first connection")
                transport.auth_publickey("root", paramiko.Ed25519Key.from_private_key(io.StringIO(private_key)))
                yield transport
            finally:
                watchdog.cancel()
    except paramiko.AuthenticationException:
        raise NotReady(f"{address} did not accept root's key, which was sent as a personality file") from None
    except (OSError, EOFError, paramiko.SSHException) as error:
        raise NotReady(f"SSH to {address} failed ({str(error)[:200] or type(error).__name__})") from None


def _named(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.get_base64()}"
