"""Runs a server's software deployments, in place of os-collect-config and heat-config.

Usage: python3 latent_agent.py FOLDER. The folder holds `metadata.json`, whose `os-collect-config` says where to poll.

It travels in user data and runs on the image's own Python, so it keeps to the standard library and to Python 3.6.

Each config gets a folder below `runs`, in which three files appear in turn. The agent may be killed at any moment.
  started   The config is never started again
  answer    How it ended. A config that has `started`, no answer and no process was cut short
  sent      The service has acknowledged the answer
"""
# ruff: noqa: UP006, UP035, UP045

import base64
import fcntl
import hmac
import json
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

Json = Dict[str, Any]

HOOKS = [os.environ.get("HEAT_CONFIG_HOOKS", ""), "/usr/libexec/heat-config/hooks", "/var/lib/heat-config/hooks"]
STOCK_AGENTS = ("os-collect-config", "heat-container-agent")
STANDS_ASIDE = 3  # The exit status after which systemd does not restart it.
MAX_ANSWER = 950_000  # Bytes, as heat-config-notify has it.
MAX_PROGRESS = 2000  # Bytes of each stream.
STREAMS = ("stdout", "stderr")


def log(message: object) -> None:
    print(ascii(str(message))[1:-1], flush=True)


def save(path: Path, value: Any) -> None:
    """Whole or not at all, and on the disk before it returns."""
    draft = path.with_suffix(".new")
    with draft.open("w") as file:
        json.dump(value, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(str(path.parent), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def load(path: Path) -> Any:
    return json.loads(path.read_bytes())


# Talking to the service.


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect could take a token to another host, or off TLS."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def call(method: str, url: str, body: Any = None, token: str = "") -> Tuple[Any, bytes]:
    """The reply's headers and body. Any status but a success raises."""
    handlers: List[urllib.request.BaseHandler] = [NoRedirects()]
    if url.startswith("https:"):
        handlers.append(urllib.request.HTTPSHandler(context=ssl.create_default_context()))
    headers = {"Content-Type": "application/json", **({"X-Auth-Token": token} if token else {})}
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers, method=method)
    with urllib.request.build_opener(*handlers).open(request, timeout=30) as reply:
        return reply.headers, reply.read()


def call_as(login: Json, method: str, verb: str, body: Any = None) -> bytes:
    """Log in, and call one of the resource's own routes."""
    user = {"id": login["user_id"], "password": login["password"]}
    identity = {"methods": ["password"], "password": {"user": user}}
    auth = {"auth": {"identity": identity, "scope": {"project": {"id": login["project_id"]}}}}
    headers, reply = call("POST", login["auth_url"] + "/auth/tokens", auth)
    urls = {each["type"]: each["endpoints"][0]["url"] for each in json.loads(reply)["token"]["catalog"]}
    path = f"/stacks/{login['stack_id']}/resources/{quote(login['resource_name'], safe='')}/{verb}"
    return call(method, urls["orchestration"] + path, body, headers["X-Subject-Token"])[1]


def signed_url(keys: Json) -> str:
    """Of DescribeStackResource, with version 2 of AWS's signature. It holds no time, so one URL serves for ever."""
    params = {
        "AWSAccessKeyId": keys["access_key_id"],
        "Action": "DescribeStackResource",
        "LogicalResourceId": keys["path"].partition(".")[0],
        "SignatureMethod": "HmacSHA256",
        "SignatureVersion": "2",
        "StackName": keys["stack_name"],
    }
    url, query = urlsplit(keys["metadata_url"]), urlencode(params, quote_via=quote)
    signed = hmac.new(keys["secret_access_key"].encode(), f"GET\n{url.netloc}\n{url.path}\n{query}".encode(), "sha256")
    return f"{keys['metadata_url']}?{query}&{urlencode({'Signature': base64.b64encode(signed.digest())})}"


def describe(keys: Json) -> str:
    return ElementTree.fromstring(call("GET", signed_url(keys))[1]).findtext("*/StackResourceDetail/Metadata") or ""


def poll(settings: Json) -> Any:
    """The server's metadata."""
    if "request" in settings["collectors"]:
        return json.loads(call("GET", settings["request"]["metadata_url"])[1])
    if "cfn" in settings["collectors"]:
        return json.loads(describe(settings["cfn"]))
    return json.loads(call_as(settings["heat"], "GET", "metadata"))["metadata"]


def notify(inputs: Json, answer: Json) -> None:
    if "deploy_signal_id" in inputs:
        call(inputs.get("deploy_signal_verb", "POST"), inputs["deploy_signal_id"], answer)
    elif "deploy_auth_url" in inputs:
        login = {name[len("deploy_") :]: value for name, value in inputs.items() if name.startswith("deploy_")}
        call_as(login, "POST", "signal", answer)


# Running one config.


def failure(why: str) -> Json:
    log(why)
    return {"deploy_stdout": "", "deploy_stderr": why + "\n", "deploy_status_code": 1, "latent_fault": why}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


class Run:
    def __init__(self, runs: Path, config: Json) -> None:
        self.config, self.folder = dict(config), runs / quote(config["id"], safe="")
        # heat-config spells a String input as Python does, so scripts test a missing one against "None".
        self.config["inputs"] = [
            {**each, "value": str(each.get("value")) if each.get("type") == "String" else each.get("value")}
            for each in config.get("inputs") or ()
        ]
        self.inputs = {each["name"]: each["value"] for each in self.config["inputs"]}
        self.options = config.get("options") or {}
        self.outputs = str(self.folder / "output")

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def finish(self) -> None:
        """Run the config, or wait for the process that does, until there is an answer."""
        self.folder.mkdir(parents=True, exist_ok=True)
        began, due, reported = time.monotonic(), 0.0, None
        while self.advance():
            elapsed = time.monotonic() - began
            if elapsed >= due:
                progress = {"latent_progress": sum(map(self.size, STREAMS)), **self.printed(MAX_PROGRESS)}
                if progress != reported and self.report(progress):
                    reported = progress
                due = elapsed + min(max(elapsed / 5, 2), 60)
            time.sleep(min(0.02 + elapsed / 20, 1))
        with suppress(ChildProcessError):
            os.wait()

    def advance(self) -> bool:
        """Whether it is running. The config's process holds the lock, and outlives an agent that is restarted."""
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            if self.has("started") and not self.has("answer"):
                answer = failure("The config was cut short, perhaps by a reboot. It is not run twice.")
                save(self.folder / "answer", {**answer, **self.printed(MAX_PROGRESS)})
            if self.has("answer"):
                return False
            if os.fork() == 0:
                try:
                    self.work()
                finally:
                    os._exit(0)
            return True

    def work(self) -> None:
        os.setsid()
        signal.signal(signal.SIGTERM, lambda *_: None)  # A script may end by asking for a reboot.
        log(f"Running {self.config.get('name')} in {self.folder}")
        save(self.folder / "started", self.config)
        try:
            answer = self.perform()
        except Exception as error:
            answer = failure(f"The config could not be run: {error}")
        limit = MAX_ANSWER
        while len(json.dumps(answer)) > MAX_ANSWER and limit:
            limit //= 2
            answer.update({f"deploy_{each}": as_text(answer.get(f"deploy_{each}"))[-limit - 1 :] for each in STREAMS})
        save(self.folder / "answer", answer if limit else failure(f"The outputs take more than {MAX_ANSWER} bytes."))

    def perform(self) -> Json:
        config = self.config
        if config["group"] == "component":
            action = self.inputs.get("deploy_action")
            part = next(each for each in config["config"]["configs"] if action in each["actions"])
            config.update(group=part["tool"], config=part["config"])
        group = config["group"] or ""
        name = "".join(each for each in group if each.isalnum() or each in "-_")
        hook = shutil.which(name, path=os.pathsep.join(filter(None, HOOKS)))
        if group == "script":
            status = self.script()
        elif hook:
            return self.hook(hook)
        elif group == "ansible" and shutil.which("ansible-playbook"):
            status = self.ansible()
        elif group == "puppet" and shutil.which("puppet"):
            status = self.puppet()
        elif group in ("ansible", "puppet"):
            return failure(f"The image has no {group}, which the group {group} needs. Install it first.")
        else:
            return failure(f"The image has no hook for the group {group}. A script needs group: script.")
        answer: Json = {}
        for output in config.get("outputs") or ():
            with suppress(FileNotFoundError):
                answer[output["name"]] = Path(f"{self.outputs}.{output['name']}").read_bytes().decode(errors="replace")
        return {**answer, **self.printed(MAX_ANSWER), "deploy_status_code": status}

    def script(self) -> int:
        # The kernel takes `#!` only as the first two bytes, and would take a carriage return as part of the path.
        text = as_text(self.config["config"]).lstrip("\ufeff \t\r\n")
        if text.partition("\n")[0].endswith("\r"):
            text = text.replace("\r\n", "\n")
        path = self.write("script", text if text.startswith("#!") else "#!/bin/sh\n" + text)
        os.chmod(path, 0o700)
        try:
            return self.execute([path], {**self.inputs, "heat_outputs_path": self.outputs})
        except FileNotFoundError:
            raise ValueError(f"the image lacks its interpreter, {text.splitlines()[0]}") from None

    def hook(self, path: str) -> Json:
        status = self.execute([path], {}, self.write("config.json", json.dumps(self.config)))
        with suppress(ValueError, TypeError):
            answer = {**load(self.folder / "stdout")}
            return {**answer, "deploy_status_code": answer.get("deploy_status_code") or status}
        return {**self.printed(MAX_ANSWER), "deploy_status_code": status}

    def ansible(self) -> int:
        variables = {**self.inputs, "heat_config_id": self.config["id"], "heat_outputs_path": self.outputs}
        command = ["ansible-playbook", "--inventory", self.options.get("inventory") or "localhost,"]
        command += self.flags(tags="--tags", skip_tags="--skip-tags", modulepath="--module-path")
        command += ["--extra-vars", "@" + self.write("variables.json", json.dumps(variables))]
        plugins = self.options.get("callback_plugins")
        environment = {"ANSIBLE_CALLBACK_PLUGINS": plugins} if plugins else {}
        return self.execute([*command, self.write("playbook.yaml", as_text(self.config["config"]))], environment)

    def puppet(self) -> int:
        if self.options.get("enable_hiera"):
            raise ValueError("enable_hiera needs heat-config's puppet hook in the image")
        facts = {**(self.inputs if self.options.get("enable_facter", True) else {}), "heat_outputs_path": self.outputs}
        command = ["puppet", "apply", "--color=false", "--detailed-exitcodes"]
        command += self.flags(tags="--tags", modulepath="--modulepath")
        command += [f"--{each}" for each in ("debug", "verbose") if self.options.get(f"enable_{each}")]
        command.append(self.write("manifest.pp", as_text(self.config["config"])))
        status = self.execute(command, {f"FACTER_{name}": value for name, value in facts.items()})
        return 0 if status == 2 else status  # 2 says that it changed something.

    def flags(self, **names: str) -> List[str]:
        return [f"{flag}={self.options[option]}" for option, flag in names.items() if self.options.get(option)]

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_bytes(text.encode())
        return str(self.folder / name)

    def execute(self, command: List[str], variables: Json, stdin: str = os.devnull) -> int:
        # Output goes through pipes, because `>/dev/stderr` would empty a file. `cat` stays for a daemon that keeps one.
        copies = []
        for name in STREAMS:
            with (self.folder / name).open("ab") as file:
                copies.append(subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file, stderr=subprocess.DEVNULL))
        given = {name.encode(): as_text(value).encode() for name, value in variables.items()}
        with open(stdin, "rb") as source:
            status = subprocess.call(
                command,
                stdin=source,
                stdout=copies[0].stdin,
                stderr=copies[1].stdin,
                cwd=str(self.folder),
                env={**os.environb, **given},
                preexec_fn=lambda: os.umask(0o022),
            )
        for copy in copies:
            with suppress(subprocess.TimeoutExpired):
                copy.communicate(timeout=2)
        return status

    def size(self, stream: str) -> int:
        return (self.folder / stream).stat().st_size if self.has(stream) else 0

    def printed(self, limit: int) -> Json:
        """The end of each stream."""
        ends = {f"deploy_{each}": "" for each in STREAMS}
        for name in filter(self.has, STREAMS):
            with (self.folder / name).open("rb") as file:
                file.seek(max(self.size(name) - limit, 0))
                ends[f"deploy_{name}"] = file.read(limit).decode(errors="replace")
        return ends

    def report(self, progress: Json) -> bool:
        try:
            if "deploy_progress_id" in self.inputs:
                call("PUT", self.inputs["deploy_progress_id"], progress)
        except Exception as error:
            log(f"Progress could not be reported: {error}")
            return False
        return True

    def send(self) -> None:
        try:
            notify(self.inputs, load(self.folder / "answer"))
        except urllib.error.HTTPError as error:
            if error.code in (400, 413):  # The same answer would be refused for ever.
                save(self.folder / "answer", failure(f"The config's answer was refused with status {error.code}."))
            raise
        save(self.folder / "sent", True)


# The loop.


def take_turn(folder: Path, metadata: Json) -> bool:
    """Send the answers that are owed, and run one config. Whether it ran one, after which the rest may be stale."""
    for config in metadata.get("deployments", ()):
        run = Run(folder / "runs", config)
        fresh = not run.has("answer")
        if fresh:
            run.finish()
        try:
            if not run.has("sent"):
                run.send()
        except Exception as error:
            log(f"The answer to {config.get('name')} will be sent again: {error}")
        if fresh:
            return True
    return False


def stock_agent() -> Optional[str]:
    for name in STOCK_AGENTS if shutil.which("systemctl") else ():
        for question in ("is-enabled", "is-active"):
            if subprocess.call(["systemctl", question, "--quiet", name], stderr=subprocess.DEVNULL) == 0:
                return name
    return None


def settings_in(path: Path) -> Json:
    try:
        held = load(path)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    settings = held.get("os-collect-config") if isinstance(held, dict) else None
    if not isinstance(settings, dict):
        raise ValueError("it has no object named os-collect-config")
    return settings


def main(folder: Path) -> int:
    os.umask(0o077)
    other = stock_agent()
    if other:
        log(f"Standing aside for {other}")
        return STANDS_ASIDE
    folder.chmod(0o700)
    path, pause = folder / "metadata.json", 0.25
    try:
        settings = settings_in(path)
    except (OSError, ValueError) as error:
        log(f"Cannot use {path}: {error}")
        return 1
    while True:
        try:
            metadata = poll(settings)
            if metadata["os-collect-config"] != settings:  # The server has been given another transport.
                settings = metadata["os-collect-config"]
                save(path, {"os-collect-config": settings})
            if take_turn(folder, metadata):
                pause = 0.25
        except Exception as error:
            log(f"Polling will go on: {type(error).__name__}: {error}")
        pause = min(pause, float(settings.get("polling_interval") or 30))
        time.sleep(pause)
        pause *= 1.5


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
