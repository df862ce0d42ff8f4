"""A fault at each step of a driver change, on each package manager. The hosts of a test take it together."""

import pytest

from lab import cutting
from lab.cutting import PAUSE, drop_connections, kill
from lab.driving import fingerprint, has_clean_packages, loaded_driver, stage_fault

NAMES = ("rtx3090-ubuntu2404", "rtx3090-rocky9", "rtx3090-leap15")
OLD, NEW = "580.196.11", "620.70.10"
UPGRADE = {"nvidia_driver_version": 620, "gpu_serial": 3}
NEW_MODULE = r"install (nvidia-dkms-open|kmod-nvidia-open-dkms|nvidia-open-driver-G07) (3:)?620"


@pytest.fixture(scope="module")
def started(stand_ins):
    return stand_ins(*NAMES)


@pytest.fixture
def lab(started):
    for name in NAMES:
        stage_fault(started.host(name), None)
        started.host(name).check_output("rm -f /run/paused-once")
    if any(started.host(name).run(f"grep {OLD} /sys/module/nvidia/version").rc for name in NAMES):
        assert set(started.play("site.yml", gpu_serial=3).statuses.values()) == {"changed"}
    return started


def everywhere(lab, look):
    return {name: look(lab.host(name)) for name in NAMES}


def assert_working(lab, version):
    assert everywhere(lab, loaded_driver) == dict.fromkeys(NAMES, version)
    assert everywhere(lab, has_clean_packages) == dict.fromkeys(NAMES, True)
    assert all(f"/{version}," in lab.host(name).check_output("dkms status") for name in NAMES)
    assert everywhere(lab, lambda host: host.check_output("modinfo -F version nvidia")) == dict.fromkeys(NAMES, version)
    assert everywhere(lab, lambda host: host.file("/var/lib/gpulab/way-back").exists) == dict.fromkeys(NAMES, False)


def driver_packages(host):
    return [line for line in fingerprint(host) if "nvidia" in line and "dnf/modules.d" not in line]


def wait_for(lab, command):
    everywhere(lab, lambda host: cutting.wait_for(host, command))


def wait_for_pause(lab, playbook):
    for name in NAMES:
        cutting.wait_for_pause(lab, name, playbook)


def test_the_download(lab):
    run = lab.play("site.yml", **UPGRADE, gpu_mirrors={"nvidia": f"{lab.variable('lab_site')}/lacking/common.*620"})
    assert run.statuses == dict.fromkeys(NAMES, "failed")
    assert all("could not download" in run.told(name) for name in NAMES)
    assert_working(lab, OLD)


def test_the_build(lab):
    before = everywhere(lab, driver_packages)
    everywhere(lab, lambda host: stage_fault(host, "build nvidia", "echo 'nv.c:7: error: no such field'; exit 2"))
    run = lab.play("site.yml", **UPGRADE)
    assert run.statuses == dict.fromkeys(NAMES, "failed")
    assert all("nv.c:7: error" in run.told(name) for name in NAMES)
    assert_working(lab, OLD)
    assert everywhere(lab, driver_packages) == before


@pytest.mark.parametrize(
    "pattern",
    [
        pytest.param(
            "remove (libnvidia-compute-580|nvidia-driver-cuda-libs|nvidia-compute-G06) (3:)?580", id="removal"
        ),
        pytest.param(NEW_MODULE, id="install"),
        pytest.param("load nvidia 620", id="after-the-reboot"),
    ],
)
def test_a_step_that_fails(lab, pattern):
    before = everywhere(lab, driver_packages)
    everywhere(lab, lambda host: stage_fault(host, pattern))
    assert lab.play("site.yml", **UPGRADE, nvidia_driver_reload="load" not in pattern).statuses == dict.fromkeys(
        NAMES, "rolled_back"
    )
    assert_working(lab, OLD)
    assert everywhere(lab, driver_packages) == before


def test_the_power_fails_during_the_install(lab):
    everywhere(lab, lambda host: stage_fault(host, NEW_MODULE, PAUSE))
    with lab.begin("site.yml", **UPGRADE) as playbook:
        wait_for_pause(lab, playbook)
        kill(playbook)
    everywhere(lab, lambda host: host.run("rm /etc/lab-faults; systemctl reboot --force --force"))
    wait_for(lab, "! ls /run/paused")

    run = lab.play("site.yml", **UPGRADE)

    assert (run.statuses, "interrupted" in run.told(NAMES[0])) == (dict.fromkeys(NAMES, "rolled_back"), True)
    assert_working(lab, OLD)


def test_a_second_run_stays_out_and_after_the_controller_is_killed_the_next_one_finishes(lab):
    everywhere(lab, lambda host: stage_fault(host, NEW_MODULE, PAUSE))
    with lab.begin("site.yml", **UPGRADE) as playbook:
        wait_for_pause(lab, playbook)
        second = lab.play("site.yml", **UPGRADE)
        kill(playbook)
    assert second.statuses == dict.fromkeys(NAMES, "deferred")
    assert "Another run is changing this host" in second.told(NAMES[0])
    everywhere(lab, lambda host: host.check_output("rm /etc/lab-faults /run/paused; flock /run/gpulab/working true"))

    assert lab.play("site.yml", **UPGRADE).statuses == dict.fromkeys(NAMES, "changed")
    assert_working(lab, NEW)


def test_the_connections_drop_during_the_install(lab):
    everywhere(lab, lambda host: stage_fault(host, NEW_MODULE, PAUSE))
    with lab.begin("site.yml", **UPGRADE) as playbook:
        wait_for_pause(lab, playbook)
        everywhere(lab, drop_connections)
        everywhere(lab, lambda host: host.check_output("rm /run/paused"))
    if playbook.returncode != 0:
        assert lab.play("site.yml", **UPGRADE).statuses == dict.fromkeys(NAMES, "changed")
    assert_working(lab, NEW)


def test_down_again_and_to_the_other_flavour(started):
    lab = started
    everywhere(lab, lambda host: stage_fault(host, None))
    lab.play("site.yml", **UPGRADE)
    assert_working(lab, NEW)
    assert lab.play("site.yml", nvidia_driver_module="proprietary", gpu_serial=3).statuses == dict.fromkeys(
        NAMES, "changed"
    )
    assert_working(lab, OLD)
    assert not any(
        everywhere(lab, lambda host: "Open" in host.file("/proc/driver/nvidia/version").content_string).values()
    )


def test_purge_and_converge_again(lab):
    assert lab.play("purge.yml", cuda_purge_confirm=True).statuses == dict.fromkeys(NAMES, "changed")
    assert everywhere(
        lab, lambda host: [line for line in fingerprint(host) if "nvidia" in line or "gpulab" in line]
    ) == {name: [] for name in NAMES}
    assert lab.play("site.yml").statuses == dict.fromkeys(NAMES, "changed")
    assert_working(lab, OLD)
