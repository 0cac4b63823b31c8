import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.heat import Heat, Stack
from tests.support.server import ROOT, without_login


class Project:
    """An empty project with a user of its own, and a shell in which that user is logged in."""

    def __init__(self, heat, folder):
        self.heat, self.cloud, self.folder = heat, heat.cloud, folder
        path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
        self._env = (
            without_login() | heat.login | {"LATENT_URL": heat.server.url, "PATH": path, "PYTHONPATH": str(ROOT)}
        )

    def sh(self, script, expect=0):
        """Line by line. A `latent` command that a busy cloud kept from starting is given again, as a user would."""
        return "".join(self._run(each, expect) for each in re.findall(r"(?ms)^for .*?^done$|^[^\n]+", script))

    def _run(self, line, expect):
        for _ in range(10):
            command = ["bash", "-e", "-c", line]
            done = subprocess.run(command, cwd=self.folder, env=self._env, capture_output=True, text=True, check=False)
            said = done.stdout + done.stderr
            print(f"$ {line}", said if "latent" in line else "", sep="\n", flush=True)
            if done.returncode == expect or not re.search("(?m)^Error: .* in time", said):
                break
        assert done.returncode == expect, said
        return said

    def objects(self):
        """By kind and id."""
        cloud, own = self.cloud, {"project_id": self.heat.project}
        listings = {
            "load balancer": cloud.load_balancer.load_balancers(**own),
            "server": cloud.compute.servers(),
            "key pair": cloud.compute.keypairs(),
            "volume": cloud.block_storage.volumes(),
            "floating ip": cloud.network.ips(**own),
            "router": cloud.network.routers(**own),
            "port": (each for each in cloud.network.ports(**own) if each.device_owner not in _SERVING),
            "subnet": cloud.network.subnets(**own),
            "network": cloud.network.networks(**own),
            "security group": (each for each in cloud.network.security_groups(**own) if each.name != "default"),
        }
        return {(kind, each.id): each for kind, listed in listings.items() for each in listed}

    def empty(self):
        """Whatever a failed test has left."""
        for each in sorted(self.heat.get("/stacks")["stacks"], key=lambda each: each["stack_name"] == "network"):
            stack = Stack(each["stack_name"], each["id"])
            self.heat.request("DELETE", f"{stack.path}/abandon")
            self.heat.wait(stack)
        for (kind, _), each in self.objects().items():
            if kind == "load balancer":
                self.cloud.load_balancer.delete_load_balancer(each, cascade=True)
                self.cloud.load_balancer.wait_for_delete(each)
            elif kind == "key pair":
                self.cloud.compute.delete_keypair(each)
        if self.objects():
            self.cloud.project_cleanup(dry_run=False, wait_timeout=240)


_SERVING = ("network:dhcp", "network:distributed")


@pytest.fixture
def new_project(latent, tmp_path):
    admin, made = Heat(latent).cloud, []

    def make():
        name, password = f"year-{uuid.uuid4().hex[:8]}", uuid.uuid4().hex
        project = admin.identity.create_project(name=name, domain_id="default")
        user = admin.identity.create_user(name=name, password=password, domain_id="default")
        admin.identity.assign_project_role_to_user(project, user, admin.identity.find_role("member"))
        login = latent.login() | {"OS_USERNAME": name, "OS_PROJECT_NAME": name, "OS_PASSWORD": password}
        login.pop("OS_PROJECT_ID", None)
        made.append((Project(Heat(latent, login), tmp_path), project, user))
        return made[-1][0]

    yield make
    for own, project, user in made:
        own.empty()
        for group in admin.network.security_groups(project_id=project.id):
            admin.network.delete_security_group(group)
        admin.identity.delete_user(user)
        admin.identity.delete_project(project)
