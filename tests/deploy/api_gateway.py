"""A loopback front that does to a request and its reply what API Gateway's notes say that it does."""

import asyncio
import dataclasses
import json
import re
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import ClientError

from chalicelib.local.functions import CRASHED, TIMED_OUT, FunctionError
from chalicelib.local.gateway import error_reply
from chalicelib.local.proxy import Proxy

TIMEOUT = 29
DROPPED = {"connection", "content-md5", "expect", "max-forwards", "proxy-authenticate", "te", "trailer", "upgrade"}
DROPPED |= {"transfer-encoding", "www-authenticate"}
RENAMED = {"authorization", "connection", "content-md5", "date", "max-forwards", "server", "user-agent"}
RENAMED |= {"www-authenticate"}


class ApiGateway:
    def __init__(self, lambdas, function, stage=""):
        """With a `stage`, paths begin with its name. Without, they are as under a custom domain."""
        self._lambdas, self._function, self._stage = lambdas, function, stage
        self._proxy, self._threads = Proxy(self._invoke), ThreadPoolExecutor(32)

    async def __call__(self, request):
        path, mark, query = request.target.partition("?")
        if re.search(r"[|{}]", query):
            return error_reply(400, "Bad Request")
        headers = {
            name: value
            for name, value in request.headers.items()
            if name.lower() not in DROPPED and not (name.lower() == "authorization" and "AWS4-HMAC-SHA256" in value)
        }
        passed = dataclasses.replace(request, target=path + mark + query.replace(";", "&"), headers=headers)
        status, headers, body = await self._proxy(passed)
        return status, {f"x-amzn-Remapped-{k}" if k.lower() in RENAMED else k: v for k, v in headers.items()}, body

    async def _invoke(self, event):
        event["path"] = event["path"].removeprefix(f"/{self._stage}" if self._stage else "") or "/"
        below = event["path"].strip("/")
        event["resource"] = event["requestContext"]["resourcePath"] = "/{proxy+}" if below else "/"
        event["pathParameters"] = {"proxy": below} if below else None
        event["requestContext"]["stage"] = "api"
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._threads.submit(self._call, event)), TIMEOUT)
        except TimeoutError:
            raise FunctionError(TIMED_OUT, "") from None

    def _call(self, event):
        try:
            reply = self._lambdas.invoke(FunctionName=self._function, Payload=json.dumps(event))
        except ClientError:
            raise FunctionError(CRASHED, "") from None
        if "FunctionError" in reply:
            raise FunctionError(CRASHED, "")
        return json.load(reply["Payload"])
