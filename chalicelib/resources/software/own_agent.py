"""Latent's own agent, from the service's side. The agent itself is boot/latent_agent.py."""

from __future__ import annotations

import base64
import functools
import gzip
from importlib import resources
from typing import Any

from chalicelib.resources.software.mime import Part

# cloud-init runs scripts in the order of their names, and one of the user's may reboot the server.
INSTALLER = "00-latent-agent"
REMEDY = (
    "An image that has only cloud-init needs Latent's agent: boot the server with metadata: {latent: {agent: true}}"
)
PROGRESS = "latent_progress"  # In a report, the bytes printed so far. An answer has no such key.
FAULT = "latent_fault"  # In an answer, why the agent could not run the config to its end.
_KEPT = 4000  # Characters of each stream in a report.


@functools.cache
def installer() -> Part:
    folder = resources.files("chalicelib.resources.software") / "boot"
    packed = base64.encodebytes(gzip.compress((folder / "latent_agent.py").read_bytes(), mtime=0)).decode()
    return Part((folder / "install-agent").read_text().replace("@AGENT@\n", packed), INSTALLER, "x-shellscript")


def progress(body: Any) -> dict[str, Any] | None:
    """What is kept of a report. None if the signal is not one."""
    if not isinstance(body, dict) or PROGRESS not in body:
        return None
    size = body[PROGRESS] if isinstance(body[PROGRESS], int) else 0
    return {"size": size, **{name: str(body.get(name) or "")[-_KEPT:] for name in ("deploy_stdout", "deploy_stderr")}}
