"""A driver change is cut at each of its phases, by a dropped connection and by a killed controller."""

import subprocess

import pytest

from lab.cutting import PAUSE, drop_connections, kill, wait_for, wait_for_pause
from lab.driving import has_clean_packages, loaded_driver, stage_fault
from lab.updates import add_boot_loader, offer_a_newer_kernel
from lab.vendor.kernel_updates import PENDING
from lab.vendor.systems import KERNELS

NAME = "rtx3090-ubuntu2404"
RELEASES = {580: "580.196.11", 620: "620.70.10"}
# Programs that tell the lab's faults when the collection runs them.
WRAPPER = """#!/bin/sh
sudo -n lab-fault "${0##*/} by $(id -un): $*" || exit
exec "$(PATH=/usr/sbin:/usr/bin; command -v "${0##*/}")" "$@"
"""
PHASES = {
    "download": "apt-get by root: .*--download-only => {pause}",
    "unpacking": "tar by root: --extract .*/staged/ => {pause}",
    "build": "build nvidia {new} => {pause}",
    "fetching the old": "apt-get by root: .* download .*nvidia => {pause}",
    "saving": "tar by root: --create => {pause}",
    "removal": "remove libnvidia-compute => {pause}",
    "switch": "install nvidia-dkms[^ ]* {new} => {pause}",
    "reload": "load nvidia {new} => {pause}",
    "proof": "modinfo by nobody => {pause}",
    "finish": "dpkg by root: --print-arch => ! grep -q 'phase.*installed' /var/lib/gpulab/state.json || {pause}",
    "undoing": "install nvidia-dkms[^ ]* {new} => exit 1\ntar by root: --extract .*modules.tar => {pause}",
}


def prepared(stand_ins, name):
    lab = stand_ins(name)
    assert lab.play("site.yml").statuses == {name: "changed"}
    host = lab.host(name)
    host.check_output("echo 'nobody ALL=(ALL) NOPASSWD: /usr/bin/lab-fault' > /etc/sudoers.d/faults")
    for program in ("apt-get", "dpkg", "tar", "modinfo"):
        host.check_output(f"echo %s > /usr/local/sbin/{program}; chmod +x /usr/local/sbin/{program}", WRAPPER)
    return lab


@pytest.fixture(scope="module")
def lab(stand_ins):
    return prepared(stand_ins, NAME)


def is_unfinished(host):
    return host.run("grep '\"change\"' /var/lib/gpulab/state.json").rc == 0


@pytest.mark.parametrize("cut", ["connection", "controller"])
@pytest.mark.parametrize("phase", PHASES)
def test_no_run_ends_well_on_an_unfinished_change_and_the_next_one_ends_on_a_working_driver(lab, phase, cut):
    host = lab.host(NAME)
    old = loaded_driver(host)
    (branch,) = (branch for branch, release in RELEASES.items() if release != old)
    # An earlier case has left the old driver's packages there, and they would not be fetched.
    host.check_output("rm -f /var/cache/apt/archives/*nvidia*")
    host.check_output(
        "rm -f /run/paused-once; echo %s > /etc/lab-faults", PHASES[phase].format(new=branch, pause=PAUSE)
    )

    with lab.begin("site.yml", nvidia_driver_version=branch) as playbook:
        wait_for_pause(lab, NAME, playbook)
        if cut == "connection":
            drop_connections(host)
        else:
            kill(playbook)
        host.check_output("rm /run/paused")
    stage_fault(host, None)

    if playbook.returncode == 0:
        assert (is_unfinished(host), loaded_driver(host)) == (False, RELEASES[branch])
    elif phase == "proof":
        assert is_unfinished(host), "a driver whose proof was lost is neither accepted nor rolled back"
        assert lab.play("report.yml").statuses == {NAME: "failed"}
    run = lab.play("site.yml", nvidia_driver_version=branch)
    is_undone = run.statuses[NAME] == "rolled_back"
    assert run.statuses[NAME] in ("changed", "converged") or (is_undone and phase == "undoing")
    assert (
        loaded_driver(host)
        == host.check_output("modinfo -F version nvidia")
        == (old if is_undone else RELEASES[branch])
    )
    assert (has_clean_packages(host), is_unfinished(host)) == (True, False)
    assert host.run("grep -rl /staged /etc/dkms").stdout == "", "DKMS would give a later build the old modules"


def test_a_patch_loses_its_power_with_the_new_kernel_installed_and_then_its_controller_after_the_reboot(stand_ins):
    name = NAME + "-1"
    lab = prepared(stand_ins, name)
    host, wishes = lab.host(name), {"gpu_mirrors": {"nvidia": lab.variable("lab_site") + "/ahead"}}
    add_boot_loader(host)
    offer_a_newer_kernel(host)

    def cut_at(pattern):
        host.check_output("rm -f /run/paused-once")
        stage_fault(host, pattern, PAUSE)
        with lab.begin("patch.yml", **wishes) as playbook:
            wait_for_pause(lab, name, playbook)
            kill(playbook)
        stage_fault(host, None)

    def after_another_run():
        status = lab.play("patch.yml", **wishes).statuses[name]
        assert (has_clean_packages(host), is_unfinished(host)) == (True, False)
        return status, host.check_output("uname -r"), loaded_driver(host)

    cut_at("install linux-modules-extra")
    host.run("systemctl reboot --force --force")
    wait_for(host, "! ls /run/paused")
    assert after_another_run() == ("rolled_back", KERNELS["ubuntu"], RELEASES[580])

    host.check_output("rm /var/log/boots")
    cut_at("modinfo by nobody")
    host.check_output("rm /run/paused")
    assert after_another_run() == ("changed", PENDING["ubuntu"], "580.210.03")
    assert host.check_output("wc -l < /var/log/boots") == "1"


def test_a_step_that_outlasts_the_wait_fails_the_run(lab):
    host = lab.host(NAME)
    (branch,) = (branch for branch, release in RELEASES.items() if release != loaded_driver(host))
    host.check_output("rm -f /run/paused-once")
    stage_fault(host, f"build nvidia {branch}", PAUSE)
    with lab.begin("site.yml", nvidia_driver_version=branch, gpu_package_lock_wait=1) as playbook:
        wait_for_pause(lab, NAME, playbook)
        drop_connections(host)
    host.check_output("rm /run/paused")
    assert playbook.returncode == 2
    assert lab.play("site.yml", nvidia_driver_version=branch).statuses == {NAME: "changed"}


def test_a_user_who_locks_all_that_can_be_opened_stalls_nothing(lab):
    host = lab.host(NAME)
    # As release 0.3.0 leaves it.
    host.check_output("chmod 644 /run/gpulab/working")
    locks = "".join(f"flock {path} " for path in ("/run/gpulab/working", "/run/gpulab", "/var/lib/gpulab"))
    command = [*lab.host(NAME, "student").backend.ssh, f"{locks} sh -c 'echo locked; exec cat'"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        assert user.stdout.readline() == b"locked\n"
        run = lab.play("site.yml", nvidia_driver_version="auto", cuda_toolkit_version="13.0")
    assert run.statuses == {NAME: "changed"}
    assert lab.host(NAME, "student").run("cat /run/gpulab/working").rc != 0
