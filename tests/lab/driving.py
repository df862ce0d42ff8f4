"""Runs playbooks against a lab, and reaches its hosts, for the tests."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import testinfra
from testinfra.backend.base import BaseBackend

from . import hosts

CHECKOUT = Path(__file__).parent.parent.parent
PROGRAM = """
#include <cstdio>
#include <cudnn.h>
__global__ void nothing() {}
int main() { printf("%zu", cudnnGetVersion()); }
"""


class SshBackend(BaseBackend):
    """Unlike testinfra's own, it keeps no connection open, so it outlasts the host's reboots."""

    NAME = "lab"

    def __init__(self, port, user, sudo):
        self.ssh = hosts.ssh_command(port, user)
        super().__init__(f"{user}@{port}", sudo=sudo)

    def run(self, command, *args, **_kwargs):
        command = self.get_command(command, *args)
        done = subprocess.run([*self.ssh, command], capture_output=True, stdin=subprocess.DEVNULL, check=False)
        return self.result(done.returncode, self.encode(command), done.stdout, done.stderr)


def open_host(port, user="root"):
    return testinfra.host.Host(SshBackend(port, "admin" if user == "root" else user, sudo=user == "root"))


@dataclass
class Run:
    status: int
    output: str
    records: dict

    def __post_init__(self):
        print(self.output)

    @property
    def statuses(self):
        return {name: record["status"] for name, record in self.records.items()}

    def changed(self, host):
        return int(re.search(rf"^{host} +: ok=\d+ +changed=(\d+)", self.output, re.MULTILINE)[1])

    def told(self, host):
        return "\n".join(self.records[host]["messages"])

    def checks(self, host):
        return {check["id"]: check for check in self.records[host]["checks"]}


def ansible(program, *arguments, folder=CHECKOUT, **settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return subprocess.run(
        [Path(sys.executable).parent / program, *map(str, arguments)],
        cwd=folder,
        env={**environment, **{name: str(value) for name, value in settings.items()}},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


class Lab:
    def __init__(self, inventory, reports, wishes=hosts.WISHES):
        self.programs = Path(sys.executable).parent
        self._wishes = wishes
        self._inventory = inventory
        self._hosts = json.loads(inventory.read_text())["all"]["hosts"]
        self._reports = reports

    def host(self, name, user="root"):
        return open_host(self._hosts[name]["ansible_port"], user)

    def reboot(self, name):
        hosts.reboot(self._inventory.parent.name, name)

    def supervisor(self, name):
        return int((self._inventory.parent / name / "supervisor.pid").read_text())

    def cut_network(self, name):
        hosts.cut_network(self._hosts[name]["ansible_port"])

    def variable(self, name):
        """One that the stand-in site gives its hosts."""
        return next(variables[name] for variables in self._hosts.values() if name in variables)

    def begin(self, playbook, *options, **variables):
        """In the background, and in a process group of its own."""
        extra = json.dumps({**variables, "gpu_report_dir": str(self._reports.mktemp("report"))})
        command = [self.programs / "ansible-playbook", "-i", self._inventory, "-i", self._wishes, playbook, "-e", extra]
        return subprocess.Popen([*command, *options], cwd=CHECKOUT, stdin=subprocess.DEVNULL, start_new_session=True)

    def play(self, playbook, *options, installed_in=None, **variables):
        """With `installed_in`, from a copy of the collection there, away from the checkout and its ansible.cfg."""
        report = self._reports.mktemp("report")
        extra = json.dumps({**variables, "gpu_report_dir": str(report)})
        place = {"folder": report, "ANSIBLE_COLLECTIONS_PATH": installed_in} if installed_in else {}
        done = ansible(
            self.programs / "ansible-playbook",
            "-i",
            self._inventory,
            "-i",
            self._wishes,
            playbook,
            "-e",
            extra,
            *options,
            **place,
        )
        records = {path.stem: json.loads(path.read_text()) for path in report.glob("hosts/*.json")}
        return Run(done.returncode, done.stdout, records)

    def playbook_of(self, role, host, **keywords):
        """Beside the checkout's collections, where Ansible looks by itself."""
        folder = self._reports.mktemp("playbook")
        (folder / "collections").symlink_to(CHECKOUT / "collections")
        play = {"hosts": host, "gather_facts": False, "become": True, "roles": [f"gpulab.cuda.{role}"], **keywords}
        (folder / "role.yml").write_text(json.dumps([play]))
        return folder / "role.yml"

    def play_role(self, role, host, **variables):
        return self.play(self.playbook_of(role, host), installed_in=CHECKOUT / "collections", **variables)


def install_collection(source, folder):
    """From the built tarball, or from a git URL of the checkout's last commit."""
    if source == "tarball":
        built = ansible("ansible-galaxy", "collection", "build", "--output-path", folder)
        assert built.returncode == 0, built.stdout
        (location,) = folder.glob("*.tar.gz")
    else:
        subprocess.run(
            ["git", "-c", "safe.directory=*", "clone", "-q", "--bare", CHECKOUT, folder / "cuda.git"], check=True
        )
        location = f"git+file://{folder}/cuda.git"
    installed = ansible(
        "ansible-galaxy", "collection", "install", location, folder=folder, ANSIBLE_COLLECTIONS_PATH=folder
    )
    assert installed.returncode == 0, installed.stdout
    return folder


def bound_drivers(host):
    return host.check_output(
        "for card in /sys/bus/pci/devices/0000:0*.0; do basename $(readlink $card/driver); done"
    ).split()


def cudnn_of_a_students_program(student):
    """What `nvcc x.cu -lcudnn` in a login shell builds, and the cuDNN version that it prints."""
    script = "cd $(mktemp -d) && cat > x.cu && nvcc x.cu -lcudnn && env -i ./a.out"
    return student.check_output("printf %%s %s | bash --login -c %s", PROGRAM, script)


def module_calls(host):
    return int(
        host.check_output("journalctl --sync; journalctl -q -g '^Invoked with' -o cat | grep -c '^Invoked' || true")
    )


def is_untouched(host):
    """Merely reading rpm's database sets the time of its shared memory."""
    changes = host.check_output("lab-files | diff --ignore-matching-lines=rpmdb.sqlite-shm /run/lab-files - | head")
    print(changes)
    return changes == "" and host.file("/run/lab-files").size > 10**5


PACKAGES = "dpkg-query --show --showformat '${db:Status-Abbrev}${Package} ${Version}\\n'; rpm --query --all | sort"
SETTINGS = (
    "find /etc /usr/share/keyrings -type f ! -name ld.so.cache ! -path '/etc/lab-*' -exec sha256sum {} + | sort -k 2"
)


def fingerprint(host):
    """The packages with their holds, and every file of settings."""
    return host.check_output(f"{PACKAGES}; {SETTINGS}").splitlines()


def loaded_driver(host):
    return host.check_output("cat /sys/module/nvidia/version; nvidia-smi -q >/dev/null")


def has_clean_packages(host):
    """rpm keeps several keys and kernels under one name."""
    audit = "dpkg --audit; apt-get -qq check"
    if host.exists("rpm") and host.run("rpm --query kernel").rc == 0:
        twice = "rpm --query --all --queryformat '%{NAME}.%{ARCH}\\n' | grep -vE '^(gpg|kernel)' | sort | uniq -d"
        audit = f"rpm --verify --all --nofiles --noscripts 2>&1 || echo failed; {twice}"
    faults = host.check_output(audit)
    print(faults, end="")
    return faults == ""


def stage_fault(host, pattern, command="exit 1"):
    """For the stand-in packages: see tests/lab/stand_in/lab-fault. No pattern ends all faults."""
    host.check_output("echo %s > /etc/lab-faults", f"{pattern or 'nothing'} => {command}")


def versions(host):
    """Of the installed packages. Debian's own programs are debs also on a host that passes for an rpm system."""
    listed = host.check_output(
        "dpkg-query --show --showformat '${db:Status-Abbrev}${Package} ${Version}\\n' | sed -n 's/^.i //p';"
        "rpm --query --all --queryformat '%{NAME} %{VERSION}-%{RELEASE}\\n' 2>/dev/null | grep -v ^gpg-pubkey || true"
    )
    return dict(line.split() for line in listed.splitlines())


def package_changes(before, after):
    """Each package's new version, or None for one that went."""
    return {name: after.get(name) for name in {*before, *after} if before.get(name) != after.get(name)}


def planned_changes(plan):
    changes = {}
    for step in plan["steps"]:
        changes |= {**dict.fromkeys(step["packages"]["removed"]), **step["versions"]}
    return changes
