"""A way to cut Latent off from Nova that leaves Nova alone."""

import contextlib
import threading

import requests

from chalicelib.local.gateway import Gateway

_OF_ONE_HOP = {"host", "connection", "content-length", "content-encoding", "transfer-encoding", "accept-encoding"}


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _OF_ONE_HOP}


class NovaDetour(contextlib.AbstractContextManager):
    """Whoever logs in at `auth_url` finds Nova behind a proxy, which drops every connection while `closed`."""

    def __init__(self, cloud):
        self.closed, self.dropped = False, 0
        self._keystone = cloud.endpoint_for("identity").rstrip("/").removesuffix("/v3")
        self._nova = cloud.endpoint_for("compute").rpartition("/v2")[0]
        self._gateway = Gateway(0)
        self._gateway.services.update({"nova": self._to_nova, "": self._to_keystone})
        self.auth_url = f"{self._gateway.url}/v3"
        threading.Thread(target=self._gateway.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self._gateway.shutdown()
        self._gateway.server_close()

    def _to_keystone(self, method, url, headers, body):
        return self._forward(method, self._keystone + url.removeprefix(self._gateway.url), headers, body)

    def _to_nova(self, method, url, headers, body):
        if self.closed:
            self.dropped += 1
            raise ConnectionError
        return self._forward(method, self._nova + url.removeprefix(f"{self._gateway.url}/nova"), headers, body)

    def _forward(self, method, url, headers, body):
        reply = requests.request(method, url, headers=_passed_on(headers), data=body, allow_redirects=False, timeout=60)
        # In the catalog, and in Nova's own version documents.
        content = reply.content.replace(self._nova.encode(), f"{self._gateway.url}/nova".encode())
        return reply.status_code, _passed_on(reply.headers), content
