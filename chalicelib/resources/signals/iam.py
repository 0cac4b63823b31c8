"""CloudFormation's users and keys, with which cfn-init and cfn-hup read metadata. Keystone knows nothing of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, ResourceType, Result
from chalicelib.resources.protocols import Adoptable, Finder, GuestKey, Linking, Local, NamesResources, Referenced
from chalicelib.resources.schema import Attribute, Props, integer, list_of, map_of, string
from chalicelib.resources.signals import urls
from chalicelib.template.problems import Path


class AccessPolicy(ResourceType, Local, NamesResources, Referenced):
    """Names the resources whose metadata a user's keys may read. Its reference is its name."""

    name = "OS::Heat::AccessPolicy"
    properties = {"AllowedResources": list_of("Names of resources in this stack.", required=True, item=string())}

    def reference(self, ctx: Context) -> Any:
        return ctx.name

    def named_resources(self, props: Props) -> Iterable[tuple[Path, str]]:
        allowed = props["AllowedResources"]
        return [
            (("AllowedResources", index), name)
            for index, name in enumerate(allowed if isinstance(allowed, list) else ())
        ]


class User(ResourceType, Local, NamesResources, Referenced):
    """Owns access keys. They read the metadata of this stack's resources, as far as all its policies allow."""

    name = "AWS::IAM::User"
    properties = {
        "Path": string("A label. It grants nothing."),
        "Groups": list_of("Labels. They grant nothing."),
        "LoginProfile": map_of("A user has no login, which an event points out.", keys={"Password": string()}),
        "Policies": list_of("Names of OS::Heat::AccessPolicy resources in this stack."),
    }

    def reference(self, ctx: Context) -> Any:
        return ctx.physical_name() if ctx.id else None

    def named_resources(self, props: Props) -> Iterable[tuple[Path, str]]:
        policies = props["Policies"]
        return [
            (("Policies", index), name) for index, name in enumerate(policies if isinstance(policies, list) else ())
        ]

    def create(self, ctx: Context) -> Result:
        unused = [name for name in ("Path", "Groups", "LoginProfile") if ctx.props[name] not in (None, "/", [], {})]
        if any(not isinstance(policy, str) for policy in ctx.props["Policies"] or ()):
            unused.append("a policy document in Policies")
        if unused:
            ctx.notes.append(f"Without effect: {', '.join(unused)}. This user's keys can only read metadata.")
        ctx.id = urls.user_id(ctx.guest.grant)
        return Done()


class AccessKey(ResourceType, Adoptable, GuestKey, Linking, Local):
    """A key pair that signs DescribeStackResource. Its reference is the access key."""

    name = "AWS::IAM::AccessKey"
    properties = {
        "UserName": string("The user's reference.", required=True),
        "Serial": integer(refused="To get a new key, rename this resource."),
        "Status": string(refused="A key is active until it is deleted."),
    }
    attributes = {
        "UserName": Attribute("The user's reference.", fixed=True),
        "SecretAccessKey": Attribute("The secret.", fixed=True, sensitive=True),
    }

    def links(self, props: Props) -> Mapping[str, str]:
        return {"user": props["UserName"]}

    def create(self, ctx: Context) -> Result:
        user = ctx.links.get("user")
        if user is None or user.type != User.name:
            raise Failed(f"could not find user {ctx.props['UserName']}", "NotFound")
        ctx.data["user"] = user.version
        ctx.id, secret = urls.key_pair(ctx)
        return Done({"UserName": ctx.props["UserName"], "SecretAccessKey": secret})

    def adopt(self, ctx: Context) -> Result:
        ctx.notes.append("The key is new: guests that hold the exported one must be given this one.")
        return self.create(ctx)

    def may_read(self, ctx: Context, find: Finder, name: str) -> bool:
        """Every policy that the key's user names must list the resource. A name that is no policy allows nothing."""
        if not (user := find(ctx.data.get("user") or "", by_id=True)):
            return False
        policies = (find(each) for each in user.props.get("Policies") or () if isinstance(each, str))
        return all(
            each and each.type == AccessPolicy.name and name in each.props["AllowedResources"] for each in policies
        )
