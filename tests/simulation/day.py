"""A story that a test tells, with no fault but those that it asks for."""

from tests.simulation.history import Request
from tests.simulation.story import Plan, Story


class Day(Story):
    def __init__(self, patch):
        super().__init__(0, patch, Plan(calm=False, parts=(), moves=()))
        self.history.invariants, self.user.careful = [], True
        self.sleep, self.time = self.world.scheduler.sleep, self.world.time

    def create(self, minutes=60, **resources):
        body = {
            "template": {"heat_template_version": "wallaby", "description": "1", "resources": resources},
            "timeout_mins": minutes,
        }
        assert self.user.send(
            Request("CREATE", self.user.design), "POST", "/stacks", body | {"stack_name": self.user.stack.name}
        )

    def begin(self, service, kind, seconds, **more):
        """It spares the API, so that it can begin before the request."""
        weather = self.wire.weather[service] = kind(self.world, seconds, **more)
        meet = weather.meet
        weather.meet = lambda serve: None if self.world.scheduler.actor.name == "api" else meet(serve)
        return weather

    def show(self, name=None):
        path = f"/resources?name={name}" if name else "?resolve_outputs=false"
        reply = self.client.call("GET", self.user.path(path))[1]
        shown, prefix = (reply["resources"][0], "resource") if name else (reply["stack"], "stack")
        return shown[f"{prefix}_status"], shown[f"{prefix}_status_reason"]

    def ends(self, within=3600):
        end = self.time() + within
        while self.user.stack.busy and self.time() < end:
            self.sleep(1)
        return self.show()

    def count(self, kind):
        return len(self.ledger.db.all(kind))
