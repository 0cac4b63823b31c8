"""Real services' answers, recorded once and played back, so that every type's contract runs without a cloud.

A tape holds one case's requests and answers. The writes divide it into periods. A read gets the answers that it had in
the current period, in turn, and then the last one again. So a type may poll more often, or less, than it did. But it
must send the same writes, or the tape has to be recorded again.

What a case needs is not played: the tape has each need as it was once it had been made.
"""

import contextlib
import gzip
import hashlib
import json
import random
import re
import time
import uuid
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import responses

FOLDER = Path(__file__).parent / "tapes"
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
MOST_REPEATS = 50

_varying = []
_ANSWER_HEADERS = re.compile(r"content-type|location|retry-after|x-(account|container|object|versions)-.*")
_REQUEST_HEADERS = re.compile(r"(x-)?openstack-.*version|x-(remove-)?(account|container|object|versions)-.*")
_REQUEST_ID = re.compile(r"x-.*(request|trans)-id")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+")


def varying(text):
    """Marks text in a case that differs from run to run, such as a unique name. A tape has a placeholder for it."""
    _varying.append(text)
    return text


class Live:
    """No tape."""

    paused = False  # A need is being made, which is not recorded.

    def now(self):
        return time.time()

    def new_id(self):
        return uuid.uuid4()

    def need(self, make, save, load):
        return make()


class Tape(Live):
    def __init__(self, name, case):
        self.path = FOLDER / f"{name}.json.gz"
        described = repr(case)
        self._varying = sorted((each for each in _varying if each in described), key=described.index)

    def _start(self, seed, began):
        self._seed, self._began, self._chance = seed, began, random.Random(seed)

    def now(self):
        return self._began

    def new_id(self):
        return uuid.UUID(int=self._chance.getrandbits(128), version=4)

    def _general(self, text):
        for number, each in enumerate(self._varying):
            text = text.replace(each, f"<varying {number}>")
        return text

    def _key(self, request):
        """The body and the headers appear only as a digest, so no password in them is kept."""
        url, body = urlsplit(request.url), request.body or ""
        body = body if isinstance(body, str) else body.decode(errors="surrogateescape")
        with contextlib.suppress(ValueError):
            body = json.loads(body)
        headers = {name.lower(): str(value) for name, value in request.headers.items()}
        rest = [body, sorted(each for each in headers.items() if _REQUEST_HEADERS.fullmatch(each[0]))]
        digest = hashlib.sha256(self._general(json.dumps(rest, sort_keys=True)).encode()).hexdigest()[:8]
        # Manila lists a share's rules by a POST.
        method = "GET" if body == {"access_list": None} else request.method
        return self._general(f"{method} {url.netloc}{url.path}?{urlencode(sorted(parse_qsl(url.query)))} {digest}")


def _is_read(key):
    return key.startswith(("GET", "HEAD"))


def shortened(calls):
    """Without most polls that saw nothing new. They go in fours, as a step may read twice and be called twice."""
    runs, latest = [], {}
    for place, call in enumerate(calls):
        if not _is_read(call[0]):
            latest = {}
        elif call[0] in latest and calls[latest[call[0]][-1]] == call:
            latest[call[0]].append(place)
        else:
            runs.append([place])
            latest[call[0]] = runs[-1]
    dropped = {place for run in runs for place in run[1 + (len(run) - 1) % 4 :]}
    return [call for place, call in enumerate(calls) if place not in dropped]


class Recorder(Tape):
    def __init__(self, name, case=None, secrets=()):
        super().__init__(name, case)
        self._start(random.getrandbits(64), round(time.time()))
        self._secrets = secrets
        self._needs, self._calls = [], []

    def _general(self, text):
        for secret in self._secrets:
            text = text.replace(secret, "redacted")
        return _PRIVATE_KEY.sub(r"\1redacted", super()._general(text))

    def new_id(self):
        return uuid.uuid4() if self.paused else super().new_id()

    def need(self, make, save, load):
        if self.paused:
            return make()
        self.paused = True
        try:
            made = make()
        finally:
            self.paused = False
        self._needs.append(json.loads(json.dumps(save(made))))
        return made

    @contextlib.contextmanager
    def running(self):
        """The tape is written only if what is inside passes."""
        with responses.RequestsMock(assert_all_requests_are_fired=False, response_callback=self._note) as network:
            for method in METHODS:
                network.add(responses.PassthroughResponse(method, re.compile(".*")))
            yield
        whole = {"seed": self._seed, "began": self._began, "needs": self._needs, "calls": shortened(self._calls)}
        self.path.write_bytes(gzip.compress(self._general(json.dumps(whole, indent=0)).encode(), mtime=0))

    def _note(self, reply):
        if not self.paused:
            headers = {name: value for name, value in reply.headers.items() if _ANSWER_HEADERS.fullmatch(name.lower())}
            headers |= {name: "0" for name in reply.headers if _REQUEST_ID.fullmatch(name.lower())}
            text = reply.content.decode(errors="surrogateescape")
            if "/auth/tokens" in reply.url:
                text = re.sub(r'("expires_at": ")\d{4}', r"\g<1>2996", text)
            self._calls.append([self._key(reply.request), reply.status_code, headers, text])
        return reply


class Player(Tape):
    def __init__(self, name, case=None):
        super().__init__(name, case)
        whole = json.loads(gzip.decompress(self.path.read_bytes()))
        self._start(whole["seed"], whole["began"])
        self._needs, self._period, self._repeats = self._particular(whole["needs"]), 0, 0
        self._unplayed, self._last, period = defaultdict(list), {}, 0
        for key, *answer in whole["calls"]:
            period += not _is_read(key)
            self._unplayed[key].append((period, answer))

    def _particular(self, value):
        return json.loads(re.sub(r"<varying (\d+)>", lambda match: self._varying[int(match[1])], json.dumps(value)))

    def need(self, make, save, load):
        assert self._needs, f"The case has a need that {self.path.name} lacks. Run `make record-types`"
        return load(self._needs.pop(0))

    @contextlib.contextmanager
    def running(self):
        with responses.RequestsMock(assert_all_requests_are_fired=False) as network:
            for method in METHODS:
                network.add_callback(method, re.compile(".*"), self._answer, content_type=None)
            yield

    def _answer(self, request):
        key = self._key(request)
        unplayed, self._repeats = self._unplayed[key], self._repeats + 1
        while _is_read(key) and unplayed and unplayed[0][0] < self._period:
            self._last[key] = unplayed.pop(0)[1]
        if unplayed and (unplayed[0][0] == self._period or not _is_read(key)):
            period, self._last[key] = unplayed.pop(0)
            self._period, self._repeats = max(period, self._period), 0
        if key not in self._last or self._repeats > MOST_REPEATS:
            sent = f"{request.method} {request.url} {request.body or ''}"
            raise AssertionError(f"{self.path.name} has no answer to {sent}. If that is right, run `make record-types`")
        status, headers, text = self._particular(self._last[key])
        return status, headers, text.encode(errors="surrogateescape")
