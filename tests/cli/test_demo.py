import io
import re
import subprocess
from types import SimpleNamespace

from rich.console import Console

from chalicelib.cli.progress import watch
from tests.support.server import ROOT, latent_command


def test_the_demo_creates_updates_heals_and_deletes_its_stack():
    done = subprocess.run(latent_command("demo", "--delay", 0), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    for line in ("Stack CREATE_COMPLETE", "hello from the server", ":8080/", "Stack DELETE_COMPLETE"):
        assert line in done.stdout
    created, updated, healed = re.findall(r"server_id +(\S+)", done.stdout)
    assert created == updated != healed


def test_a_guests_reason_is_shown_as_text():
    event = {"resource_name": "[red]wait", "physical_resource_id": "", "resource_status": "CREATE_FAILED"}
    event["resource_status_reason"] = "\x1b]0;title\x07"
    stack = SimpleNamespace(id="id", follow=lambda timeout: [[event]], learn_types=list, show=dict)
    stack.types = {"[red]wait": "OS::Heat::WaitCondition"}
    for terminal in (True, False):
        console = Console(file=io.StringIO(), force_terminal=terminal, width=100)
        watch(stack, console, 1)
        assert "[red]wait" in console.file.getvalue()
        assert "\x1b]" not in console.file.getvalue()
