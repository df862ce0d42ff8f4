import json
import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver.cards import NVML_SCRIPT
from ansible_collections.gpulab.cuda.plugins.module_utils._host.busy import read_busy
from ansible_collections.gpulab.cuda.plugins.module_utils._host.process import run_program
from ansible_collections.gpulab.cuda.plugins.module_utils._host.system import SECURE_BOOT
from support.fake_host import DRIVER, KERNEL

SMI = "Driver Version : 561.17\nCUDA Version : 12.6\n"
SMI += "GPU 00000000:01:00.0\n Product Name : NVIDIA RTX Next\n Device Id : 0x268410DE\n"
PYNVML = """
from types import SimpleNamespace as Record
class NVMLError(Exception): pass
def nvmlInit(): pass
def nvmlDeviceGetCount(): return 1
def nvmlDeviceGetHandleByIndex(index): return index
def nvmlDeviceGetPciInfo(card): return Record(busId=b"00000000:01:00.0", pciDeviceId=0x220410DE)
def nvmlDeviceGetName(card): return b"NVIDIA GeForce RTX 3090"
def nvmlDeviceGetMemoryInfo(card): return Record(total=24 << 30)
def nvmlDeviceGetUUID(card): raise NVMLError()
def nvmlDeviceGetCudaComputeCapability(card): return 8, 6
def nvmlSystemGetDriverVersion(): return "535.261.03"
def nvmlSystemGetCudaDriverVersion(): return 12020
"""


def test_cards_come_from_the_bus_with_no_driver_and_no_tool(host):
    host.add_card("0000:01:00.0", "2204", "nouveau")
    host.add_card("0000:01:00.1", "1aef", kind="0x040300")
    host.add_card("0000:02:00.0", "102d", "vfio-pci", kind="0x030200")
    host.add_card("0000:03:00.0", "22a3", kind="0x068000")
    facts = host.facts()
    keys = ("name", "architecture", "compute_capability", "bound_driver", "usable")
    assert [tuple(gpu[key] for key in keys) for gpu in facts["gpus"]] == [
        ("GeForce RTX 3090", "Ampere", "8.6", "nouveau", True),
        ("Tesla K80", "Kepler", "3.7", "vfio-pci", False),
    ]
    assert (facts["driver"], facts["toolkits"], facts["cudnn"], facts["torch"]) == (None, [], [], None)
    assert list(host.findings()) == ["card_passed_through", "nouveau_bound", "driver_missing", "nvidia_smi_missing"]


def test_a_host_without_a_card_has_no_findings(host):
    assert (host.facts()["gpus"], host.findings()) == ([], {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [('ID="rocky"\nVERSION_ID="8.10"\n', ("rocky", "8.10")), ("ID=arch\n", ("arch", None)), ("", (None, None))],
)
def test_the_system(host, text, expected):
    host.write("/etc/os-release", text)
    assert tuple(host.facts()["os"][key] for key in ("id", "version")) == expected


@pytest.mark.parametrize(
    ("rc", "output", "finding", "evidence"),
    [
        (18, "Failed to initialize NVML: Driver/library version mismatch", "nvidia_smi_failed", "version mismatch"),
        (-11, "", "nvidia_smi_failed", "status -11 and no output"),
        (0, "\x00garbage", "nvidia_smi_failed", "garbage"),
        (None, "", "nvidia_smi_hung", "did not answer"),
        (0, SMI.replace(":01:", ":09:"), "card_not_seen", "0000:01:00.0"),
    ],
)
def test_a_bad_nvidia_smi_is_a_finding(host, rc, output, finding, evidence):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.write("/usr/bin/nvidia-smi")
    host.answer("bin/nvidia-smi", output, rc)
    assert evidence in host.findings()[finding]["message"]


def test_a_program_that_never_ends_is_stopped():
    assert run_program(["sh", "-c", "echo begun; sleep 600 & sleep 600"], 0.5)[:2] == (None, "begun\n")


def test_pynvml_is_preferred_to_nvidia_smi(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.write("/usr/bin/nvidia-smi")
    host.write("/pynvml.py", PYNVML)
    host.answer("pynvml", run_program([sys.executable, "-c", NVML_SCRIPT], folder=str(host.root)).stdout)
    facts = host.facts()
    assert (facts["gpus"][0]["memory_mib"], facts["gpus"][0]["uuid"], facts["driver"]["cuda"]) == (24576, None, "12.2")
    assert not [call for call in host.calls if "nvidia-smi" in call]


def test_procfs_serves_where_no_tool_does(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.write(
        "/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release"
    )
    host.write("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t Card\nGPU UUID: \t GPU-7\n")
    facts = host.facts()
    assert (facts["driver"]["loaded_version"], facts["driver"]["module"], facts["gpus"][0]["uuid"]) == (
        "580.95.05",
        "open",
        "GPU-7",
    )


def test_wsl_has_its_card_from_nvidia_smi(host):
    host.write("/dev/dxg")
    host.write("/usr/lib/wsl/lib/nvidia-smi")
    host.path("/usr/lib/wsl/lib/nvidia-smi").chmod(0o755)
    host.answer("nvidia-smi -q", SMI)
    facts = host.facts()
    assert (facts["gpus"][0]["compute_capability"], facts["driver"]["version"]) == ("8.9", "561.17")


def test_a_loaded_driver_that_differs_from_the_installed_one(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    host.write("/sys/module/nvidia/version", "535.247.01\n")
    assert f"535.247.01 is loaded and {DRIVER} is installed" in host.findings()["driver_version_mismatch"]["message"]


def test_a_newer_kernel_without_a_module(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    assert "module_missing" not in host.findings()
    host.add_kernel("99.0.0-1-amd64")
    assert "99.0.0-1-amd64, which boots next" in host.findings()["module_missing"]["message"]


def test_damage_to_packages(host):
    host.add_package(
        "libcublas11",
        files=["/usr/lib/a", "/usr/share/doc/b", "/usr/lib/moved"],
        Source="nvidia-cuda-toolkit",
        Depends="libc6 | other",
    )
    host.add_package("glibc", Provides="libc6 (= 2)", Depends="libgcc")
    host.add_package("dkms", Status="install ok half-configured")
    host.add_package("vim", files=["/usr/bin/vim"])
    host.write("/var/lib/dpkg/diversions", "/usr/lib/moved\n/usr/lib/a\nglx\n")
    for name in ("/usr/share/doc/b", "/usr/lib/moved", "/usr/bin/vim"):
        host.path(name).unlink()
    faults = [tuple(fault.values()) for fault in host.facts()["managed"]["damaged_packages"]]
    assert faults == [
        ("dkms", "driver", "state", "half-configured"),
        ("libcublas11", "toolkit", "dependency", "libgcc"),
    ]


def test_toolkits_and_cudnn_installed_by_hand(host):
    for series, nvcc in (("11.8", "11.8.89"), ("12.8", "12.8.93")):
        host.write(f"/usr/local/cuda-{series}/bin/nvcc")
        host.answer(f"cuda-{series}/bin/nvcc", f"Cuda compilation tools, release {series}, V{nvcc}\n")
    host.write("/usr/local/cuda-12.8/version.json", json.dumps({"cuda": {"version": "12.8.1"}}))
    host.write("/usr/local/cuda-notes/readme")
    host.link("/usr/local/cuda", "cuda-11.8")
    host.write("/usr/local/cuda-12.8/lib64/libcudnn.so.9.10.2")
    facts = host.facts()
    assert [(one["version"], one["default"]) for one in facts["toolkits"]] == [("11.8.0", True), ("12.8.1", False)]
    assert [(one["version"], one["path"]) for one in facts["cudnn"]] == [("9.10.2", "/usr/local/cuda-12.8")]


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("__version__ = '2.14.1+cu130'\ncuda: Optional[str] = '13.0'\n", "cu130"),
        ("__version__ = '2.14.1'\ncuda = None\n", "cpu"),
    ],
)
def test_torch_is_read_from_its_files(host, text, variant):
    host.write("/opt/torch/lib/python3.11/site-packages/torch/version.py", text)
    assert host.facts()["torch"] == {
        "version": "2.14.1",
        "variant": variant,
        "python": "3.11",
        "path": "/opt/torch",
        "source": None,
    }


def test_secure_boot(host):
    host.write(SECURE_BOOT, "\x06\x00\x00\x00\x01")
    host.answer("--test-key", "mok.pub is already enrolled", rc=1)
    assert (host.facts()["secure_boot"], host.facts()["dkms_key_enrolled"]) == (True, True)


def test_jobs_and_other_logins_make_a_host_busy_and_our_own_do_not(host):
    processes = [
        (10, "sshd", 1, 0, 54321),
        (11, "python3", 10, 7, 0),
        (12, "sudo", 10, 7, 54321),
        (20, "agetty", 1, 8, 0),
    ]
    processes += [
        (30, "nvidia-persiste", 1, 0, 100),
        (40, "train (2).py", 1, 0, 54322),
        (50, "bash", 1, 9, 54323),
        (60, "sshd", 1, 0, 54324),
    ]
    for pid, name, parent, terminal, uid in processes:
        host.write(f"/proc/{pid}/stat", f"{pid} ({name}) S {parent} 1 1 {terminal} 0")
        host.write(f"/proc/{pid}/status", f"Uid:\t{uid}\t{uid}\n")
    host.write("/proc/10/cmdline", "sshd: admin@pts/0")
    host.write("/proc/60/cmdline", "sshd: idle@notty")
    host.write("/dev/nvidia0")
    host.link("/proc/30/fd/3", "/dev/nvidia0")
    host.link("/proc/40/fd/3", "/dev/nvidia0")
    assert read_busy(host.machine, None, own_pid=11) == [
        {"kind": "gpu_job", "user": "54322", "pid": 40, "process": "train (2).py"},
        {"kind": "login", "user": "54323"},
    ]


def test_the_stamp_follows_the_stacks_files(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    before = host.facts()["managed"]["stamp"]
    assert host.facts()["managed"]["stamp"] == before
    host.write(f"/lib/modules/{KERNEL}/updates/dkms/nvidia-current.ko", "other")
    assert host.facts()["managed"]["stamp"] != before
