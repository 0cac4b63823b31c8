"""A virtual machine in QEMU. Its network reaches one loopback port of the host, and nothing else."""

import base64
import json
import os
import re
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.support.waiting import until

PATIENCE = 900
LATENT = "10.0.2.100:8004"  # Where a guest finds the service.
# Without address randomisation, QEMU translates a program once and not each time that it is run.
_KERNEL = (
    "root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet mitigations=off cryptomgr.notests norandmaps nokaslr "
    "init_on_alloc=0 nowatchdog tsc=reliable systemd.debug_shell=ttyS1 systemd.default_timeout_start_sec=600"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Machine:
    """`image` is one of those in image/roots.sh. `exposed` is a port of the guest's, which the host gets as `port`."""

    def __init__(self, image, latent_port, server_id=None, user_data=None, exposed=80):
        self._folder = tempfile.TemporaryDirectory(prefix="guest-")  # A socket's path must be short.
        self.folder, self.port, images = Path(self._folder.name), free_port(), Path(os.environ["LATENT_TEST_GUESTS"])
        network = f"user,restrict=on,ipv6=off,model=virtio-net-pci,hostfwd=tcp:127.0.0.1:{self.port}-:{exposed}"
        if latent_port:
            network += f",guestfwd=tcp:{LATENT}-cmd:socat -t60 - TCP:127.0.0.1:{latent_port}"
        command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none"]
        command += ["-kernel", images / "vmlinuz", "-append", _KERNEL, "-nic", network, "-device", "virtio-rng-pci"]
        command += ["-drive", f"file={self.folder}/disk,format=raw,if=none,id=root,cache=unsafe", "-no-reboot"]
        command += ["-device", "nvme,drive=root,serial=root", "-serial", f"file:{self.folder}/console"]
        command += ["-serial", f"unix:{self.folder}/shell,server=on,wait=off"]
        if user_data is not None:
            command += ["-drive", f"file={self._config_drive(server_id, user_data)},format=raw,if=virtio,readonly=on"]
        subprocess.run(["cp", "--sparse=always", f"{images / image}.img", self.folder / "disk"], check=True)
        (self.folder / "console").touch()  # It may be read before QEMU has opened it.
        self.process = subprocess.Popen(command)

    def _config_drive(self, server_id, user_data):
        latest = self.folder / "drive/openstack/latest"
        latest.mkdir(parents=True)
        (latest / "meta_data.json").write_text(json.dumps({"uuid": server_id, "hostname": "guest"}))
        (latest / "user_data").write_bytes(user_data)
        drive = self.folder / "drive.iso"
        subprocess.run(
            ["genisoimage", "-quiet", "-r", "-V", "config-2", "-o", drive, self.folder / "drive"], check=True
        )
        return drive

    @property
    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def run(self, script):
        """What a script prints, run by root's shell on the second serial port. It must succeed."""
        # Input is lost until the shell is there, so only a command that is harmless to repeat is repeated.
        until(lambda: self._ask("true", patience=15), PATIENCE, lambda: f"a shell:\n{self.console}")
        status, printed = self._ask(script, PATIENCE)
        assert status == 0, printed
        return printed

    def _ask(self, script, patience):
        assert self.process.poll() is None, "QEMU has ended"
        mark, said = uuid.uuid4().hex, b""
        decoded = f"echo {base64.b64encode(script.encode()).decode()} | base64 -d | sh -e"
        line = f"\n{decoded} >/run/said 2>&1; echo {mark} $? $(base64 -w0 /run/said).\n"
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(patience)
            try:
                link.connect(str(self.folder / "shell"))
                link.sendall(line.encode())
                while not (found := re.search(rf"{mark} (\d+) (\S*)\.".encode(), said)):
                    said += (heard := link.recv(65536))
                    assert heard, "QEMU has ended"
            except OSError:
                return None
        return int(found[1]), base64.b64decode(found[2]).decode()

    def cut_the_power(self):
        self.run("sync")
        self.process.kill()
        self._start_again()

    def reboot(self):
        self.run("(sleep 2; systemctl reboot) >/dev/null 2>&1 &")
        self._start_again()

    def _start_again(self):
        """A new QEMU boots much faster than one that has to forget all the code that it has translated."""
        self.process.wait(PATIENCE)
        self.process = subprocess.Popen(self.process.args)

    def stop(self):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()
            print(self.console)  # pytest shows it beside a failure.
        self._folder.cleanup()
