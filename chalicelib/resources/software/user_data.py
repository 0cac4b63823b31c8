"""What a server boots with, in each of the three formats."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from importlib import resources
from typing import Any
from urllib.parse import quote, urlsplit

import yaml

from chalicelib.resources.contract import Failed
from chalicelib.resources.software import mime, own_agent
from chalicelib.resources.software.mime import Part

NOVA_LIMIT = 65_535  # Bytes, after base64.
_SAVED = "x-cfninitdata"
_FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


def for_cfn_tools(
    script: str, metadata: Mapping[str, Any], endpoint: str, user: str | None, *, run: bool = True
) -> str:
    url = urlsplit(endpoint)
    # cfn-init uses port 8000 unless this ends in another, and os-collect-config adds /v1/ itself.
    server = endpoint if url.port or url.path else f"{endpoint}:{443 if url.scheme == 'https' else 80}"
    boto = {
        "is_secure": int(url.scheme == "https"),
        "https_validate_certificates": 1,
        "cfn_region_name": "heat",
        "cfn_region_endpoint": url.hostname,
    }
    return mime.join(
        [
            *_opening(user),
            Part(script, "cfn-userdata", _SAVED),
            # cloud-init runs scripts in the order of their names, and Heat's has this one.
            *([Part(_boot_file("run-user-data"), "loguserdata.py", "x-shellscript")] if run else []),
            *_metadata(metadata),
            Part(server, "cfn-metadata-server", _SAVED),
            Part("[Boto]\n" + "".join(f"{key} = {value}\n" for key, value in boto.items()), "cfn-boto-cfg", _SAVED),
        ]
    )


def for_software_config(text: str, metadata: Mapping[str, Any], user: str | None = None, *, agent: bool = False) -> str:
    if ignition := _ignition(text):
        return _with_files(ignition, json.dumps(metadata))
    own = mime.split(text)
    if own is None:
        own = [Part(text)] if text else []
    return mime.join([*_opening(user), *own, *_metadata(metadata), *([own_agent.installer()] if agent else [])])


def is_ignition(text: str) -> bool:
    return _ignition(text) is not None


def require_fit(text: str) -> None:
    size = (len(text.encode()) + 2) // 3 * 4
    if size > NOVA_LIMIT:
        raise Failed(
            f"The user data takes {size} bytes in base64, and Nova accepts {NOVA_LIMIT}. "
            "Move large scripts to an OS::Heat::SoftwareDeployment, or have the server download them."
        )


def _opening(user: str | None) -> list[Part]:
    settings: dict[str, Any] = {"output": {"all": "| tee -a /var/log/cloud-init-output.log"}}
    if user:
        settings["user"] = {"name": user}
    # JSON will not do, as YAML does not join the two escapes that it has for an emoji.
    text = yaml.safe_dump(settings, default_style='"', default_flow_style=True, width=NOVA_LIMIT)
    return [
        Part(f"#cloud-config\n{text}", "cloud-config", "cloud-config"),
        Part(_boot_file("boothook"), "boothook.sh", "cloud-boothook"),
        Part(_boot_file("part-handler"), "part-handler.py", "part-handler"),
    ]


def _metadata(metadata: Mapping[str, Any]) -> list[Part]:
    return [Part(json.dumps(metadata), "cfn-init-data", _SAVED)] if metadata else []


@functools.cache
def _boot_file(name: str) -> str:
    return (resources.files("chalicelib.resources.software") / "boot" / name).read_text()


def _ignition(text: str) -> dict[str, Any] | None:
    try:
        config: dict[str, Any] = json.loads(text)
        return config if config["ignition"]["version"] else None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _with_files(config: dict[str, Any], metadata: str) -> str:
    storage = config.setdefault("storage", {})
    if not isinstance(storage, dict) or not isinstance(storage.setdefault("files", []), list):
        raise Failed('In Ignition user data, "storage" must be a map, and "files" in it a list')
    # Version 2 of Ignition's format requires the file system, and version 3 has no such key.
    where = {"filesystem": "root"} if str(config["ignition"]["version"]).startswith("2") else {}
    file = {"mode": 0o640, "contents": {"source": f"data:,{quote(metadata)}"}, **where}
    storage["files"] += [{"path": f"{folder}/cfn-init-data", **file} for folder in _FOLDERS]
    return json.dumps(config)
