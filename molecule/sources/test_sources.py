import json
import os
from pathlib import Path

import pytest

from lab.driving import bound_drivers, fingerprint, loaded_driver

DRIVERS = {
    "gtx1080ti-ubuntu2204-desktop": ("580.95.05", "proprietary", "nvidia", "nvidia-dkms-580"),
    "rtx5090-ubuntu2404": ("620.70.10", "open", "nvidia", "nvidia-dkms-open"),
    "rtx3090-mint22": ("595.91.07", "open", "distro", "nvidia-dkms-595-server-open"),
    "rtx3090-ubuntu2404-secureboot": ("595.91.07", "open", "distro", "linux-modules-nvidia-595-server-open-"),
    "h100-rocky9-nvswitch": ("580.196.11", "open", "nvidia", "kmod-nvidia-open-dkms"),
    "rtx3090-alma10": ("580.196.11", "open", "nvidia", "kmod-nvidia-open-dkms"),
    "rtx3090-leap15": ("580.196.11", "open", "nvidia", "nvidia-open-driver-G06"),
    "rtx3090-ubuntu2204-local": ("580.196.11", "open", "local_installer", "nvidia-dkms-580-open"),
    "rtx3090-ubuntu2404-runfile": ("620.70.10", "open", "runfile", ""),
    "rtx3090-debian12-containers": ("620.70.10", "open", "nvidia", "nvidia-kernel-open-dkms"),
}
UPGRADES = {
    "gtx1080ti-ubuntu2204-desktop": "apt-get --simulate dist-upgrade",
    "rtx3090-mint22": "apt-get --simulate dist-upgrade",
    "rtx3090-alma10": "dnf --assumeno upgrade",
    "rtx3090-leap15": (
        "zypper --non-interactive --quiet list-updates; zypper -n update --dry-run | grep -A1 'going to be'"
    ),
}
COMPILE = (
    "cd $(mktemp -d) && echo '__global__ void k() {} int main() { return __GNUC__; }' > x.cu && nvcc x.cu; "
    "./a.out; echo $? $(nvcc -V | grep -o 'release [0-9.]*') $(gcc -dumpversion)"
)


def record(name):
    """Of the second run."""
    return json.loads(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], f"report/hosts/{name}.json").read_text())


def in_login_shell(lab, script, name="rtx5090-ubuntu2404"):
    return lab.host(name, "student").check_output("bash --login -c %s", script)


@pytest.mark.parametrize("name", DRIVERS)
def test_the_driver_is_loaded_and_known_for_what_it_is(lab, name):
    version, module, source, package = DRIVERS[name]
    driver = record(name)["facts"]["driver"]
    assert (loaded_driver(lab.host(name)), driver["version"], driver["module"], driver["source"]) == (
        version,
        version,
        module,
        source,
    )
    assert (driver["package"] or "").startswith(package)
    assert bound_drivers(lab.host(name))[0] == "nvidia"


@pytest.mark.parametrize("name", [*DRIVERS, "rtx3090-wsl"])
def test_a_healthy_host_is_converged_and_proved_with_no_fault_found(name):
    assert (record(name)["status"], {check["status"] for check in record(name)["checks"]}) == ("converged", {"passed"})
    found = [finding["id"] for finding in record(name)["facts"]["findings"] if finding["severity"] != "info"]
    # The desktop asks for an older release.
    assert found == (["driver_outdated"] if name.endswith("desktop") else [])


@pytest.mark.parametrize("name", UPGRADES)
def test_an_upgrade_of_everything_leaves_the_driver(lab, name):
    host = lab.host(name)
    changes = [line for line in host.run(UPGRADES[name]).stdout.splitlines() if line.startswith(("Inst", "Remv", " "))]
    assert not [
        line for line in changes if "nvidia" in line and (name != "gtx1080ti-ubuntu2204-desktop" or line[0] != " ")
    ]


def test_a_desktop_has_the_display_driver_and_its_options_and_a_server_has_none(lab):
    desktop = lab.host("gtx1080ti-ubuntu2204-desktop")
    assert desktop.package("xserver-xorg-video-nvidia-580").is_installed
    assert "NVreg_EnableGpuFirmware=0" in desktop.file("/sys/module/nvidia/options").content_string
    assert "xserver" not in lab.host("rtx5090-ubuntu2404").check_output("dpkg-query --show")


def test_branches_are_chosen_as_each_system_does(lab):
    assert "620*" in lab.host("rtx5090-ubuntu2404").file("/etc/apt/preferences.d/nvidia-driver-pin").content_string
    assert (
        "stream=580-open"
        in lab.host("h100-rocky9-nvswitch").file("/etc/dnf/modules.d/nvidia-driver.module").content_string
    )
    assert "nvidia-kmod-common-3:580.196.11" in lab.host("rtx3090-alma10").check_output("dnf versionlock list")


def test_fabric_manager_runs_only_beside_an_nvswitch(lab):
    service = lab.host("h100-rocky9-nvswitch").service("nvidia-fabricmanager")
    assert (service.is_enabled, service.is_running) == (True, True)
    assert lab.host("rtx3090-alma10").run("rpm --query nvidia-fabricmanager").rc == 1


def test_under_secure_boot_nothing_is_built(lab):
    host = lab.host("rtx3090-ubuntu2404-secureboot")
    assert (host.check_output("modinfo -F signer nvidia"), host.check_output("dkms status")) == ("Distribution", "")
    assert host.package("linux-modules-nvidia-595-server-open-generic").is_installed


def test_wsl_gets_a_toolkit_and_no_driver(lab):
    host = lab.host("rtx3090-wsl")
    assert "nvidia" not in host.check_output("dpkg-query --show; ls /etc/modprobe.d")
    assert "/wsl-ubuntu/" in host.file("/etc/apt/sources.list.d/gpulab-nvidia.sources").content_string


def test_a_named_update_has_its_own_components_and_a_smaller_set_no_more(lab):
    assert lab.host("rtx5090-ubuntu2404").package("cuda-cudart-13-0").version == "13.0.88-1"
    for name in ("h100-rocky9-nvswitch", "rtx3090-leap15"):
        assert "-13.0.88-" in lab.host(name).check_output("rpm --query cuda-cudart-13-0")
    assert not lab.host("rtx3090-mint22").file("/usr/local/cuda/bin/nvcc").exists
    assert [check["id"] for check in record("rtx3090-mint22")["checks"]] == [
        "kernel_module",
        "driver_libraries",
        "cuda_runtime",
    ]


def test_each_nvcc_compiles_with_its_gcc_while_the_system_keeps_its_own(lab):
    assert in_login_shell(lab, COMPILE) == "11 release 13.0 12"
    assert in_login_shell(lab, f". /etc/gpulab/cuda-13.1.sh; {COMPILE}") == "11 release 13.1 12"
    assert in_login_shell(lab, "module load cuda/13.1; which nvcc; echo $CUDA_HOME").split() == [
        "/usr/local/cuda-13.1/bin/nvcc",
        "/usr/local/cuda-13.1",
    ]
    assert in_login_shell(lab, COMPILE, "h100-rocky9-nvswitch") == "11 release 13.0 12"


def test_switching_the_default_changes_nothing_else(lab):
    name = "rtx5090-ubuntu2404"
    host = lab.host(name)
    assert host.check_output("readlink -e /usr/local/cuda") == "/usr/local/cuda-13.0"
    before = fingerprint(host)
    assert lab.play("site.yml", "--limit", name, cuda_toolkit_version="13.1, 13.0").statuses == {name: "changed"}
    assert {line.split()[-1] for line in set(before) ^ set(fingerprint(host))} == {"/etc/profile.d/gpulab-cuda.sh"}
    assert host.check_output("readlink -e /usr/local/cuda") == "/usr/local/cuda-13.1"
    assert "release 13.1" in in_login_shell(lab, "nvcc -V")


def test_docker_has_the_runtime_and_keeps_its_settings(lab):
    host = lab.host("rtx3090-debian12-containers")
    settings = host.file("/etc/docker/daemon.json")
    assert (json.loads(settings.content_string)["storage-driver"], settings.mode) == ("vfs", 0o640)
    assert "nvidia" in lab.host("rtx3090-debian12-containers", "student").check_output(
        "docker info --format '{{json .Runtimes}}'"
    )
    assert "620.70.10" in host.file("/var/run/cdi/nvidia.yaml").content_string
