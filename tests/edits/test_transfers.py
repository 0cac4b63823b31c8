"""Resources pass from one root to another while functions are killed, and never belong to both."""

import json

import pytest

from tests.edits import sites
from tests.edits.templates import hot, ref
from tests.edits.trial import Stack

PARTS = {
    "net": {"type": "OS::Neutron::Net", "properties": {"name": "moving"}},
    "subnet": {"type": "OS::Neutron::Subnet", "properties": {"network": ref("net"), "cidr": "10.1.0.0/24"}},
    "disk": {"type": "OS::Cinder::Volume", "properties": {"name": "moving", "size": 1}},
}
FILES = {"parts.yaml": json.dumps(hot(PARTS))}
FAILS = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}


class Split:
    def __init__(self, site):
        self.site = site
        self.giver, self.taker = self._create("giver", {"old": {"type": "parts.yaml"}}), self._create("taker", {})
        self.ids = self.objects()
        assert len(self.ids) == 2

    def _create(self, name, resources):
        stack, body = Stack(self.site, name, "disks"), {"template": hot(resources), "files": FILES}
        stack.path = f"/stacks/{name}/{stack.send('POST', '/stacks', body | {'stack_name': name})[1]['stack']['id']}"
        stack.reaches("CREATE_COMPLETE", "The create")
        return stack

    def objects(self):
        listed = (
            self.site.get("network", "/networks")["networks"] + self.site.get("block_storage", "/volumes")["volumes"]
        )
        return {each["id"] for each in listed if each["name"] == "moving"}

    def do(self, stack, method, path, body, status):
        """A lost reply makes `send` ask again, which a busy stack refuses."""
        answer, reply = stack.send(method, stack.path + path, body)
        assert answer in (202, 204, 409), reply
        stack.reaches(status, path or method)

    def release(self, back=False):
        giver, taker, paths = (
            (self.taker, self.giver, {"new": "old"}) if back else (self.giver, self.taker, {"old": "new"})
        )
        self.do(giver, "POST", "/release", {"to": taker.name, "resources": paths}, "MOVE_COMPLETE")
        return lambda: self.do(taker, "POST", "/receive", {"from": giver.name, "resources": paths}, "MOVE_COMPLETE")

    def update(self, stack, resources, status="UPDATE_COMPLETE"):
        self.do(stack, "PUT", "", {"template": hot(resources), "files": FILES, "disable_rollback": False}, status)
        assert self.objects() == self.ids

    def delete(self, stack):
        self.do(stack, "DELETE", "", None, "DELETE_COMPLETE")
        return self.objects()


def halfway(split):
    split.release()
    assert split.delete(split.taker) == split.delete(split.giver) == split.ids


def all_the_way(split):
    split.release()()
    split.update(split.giver, {"old": {"type": "parts.yaml"}})
    split.update(split.taker, {})
    split.update(
        split.taker, {"new": {"type": "parts.yaml"}, "last": FAILS | {"depends_on": "new"}}, "ROLLBACK_COMPLETE"
    )
    split.update(split.taker, {"new": {"type": "parts.yaml"}})
    assert split.delete(split.giver) == split.ids and split.delete(split.taker) == set()


def there_and_back(split):
    split.release()()
    split.update(split.taker, {"new": {"type": "parts.yaml"}})
    split.release(back=True)()
    split.update(split.giver, {"old": {"type": "parts.yaml"}})
    assert split.delete(split.taker) == split.ids and split.delete(split.giver) == set()


@pytest.mark.parametrize("story", [halfway, all_the_way, there_and_back])
def test_only_its_one_owner_deletes_it(story):
    def play(site):
        split = Split(site)
        with site.roughly():
            story(split)

    sites.within(1, play)
