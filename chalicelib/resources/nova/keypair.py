"""OS::Nova::KeyPair. Newer Novas generate no keys, and a lost reply would lose the private one, so we make them."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import CloudError, Conflict, NotFound
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.importing import Discoverable, Found
from chalicelib.resources.protocols import Exportable, Findable, Prepared, Readable
from chalicelib.resources.schema import Attribute, boolean, string

VERSION = "2.10"  # Has `type` and `user_id`.
_TAKEN_OVER = "NameTakenOver"


class KeyPair(ResourceType, Claiming, Discoverable, Exportable, Findable, Prepared, Readable):
    """A public key that servers can be given. Its reference is its name."""

    name = "OS::Nova::KeyPair"
    service = "compute"
    properties = {
        "name": string("Unique among the user's key pairs.", required=True, min_length=1, max_length=255),
        "public_key": string("The key to register. Without it, a pair is generated."),
        "save_private_key": boolean("Keep a generated private key, for the attribute.", default=False),
        "type": string("The kind of key.", allowed=("ssh", "x509")),
        "user": string("Its owner. Only administrators may name another.", lookup="keystone.user"),
    }
    attributes = {
        "private_key": Attribute(
            "The generated private key if it was saved, or else empty.", fixed=True, sensitive=True
        ),
        "public_key": Attribute("The public key.", fixed=True),
    }
    usual = {"type": "ssh"}

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("key pair", own.props["name"], part="name")

    def prepare(self, ctx: Context) -> None:
        if not ctx.props["public_key"] and "public_key" not in ctx.data:
            ctx.data["public_key"], private = generate(ctx.props["type"] or "ssh", ctx.props["name"])
            if ctx.props["save_private_key"]:
                ctx.data["private_key"] = private

    def create(self, ctx: Context) -> Result:
        if ctx.id is not None:
            return Done(self.read(ctx))
        name = ctx.props["name"]
        taken = Failed(
            f"Key pair '{name}' already exists. Choose another name, or use it without a resource", "Conflict"
        )
        if not ctx.data.get("absent"):
            if self._existing(ctx):
                raise taken
            ctx.data["absent"] = True
            # A key pair is its user's, and a later update may run as another.
            ctx.data["user"] = ctx.props["user"] or ctx.cloud.access.user_id
            return Pending(0)
        body = {"name": name, "public_key": _public_key(ctx), "type": ctx.props["type"], "user_id": ctx.props["user"]}
        try:
            reply = ctx.cloud.post(
                "compute", "/os-keypairs", {"keypair": {k: v for k, v in body.items() if v}}, microversion=VERSION
            )
        except Conflict:
            if not self.find(ctx):
                raise taken from None
            reply = {"keypair": self._existing(ctx)}
        ctx.id = name
        return Done(_attributes(ctx, reply["keypair"]))

    def find(self, ctx: Context) -> list[str]:
        found = self._existing(ctx) if ctx.data.get("absent") else None
        return [found["name"]] if found and found["public_key"].strip() == _public_key(ctx).strip() else []

    def delete(self, ctx: Context) -> Result:
        if ctx.id is None:
            return Done()
        try:
            _own(ctx)
            ctx.cloud.delete("compute", f"/os-keypairs/{segment(ctx.id)}", **_as_owner(ctx))
        except NotFound as error:
            if error.kind == _TAKEN_OVER:
                ctx.notes.append(f"{error}. That key stays")
        except CloudError as error:
            if error.status != 403:
                raise
            raise Failed(
                f"Key pair {ctx.id} belongs to the user {_owner(ctx)}, and Nova lets only them or an admin delete it. "
                "Have one of them repeat this. To leave the key pair, give it deletion_policy: Retain, or delete the "
                "stack with `latent destroy --force`",
                "Forbidden",
            ) from None
        return Done()

    def read(self, ctx: Context) -> Mapping[str, Any]:
        try:
            return _attributes(ctx, _own(ctx))
        except CloudError as error:
            if error.status != 403 or not ctx.attributes:
                raise
            return ctx.attributes  # Another user's, and keys never change.

    def export(self, ctx: Context) -> dict[str, str]:
        return {"private_key": ctx.data["private_key"]} if "private_key" in ctx.data else {}

    def adopt(self, ctx: Context) -> Result:
        if "private_key" in ctx.step.given:
            ctx.data["private_key"] = ctx.step.given["private_key"]
        return Done(self.read(ctx))

    def survey(self, ctx: Context) -> dict[str, Any]:
        found, given = _fetch(ctx, str(ctx.id)), ctx.props["public_key"] or ""
        key = given if given.split() == found["public_key"].split() else found["public_key"].strip()
        return {"name": found["name"], "public_key": key, "type": found.get("type")}

    def discover(self, ctx: Context) -> Iterable[Found]:
        for each in ctx.cloud.list("compute", "/os-keypairs", "keypairs", microversion=VERSION):
            pair = each["keypair"]
            given = {"name": pair["name"], "public_key": pair["public_key"].strip(), "type": pair.get("type")}
            remark = "it is its user's in every project, so a copy needs another user or another name"
            yield Found(pair["name"], given, pair["name"], personal=True, remarks=(remark,))

    def _existing(self, ctx: Context) -> dict[str, Any] | None:
        try:
            return _fetch(ctx, ctx.props["name"])
        except NotFound:
            return None


def _owner(ctx: Context) -> str | None:
    """Of one that was adopted, only Nova's answer tells."""
    user: str | None = ctx.props["user"] or ctx.data.get("user") or (ctx.attributes.get("show") or {}).get("user_id")
    return user


def _as_owner(ctx: Context) -> dict[str, Any]:
    user = _owner(ctx)
    return {
        "microversion": VERSION,
        "params": {"user_id": user} if user not in (None, ctx.cloud.access.user_id) else {},
    }


def _fetch(ctx: Context, name: str) -> dict[str, Any]:
    found: dict[str, Any] = ctx.cloud.get("compute", f"/os-keypairs/{segment(name)}", **_as_owner(ctx))["keypair"]
    return found


def _own(ctx: Context) -> dict[str, Any]:
    """A key pair has no id but its name, under which someone may since have registered another key."""
    found = _fetch(ctx, str(ctx.id))
    known = ctx.attributes.get("public_key") or ctx.props["public_key"] or ctx.data.get("public_key")
    if known and known.split() != found["public_key"].split():
        raise NotFound(f"The name {ctx.id} now belongs to another key than the stack's", 404, _TAKEN_OVER)
    return found


def _public_key(ctx: Context) -> str:
    return str(ctx.props["public_key"] or ctx.data["public_key"])


def _attributes(ctx: Context, keypair: dict[str, Any]) -> dict[str, Any]:
    return {"show": keypair, "public_key": keypair["public_key"], "private_key": ctx.data.get("private_key", "")}


def generate(kind: str, name: str) -> tuple[str, str]:
    """The public and the private key. RSA, as Nova made them: Windows guests and old images take nothing else."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
    if kind == "ssh":
        public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    else:
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name[:16])])
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), now, now + datetime.timedelta(days=3650)
        ).add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        public = builder.sign(key, hashes.SHA256()).public_bytes(forms.Encoding.PEM)
    return public.decode(), private.decode()
