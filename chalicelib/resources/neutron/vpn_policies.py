"""How a VPN's two ends agree on keys, and protect traffic."""

from __future__ import annotations

from dataclasses import replace

from chalicelib.cloud.errors import Unavailable
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import DESCRIPTION, NAME, OWNER, NeutronType, echoed
from chalicelib.resources.rest import KEEP, Field, Listed
from chalicelib.resources.schema import integer, map_of, string

_MODES = ("", "-ctr", *(f"-{mode}-{size}" for mode in ("ccm", "gcm") for size in (8, 12, 16)))
LIFETIME = {
    "units": string("What the value counts.", default="seconds", allowed=("seconds", "kilobytes")),
    "value": integer("How many.", default=3600),
}
USUAL_LIFETIME = {key: rule.default for key, rule in LIFETIME.items()}
SUITE = {
    "auth_algorithm": string(
        "The hash. By default `sha1`, or `sha256` where Neutron no longer takes that.",
        allowed=("sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"),
    ),
    "encryption_algorithm": string(
        "The cipher.",
        default="aes-128",
        allowed=("3des", *(f"aes-{bits}{mode}" for mode in _MODES for bits in (128, 192, 256))),
    ),
    "pfs": string(
        "The Diffie-Hellman group.", default="group5", allowed=[f"group{number}" for number in (2, 5, *range(14, 32))]
    ),
    "lifetime": map_of("How long a key is used.", keys=LIFETIME),
}


class VpnPolicy(NeutronType, Listed):
    extension = "vpnaas"
    fields = {"auth_algorithm": Field(empty=KEEP), "lifetime": Field(empty=USUAL_LIFETIME)}
    usual = {"lifetime": USUAL_LIFETIME}

    def post(self, ctx: Context, body: Body) -> Body:
        """A Neutron that has dropped sha1 and 3des answers 500 to them, even where sha1 is its own default."""
        weak = [name for name in (body.get("auth_algorithm"), body["encryption_algorithm"]) if name in ("sha1", "3des")]
        try:
            return super().post(ctx, body)
        except Unavailable as error:
            if error.status != 500 or ("auth_algorithm" in body and not weak) or self.find(ctx):
                raise
        if weak:
            raise Failed(
                f"Neutron no longer takes {' or '.join(weak)}. Use sha256 and one of the aes ciphers", "BadRequest"
            )
        found = super().post(ctx, body | {"auth_algorithm": "sha256"})
        ctx.notes.append("Neutron refused its default, sha1, so the policy has sha256. The peer must have it too")
        return found


class IKEPolicy(VpnPolicy):
    """How a VPN's ends authenticate and agree on keys. Neutron changes none that a connection uses."""

    name = "OS::Neutron::IKEPolicy"
    path, envelope, plural = "/vpn/ikepolicies", "ikepolicy", "ikepolicies"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        **{name: replace(rule, update=True) for name, rule in SUITE.items()},
        "ike_version": string("The protocol's version.", default="v1", allowed=("v1", "v2"), update=True),
        "phase1_negotiation_mode": string("The first phase's mode.", default="main", allowed=("main",)),
    }
    attributes = {**echoed(properties, *properties), "tenant_id": OWNER}


class IPsecPolicy(VpnPolicy):
    """How a VPN protects its traffic."""

    name = "OS::Neutron::IPsecPolicy"
    path, envelope, plural = "/vpn/ipsecpolicies", "ipsecpolicy", "ipsecpolicies"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        **SUITE,
        "transform_protocol": string("The protocol.", default="esp", allowed=("esp", "ah", "ah-esp")),
        "encapsulation_mode": string("What is wrapped.", default="tunnel", allowed=("tunnel", "transport")),
    }
    attributes = {**echoed(properties, *properties), "tenant_id": OWNER}
