"""A hidden parameter is in nothing that AWS keeps: no item, blob, log line or execution history."""

import base64
import contextlib
import json
import os
import sqlite3
import zlib

from tests.support.waiting import until

MARKER = "hidden-marker-5f1c9e7a"
# It takes the marker into properties, a nested stack, a config, a signal, an output and the cloud's refusal.
TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  secret: {type: string, hidden: true}
  large: {type: string, hidden: true}
  broken: {type: boolean, default: false}
resources:
  group: {type: OS::Neutron::SecurityGroup, properties: {name: {get_param: secret}}}
  config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: large}}}
  inner: {type: inner.yaml, properties: {plain: {get_param: secret}}}
  handle: {type: OS::Heat::WaitConditionHandle}
  refused:
    type: OS::Cinder::Volume
    condition: {get_param: broken}
    properties: {size: 1, availability_zone: {get_param: secret}}
outputs:
  secret: {value: {get_attr: [inner, plain]}}
"""
INNER = """
heat_template_version: 2021-04-16
parameters: {plain: {type: string}}
resources:
  value: {type: OS::Heat::Value, properties: {value: {get_param: plain}}}
outputs:
  plain: {value: {get_attr: [value, value]}}
"""


def readings(data):
    """All that can be read without the key. Bodies are compressed, so a plain search would pass with no encryption."""
    yield data
    for start in range(32):
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj().decompress(data[start:])


def stored(latent):
    """The items with their binary values decoded, and the blobs."""
    with contextlib.closing(sqlite3.connect(f"file:{latent.state}/aws.sqlite?mode=ro", uri=True)) as sql:
        items = [text for (text,) in sql.execute("SELECT item FROM items")]
        blobs = [body for (body,) in sql.execute("SELECT body FROM blobs")]
    bodies = [base64.b64decode(value["B"]) for text in items for value in json.loads(text).values() if "B" in value]
    assert bodies and blobs
    return [*(text.encode() for text in items), *bodies, *blobs]


def test_the_search_sees_through_compression():
    assert any(MARKER.encode() in each for each in readings(os.urandom(14) + zlib.compress(MARKER.encode() * 9)))


def test_a_hidden_parameter_is_kept_nowhere_in_the_clear(heat, latent):
    parameters = {"secret": MARKER, "large": MARKER + os.urandom(50_000).hex()}
    stack = heat.create(TEMPLATE, parameters=parameters, files={"inner.yaml": INNER})
    assert heat.cloud.network.get_security_group(heat.ids(stack)["group"]).name == MARKER
    heat.signal(stack, "handle", {"status": "SUCCESS", "data": MARKER, "reason": MARKER})
    failed = heat.update(stack, parameters={"broken": True}, expect="UPDATE_FAILED")
    assert "refused" in failed["stack_status_reason"] and MARKER not in failed["stack_status_reason"]
    kept = stored(latent)

    heat.delete(stack)
    until(lambda: sum(name.startswith(stack.id) for name in latent.histories()) > 1)
    kept += [*stored(latent), latent.log.read_bytes(), json.dumps(latent.histories()).encode()]
    assert stack.id in latent.log.read_text()
    assert [found[:200] for each in kept for found in readings(each) if MARKER.encode() in found] == []
