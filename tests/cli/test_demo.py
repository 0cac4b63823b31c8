import re
import subprocess

from tests.support.server import ROOT, latent_command


def test_the_demo_creates_updates_heals_and_deletes_its_stack():
    done = subprocess.run(latent_command("demo", "--delay", 0), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    for line in ("Stack CREATE_COMPLETE", "hello from the server", "port=8080", "Stack DELETE_COMPLETE"):
        assert line in done.stdout
    created, updated, healed = re.findall(r"server_id +(\S+)", done.stdout)
    assert created == updated != healed
