"""CloudFormation's bucket, as a Swift container."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.schema import Props, list_of, map_of, string
from chalicelib.resources.swift.base import ADDRESSES, SwiftType, header_complaints
from chalicelib.template.problems import Path

_PAGES = {"IndexDocument": "X-Container-Meta-Web-Index", "ErrorDocument": "X-Container-Meta-Web-Error"}


class Bucket(SwiftType):
    """A Swift container. It can be deleted only when it is empty."""

    name = "AWS::S3::Bucket"
    properties = {
        "AccessControl": string(
            "Who has access besides the project's operators. `AuthenticatedRead` lets the project's users read. "
            "The `Public` ones let anyone read, and `PublicReadWrite` lets any user of the cloud write.",
            allowed=(
                *("Private", "PublicRead", "PublicReadWrite"),
                *("AuthenticatedRead", "BucketOwnerRead", "BucketOwnerFullControl"),
            ),
            update=True,
        ),
        "WebsiteConfiguration": map_of(
            "Settings for Swift's static web sites.",
            keys={
                "IndexDocument": string("The object to serve for a folder."),
                "ErrorDocument": string("The suffix of the objects to serve for errors."),
            },
            update=True,
        ),
        "Tags": list_of(
            "Labels, kept in the container's metadata.",
            item=map_of(keys={"Key": string("Its name.", required=True), "Value": string("Its text.", required=True)}),
            update=True,
        ),
    }
    attributes = ADDRESSES

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        for index, tag in enumerate(props["Tags"] if isinstance(props["Tags"], list) else ()):
            if isinstance(tag, dict):
                yield from header_complaints(("Tags", index), tag["Key"], tag["Value"])
        if isinstance(site := props["WebsiteConfiguration"], dict):
            for key, value in site.items():
                yield from header_complaints(("WebsiteConfiguration", key), key, value)

    def headers(self, ctx: Context, props: Props) -> Mapping[str, Any]:
        login, access = ctx.cloud.access, props["AccessControl"]
        owner = f"{login.project_id}:{login.user_id}"
        readers = {"PublicRead": ".r:*", "PublicReadWrite": ".r:*", "AuthenticatedRead": f"{login.project_id}:*"}
        return {
            "X-Container-Read": readers.get(access, owner),
            "X-Container-Write": "*:*" if access == "PublicReadWrite" else owner,  # Swift has no anonymous writers.
            **{_PAGES[key]: value for key, value in (props["WebsiteConfiguration"] or {}).items()},
            **{f"X-Container-Meta-S3-Tag-{tag['Key']}": tag["Value"] for tag in props["Tags"] or ()},
        }

    def not_empty(self, ctx: Context) -> str:
        return f"The bucket you tried to delete is not empty ({ctx.id})."
