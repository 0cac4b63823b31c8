"""What every type that touches the cloud must do. The cases are in cases/; harness.py says how to write one."""

import gzip
import importlib
import re
from pathlib import Path

import pytest

from chalicelib.cloud.errors import NotFound
from chalicelib.resources import registry
from chalicelib.resources.importing import Discoverable, Importable
from chalicelib.resources.properties import differences, normalise
from chalicelib.resources.protocols import Checkable, HoldsData, Local
from chalicelib.resources.rest import agrees
from chalicelib.resources.schema import Props
from tests.resources.harness import SERVICE_TYPES, StepFailed
from tests.resources.recording import FOLDER

FAMILIES = [
    importlib.import_module(f"tests.resources.cases.{file.stem}")
    for file in sorted((Path(__file__).parent / "cases").glob("*.py"))
]
CASES = [case for family in FAMILIES for case in getattr(family, "CASES", ())]
ELSEWHERE = {name: why for family in FAMILIES for name, why in getattr(family, "COVERED_ELSEWHERE", {}).items()}


def test_every_type_has_a_case():
    covered = {case.type for case in CASES} | {name for name, why in ELSEWHERE.items() if why}
    assert [
        name for name in registry.names() if name not in covered and not isinstance(registry.get(name), Local)
    ] == []


def test_each_tape_has_a_case_and_no_secret():
    tapes = {each.name.removesuffix(".json.gz"): gzip.decompress(each.read_bytes()) for each in FOLDER.iterdir()}
    taped = {case.id for case in CASES if not (case.simulated or case.unrecorded)}
    assert tapes.keys() == taped | {"login-member", "login-admin"}
    # A Fernet token, a private key, or a path of the machine that the cloud ran on.
    telling = re.compile(rb"gAAAA|PRIVATE KEY-----\\+n\w|/(tmp|home|root|work)/")
    assert [name for name, text in tapes.items() if telling.search(text)] == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_contract(case, stage):
    with stage() as bench:
        require_service(case, bench)
        if case.admin:
            bench.login = bench.admin()
        bench.resolve([case.after, case.update, case.replace])
        plain_life(case, bench)
        if not case.replace:  # Or else the successor has had that life.
            crashing_life(case, bench)


def require_service(case, bench):
    kind = registry.get(case.type)
    for service in filter(None, (case.service, kind.service)):
        if not any(map(bench.cloud.endpoint, SERVICE_TYPES.get_all_types(service))):
            pytest.skip(f"The catalog has no {service} service")
    if kind.extension and not case.simulated:
        try:
            bench.cloud.get("network", f"/extensions/{kind.extension}")
        except NotFound:
            pytest.skip(f"Neutron lacks the extension {kind.extension}")


def plain_life(case, bench):
    subject = bench.create(case.type, case.props)
    first = subject.id
    assert first, "The create set no id"
    assert_as_wanted(subject, case, case.expect)
    if case.replace is not None:
        assert_importable(subject)
    if case.drift:
        assert_mended(subject, case.drift)

    if case.update:
        assert subject.update(case.update), "The case's update changes nothing"
        assert subject.id == first
        assert_as_wanted(subject, case, case.expect_updated)

    writes = len(subject.login.writes)
    assert not subject.update({})
    assert subject.login.writes[writes:] == [], "An update that changes nothing wrote to the cloud"

    if isinstance(subject.kind, HoldsData):
        with pytest.raises(StepFailed, match="no plan named"):
            subject.run("delete", warranted=False)
    if case.replace:
        replace(subject, case)
    subject.delete()
    assert_gone(subject, case)
    subject.delete()


def replace(old, case):
    """As the engine does it: the old one stays until the new one is made, unless it has what that needs."""
    new = old.bench.resource(case.type, old.given | case.replace)
    changed = differences(old.props, new.props)
    assert list(new.kind.replaces(new.context(old=old.props, changed=changed))), "The changes replace nothing"
    held = {key for each in old.claims() for key in each.filed_under()}
    if any(key in held for each in new.claims() for key in each.looks_under()):
        old.delete()
    crashing_life(case, old.bench, new)


def crashing_life(case, bench, subject=None):
    """Every step of the create and the delete loses its outcome once."""
    subject = subject or bench.resource(case.type, case.props)
    subject.create(crash=True)
    assert subject.id and set(subject.lost_ids) <= {subject.id}, "The create made a twin"
    assert subject.drift() == {}
    subject.delete(crash=True)
    assert_gone(subject, case)


def assert_importable(subject):
    """Another stack, with the same properties, would take it over and change nothing."""
    kind, heir = subject.kind, subject.bench.resource(subject.type, subject.given)
    heir.stored["id"] = subject.id
    if isinstance(kind, Importable):
        seen = kind.survey(heir.reading())
        assert seen, "The survey shows nothing"
        given = {name: value for name, value in heir.props.items() if value not in ([], {})}
        assert {name: seen[name] for name in given if name in seen and not agrees(given[name], seen[name])} == {}
    heir.run("adopt")
    assert heir.drift() == {}
    if isinstance(kind, Discoverable):
        heir.stored["id"], under = None, kind.listed_under[:1] if kind.listed_under else ()
        heir.props = Props({name: heir.props[name] for name in under})
        [found] = [each for each in kind.discover(heir.reading()) if each.id == subject.id]
        written = {name: value for name, value in found.properties.items() if value not in (None, "", [], {})}
        assert found.left_out or normalise(kind.properties, written)[1] == []
        assert subject.marker not in str(written)


def assert_mended(subject, changes):
    given, props = subject.given, subject.props
    subject.update(changes)
    subject.given, subject.props = given, props
    assert subject.repair() == changes.keys()
    assert subject.drift() == {}


def assert_as_wanted(subject, case, expected):
    assert subject.drift() == {}
    subject.run("check")
    assert subject.marker not in str(subject.stored["attributes"]), "An attribute shows the marker"
    for key, value in expected.items():
        path = key if isinstance(key, tuple) else (key,)
        assert subject.attribute(*path) == subject.bench.resolve(value), key
    if case.verify:
        case.verify(subject)


def assert_gone(subject, case):
    if not case.lasts and isinstance(subject.kind, Checkable):
        with pytest.raises(StepFailed):
            subject.run("check", retries=0)
