"""Secrets that belong together. Deleting a container leaves its secrets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from chalicelib.cloud import lookups
from chalicelib.resources.barbican import base
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.schema import Attribute, Property, Props, list_of, map_of, string
from chalicelib.template.problems import Path


def _secret(what: str, *, required: bool = False) -> Property:
    return string(f"The reference of {what}.", required=required, lookup="barbican.secret")


_PRIVATE = {
    "private_key_ref": _secret("the private key"),
    "private_key_passphrase_ref": _secret("the private key's passphrase"),
}


class Container(base.BarbicanType):
    noun, path, plural = "container", "/containers", "containers"
    container_type: ClassVar[str]
    marker = base.InSpareField("name", alike=("name", "type", "secret_refs"))
    attributes = {
        "status": base.STATUS,
        "container_ref": Attribute("Its URL.", fixed=True),
        "secret_refs": Attribute("The reference of each secret, by name.", "map"),
        "consumers": Attribute("The services that have said that they use it.", "list", live=True),
    }

    def members(self, props: Props) -> list[tuple[Any, Any]]:
        """Each secret's name and reference."""
        return [(name.removesuffix("_ref"), ref) for name, ref in props.items() if name != "name" and ref != ""]

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        known = [ref for _, ref in self.members(props) if isinstance(ref, str)]
        if len(known) != len(set(known)):
            yield (), "Duplicate refs are not allowed."

    def create_body(self, ctx: Context) -> Body:
        secrets = [
            {"name": name, "secret_ref": ref if "/" in ref else lookups.resolve(ctx.cloud, "barbican.secret", ref)}
            for name, ref in self.members(ctx.props)
        ]
        return {"name": ctx.props["name"], "type": self.container_type, "secret_refs": secrets}

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        secrets = {each.get("name"): each["secret_ref"] for each in found.get("secret_refs") or ()}
        return super().describe(ctx, found) | {"secret_refs": secrets}


class GenericContainer(Container):
    """Any secrets, each under a name. Its reference is its URL."""

    name, container_type = "OS::Barbican::GenericContainer", "generic"
    properties = {
        "name": base.NAME,
        "secrets": list_of(
            "What it holds.",
            item=map_of(
                keys={"name": string("Its name here.", required=True), "ref": _secret("the secret", required=True)}
            ),
        ),
    }

    def members(self, props: Props) -> list[tuple[Any, Any]]:
        listed = props["secrets"] if isinstance(props["secrets"], list) else ()
        return [(each["name"], each["ref"]) for each in listed if isinstance(each, dict)]


class CertificateContainer(Container):
    """A certificate with its key and chain, as a TLS listener needs. Its reference is its URL."""

    name, container_type = "OS::Barbican::CertificateContainer", "certificate"
    properties = {
        "name": base.NAME,
        "certificate_ref": _secret("the certificate"),
        **_PRIVATE,
        "intermediates_ref": _secret("the intermediate certificates"),
    }


class RSAContainer(Container):
    """A pair of RSA keys. Its reference is its URL."""

    name, container_type = "OS::Barbican::RSAContainer", "rsa"
    properties = {"name": base.NAME, "public_key_ref": _secret("the public key"), **_PRIVATE}
