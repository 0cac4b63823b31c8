"""The Keystone token behind a query.

AWS's clients cannot send X-Auth-Token, so a token may come as their session token. It is then the whole proof, and the
key and the signature do not matter. EC2 keys work only where Keystone will check a signature for Latent.
"""

from __future__ import annotations

import hashlib
import re

from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import identity
from chalicelib.settings import on_lambda

_VERSION_4 = re.compile(r"AWS4-HMAC-SHA256 Credential=([^/]+)/.*Signature=(\w+)")


def token_of(request: Request, params: dict[str, str]) -> str:
    token = request.token or request.headers.get("x-amz-security-token") or params.get("SecurityToken")
    if token := token or params.get("X-Amz-Security-Token"):
        return token
    signed = _VERSION_4.match(request.headers.get("authorization", ""))
    access, signature = signed.groups() if signed else (params.get("AWSAccessKeyId"), params.get("Signature"))
    if access and signature and (token := _check(request, params, access, signature)):
        return token
    why = "The request is not signed with keys that this cloud's Keystone confirms to Latent."
    if on_lambda() and not signature:
        why = "The request has no signature. API Gateway removes those of version 4, so EC2 keys cannot work here."
    raise ApiError(
        403, f"{why} Give a Keystone token as the session token (AWS_SESSION_TOKEN), with any key and secret."
    )


def _check(request: Request, params: dict[str, str], access: str, signature: str) -> str | None:
    credentials = {
        "access": access,
        "signature": signature,
        "host": request.headers.get("host", ""),
        "verb": request.method,
        "path": request.full_path,
        # Version 4 signs a form as the body, and only the query as parameters.
        "params": {
            name: value
            for name, value in params.items()
            if name != "Signature" and ("Signature" in params or name in request.query)
        },
        "headers": {name.title(): value for name, value in request.headers.items()},
        "body_hash": hashlib.sha256(request.text.encode()).hexdigest(),
    }
    return identity.ec2_token(credentials)
