"""What Chalice has no setting for. app.py installs these, so a plain `chalice deploy` gets them too."""

import json
import os
import sys
from http import HTTPStatus
from typing import Any

from chalice import config
from chalice.deploy import appgraph, models, packager, swagger

from infra import checks, package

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
    headers = {"gatewayresponse.header.Retry-After": "'1'"} if status == 429 else {}
    return {
        "statusCode": str(status),
        "responseParameters": headers,
        "responseTemplates": {"application/json": template},
    }


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    """Each deployment overwrites the whole API, so its error shapes have to be in the document."""
    document["x-amazon-apigateway-gateway-responses"] = {
        name: _gateway_response(status) for name, status in GATEWAY_ERRORS.items()
    }
    for method in document["paths"]["/{proxy+}"].values():
        method["parameters"] = [{"name": "proxy", "in": "path", "required": True, "type": "string"}]
    return document


def _check_function(function: models.LambdaFunction) -> models.LambdaFunction:
    """A mistake in its variables would fail every request."""
    if faults := checks.variables(function.environment_variables or {}):
        sys.exit("\n".join(faults))
    return function


def _named(api: models.RestAPI, document: dict[str, Any]) -> dict[str, Any]:
    """CloudWatch knows an API by its name alone, so each stage's needs its own."""
    document["info"]["title"] = api.lambda_function.function_name
    return document


def _follow(owner: type, method: str, then: Any) -> None:
    original = getattr(owner, method)
    setattr(owner, method, lambda *args, **named: then(original(*args, **named)))


def install() -> None:
    if "deploy" in sys.argv:
        if not os.environ.get("LATENT_STATE_MACHINE"):  # Chalice has put the stage's variables there.
            sys.exit("This stage has no table or state machine yet. Run: make deploy STAGE=<stage> AUTH_URL=<Keystone>")
        _follow(appgraph.ApplicationGraphBuilder, "_create_lambda_model", _check_function)
    generate = swagger.SwaggerGenerator.generate_swagger
    replacements: list[tuple[type, str, Any]] = [
        (
            swagger.SwaggerGenerator,
            "generate_swagger",
            lambda self, app, api: _named(api, _complete(generate(self, app, api))),
        ),
        (config.Config, "lambda_python_version", package.RUNTIME),
        (packager.AppOnlyDeploymentPackager, "create_deployment_package", lambda *_: str(package.application())),
        (packager.LayerDeploymentPackager, "create_deployment_package", lambda *_: str(package.libraries())),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
