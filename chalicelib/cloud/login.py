"""Turn a credential into an openstacksdk connection. Imported late: the SDK is slow to load."""

from __future__ import annotations

import functools
from typing import Any

import requests
from keystoneauth1 import access, session
from keystoneauth1.exceptions import Forbidden
from keystoneauth1.identity import v3
from openstack.config.cloud_region import from_session
from openstack.connection import Connection

from chalicelib.cloud import identity, transport
from chalicelib.cloud.client import TIMEOUT
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.passwords import password
from chalicelib.cloud.sharing import Shared
from chalicelib.settings import settings


class _SharedLogin(v3.Auth):
    """keystoneauth lets threads log in one at a time, so after a failure each would try again in its turn."""

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        self._logins = Shared()

    def get_access(self, session: Any, **named: Any) -> access.AccessInfo:
        return self._logins.get("", functools.partial(super().get_access, session, **named))


class Password(_SharedLogin, v3.Password):
    pass


class _Application(_SharedLogin, v3.ApplicationCredential):
    pass


class _CallersToken(_SharedLogin, v3.Token):
    """A token used as it is. Exchanging it for another would fail for application credentials."""

    def get_auth_ref(self, session: Any) -> access.AccessInfoV3:
        token = self.auth_methods[0].token  # type: ignore[attr-defined]
        headers = {"X-Auth-Token": token, "X-Subject-Token": token, "OpenStack-Identity-Access-Rules": "1.0"}
        try:
            reply = session.get(self.token_url, headers=headers, authenticated=False, log=False)
        except Forbidden:  # It may be from EC2 keys, which takes the trustee to confirm.
            return access.AccessInfoV3({"token": identity.describe(token)}, auth_token=token)
        return access.AccessInfoV3(reply.json(), auth_token=token)


class _Adapter(session.TCPKeepAliveAdapter):
    def init_poolmanager(self, *args: Any, **named: Any) -> None:
        super().init_poolmanager(*args, **named)
        transport.prepared(self.poolmanager)

    def proxy_manager_for(self, proxy: str, **named: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **named)
        return manager if proxy.startswith("socks") else transport.prepared(manager)

    def send(self, request: requests.PreparedRequest, *args: Any, **named: Any) -> requests.Response:
        try:
            named["timeout"] = transport.time_left(TIMEOUT)
            return super().send(request, *args, **named)
        except requests.ConnectionError as error:
            transport.raise_if_certificate(error, str(request.url))  # Here, as version discovery hides its failures.
            raise


def open_connection(credential: Credential, region: str, auth_url: str) -> Connection:
    return connection_for(_plugin(credential, auth_url), region)


def connection_for(auth: v3.Auth, region: str) -> Connection:
    http = requests.Session()
    for scheme in ("http://", "https://"):
        http.mount(scheme, _Adapter(pool_maxsize=32))
    login = session.Session(auth=auth, session=http)
    return Connection(
        config=from_session(login, region_name=region or None, interface=settings().interface, app_name="latent")
    )


def _plugin(credential: Credential, auth_url: str) -> v3.Auth:
    if credential.kind == "token":
        return _CallersToken(auth_url, credential.secret)
    if credential.kind == "trust":
        trustee = settings().trustee_id
        return Password(auth_url, user_id=trustee, password=password("trustee_password"), trust_id=credential.id)
    return _Application(
        auth_url, application_credential_id=credential.id, application_credential_secret=credential.secret
    )
