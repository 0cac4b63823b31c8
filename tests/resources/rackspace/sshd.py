"""SSH servers on loopback whose "machine" is a scratch folder, with stand-ins for system tools."""

import contextlib
import io
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import paramiko

from chalicelib.resources.rackspace import ssh
from tests.support.waiting import until

# All that its commands can find, so a real package manager is out of reach.
TOOLS = ["sh", "bash", "mkdir", "mv", "cp", "ln", "cat", "head", "chmod", "dirname", "setsid", "nohup", "sleep"]
STAND_INS = ["apt-get", "dnf", "cloud-init"]
NOBODY = 65_534
_CONFIG = """
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
AuthenticationMethods publickey
StrictModes no
LogLevel VERBOSE
SetEnv PATH={folder}/bin DESTDIR={folder}
Subsystem sftp internal-sftp
"""


class Machine:
    def __init__(self, folder):
        self.folder, self.home, self.bin = folder, folder / "root", folder / "bin"
        self.home.mkdir()
        self.bin.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        for name in STAND_INS:
            self.stand_in(name)
        self.authorized = ""
        self.new_host_key()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def stand_in(self, name, then="exit 0"):
        (self.bin / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"$DESTDIR/calls"\n{then}\n')
        (self.bin / name).chmod(0o755)

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def new_host_key(self):
        self._host_key = ssh.new_key()[0]

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                self._answer(self._listener.accept()[0])


class Paramiko(Machine):
    sessions = 0

    def _answer(self, link):
        transport = paramiko.Transport(link)
        transport.add_server_key(paramiko.Ed25519Key.from_private_key(io.StringIO(self._host_key)))
        transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Files)
        transport.start_server(threading.Event(), _Login(self))


class OpenSsh(Machine):
    """Debian's sshd, unpacked in `tools`. It has no privileges: nss_wrapper tells it that its own user is root."""

    def __init__(self, tools):
        super().__init__(Path(tempfile.mkdtemp()))  # Only their owner can enter pytest's folders.
        self.tools, self._daemons = tools, []
        self._owner = (os.getuid() or NOBODY, os.getgid() or NOBODY)
        self._write("passwd", "root:x:{}:{}::{}:/bin/sh\n".format(*self._owner, self.home))
        self._write("group", f"root:x:{self._owner[1]}:\n")
        self._write("sshd.log", "")
        self._write("sshd_config", _CONFIG.format(folder=self.folder))
        for place in (self.folder, self.home):
            os.chown(place, *self._owner)

    @property
    def sessions(self):
        return (self.folder / "sshd.log").read_text().count("Starting session")

    def close(self):
        super().close()
        for daemon in self._daemons:
            daemon.wait(30)
        for pid in self.home.glob(".latent/*/started/pid"):
            until(
                lambda pid=pid: (
                    (pid.parents[1] / "result").exists() or not Path("/proc", pid.read_text().strip()).exists()
                )
            )
        shutil.rmtree(self.folder)

    def _write(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o600)
        os.chown(self.folder / name, *self._owner)

    def _answer(self, link):
        self._write("host_key", self._host_key)
        self._write("authorized_keys", self.authorized)
        (wrapper,) = self.tools.glob("usr/lib/*/libnss_wrapper.so")
        env = {
            "LD_LIBRARY_PATH": str(wrapper.parent),
            "LD_PRELOAD": str(wrapper),
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }
        user = {} if os.getuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = [self.tools / "usr/sbin/sshd", "-i", "-f", "sshd_config", "-E", "sshd.log"]
        with link:
            self._daemons.append(subprocess.Popen(command, stdin=link, stdout=link, cwd=self.folder, env=env, **user))


class _Login(paramiko.ServerInterface):
    def __init__(self, machine):
        self.machine = machine

    def get_allowed_auths(self, username):
        return "publickey"

    def check_auth_publickey(self, username, key):
        known = username == "root" and key.get_base64() in self.machine.authorized
        return paramiko.common.AUTH_SUCCESSFUL if known else paramiko.common.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        self.machine.sessions += 1
        return paramiko.common.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        machine = self.machine
        env = {"HOME": str(machine.home), "PATH": str(machine.bin), "DESTDIR": str(machine.folder)}
        done = subprocess.run(["/bin/sh", "-c", command], cwd=machine.home, env=env, capture_output=True)
        channel.sendall(done.stdout)
        channel.shutdown_write()
        return True


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, login):
        self._home = login.machine.home

    def _inside(self, path):
        place = (self._home / path).resolve()
        assert place.is_relative_to(self._home.resolve())
        return place

    def open(self, path, flags, attr):
        handle = paramiko.SFTPHandle(flags)
        handle.writefile = self._inside(path).open("wb")
        return handle

    def stat(self, path):
        return paramiko.SFTPAttributes.from_stat(self._inside(path).stat())

    def posix_rename(self, old, new):
        os.replace(self._inside(old), self._inside(new))
        return paramiko.sftp.SFTP_OK
