from tools.compare_schemas import compare


def found(name, properties=None, attributes=()):
    theirs = {"properties": properties or {}, "attributes": dict.fromkeys(attributes)}
    return [(each.place.removeprefix(name).strip(), each.missing) for each in compare(name, theirs)]


def test_what_is_missing_is_found_at_any_depth():
    grant = {"type": "map", "schema": {"role": {"type": "string", "required": True}, "system": {"type": "string"}}}
    properties = {"roles": {"type": "list", "schema": {"*": grant}}, "options": {"type": "map"}}
    assert found("OS::Keystone::User", properties, ["name", "show", "last_seen"]) == [
        ("roles[].system", True),
        ("options", True),
        ("last_seen", True),
    ]


def test_a_missing_value_counts_and_another_default_is_a_note():
    severity = {"type": "string", "default": "grave", "constraints": [{"allowed_values": ["low", "grave"]}]}
    assert found("OS::Aodh::EventAlarm", {"severity": severity}) == [("severity", False), ("severity", True)]


def test_a_type_must_be_implemented_or_refused_by_name():
    assert found("OS::Senlin::Node") == [("", False)]
    assert found("OS::New::Thing") == [("", True)]
