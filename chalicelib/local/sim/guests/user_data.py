"""Finds in a server's user data the signals that it would send, and how its agent would poll."""

import email
import json
import re
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

from chalicelib.local.sim.guests.agent import poll_request
from chalicelib.local.sim.guests.shell import commands
from chalicelib.local.sim.store import Row

CURL_DATA = ("-d", "--data", "--data-binary", "--data-raw")
_LATENTS_OWN = ("cfn-init-data", "loguserdata.py", "00-latent-agent")
CFN_OPTIONS = {"-s": "--success", "-r": "--reason", "-d": "--data", "-i": "--id", "-e": "--exit-code"}


def read(user_data: bytes, server_id: str) -> tuple[list[Row], Row | None]:
    signals = []
    for program, *args in _commands(user_data):
        signal = _curl(args) if program == "curl" else _cfn(args, server_id) if program == "cfn-signal" else None
        if signal:
            signals.append(signal)
    polls = [poll_request(text) for name, text in _parts(user_data) if name == "cfn-init-data"]
    return signals, polls[-1] if polls else None


def console_log(user_data: bytes) -> list[str]:
    """The lines that its `echo` commands would print."""
    return [
        line for program, *args in _commands(user_data) if program == "echo" for line in " ".join(args).splitlines()
    ]


def _commands(user_data: bytes) -> Iterator[list[str]]:
    for name, text in _parts(user_data):
        if name not in _LATENTS_OWN:
            for program, *args in commands(_run_commands(text) if text.startswith("#cloud-config") else text):
                yield [program.rpartition("/")[2], *args]


def _parts(user_data: bytes) -> Iterator[tuple[str | None, str]]:
    if not re.match(rb"(?i)\s*(content-type|mime-version):", user_data):
        yield None, user_data.decode(errors="replace")
        return
    for part in email.message_from_bytes(user_data.lstrip()).walk():
        payload = part.get_payload(decode=True)
        if isinstance(payload, bytes) and part.get_content_subtype() != "part-handler":
            yield part.get_filename(), payload.decode(errors="replace")


def _run_commands(cloud_config: str) -> str:
    """A cloud-config's `runcmd` as a script."""
    section = re.search(r"^runcmd:[ ]*\n((?:[ -].*\n|\n)*)", cloud_config + "\n", re.MULTILINE)
    items = _items(section[1]) if section else []
    return "\n".join(
        shlex.join(map(_scalar, _items("  " + item))) if item.startswith("- ") else _scalar(item) for item in items
    )


def _items(block_list: str) -> list[str]:
    return re.split(r"^- ", textwrap.dedent(block_list), flags=re.MULTILINE)[1:]


def _scalar(text: str) -> str:
    if text.startswith("|"):
        return textwrap.dedent(text.partition("\n")[2])
    text = text.removeprefix(">-").removeprefix(">").strip()
    if text.startswith('"'):
        text = re.sub(r"\\\n *(\\(?= ))?", "", text)
    folded = re.sub(r"[ ]*((?:\n[ ]*)+)", lambda gap: "\n" * (gap[1].count("\n") - 1) or " ", text)
    if folded.startswith("'"):
        return folded[1:-1].replace("''", "'")
    try:
        value: Any = json.loads(folded, strict=False)
    except ValueError:
        return folded
    return shlex.join(map(str, value)) if isinstance(value, list) else str(value)


def _curl(args: list[str]) -> Row | None:
    method, url, body = None, None, ""
    headers: dict[str, str] = {}
    rest = iter(args)
    for arg in rest:
        if arg in ("-X", "--request"):
            method = next(rest, "")
        elif arg.startswith("-X"):
            method = arg[2:]
        elif arg in ("-H", "--header"):
            name, _, value = next(rest, "").partition(":")
            headers |= {name.strip(): value.strip()} if value.strip() else {}
        elif arg in CURL_DATA:
            body, method = next(rest, ""), method or "POST"
        elif arg.startswith(("http://", "https://")):
            url = arg
    # A download is no signal.
    return (
        {"method": method, "url": url, "headers": headers, "body": body} if url and method in ("POST", "PUT") else None
    )


def _cfn(args: list[str], server_id: str) -> Row | None:
    options, url = {}, None
    rest = iter(args)
    for arg in rest:
        if arg.startswith("-"):
            name, equals, value = arg.partition("=")
            options[CFN_OPTIONS.get(name, name)] = value if equals else next(rest, "")
        else:
            url = arg
    code = options.get("--exit-code", options.get("--exit_code", options.get("--exit")))
    succeeded = options.get("--success", "true") == "true" if code is None else code in ("0", "")
    body = {
        "Status": "SUCCESS" if succeeded else "FAILURE",
        "Reason": options.get("--reason", "Configuration Complete"),
        "UniqueId": options.get("--id", server_id),
        "Data": options.get("--data", "Application has completed configuration."),
    }
    return {"method": "PUT", "url": url, "headers": {}, "body": json.dumps(body)} if url else None
