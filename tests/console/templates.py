"""Small templates whose order and outcome a test decides."""

from tests.support.guest import hot, ref
from tests.support.heat import Stack


def step(*after, **properties):
    return {"type": "OS::Heat::TestResource", "depends_on": list(after), "properties": properties}


def gate(handle, *after):
    """It ends when its handle gets a signal."""
    properties = {"handle": ref(handle), "timeout": 600}
    return {"type": "OS::Heat::WaitCondition", "depends_on": list(after), "properties": properties}


def group(count, member, *after):
    properties = {"count": count, "resource_def": {key: member[key] for key in ("type", "properties")}}
    return {"type": "OS::Heat::ResourceGroup", "depends_on": list(after), "properties": properties}


def nested(heat, stack, *names):
    for name in names:
        found = heat.resources(stack)[name]
        stack = Stack(*next(each["href"] for each in found["links"] if each["rel"] == "nested").split("/")[-2:])
    return stack


DIAMOND = hot(top=step(), left=step("top"), right=group(2, step(), "top"), bottom=step("left", "right", "top"))
