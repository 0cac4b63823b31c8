"""The state folder: its lock, the cloud and the address that it belongs to, and the login files in it."""

import contextlib
import fcntl
import os
import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from chalicelib.local import files
from chalicelib.local.database import StateError
from chalicelib.local.listener import Listener
from chalicelib.settings import keystone_v3

SIMULATED = "simulated"
DEFAULT_PORT = 8004
CLOUD, ADDRESS, LAST_ADDRESS = "keystone", "address", "last-address"
# Named one by one, because the state folder may be one in which the user keeps other files.
_OURS = ("aws.sqlite*", "cloud.sqlite*", "openrc", "clouds.yaml", CLOUD, ADDRESS, LAST_ADDRESS, "lock", "audit/*.jsonl")
# The workers of a server that has just been killed hold the lock for a moment longer.
_LOCK_SECONDS = 3


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Holds the folder, and gives the lock's descriptor. The kernel lets go once every process that has it is gone."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / "lock").exists():
            files.sync(folder.resolve().parent)
        lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise StateError(f"{folder} cannot be the state folder: {error.strerror}") from None
    try:
        _lock(folder, lock)
        with contextlib.suppress(OSError):  # The id is only for a message, and the disk may be full.
            os.pwrite(lock, f"{os.getpid():<10}\n".encode(), 0)
        _keep_out_of_git(folder)
        yield lock
    finally:
        os.close(lock)


def _lock(folder: Path, lock: int) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
    owner = f"another latent serve (process {recorded(folder, 'lock')})"
    raise StateError(f"{folder} is in use by {owner}. Stop that first.")


def is_held(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _keep_out_of_git(folder: Path) -> None:
    path = folder / ".gitignore"
    lines = path.read_text().splitlines() if path.exists() else ["/.gitignore"]
    if missing := [f"/{pattern}" for pattern in _OURS if f"/{pattern}" not in lines]:
        files.write(path, "\n".join([*lines, *missing, ""]))


def recorded(folder: Path, name: str) -> str:
    return (folder / name).read_text().strip() if (folder / name).exists() else ""


def record(folder: Path, name: str, value: str) -> None:
    files.write(folder / name, value + "\n")


def check_cloud(folder: Path, cloud: str) -> None:
    """Stored credentials must not be sent to another Keystone, nor resources be sought in another cloud."""
    known = recorded(folder, CLOUD)
    if known and keystone_v3(known) != keystone_v3(cloud):
        remedy = "Leave out --auth-url" if known == SIMULATED else f"Pass --auth-url {known}"
        raise StateError(
            f"{folder} holds the stacks of another cloud ({known}). {remedy}, or choose another --state. "
            f"If that cloud's Keystone has moved, delete {folder / CLOUD}."
        )


def choose_port(folder: Path, listener: Listener, asked: int | None, has_stacks: bool) -> int:
    """Guests keep the URL that they booted with, so a folder that has stacks keeps its address.

    That does not apply if guests are given another URL. And a restored folder, which may be on another machine, has its
    last address only as a default.
    """
    known = recorded(folder, ADDRESS)
    port = urlsplit(known or recorded(folder, LAST_ADDRESS)).port or DEFAULT_PORT
    if not (known and has_stacks) or os.environ.get("LATENT_PUBLIC_URL"):
        return port if asked is None else asked
    if listener.url(asked or port) != known:
        raise StateError(
            f"The guests and alarms of the stacks in {folder} call {known}, not {listener.url(asked or port)}. "
            f"Serve there. To move all the same, which breaks their URLs, delete {folder / ADDRESS}."
        )
    return port


def write_logins(folder: Path, logins: Mapping[str, Mapping[str, str]]) -> None:
    """`clouds.yaml` with a cloud for each user, and `openrc` for the first. A login is its OS_* variables."""
    clouds = {}
    for user, login in logins.items():
        auth = {name.removeprefix("OS_").lower(): value for name, value in login.items()}
        outer = ("region_name", "identity_api_version", "interface", "auth_type")
        clouds[user] = {name: auth.pop(name) for name in outer if name in auth} | {"auth": auth}
    files.write(folder / "clouds.yaml", yaml.safe_dump({"clouds": clouds}))
    first = next(iter(logins.values()))
    files.write(folder / "openrc", "".join(f"export {name}={shlex.quote(value)}\n" for name, value in first.items()))
