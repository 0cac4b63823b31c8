"""Run the setup script on a server, detached, and look in now and then until it has finished."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib import resources

from chalicelib.cloud.supervision import supervisor
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.rackspace import ssh

PACKAGES = {"ubuntu": "apt", "debian": "apt", "fedora": "rpm", "centos": "rpm", "rhel": "rpm"}
_SCRIPTS = {"setup": ("cloud-init", "/root/heat-script.log"), "user": ("user_data", "/root/cfn-userdata.log")}

# A result may appear just after the first look for it, so the script's end is followed by another.
_LOOK = """umask 077; mkdir -p {folder} && cd {folder} || exit
if [ ! -d started ]; then echo latent: new
elif [ ! -f result ] && {{ [ ! -s started/pid ] || kill -0 "$(cat started/pid)"; }}; then echo latent: running
elif [ -f result ]; then echo latent: "$(cat result)"
else echo latent: lost; fi"""
_START = "setsid nohup sh {folder}/setup.sh {packages} </dev/null >/dev/null 2>&1 &"


def advance(ctx: Context, address: str, files: Callable[[], dict[str, str]]) -> str | None:
    """What is still awaited, or None once the scripts have succeeded."""
    key = ctx.data["private_key"]
    # A server made from another's snapshot has that one's folder too.
    folder = f".latent/{ctx.marker}-{ctx.step.serial}"
    try:
        if "host_key" not in ctx.state:
            # Stored before anything secret is sent.
            ctx.state["host_key"] = ssh.host_key(address, key)
            return "the setup script has not started"
        with ssh.session(address, key, ctx.state["host_key"]) as session:
            # A login script may print something first.
            said = session.run(_LOOK.format(folder=folder)).rpartition("latent: ")[2].split()
            if said == ["new"]:
                supervisor().before_change()
                script = (resources.files("chalicelib.resources.rackspace") / "setup.sh").read_text()
                seed = json.dumps({"instance-id": ctx.id})
                session.upload(folder, {**files(), "meta-data": seed, "setup.sh": script})
                session.run(_START.format(folder=folder, packages=PACKAGES[ctx.data["distro"]]))
    except ssh.NotReady as reason:
        return str(reason)
    logs = " and ".join(log for _, log in _SCRIPTS.values())
    match said:
        case ["done", "0"]:
            return None
        case ["new" | "running"]:
            return f"the scripts are still running. See {logs} on the server"
        case ["setup" | "user" as which, status]:
            name, log = _SCRIPTS[which]
            raise Failed(f"The {name} script exited with status {status[:10]}. See {log} on the server.")
        case ["lost"]:
            raise Failed(f"The scripts were cut short, perhaps by a reboot. See {logs} on the server.")
    return "root's shell did not run Latent's command"
