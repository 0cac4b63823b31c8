"""What Chalice has no setting for. app.py installs these, so a plain `chalice deploy` gets them too."""

import json
import os
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any

from chalice.deploy import packager, swagger

from chalicelib.settings import settings
from infra import package

# API Gateway's own errors, by its name for each.
GATEWAY_ERRORS = {
    "DEFAULT_4XX": 400,
    "ACCESS_DENIED": 403,
    "WAF_FILTERED": 403,
    "MISSING_AUTHENTICATION_TOKEN": 404,  # Its answer to an unknown path or method.
    "RESOURCE_NOT_FOUND": 404,
    "REQUEST_TOO_LARGE": 413,
    "THROTTLED": 429,
    "DEFAULT_5XX": 500,
    "INTEGRATION_FAILURE": 504,
    "INTEGRATION_TIMEOUT": 504,
}


def _gateway_response(status: int) -> dict[str, Any]:
    # The gateway's messageString is already quoted and escaped.
    error = {"message": "<message>", "type": "$context.error.responseType", "traceback": None}
    body = {"code": status, "title": HTTPStatus(status).phrase, "explanation": "<message>", "error": error}
    template = json.dumps(body).replace('"<message>"', "$context.error.messageString")
    return {"statusCode": str(status), "responseTemplates": {"application/json": template}}


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    """Each deployment overwrites the whole API, so its error shapes have to be in the document."""
    document["x-amazon-apigateway-gateway-responses"] = {
        name: _gateway_response(status) for name, status in GATEWAY_ERRORS.items()
    }
    for method in document["paths"]["/{proxy+}"].values():
        method["parameters"] = [{"name": "proxy", "in": "path", "required": True, "type": "string"}]
    return document


def _check_stage() -> None:
    """Chalice has put the stage's variables in the environment. A mistake in them would fail every request."""
    if not os.environ.get("LATENT_STATE_MACHINE"):
        sys.exit("This stage has no table or state machine yet. Run: make deploy STAGE=<stage> AUTH_URL=<Keystone>")
    try:
        bundle = settings().ca_bundle
    except ValueError as error:
        sys.exit(f"In .chalice/config.json, {error}")
    if bundle and not (bundle.startswith("chalicelib/") and (Path(__file__).parents[1] / bundle).is_file()):
        sys.exit(f"LATENT_CA_BUNDLE is {bundle}, which is not a file in chalicelib/. Run make deploy with CA_BUNDLE.")


def _follow(owner: type, method: str, then: Any) -> None:
    original = getattr(owner, method)
    setattr(owner, method, lambda *args, **named: then(original(*args, **named)))


def install() -> None:
    if "deploy" in sys.argv:
        _check_stage()
    _follow(swagger.SwaggerGenerator, "generate_swagger", _complete)
    for kind in (packager.AppOnlyDeploymentPackager, packager.LayerDeploymentPackager):
        _follow(kind, "create_deployment_package", package.tune)
