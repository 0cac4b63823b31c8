"""Finds the files that a checkout keeps beside the package and a wheel keeps inside it."""

import functools
import importlib.util
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(name: str) -> Path:
    """`name` is the path in a checkout, such as `infra/state_machine.json`."""
    in_wheel = _PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / name


@functools.cache
def chalice_module() -> ModuleType:
    """`app.py`, loaded by path: the name `app` may mean anything in a user's folder."""
    spec = importlib.util.spec_from_file_location("latent_app", shipped("app.py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
