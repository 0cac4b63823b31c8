"""DescribeStackResource for os-collect-config and cfn-tools, signed with a guest's keys."""

from __future__ import annotations

import json
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from chalicelib.api.guests import holder, metadata, signatures
from chalicelib.api.guests.holder import Holder, denied
from chalicelib.api.http import ApiError, Request, Response
from chalicelib.engine.model import Version
from chalicelib.resources.signals import iam
from chalicelib.resources.software.rows import timestamp
from chalicelib.store import roots, trees


def answer(request: Request) -> Response | None:
    """None if the key is not a guest's."""
    params = {name: request.get(name) for name in request.query}
    if request.method == "POST":
        params.update(parse_qsl(request.text, keep_blank_values=True))
    if not signatures.access_key(request, params).startswith("LTG"):
        return None
    reply = _json if params.get("ContentType") == "JSON" else _xml
    try:
        guest = holder.of_grant(signatures.verify(request, params))
        if params.get("Action") != "DescribeStackResource":
            raise denied("A guest's key can only call DescribeStackResource.")
        if params.get("StackName") not in (guest.stack.name, guest.stack.id, guest.stack.arn):
            raise denied("A guest's key reaches only its own stack.")
        detail = _detail(guest, params.get("LogicalResourceId", ""))
    except ApiError as error:
        fault = {"Type": "Sender", "Code": "AccessDenied", "Message": str(error)}
        return reply("ErrorResponse", {"Error": fault}, 403)
    return reply("DescribeStackResourceResponse", {"DescribeStackResourceResult": {"StackResourceDetail": detail}})


def _detail(guest: Holder, name: str) -> dict[str, object]:
    version = guest.version
    if version.impl == iam.AccessKey.name:
        # Without the agent's part, which holds the server's own credentials.
        version = _allowed(guest, name)
        document = metadata.own(version)
    elif name in (version.name, version.name.partition(".")[0]):
        document = metadata.compose(guest.stack.project, version, polled=True)
    else:
        raise denied("A guest's key reaches only its own resource.")
    return {
        "Description": "",
        "LastUpdatedTimestamp": timestamp(version.updated or version.created),
        "LogicalResourceId": version.name,
        "Metadata": json.dumps(document),
        "PhysicalResourceId": version.physical_id or "",
        "ResourceStatus": f"{version.action}_{version.status}",
        "ResourceType": version.type,
        "StackId": guest.stack.arn,
        "StackName": guest.stack.name,
    }


def _allowed(guest: Holder, name: str) -> Version:
    """The resource of that name, if the policies of the key's user let it be read."""
    wanted = roots.wanted(guest.grant.root)
    tree = trees.load(wanted) if wanted else None
    stack = tree.stacks.get(guest.stack.id) if tree else None
    if tree and stack and (user := tree.versions.get(guest.version.data.get("user", ""))):
        resources = {each.name: each for each in tree.resources(stack)}
        policies = {
            each.name: each.props.get("AllowedResources", ())
            for each in resources.values()
            if each.impl == iam.AccessPolicy.name
        }
        if name in resources and iam.allows(user.props.get("Policies") or (), policies, name):
            return resources[name]
    raise denied("There is no such resource, or the user's policies do not allow it.")


def _json(tag: str, content: dict[str, object], status: int = 200) -> Response:
    return Response({tag: content}, status)


def _xml(tag: str, content: dict[str, object], status: int = 200) -> Response:
    def fill(element: ElementTree.Element, value: object) -> ElementTree.Element:
        if isinstance(value, dict):
            for name, held in value.items():
                fill(ElementTree.SubElement(element, name), held)
        else:
            element.text = str(value)
        return element

    text = ElementTree.tostring(fill(ElementTree.Element(tag), content), encoding="unicode")
    return Response(status=status, headers={"Content-Type": "application/xml; charset=utf-8"}, text=text)
