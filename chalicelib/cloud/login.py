"""Turn a credential into an openstacksdk connection. Imported late: the SDK is slow to load."""

from __future__ import annotations

from typing import Any

import requests
from keystoneauth1 import access, plugin, session
from keystoneauth1.identity import v3
from openstack.config.cloud_region import from_session
from openstack.connection import Connection

from chalicelib.cloud.client import TIMEOUT
from chalicelib.cloud.credential import Credential
from chalicelib.settings import settings


class CallersToken(v3.Token):
    """A token used as it is. Exchanging it for another would fail for application credentials."""

    def get_auth_ref(self, session: Any) -> access.AccessInfoV3:
        token = self.auth_methods[0].token  # type: ignore[attr-defined]
        headers = {"X-Auth-Token": token, "X-Subject-Token": token, "OpenStack-Identity-Access-Rules": "1.0"}
        reply = session.get(self.token_url, headers=headers, authenticated=False, log=False)
        return access.AccessInfoV3(reply.json(), auth_token=token)


def transport() -> requests.Session:
    """The HTTP session under every connection."""
    made = requests.Session()
    for scheme in ("http://", "https://"):
        made.mount(scheme, session.TCPKeepAliveAdapter(pool_maxsize=32))
    return made


def open_connection(credential: Credential, region: str, auth_url: str) -> Connection:
    config = settings()
    login = session.Session(
        auth=_plugin(credential, auth_url), session=transport(), verify=config.ca_bundle or True, timeout=TIMEOUT
    )
    return Connection(
        config=from_session(login, region_name=region or None, interface=config.interface, app_name="latent")
    )


def _plugin(credential: Credential, auth_url: str) -> plugin.BaseAuthPlugin:
    if credential.kind == "token":
        return CallersToken(auth_url, credential.secret)
    if credential.kind == "trust":
        config = settings()
        return v3.Password(
            auth_url, user_id=config.trustee_id, password=config.trustee_password, trust_id=credential.id
        )
    return v3.ApplicationCredential(
        auth_url, application_credential_id=credential.id, application_credential_secret=credential.secret
    )
