"""A stage's options, as .chalice/config.json remembers them. Nothing here calls AWS, and only `save` writes."""

from __future__ import annotations

import ipaddress
import json
import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from chalicelib.settings import keystone_v3, names
from infra import client_certificate

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / ".chalice" / "config.json"
# Ours, and Chalice's name for it.
FUNCTIONS = {"api": "api_handler", "plan": "plan", "act": "act", "park": "park", "sweep": "sweep", "health": "health"}
CALL_THE_CLOUD = ("api", "act")
SETTINGS_FROM_OUTPUTS = {"TABLE": "Table", "BUCKET": "Bucket", "KMS_KEY": "Key", "STATE_MACHINE": "StateMachine"}
# Each password, and the setting that names its user.
PASSWORDS = {
    "LATENT_TRUSTEE_PASSWORD": "LATENT_TRUSTEE_ID",
    "LATENT_STACK_DOMAIN_PASSWORD": "LATENT_STACK_DOMAIN_ADMIN",
}
_NOT_TYPED = {f"LATENT_{name}" for name in (*SETTINGS_FROM_OUTPUTS, "AUTH_URL", "CA_BUNDLE", "PARAMETERS")}


class Stage:
    """One stage of Chalice's configuration. An option that is None stays as it is, and an empty one is removed."""

    def __init__(self, config: dict[str, Any], name: str) -> None:
        self.name, self._config = name, config
        self.values: dict[str, Any] = config.setdefault("stages", {}).setdefault(name, {})
        self.variables: dict[str, str] = self.values.setdefault("environment_variables", {})
        self.own: dict[str, Any] = self.values.setdefault("latent", {})  # The options that are not Chalice's.
        # These go to Parameter Store, and leave the file when it is next saved.
        self.passwords = {key: value for key in PASSWORDS if (value := self.variables.pop(key, None))}
        self.files: dict[str, bytes] = {}  # To be saved with it, by their paths in the project.

    @classmethod
    def load(cls, name: str) -> Stage:
        try:
            return cls(json.loads(CONFIG.read_bytes()), name)
        except ValueError as error:
            raise click.ClickException(f"{CONFIG} is not JSON: {error}") from None

    def function_name(self, name: str = "api") -> str:
        return f"latent-{self.name}" + ("" if name == "api" else f"-{name}")

    def variables_of(self, name: str) -> dict[str, Any]:
        """With those that Chalice adds from the rest of the file."""
        shared = self._config.get("lambda_functions", {}).get(FUNCTIONS[name], {})
        levels = (self._config, shared, self.values, self.function(name))
        return {key: value for level in levels for key, value in level.get("environment_variables", {}).items()}

    def function(self, name: str) -> dict[str, Any]:
        values: dict[str, Any] = self.values.setdefault("lambda_functions", {}).setdefault(FUNCTIONS[name], {})
        return values

    def set_cloud(self, auth_url: str | None, ca_bundle: str | None, moved_from: str | None = None) -> None:
        if auth_url and "LATENT_STATE_MACHINE" in self.variables:
            self.require_same_cloud(self.variables.get("LATENT_AUTH_URL"), auth_url, moved_from)
        _set(self.variables, "LATENT_AUTH_URL", auth_url)
        if not self.variables.get("LATENT_AUTH_URL"):
            raise click.UsageError(f"The stage {self.name} is new: give the cloud's Keystone, as AUTH_URL=https://…/v3")
        inside = f"chalicelib/ca/{self.name}.pem"
        if ca_bundle:
            try:
                ssl.create_default_context(cafile=ca_bundle)
            except OSError as error:
                raise click.UsageError(f"CA_BUNDLE: {ca_bundle} is not a file of PEM certificates: {error}") from None
            self.files[inside] = Path(ca_bundle).read_bytes()
            if b"PRIVATE KEY-----" in self.files[inside]:
                raise click.UsageError(f"CA_BUNDLE goes into the package. Take the private key out of {ca_bundle}.")
        _set(self.variables, "LATENT_CA_BUNDLE", ca_bundle and inside)

    def require_same_cloud(self, known: str | None, wanted: str, moved_from: str | None) -> None:
        """Stored credentials must not be sent to another Keystone, nor resources be sought in another cloud."""
        if known and keystone_v3(known) not in (keystone_v3(wanted), keystone_v3(moved_from or "")):
            raise click.UsageError(
                f"The stage {self.name} holds the stacks of the cloud at {known}, and their credentials would be sent "
                f"to {wanted}. Choose another STAGE. If that cloud's Keystone has moved, add MOVED_FROM={known}"
            )

    def set_domain(self, domain: str | None, certificate: str | None) -> None:
        if bool(domain) != bool(certificate):
            raise click.UsageError("DOMAIN and CERTIFICATE (its ARN in Certificate Manager) go together.")
        custom = {"domain_name": domain, "certificate_arn": certificate, "tls_version": "TLS_1_2"}
        _set(self.values, "api_gateway_custom_domain", domain and custom)
        _set(self.variables, "LATENT_PUBLIC_URL", domain and f"https://{domain}")

    def set_vpc(self, subnets: str | None, groups: str | None) -> None:
        if bool(subnets) != bool(groups):
            raise click.UsageError("SUBNETS and SECURITY_GROUPS go together.")
        for name in CALL_THE_CLOUD:
            _set(self.function(name), "subnet_ids", subnets and names(subnets))
            _set(self.function(name), "security_group_ids", groups and names(groups))

    def set_concurrency(self, reserve: str | None) -> None:
        if reserve is None:
            return
        counts = {name: count for name, _, count in (part.partition("=") for part in reserve.split(",") if part)}
        if not all(name in FUNCTIONS and count.isdecimal() and int(count) for name, count in counts.items()):
            raise click.UsageError(f"RESERVE looks like api=100,plan=50. The functions are {', '.join(FUNCTIONS)}.")
        for name in FUNCTIONS:
            _set(self.function(name), "reserved_concurrency", int(counts.get(name, 0)))

    def set_settings(self, typed: Mapping[str, str]) -> None:
        for key, value in typed.items():
            if key in _NOT_TYPED:
                raise click.UsageError(f"make deploy sets {key} itself. docs/deploy.md has its options.")
            _set(self.passwords if key in PASSWORDS else self.variables, key, value)
        self.variables["LATENT_PARAMETERS"] = f"/latent/{self.name}"
        stored, key = f"/latent/{self.name}/client_cert", self.variables.pop("LATENT_CLIENT_KEY", "")
        if (certificate := self.variables.get("LATENT_CLIENT_CERT", stored)) != stored:
            self.passwords["LATENT_CLIENT_CERT"] = client_certificate.read(certificate, key)
            self.variables["LATENT_CLIENT_CERT"] = stored
        elif key:
            raise click.UsageError("LATENT_CLIENT_KEY goes with LATENT_CLIENT_CERT. Give both.")

    def set_throttle(self, rate: str | None) -> None:
        if rate and not (rate.isdecimal() and int(rate)):
            raise click.UsageError("THROTTLE is a number of requests a second, above 0.")
        _set(self.own, "throttle", rate and int(rate))

    def set_access(self, allow: str | None, endpoints: str | None, waf: str | None) -> None:
        try:
            _set(self.own, "allow", allow and [str(ipaddress.ip_network(each)) for each in names(allow)])
        except ValueError as error:
            raise click.UsageError(f"ALLOW is a list of networks, such as 203.0.113.0/24: {error}") from None
        if not all(re.fullmatch(r"vpce-[0-9a-f]+", each) for each in names(endpoints or "")):
            raise click.UsageError("VPC_ENDPOINTS is a list of ids, such as vpce-0123abcd.")
        _set(self.values, "api_gateway_endpoint_vpce", endpoints and names(endpoints))
        _set(self.values, "api_gateway_endpoint_type", endpoints and "PRIVATE")
        if "api_gateway_endpoint_vpce" in self.values and ("allow" in self.own or self.domain):
            raise click.UsageError("VPC_ENDPOINTS makes the API private, which goes with neither ALLOW nor DOMAIN.")
        policy = f"policy-{self.name}.json"
        _set(self.values, "api_gateway_policy_file", "allow" in self.own and policy)
        if networks := self.own.get("allow"):
            call = {"Effect": "Allow", "Principal": "*", "Action": "execute-api:Invoke", "Resource": "execute-api:/*"}
            statement = call | {"Condition": {"IpAddress": {"aws:SourceIp": networks}}}
            self.files[f".chalice/{policy}"] = json.dumps({"Version": "2012-10-17", "Statement": [statement]}).encode()
        _set(self.own, "waf", waf)

    def set_governance(self, tracing: str | None, boundary: str | None, tags: str | None) -> None:
        if tracing not in (None, "", "true", "false"):
            raise click.UsageError("TRACING is true or false.")
        _set(self.values, "xray", tracing and tracing == "true")
        if boundary and not re.fullmatch(r"arn:[\w-]+:iam::\w+:policy/\S+", boundary):
            raise click.UsageError("BOUNDARY is the ARN of an IAM policy.")
        _set(self.own, "boundary", boundary)
        pairs = [each.partition("=") for each in names(tags or "")]
        if not all(key and sign for key, sign, _ in pairs):
            raise click.UsageError("TAGS looks like team=cloud,cost-centre=12.")
        _set(self.values, "tags", tags and {key: value for key, _, value in pairs})

    @property
    def domain(self) -> dict[str, str]:
        return dict(self.values.get("api_gateway_custom_domain", {}))

    def save(self) -> None:
        for name, content in self.files.items():
            (ROOT / name).parent.mkdir(exist_ok=True)
            (ROOT / name).write_bytes(content)
        draft = CONFIG.with_suffix(".new")
        draft.write_text(json.dumps(self._config, indent=2) + "\n")
        draft.replace(CONFIG)

    def set_outputs(self, outputs: dict[str, str]) -> None:
        self.variables.update({f"LATENT_{name}": outputs[output] for name, output in SETTINGS_FROM_OUTPUTS.items()})
        # The dimension of every metric, by which the alarms tell one stage from another.
        self.variables["POWERTOOLS_SERVICE_NAME"] = f"latent-{self.name}"
        for name in FUNCTIONS:
            self.function(name)["iam_role_arn"] = outputs[f"{name.title()}Role"]


def _set(values: dict[str, Any], key: str, value: object) -> None:
    if value:
        values[key] = value
    elif value is not None:
        values.pop(key, None)
