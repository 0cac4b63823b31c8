"""Find a built-in type by name, loading only its own module.

Each folder of types has an `INDEX` in its `__init__`, from a type's name to "module:Class", and imports nothing there.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping

from chalicelib import resources
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.schema import Property

# The built-in type behind every resource whose type is a template file.
TEMPLATE_RESOURCE = "Latent::TemplateResource"
# And behind an OS::Heat::Stack that has an external_id. No template can name either.
EXTERNAL_STACK = "Latent::ExternalStack"
_HIDDEN = (TEMPLATE_RESOURCE, EXTERNAL_STACK)
# Heat keeps signals or cooldowns in these types' metadata, or hands it to members, so controls do not belong there.
HEAT_READS_METADATA = (
    "OS::Heat::WaitConditionHandle",
    "OS::Heat::UpdateWaitConditionHandle",
    "AWS::CloudFormation::WaitConditionHandle",
    "OS::Heat::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
    "AWS::AutoScaling::AutoScalingGroup",
    "AWS::AutoScaling::LaunchConfiguration",
)
# What must be known of a template before any type is loaded. These properties hold the types, or the definitions, of
# the resources inside a group or a nested stack.
MEMBERS = ("resource_def", "resource", "resources", "TemplateURL")
# These types read none of their properties, which may therefore name absent parameters and files.
STUBS = ("OS::Heat::None",)


@functools.cache
def _index() -> dict[str, str]:
    found = {}
    for family in pkgutil.iter_modules(resources.__path__, f"{resources.__name__}."):
        if family.ispkg:
            for name, place in importlib.import_module(family.name).INDEX.items():
                found[name] = f"{family.name}.{place}"
    return found


def names() -> list[str]:
    """Every type that a template can name."""
    return sorted(name for name in _index() if name not in _HIDDEN)


def exists(name: str) -> bool:
    return name not in _HIDDEN and name in _index()


def schemas(name: str) -> Mapping[str, Property]:
    return get(name).properties if exists(name) else {}


@functools.cache
def get(name: str) -> ResourceType:
    module, _, attribute = _index()[name].partition(":")
    resource_type: ResourceType = getattr(importlib.import_module(module), attribute)()
    return resource_type
