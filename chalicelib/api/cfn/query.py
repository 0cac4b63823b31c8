"""Take a query apart, run its action, and write the answer as XML or JSON."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from chalicelib.api.auth import authorize
from chalicelib.api.cfn import signatures
from chalicelib.api.cfn.actions import ACTIONS, Params
from chalicelib.api.heat import about
from chalicelib.api.http.errors import explain
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.store.roots import Superseded

_COMMON = re.compile(r"Action|Version|ContentType|Timestamp|Expires|AWSAccessKeyId|SecurityToken|Signature\w*|X-Amz-.*")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_CODES = {
    "StackExists": "AlreadyExistsException",
    "InvalidAction": "InvalidAction",
    "MissingParameter": "MissingParameter",
    "InvalidParameterCombination": "InvalidParameterCombination",
}


def answer(request: Request) -> Response:
    params = {name: request.get(name) for name in request.query}
    if request.method == "POST":
        params.update(parse_qsl(request.text, keep_blank_values=True))
    if "Action" not in params and request.method != "POST":
        # Heat answers 404, on which older openstacksdks fail when the endpoint is overridden.
        return Response({"version": about.version(request)})
    name, as_json = params.get("Action", ""), params.get("ContentType") == "JSON"
    try:
        result = _run(request, name, params)
    except Superseded:
        raise
    except Exception as error:
        return _fault(explain(error, request), as_json)
    content = {f"{name}Result": result, "ResponseMetadata": {"RequestId": request.id}}
    return _reply(f"{name}Response", content, 200, as_json)


def _run(request: Request, name: str, params: Params) -> dict[str, Any]:
    if name not in ACTIONS:
        raise ApiError(400, f"There is no action {name[:100]}. The actions are {', '.join(ACTIONS)}.", "InvalidAction")
    action, needed, known = ACTIONS[name]
    request.headers["x-auth-token"] = signatures.token_of(request, params)
    request.params["project"] = authorize.authenticate(request).project
    request.params["action"] = f"{name} {params.get('StackName', '')[:300]}".strip()
    authorize.admit(request, needed)
    for key in params:
        if not _COMMON.fullmatch(key) and key.partition(".")[0] not in known.split():
            raise ApiError(400, f"Latent does not implement the parameter {key[:100]} of {name}.")
    return action(request, params)


def _fault(error: ApiError, as_json: bool) -> Response:
    status = error.status if error.status >= 500 or error.status == 429 else 403 if error.status in (401, 403) else 400
    code = {400: _CODES.get(error.kind, "ValidationError"), 403: "AccessDenied", 503: "ServiceUnavailable"}
    code[429] = "Throttling"  # On which AWS's clients try again.
    fault = {"Type": "Sender" if status < 500 else "Server", "Code": code.get(status, "InternalFailure")}
    reply = _reply("ErrorResponse", {"Error": fault | {"Message": str(error)}}, status, as_json)
    reply.headers |= error.headers
    return reply


def _reply(tag: str, content: dict[str, Any], status: int, as_json: bool) -> Response:
    if as_json:
        return Response({tag: content}, status)
    text = ElementTree.tostring(_fill(ElementTree.Element(tag), content), encoding="unicode")
    return Response(None, status, {"Content-Type": "application/xml; charset=utf-8"}, text)


def _fill(element: ElementTree.Element, value: Any) -> ElementTree.Element:
    """Every name is the service's own. A user's map, whose keys need not be XML names, goes as JSON text."""
    if isinstance(value, dict) and element.tag not in ("TemplateBody", "Metadata", "OutputValue", "DefaultValue"):
        for name, held in value.items():
            if held is not None:
                _fill(ElementTree.SubElement(element, name), held)
    elif isinstance(value, list) and element.tag not in ("OutputValue", "DefaultValue"):
        for held in value:
            _fill(ElementTree.SubElement(element, "member"), held)
    else:
        element.text = _NOT_XML.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, default=str))
    return element
