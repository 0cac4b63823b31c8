"""CloudFormation's clients with EC2 keys. Only a real Keystone checks their signatures."""

import contextlib
import json
import secrets

import boto3
import pytest
from botocore.exceptions import ClientError

from tests.support.heat import Heat
from tests.support.server import Server

pytestmark = pytest.mark.real


def test_ec2_keys_make_and_delete_a_stack(latent, auth_url, tmp_path):
    keystone = Heat(latent, latent.login("admin")).cloud.identity
    password = f"Lt-0{secrets.token_hex(16)}"
    with contextlib.ExitStack() as made:

        def user_with(role):
            name = f"latent-test-{secrets.token_hex(4)}"
            project = keystone.create_project(name=name)
            made.callback(keystone.delete_project, project)
            user = keystone.create_user(name=name, password=password, default_project_id=project.id)
            made.callback(keystone.delete_user, user)
            keystone.assign_project_role_to_user(project, user, keystone.find_role(role))
            return user

        trustee, user = user_with("service"), user_with("member")
        asked = keystone.post(f"/users/{user.id}/credentials/OS-EC2", json={"tenant_id": user.default_project_id})
        keys = asked.json()["credential"]
        env = {"LATENT_TRUSTEE_ID": trustee.id, "LATENT_TRUSTEE_PASSWORD": password}
        server = made.enter_context(Server(tmp_path, auth_url, env))

        def client(secret):
            login = {"aws_access_key_id": keys["access"], "aws_secret_access_key": secret, "region_name": "any"}
            return boto3.client("cloudformation", endpoint_url=f"{server.url}/v1", **login)

        with pytest.raises(ClientError, match="AccessDenied"):
            client("wrong").list_stacks()
        stacks, own = client(keys["secret"]), {"StackName": "keyed"}
        template = {"heat_template_version": "2021-04-16", "resources": {"group": {"type": "OS::Nova::ServerGroup"}}}
        stacks.create_stack(**own, TemplateBody=json.dumps(template))
        try:
            stacks.get_waiter("stack_create_complete").wait(**own, WaiterConfig={"Delay": 2})
        finally:
            stacks.delete_stack(**own)
            stacks.get_waiter("stack_delete_complete").wait(**own, WaiterConfig={"Delay": 2})
        assert stacks.describe_stacks()["Stacks"] == []
