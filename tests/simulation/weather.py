"""A service's bad day. Each kind meets a call, and returns the reply that takes the service's place, if any."""

import math

from chalicelib.cloud import client, transport

_PAGE = {"Content-Type": "text/html"}


class Weather:
    def __init__(self, world, seconds):
        self.world, self.until = world, world.time() + seconds
        self.refused = self.served = 0


class Outage(Weather):
    def meet(self, serve):
        self.refused += 1
        if self.world.rng.random() < 0.3:
            raise ConnectionRefusedError
        return 503, _PAGE, b"<h1>Service Unavailable</h1>"


class Hang(Weather):
    def meet(self, serve):
        """The call may take effect, and is never answered."""
        self.refused += 1
        if self.world.rng.random() < 0.5:
            serve()
        self.world.pause(transport.time_left(client.TIMEOUT))
        raise TimeoutError


class RateLimit(Weather):
    def __init__(self, world, seconds, gap=None):
        super().__init__(world, seconds)
        self._gap, self._next = gap or world.rng.choice([0.2, 2]), 0

    def meet(self, serve):
        if (wait := self._next - self.world.time()) > 0:
            self.refused += 1
            return 429, {**_PAGE, "Retry-After": str(math.ceil(wait))}, b"<h1>Too Many Requests</h1>"
        self.served, self._next = self.served + 1, self.world.time() + self._gap
        return None


KINDS = (Outage, Hang, RateLimit)
