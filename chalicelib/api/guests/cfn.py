"""DescribeStackResource for os-collect-config and cfn-tools, signed with a guest's keys (signature version 2)."""

from __future__ import annotations

import base64
import hmac
import json
from urllib.parse import parse_qsl, quote, urlsplit
from xml.etree import ElementTree

from chalicelib.api.guests import holder, metadata
from chalicelib.api.guests.holder import Holder, denied
from chalicelib.api.http import ApiError, Request, Response
from chalicelib.engine.model import Version
from chalicelib.resources.signals import iam, urls
from chalicelib.resources.software.rows import timestamp
from chalicelib.store import keyring, roots, trees

_DIGESTS = {"HmacSHA256": "sha256", "HmacSHA1": "sha1"}


def answer(request: Request) -> Response | None:
    """None if the key is not a guest's."""
    params = {name: request.get(name) for name in request.query}
    if request.method == "POST":
        params.update(parse_qsl(request.text, keep_blank_values=True))
    if not params.get("AWSAccessKeyId", "").startswith("LTG"):
        return None
    try:
        guest = _signer(request, params)
        if params.get("Action") != "DescribeStackResource":
            raise denied("A guest's key can only call DescribeStackResource.")
        if params.get("StackName") not in (guest.stack.name, guest.stack.id, guest.stack.arn):
            raise denied("A guest's key reaches only its own stack.")
        detail = _detail(guest, params.get("LogicalResourceId", ""))
    except ApiError as error:
        fault = {"Type": "Sender", "Code": "AccessDenied", "Message": str(error)}
        return _xml("ErrorResponse", {"Error": fault}, 403)
    return _xml("DescribeStackResourceResponse", {"DescribeStackResourceResult": {"StackResourceDetail": detail}})


def _signer(request: Request, params: dict[str, str]) -> Holder:
    access = params["AWSAccessKeyId"]
    claim, digest = urls.claimed_by(access), _DIGESTS.get(params.get("SignatureMethod", "HmacSHA256"))
    if not claim or not digest or params.get("SignatureVersion") != "2":
        raise denied("The key is malformed, or the signature is not of version 2.")
    try:
        secret = keyring.signer().secret(access, claim[1]).encode()
    except KeyError:
        raise denied() from None
    query = "&".join(
        f"{quote(name, safe='')}={quote(params[name], safe='')}" for name in sorted(params) if name != "Signature"
    )
    # The client signed the address as it knows it: perhaps without the port, or the public one before a proxy.
    public = urlsplit(request.base)
    host = request.headers.get("host", "").lower()
    hosts = {host, host.rpartition(":")[0], public.netloc, public.hostname or ""} - {""}
    paths = {request.full_path, f"{public.path}/v1/", f"{public.path}/v1"}
    texts = [f"{request.method}\n{each}\n{path}\n{query}".encode() for each in hosts for path in paths]
    given = params.get("Signature", "").encode()
    if not any(hmac.compare_digest(base64.b64encode(hmac.digest(secret, text, digest)), given) for text in texts):
        raise denied("The signature does not match.")
    return holder.of_grant(claim[0])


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
