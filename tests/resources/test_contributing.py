"""The type that CONTRIBUTING.md shows must work as it stands."""

import re
import textwrap
from pathlib import Path

import pytest

from chalicelib.resources import registry
from chalicelib.resources.properties import normalise
from tests.resources import test_contract
from tests.resources.harness import Case


@pytest.fixture
def example(monkeypatch):
    text = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text()
    source, case = map(textwrap.dedent, re.findall(r"```python\n(.*?) *```", text, re.DOTALL))
    exec(source, module := {})
    kind, built_in = module["AddressGroup"](), registry.get
    monkeypatch.setattr(registry, "get", lambda name: kind if name == kind.name else built_in(name))
    return eval(case, {"Case": Case})


def test_the_example_validates(example):
    schema = registry.get(example.type).properties
    assert normalise(schema, example.props)[1] == []
    assert [each.path for each in normalise(schema, {"addresses": ["nowhere"]})[1]] == [("addresses", 0)]


@pytest.mark.real
def test_the_example_keeps_the_contract(example, bench):
    test_contract.plain_life(example, bench)
    test_contract.crashing_life(example, bench)
