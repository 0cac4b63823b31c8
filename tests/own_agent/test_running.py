"""The agent against a stand-in for the service."""

import ast
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from chalicelib.resources.software import user_data
from tests.own_agent.conftest import AGENT
from tests.support.tls import Certificate
from tests.support.waiting import until

COUNTS = '#!/bin/sh\necho ran >>"$HOME/runs"\necho printed\n'
WAITS = COUNTS + 'until [ -e "$HOME/go" ]; do sleep 0.05; done\n'

# Cuts the power just before or after the Nth thing that the agent does, and then starts it afresh.
_DIES = """
import os, runpy, subprocess, sys
agent, fatal = runpy.run_path(sys.argv[2])["main"].__globals__, int(sys.argv[1])
def pass_by():
    with open(os.environ["HOME"] + "/passed", "a") as file:
        file.write(".")
        if file.tell() == fatal:
            file.flush()
            os.kill(first, 9)
            os._exit(1)
def watched(function):
    return lambda *args, **options: (pass_by(), function(*args, **options), pass_by())[1]
agent["stock_agent"] = lambda: None
if os.fork() == 0:
    first, subprocess.call = os.getpid(), watched(subprocess.call)
    agent.update(save=watched(agent["save"]), notify=watched(agent["notify"]))
else:
    print("It ended with", os.wait()[1], flush=True)
agent["main"](agent["Path"](sys.argv[3]))
"""
STEPS = [f"{when} {what}" for what in ("started", "script", "answer", "notify", "sent") for when in ("before", "after")]


class Service(HTTPServer):
    """`refusals` are the statuses of the next replies, by method. With 0 the connection is dropped."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.configs, self.received, self.refusals, self.polls = [], {}, {"GET": [], "PUT": []}, 0

    @property
    def settings(self):
        return {"collectors": ["request"], "request": {"metadata_url": self.url}, "polling_interval": 0.05}

    def offer(self, config, group="script", inputs=(), **more):
        name = str(len(self.configs))
        urls = {"signal_id": f"{self.url}/{name}", "signal_verb": "PUT", "progress_id": f"{self.url}/{name}.progress"}
        inputs = [*inputs, *({"name": f"deploy_{key}", "type": "String", "value": url} for key, url in urls.items())]
        self.configs.append({"id": name, "name": name, "group": group, "config": config, "inputs": inputs, **more})
        return name

    def answer(self, name):
        return until(lambda: self.received.get(name))[-1]

    def settle(self):
        """Waits until the agent has had the chance to do whatever else it would."""
        polls = self.polls
        until(lambda: self.polls > polls + 1)

    def handle_error(self, request, address):
        """The agent is killed in the middle of requests."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.polls += 1
        self._reply({"os-collect-config": self.server.settings, "deployments": self.server.configs})

    def do_PUT(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith(".progress") or not self.server.refusals["PUT"]:
            self.server.received.setdefault(self.path[1:], []).append(body)
        self._reply(None)

    def _reply(self, body):
        refusals = [] if self.path.endswith(".progress") else self.server.refusals[self.command]
        if status := refusals.pop(0) if refusals else 200:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(text := json.dumps(body))))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(host):
    with Service() as made:
        host.configure(made.settings)
        threading.Thread(target=made.serve_forever, args=[0.02]).start()
        yield made
        made.shutdown()


def test_it_is_python_3_6_and_leaves_most_of_the_user_data_to_the_user():
    ast.parse(AGENT.read_text(), feature_version=(3, 6))
    user_data.require_fit(user_data.for_software_config("x" * 36_000, {"os-collect-config": {}}, agent=True))


def test_scripts(host, service):
    given = {
        "text": ("String", "wörld $HOME"),
        "unset": ("String", None),
        "size": ("Number", 3),
        "map": ("Json", {"a": 1}),
    }
    inputs = [{"name": name, "type": kind, "value": value} for name, (kind, value) in given.items()]
    shows = 'echo "$text $unset $size $map $(umask)"; echo 1 >/dev/stderr; echo 2 >/dev/stderr; printf "\\377"'
    outputs = [{"name": "result"}, {"name": "absent"}]
    full = service.offer(f"#!/bin/sh\n{shows} >$heat_outputs_path.result; exit 4", inputs=inputs, outputs=outputs)
    saved = [
        service.offer(text) for text in ("echo hi", "\ufeff#!/bin/sh\r\necho hi\r\n", "\n#!/bin/bash\necho ${BASH:+hi}")
    ]
    part = {"actions": ["RESUME"], "tool": "script", "config": "echo hi"}
    action = [{"name": "deploy_action", "value": "RESUME"}]
    saved.append(service.offer({"configs": [{"actions": ["CREATE"]}, part]}, "component", action))
    wordy = service.offer("yes | head -c 3000000; echo the end")
    host.start()

    assert service.answer(full) == {
        "deploy_stdout": 'wörld $HOME None 3 {"a": 1} 0022\n',
        "deploy_stderr": "1\n2\n",
        "deploy_status_code": 4,
        "result": "\ufffd",
    }
    assert [service.answer(each)["deploy_stdout"] for each in saved] == ["hi\n"] * 4
    assert service.answer(wordy)["deploy_stdout"].endswith("the end\n")
    assert len(json.dumps(service.answer(wordy))) <= 950_000
    lasting = [each for each in host.state.rglob("*") if each.suffix != ".new"]  # The agent may be renaming those.
    others = [each.name for each in [host.state, *lasting] if each.stat().st_mode & 0o077]
    assert sorted(others) == ["metadata.json", "output.result"], "The agent did not make these"


def test_what_cannot_be_run_fails_by_name(host, service):
    expected = {
        service.offer("", "chef"): "no hook for the group chef",
        service.offer("", "../../bin/systemctl"): "no hook for the group ../../bin/systemctl",
        service.offer("#!/bin/nothing\n"): "lacks its interpreter, #!/bin/nothing",
        service.offer(
            "yes | head -c 999000 >$heat_outputs_path.big", outputs=[{"name": "big"}]
        ): "more than 950000 bytes",
    }
    host.start()
    for name, reason in expected.items():
        assert service.answer(name)["deploy_status_code"] == 1
        assert reason in service.answer(name)["latent_fault"]


def test_other_tools_and_hooks(host, service):
    host.install("bin/ansible-playbook", 'echo "$1 $2 $3"; cat "${5#@}" "$6" >&2')
    host.install("bin/puppet", 'echo "$4 $FACTER_who"; cat "$5" >"$FACTER_heat_outputs_path.seen"; exit 2')
    host.install("hooks/salt", """grep -q '"config": "state"' && echo '{"result": "salted"}'""")
    host.install("hooks/broken", "echo oops; exit 5")
    who, options = [{"name": "who", "value": "you"}], {"tags": "web"}
    names = [
        service.offer("playbook", "ansible", who, options=options),
        service.offer("manifest", "puppet", who, options=options, outputs=[{"name": "seen"}]),
        service.offer("state", "salt"),
        service.offer("", "broken"),
    ]
    host.start()
    ansible, puppet, salt, broken = map(service.answer, names)
    assert ansible["deploy_stdout"] == "--inventory localhost, --tags=web\n"
    assert json.loads(ansible["deploy_stderr"].removesuffix("playbook"))["who"] == "you"
    assert (puppet["deploy_stdout"], puppet["seen"], puppet["deploy_status_code"]) == (
        "--tags=web you\n",
        "manifest",
        0,
    )
    assert salt == {"result": "salted", "deploy_status_code": 0}
    assert (broken["deploy_stdout"], broken["deploy_status_code"]) == ("oops\n", 5)


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_any_step_runs_nothing_twice_and_loses_no_answer(host, service, step):
    name = service.offer(COUNTS)
    host.start("-c", _DIES, str(STEPS.index(step) + 1))
    until(lambda: "It ended with 9" in host.read("log"))
    service.answer(name)
    service.settle()
    cut_short = step in ("after started", "before script", "after script", "before answer")
    assert host.read("runs") == ("" if step in ("after started", "before script") else "ran\n")
    assert {each["deploy_status_code"] for each in service.received[name]} == {int(cut_short)}
    assert ("cut short" in service.answer(name).get("latent_fault", "")) == cut_short


def test_a_config_outlives_the_agent_and_its_output_is_reported(host, service):
    name = service.offer(WAITS)
    first = host.start()
    assert service.answer(f"{name}.progress")["deploy_stderr"] == ""
    until(lambda: host.read("state/runs/0/stdout"))
    first.kill()
    host.start()
    until(lambda: service.answer(f"{name}.progress")["deploy_stdout"] == "printed\n")
    (host.folder / "go").touch()
    assert (service.answer(name)["deploy_status_code"], host.read("runs")) == (0, "ran\n")


def test_a_daemon_that_keeps_the_output_open_delays_no_answer(host, service):
    name = service.offer('(until [ -e "$HOME/go" ]; do sleep 0.2; done; echo late; echo alive >"$HOME/runs") 2>&- &')
    host.start()
    assert service.answer(name)["deploy_status_code"] == 0
    (host.folder / "go").touch()
    until(lambda: host.read("runs") == "alive\n")


def test_a_service_that_is_down_for_a_while(host, service):
    service.refusals = {"GET": [0, 503, 429, 302, 404], "PUT": [0, 500, 429, 403, 307, 404, 0]}
    names = [service.offer(COUNTS), service.offer(COUNTS)]
    host.start()
    assert [service.answer(name)["deploy_stdout"] for name in names] == ["printed\n"] * 2
    service.settle()
    assert ([len(service.received[name]) for name in names], host.read("runs")) == ([1, 1], "ran\nran\n")
    assert "HTTP Error 302" in host.read("log"), "A redirect was followed"


def test_an_answer_that_can_never_be_taken_becomes_a_failure(host, service):
    service.refusals["PUT"] = [413]
    name = service.offer(COUNTS)
    host.start()
    assert "refused with status 413" in service.answer(name)["latent_fault"]


def test_it_checks_tls(host, service):
    certificate, context = Certificate(host.folder), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.chain, certificate.key)
    service.get_request = lambda: (context.wrap_socket(service.socket.accept()[0], server_side=True), "")
    service.url = service.url.replace("http:", "https:")
    host.configure(service.settings)
    name = service.offer(COUNTS)
    host.env["SSL_CERT_FILE"] = "/dev/null"
    distrustful = host.start()
    until(lambda: "CERTIFICATE_VERIFY_FAILED" in host.read("log"))
    distrustful.kill()
    assert service.polls == 0
    host.env["SSL_CERT_FILE"] = certificate.authority
    host.start()
    assert service.answer(name)["deploy_status_code"] == 0


def test_it_stands_aside_for_the_stock_agents(host, service):
    host.install("bin/systemctl", '[ "$1 $3" = "is-enabled os-collect-config" ]')
    assert (host.start().wait(60), service.polls) == (3, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"os-collect-config": {},}', "not valid JSON"),
        (b"", "not valid JSON: Expecting value: line 1 column 1"),
        (b'{"caf\xe9": 1}', "not valid JSON"),
        (b"[]", "no object named os-collect-config"),
        (b'{"os-collect-config": null}', "no object named os-collect-config"),
        (None, "No such file"),
    ],
)
def test_settings_that_it_cannot_read_are_named_with_the_cause(host, content, cause):
    path = host.state / "metadata.json"
    if content is not None:
        path.write_bytes(content)
    assert host.start().wait(60) == 1
    [said] = host.read("log").splitlines()
    assert said.startswith(f"Cannot use {path}: ") and cause in said
