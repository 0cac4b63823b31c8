"""The cloud's test controls over HTTP, below `/_control`, for a test in another process."""

import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from chalicelib.local.sim.web import Reply

if TYPE_CHECKING:
    from chalicelib.local.sim.cloud import SimulatedCloud


def answer(cloud: "SimulatedCloud", method: str, path: str, body: bytes) -> Reply:
    try:
        return _answer(cloud, method, path, json.loads(body) if body else {})
    except (ValueError, TypeError, AttributeError, re.error) as error:
        return Reply(400, {"error": {"code": 400, "message": str(error)}})


def _answer(cloud: "SimulatedCloud", method: str, path: str, given: Any) -> Reply:
    match method, *path.strip("/").split("/"):
        case "GET", "objects", project:
            return Reply(200, cloud.objects(unquote(project)))
        case "GET", "login", user:
            return Reply(200, cloud.login(unquote(user)))
        case "GET", "calls":
            return Reply(200, list(cloud.calls))
        case "GET", ("delay" | "token_life") as setting:
            return Reply(200, {setting: getattr(cloud, setting)})
        case "PUT", ("delay" | "token_life") as setting:
            if not isinstance(seconds := given.get(setting), int | float) or not 0 <= seconds < 1e9:
                raise ValueError(f"{setting} must be a number of seconds.")
            setattr(cloud, setting, seconds)
        case "DELETE", "calls":
            cloud.calls.clear()
        case "POST", "faults":
            cloud.faults.add(**given)
        case "POST", "fail_build":
            cloud.faults.fail_build(**given)
        case "DELETE", "faults":
            cloud.faults.clear()
        case _:
            return Reply(404, {"error": {"code": 404, "message": f"There is no control {method} {path}."}})
    return Reply(204)
