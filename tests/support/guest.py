"""Plays a guest from the wire formats alone: no Keystone token, only what its resource was given."""

import base64
import hmac
import json
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.waiting import until

ZAQAR_CLIENT = {"Client-ID": "4f2f2c2e-7d0f-4c61-9d55-0a6f5d3c1b11"}


def hot(outputs=None, **resources):
    """Each resource is (type below OS::Heat::, properties), or a whole definition."""
    defined = {
        name: each if isinstance(each, dict) else {"type": f"OS::Heat::{each[0]}", "properties": each[1]}
        for name, each in resources.items()
    }
    values = {name: {"value": value} for name, value in (outputs or {}).items()}
    return {"heat_template_version": "2021-04-16", "resources": defined, "outputs": values}


def ref(name):
    return {"get_resource": name}


def attributes(heat, stack, name):
    """Once the resource exists."""
    made = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "ADOPT_COMPLETE")
    until(lambda: heat.resources(stack).get(name, {}).get("resource_status") in made, heat.timeout)
    return heat.resource(stack, name)["attributes"]


def describe(keys, resource, **more):
    """DescribeStackResource, signed as os-collect-config signs it."""
    url = urlsplit(keys["metadata_url"])
    params = {
        "AWSAccessKeyId": keys["access_key_id"],
        "Action": "DescribeStackResource",
        "LogicalResourceId": resource,
        "SignatureMethod": "HmacSHA256",
        "SignatureVersion": "2",
        "StackName": keys["stack_name"],
    } | more
    text = f"GET\n{url.netloc}\n{url.path}\n{urlencode(sorted(params.items()), quote_via=quote)}"
    signature = base64.b64encode(hmac.digest(keys["secret_access_key"].encode(), text.encode(), "sha256"))
    return requests.get(keys["metadata_url"], params=params | {"Signature": signature})


def describe_as_cfn_init(keys, resource, method="GET"):
    """With signature version 4, asking for JSON."""
    params = {"Action": "DescribeStackResource", "ContentType": "JSON"}
    params |= {"StackName": keys["stack_name"], "LogicalResourceId": resource}
    request = AWSRequest(method, keys["metadata_url"], **{"params" if method == "GET" else "data": params})
    SigV4Auth(Credentials(keys["access_key_id"], keys["secret_access_key"]), "any", "any").add_auth(request)
    sent = request.prepare()
    return requests.request(method, sent.url, headers=dict(sent.headers), data=sent.body)


def described(reply):
    assert reply.status_code == 200, reply.text
    return json.loads(ElementTree.fromstring(reply.text).findtext("*/StackResourceDetail/Metadata"))


def log_in(login):
    user = {"id": login["user_id"], "password": login["password"]}
    auth = {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": {"id": login["project_id"]}},
    }
    return requests.post(
        f"{login['auth_url'].removesuffix('/').removesuffix('/v3')}/v3/auth/tokens", json={"auth": auth}
    )


def reach(login, service):
    """The service's URL, and the headers for it."""
    reply = log_in(login)
    assert reply.status_code == 201, reply.text
    (entry,) = [each for each in reply.json()["token"]["catalog"] if each["type"] == service]
    url = next(each["url"] for each in entry["endpoints"] if each["interface"] == "public")
    return url.rstrip("/"), {"X-Auth-Token": reply.headers["X-Subject-Token"], **ZAQAR_CLIENT}


def post_to_queue(login, queue, body):
    url, headers = reach(login, "messaging")
    return requests.post(f"{url}/v2/queues/{queue}/messages", json={"messages": [{"body": body}]}, headers=headers)


def inputs(config):
    return {each["name"]: each["value"] for each in config["inputs"]}


class Agent:
    """Polls as `os_collect_config` says, and answers as each config says."""

    def __init__(self, settings):
        self.collector = settings["collectors"][-2]
        self.settings = settings[self.collector]
        self.seen = set()
        self._modified = self._held = None

    def poll(self):
        own = self.settings
        if self.collector == "cfn":
            return described(describe(own, own["path"].partition(".")[0]))
        if self.collector == "request":
            # Like the real collector, it fetches only when Last-Modified has changed.
            modified = requests.head(own["metadata_url"]).headers.get("Last-Modified")
            if modified is None or modified != self._modified:
                self._modified, self._held = modified, requests.get(own["metadata_url"]).json()
            return self._held
        if self.collector == "zaqar":
            url, headers = reach(own, "messaging")
            popped = requests.delete(f"{url}/v2/queues/{own['queue_id']}/messages?pop=1", headers=headers).json()
            return popped["messages"][0]["body"] if popped["messages"] else {"deployments": []}
        url, headers = reach(own, "orchestration")
        path = f"stacks/{own['stack_id']}/resources/{own['resource_name']}/metadata"
        return requests.get(f"{url}/{path}", headers=headers).json()["metadata"]

    def fresh(self):
        return [config for config in self.poll()["deployments"] if config["id"] not in self.seen]

    def take(self):
        """Waits for a config that it has not run."""
        config = until(self.fresh)[0]
        self.seen.add(config["id"])
        return config

    def answer(self, config, **outputs):
        given, body = inputs(config), {"deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": 0} | outputs
        login = {name.removeprefix("deploy_"): value for name, value in given.items()}
        if "deploy_signal_id" in given:
            reply = requests.request(given["deploy_signal_verb"], given["deploy_signal_id"], json=body)
        elif "deploy_queue_id" in given:
            reply = post_to_queue(login, given["deploy_queue_id"], body)
        else:
            url, headers = reach(login, "orchestration")
            path = f"stacks/{given['deploy_stack_id']}/resources/{given['deploy_resource_name']}/signal"
            reply = requests.post(f"{url}/{path}", json=body, headers=headers)
        assert reply.ok, reply.text
