"""A saved plan's file. It shows the plan, and names the service's copy, which alone has the template and its values."""

from __future__ import annotations

import json
from pathlib import Path

from chalicelib.cli import plans
from chalicelib.cli.client import Api, ApiError, Json
from chalicelib.cli.plans import Plan

MAX_BYTES = 50_000_000
_REVIEWED = ("stack_name", "action", "resources", "stack_changes", "additions")


def write(path: Path, plan: Plan) -> None:
    try:
        path.write_text(json.dumps({"plan": plan.saved, **plan.to_json()}, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise ApiError(f"Cannot write {path}: {error.strerror}.") from None


def read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise _no_plan(path, f"it has more than {MAX_BYTES} bytes")
        document = json.loads(content)
    except OSError as error:
        raise ApiError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise _no_plan(path, f"it is not JSON ({error})") from None
    saved = document.get("plan") if isinstance(document, dict) else None
    if not (isinstance(saved, dict) and isinstance(saved.get("id"), str) and saved["id"]):
        raise _no_plan(path, "it names no plan that the service has kept")
    found: Json = document
    return found


def load(api: Api, path: Path, document: Json, label: str) -> Plan:
    """The service's copy, if that is what the file shows. `label` is the stack that the caller means."""
    plan = plans.fetch(api, document["plan"]["id"])
    if label not in (plan.request.name, plan.stack and plan.stack.id):
        raise ApiError(f"{path} is a plan for the stack {plan.request.name}, not {label}.", kind="PlanInvalid")
    shown = plan.to_json()
    if any(document.get(key) != shown[key] for key in _REVIEWED):
        message = f"{path} has been edited, and does not show what its plan would do. Nothing was done. Plan again."
        raise ApiError(message, kind="PlanInvalid")
    return plan


def _no_plan(path: Path, why: str) -> ApiError:
    return ApiError(f"{path} is not a saved plan: {why}. latent plan --out writes one.", kind="PlanInvalid")
