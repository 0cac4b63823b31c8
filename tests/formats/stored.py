"""One recorded stack in a running server, and what can be asserted of any such stack."""

import json

import requests

from tests.formats import views
from tests.support.heat import Heat, Stack
from tests.support.waiting import until

# The types whose objects are named after their stack, and the cloud's word for each.
KINDS = {
    "OS::Nova::Server": "servers",
    "OS::Cinder::Volume": "volumes",
    "OS::Neutron::Net": "networks",
    "OS::Neutron::Subnet": "subnets",
    "OS::Neutron::Port": "ports",
}
COPIES = {"snapshot_image_id": "images", "backup_id": "backups"}


class Stored:
    def __init__(self, server, name, expected):
        self.heat, self.recorded, self._old_url = Heat(server), expected["stacks"][name], expected["url"]
        self.heat.timeout = 240  # Sixty stacks share the processor.
        self.stack = Stack(name, self.recorded["id"])

    def get(self, path):
        return self.heat.get(self.stack.path + path)

    def ids(self):
        return views.ids(self.heat, self.stack)

    def outputs(self):
        return self.heat.outputs(self.stack)

    def health(self):
        return self.get("/health")["health"]

    def cloud(self):
        return self.heat.server.control("GET", "objects/demo")

    def objects(self):
        return views.named_after(self.cloud(), self.stack.name)

    def rehosted(self, handed):
        """What a guest was handed, with the address that the server has now."""
        return json.loads(json.dumps(handed).replace(self._old_url, self.heat.server.url))

    def as_guest(self, method, url, body=None, token=None):
        reply = requests.request(method, self.rehosted(url), json=body, headers={"X-Auth-Token": token}, timeout=60)
        assert reply.status_code == 200, reply.text

    def apply_own_template(self, **more):
        self.heat.update(self.stack, **self.recorded["own"], **more)

    def plan(self):
        """The paths of the resources that its own template would change, by kind of change; and its other changes."""
        reply = self.heat.request("PUT", f"{self.stack.path}/preview?show_nested=true", self.recorded["own"])
        assert reply.status_code == 200, reply.text
        listed = reply.json()["resource_changes"]
        # An update always visits the owner of a nested stack.
        listed["updated"] = [each for each in listed["updated"] if each["changes"] or not each["nested"]]
        found = {
            kind: sorted("/".join(each["path"]) for each in listed[kind]) for kind in listed.keys() - {"unchanged"}
        }
        return {kind: each for kind, each in (found | {"stack": reply.json()["stack_changes"]}).items() if each}

    def ends(self, status):
        return self.heat.wait(self.stack, status)["stack_status_reason"]

    def awaits(self, read, value):
        until(lambda: read() == value, self.heat.timeout, lambda: f"{value!r} in place of {read()!r}")

    def awaits_event(self, text, times=1):
        def events():
            return views.events(self.heat, self.stack)

        until(lambda: sum(text in each for each in events()) == times, self.heat.timeout, lambda: f"{text}: {events()}")

    def is_as_recorded(self):
        assert views.state(self.heat, self.stack) == self.recorded["state"]
        assert (self.ids(), self.objects()) == (self.recorded["ids"], self.recorded["objects"])

    def keeps_its_ids(self, *, but=()):
        """Each resource that had an id in the recording has it still. Those named have another, or are gone."""
        now = self.ids()
        assert {name for name, old in self.recorded["ids"].items() if now.get(name) != old} == set(but)

    def keeps_its_objects(self):
        """With those that the cloud had made, and of which Latent had yet to hear."""
        assert self.objects().items() >= self.recorded["objects"].items()

    def has_its_earlier_ids(self):
        assert self.ids() == self.recorded["before"]["ids"]

    def has_its_port(self):
        ids = self.ids()
        assert [each["id"] for each in self.cloud()["ports"] if each["device_id"] == ids["server"]] == [ids["port"]]

    def row(self, kind, name):
        """The cloud's record of a resource's object."""
        wanted = self.ids()[name]
        (found,) = [each for each in self.cloud()[kind] if each["id"] == wanted]
        return found

    def has_its_history(self):
        recorded = self.recorded["events"]
        assert views.events(self.heat, self.stack)[: len(recorded)] == recorded
        operations = self.get("/history")["history"]
        assert operations and all(each["revision"] and each["action"] and each["time"] for each in operations)

    def matches_the_cloud(self):
        """Each resource and each copy in a snapshot has its object, and there is no other."""
        listed = views.resources(self.heat, self.stack).values()
        assert [each for each in listed if not each["resource_status"].endswith("_COMPLETE")] == []
        owned = {each["physical_resource_id"]: kind for each in listed if (kind := KINDS.get(each["resource_type"]))}
        for snapshot in self.get("/snapshots")["snapshots"]:
            for each in snapshot["data"]["resources"].values():
                owned |= {copy: COPIES[key] for key, copy in each["resource_data"].items() if key in COPIES}
        assert self.objects() == owned

    def is_gone(self):
        self.ends("DELETE_COMPLETE")
        assert sorted(self.objects()) == self.recorded.get("left", [])
