"""A host as a folder of files and a table of what its programs print."""

import os

from ansible_collections.gpulab.cuda.plugins.module_utils._host.machine import Machine
from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import MODPROBE, NOTICE
from ansible_collections.gpulab.cuda.plugins.module_utils._host.process import Outcome
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.observe import take_readings
from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.facts import interpret
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan

from .planning import DEBIAN_SOURCES

KERNEL = os.uname().release
DRIVER = "535.261.03"


class FakeHost:
    # Debian 12's driver is of a branch that has ended.
    overlooked = ("driver_unsupported",)

    def __init__(self, root):
        self.root = root
        self.answers = {}
        self.calls = []
        self.packages = {}
        self.write("/etc/os-release", 'ID=debian\nVERSION_ID="12"\nVERSION_CODENAME=bookworm\n')
        self.write("/etc/apt/sources.list", "deb http://mirror.test/debian bookworm main\n")
        self.write("/proc/sys/kernel/random/boot_id", "first-boot\n")
        self.write("/usr/bin/python3.11")
        self.add_kernel(KERNEL)

    def path(self, name):
        return self.root / name.lstrip("/")

    def write(self, name, text=""):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)
        self.path(name).chmod(0o755 if "/bin/" in name else 0o644)

    def link(self, name, target):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).unlink(missing_ok=True)
        self.path(name).symlink_to(target)

    def answer(self, words, stdout="", rc=0, stderr=""):
        """For every command line that contains `words`. A later answer wins."""
        self.answers = {
            words: Outcome(rc, stdout, stderr),
            **{key: one for key, one in self.answers.items() if key != words},
        }

    def run(self, command, *_limits, sink=None):
        line = " ".join(command)
        self.calls.append(line)
        unanswered = Outcome(90 if "pynvml" in line else 127, "", "")
        outcome = next((outcome for words, outcome in self.answers.items() if words in line), unanswered)
        if sink:
            sink(outcome.stdout.encode())
        return outcome._replace(stdout="") if sink else outcome

    def add_card(self, address, device, driver=None, kind="0x030000"):
        for name, value in (("vendor", "0x10de"), ("device", f"0x{device}"), ("class", kind)):
            self.write(f"/sys/bus/pci/devices/{address}/{name}", value + "\n")
        if driver:
            self.link(f"/sys/bus/pci/devices/{address}/driver", f"../../drivers/{driver}")

    def add_kernel(self, release):
        self.write(f"/boot/vmlinuz-{release}")
        self.write(f"/lib/modules/{release}/modules.dep")

    def add_package(self, name, version="1", files=(), **fields):
        self.packages[name] = {"Package": name, "Status": "install ok installed", "Version": version, **fields}
        stanzas = ("".join(f"{key}: {value}\n" for key, value in package.items()) for package in self.packages.values())
        self.write("/var/lib/dpkg/status", "\n".join(stanzas))
        self.write(f"/var/lib/dpkg/info/{name}.list", "".join(f"{file}\n" for file in files))
        for file in files:
            self.write(file)

    def add_toolkit(self, series, nvcc):
        self.write(f"/usr/local/cuda-{series}/bin/nvcc")
        self.answer(f"cuda-{series}/bin/nvcc", f"Cuda compilation tools, release {series}, V{nvcc}\n")

    def add_driver(self):
        """Debian's default branch, installed in full and not yet loaded."""
        for name in ("nvidia-kernel-dkms", "libcuda1", "nvidia-smi", "libnvidia-cfg1", "nvidia-persistenced"):
            self.add_package(
                name,
                f"{DRIVER}-1",
                [f"/usr/lib/nvidia/{name}"],
                Source="nvidia-graphics-drivers",
                Status="hold ok installed",
            )
        modules = ["updates/dkms/nvidia-current.ko", "updates/dkms/nvidia-current-uvm.ko"]
        self.write(f"/lib/modules/{KERNEL}/modules.dep", "".join(f"{module}:\n" for module in modules))
        for name in [*modules, "build/Makefile"]:
            self.write(f"/lib/modules/{KERNEL}/{name}")
        self.write(f"/var/lib/dkms/nvidia-current/{DRIVER}/source/dkms.conf")
        self.answer("modinfo", f"version:        {DRIVER}\nlicense:        NVIDIA\n")
        self.write(
            "/etc/apt/sources.list", "deb http://mirror.test/debian bookworm main contrib non-free non-free-firmware\n"
        )
        self.write(MODPROBE, NOTICE + "blacklist nouveau\noptions nouveau modeset=0\n")

    @property
    def machine(self):
        return Machine(str(self.root), self.run)

    def facts(self, **options):
        options = {"torch_path": "/opt/torch", "timeout": 1, "idle_command": None, **options}
        facts = interpret(take_readings(self.machine, options), SHIPPED)
        facts["findings"] = [one for one in facts["findings"] if one["id"] not in self.overlooked]
        return {**facts, "glibc": "2.36", "arch": "x86_64", "wsl": self.path("/dev/dxg").exists()}

    def findings(self):
        return {finding["id"]: finding for finding in self.facts()["findings"]}

    def plan(self, **wishes):
        return make_plan({"host": self.facts(), "installable_only": True, **DEBIAN_SOURCES, **wishes})
