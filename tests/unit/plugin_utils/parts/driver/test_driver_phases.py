"""Every transition of a driver change: the plan chooses each action, and the host's own code notes each phase.

Only the package manager and the snapshot of the old driver are stand-ins.
"""

import contextlib
from unittest import mock

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver import change as on_host
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.state import read_state, update_state
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.change import INTERRUPTED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.health.kinds import CARD_OFF_THE_BUS
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.boot_loader import add_grub
from support.fake_host import DRIVER as OLD
from support.fake_host import KERNEL

NEW = "470.256.02"
LOADED = "/sys/module/nvidia/version"
SNAPSHOT = {"packages": {}, "runfile": None, "added": [], "settings": {}, "holds": []}


class PowerCut(BaseException):
    pass


class Rig:
    """Takes one action at a time, as the role does. `path` has each phase that the state file has been in."""

    def __init__(self, host, monkeypatch):
        self.host, self.path, self.done, self.unloadable, self.facts = host, ["none"], [], set(), {}
        self.wishes = {"driver": "470", "reboot": "when_needed", "roles": ["nvidia_driver"], "run": {"id": "one"}}
        self.packages = mock.Mock(driver=NEW, undone_on_failure=contextlib.nullcontext)
        self.packages.fetch.return_value = None, []
        self.packages.apply.side_effect = lambda *_: self.put_on_disk(NEW)
        self.packages.leftover_settings.return_value = set()
        self.snapshot = mock.Mock()
        self.snapshot.save.return_value = SNAPSHOT
        self.snapshot.restore.side_effect = lambda *_: self.put_on_disk(OLD)
        monkeypatch.setattr(on_host, "Transaction", lambda *_: self.packages)
        monkeypatch.setattr(on_host, "open_manager", lambda *_: self.packages)
        self.packages.holds = []
        self.packages.manager.machine = host.machine
        self.packages.manager.holds.return_value = set()
        self.prebuild = mock.MagicMock()
        monkeypatch.setattr(on_host, "Prebuild", lambda *_: self.prebuild)
        monkeypatch.setattr(on_host, "restore_settings", mock.Mock())
        monkeypatch.setattr(on_host, "rollback", self.snapshot)
        monkeypatch.setattr(on_host, "require_boot_space", mock.Mock())
        monkeypatch.setattr(on_host, "update_state", self.note)
        host.add_card("0000:01:00.0", "2204", "nvidia")
        host.add_driver()
        self.put_on_disk(OLD)
        self.load()

    def note(self, machine, entries):
        update_state(machine, entries)
        phase = read_state(machine).get("change", {}).get("phase", "none")
        if phase != self.path[-1]:
            self.path.append(phase)

    def put_on_disk(self, version):
        self.on_disk = version
        for name in list(self.host.packages):
            self.host.add_package(name, f"{version}-1", Source="nvidia-graphics-drivers", Status="hold ok installed")
        self.host.write(f"/var/lib/dkms/nvidia-current/{version}/source/dkms.conf")
        self.host.answer("modinfo", f"version:        {version}\nlicense:        NVIDIA\n")

    def load(self):
        if self.on_disk not in self.unloadable:
            self.host.write(LOADED, self.on_disk)

    def plan(self):
        facts = {**self.host.facts(), **self.facts}
        usual = {"installable_only": True, "driver_source": "distro", "done": self.done}
        return make_plan({"host": facts, **usual, **self.wishes})

    def next_action(self):
        return self.plan()["work"].get("nvidia_driver")

    def take(self, action):
        self.done.append(action["key"])
        machine, name = self.host.machine, action["next"]
        if name == "roll_back":
            on_host.roll_back(machine, action["driver"], action["cause"])
        elif name in ("replace", "finish"):
            getattr(on_host, name)(machine, action["driver"])
        elif name == "stage":
            on_host.stage(machine, action["driver"], print)
        elif name == "note":
            update_state(machine, action["entries"])
        elif name == "reload":
            self.load()
            update_state(machine, {"reload": {**action["driver"]["reload_note"], "trouble": None}})
        elif name == "reboot":
            self.load()
            self.host.write("/proc/sys/kernel/random/boot_id", f"boot-{len(self.done)}\n")

    def run(self, until=None):
        """The names of the actions taken."""
        taken = []
        while (action := self.next_action()) and action["next"] != until:
            taken.append(action["next"])
            self.take(action)
        return taken

    def start_another_run(self):
        self.done, self.wishes["run"] = [], {"id": "two"}


@pytest.fixture
def rig(host, monkeypatch):
    return Rig(host, monkeypatch)


def test_a_driver_that_comes_up_is_proved_before_the_old_one_is_discarded(rig):
    assert rig.run(until="finish") == ["stage", "replace", "reload", "prove"]
    rig.snapshot.discard.assert_not_called()
    rig.take(rig.next_action())
    assert rig.path == ["none", "applying", "installed", "none"]
    assert read_state(rig.host.machine)["last_change"]["rolled_back"] is None
    rig.snapshot.discard.assert_called_once()
    rig.snapshot.restore.assert_not_called()


def test_a_driver_that_cannot_be_reloaded_is_rebooted_into(rig):
    rig.wishes["stack_options"] = {"nvidia_driver_reload": False}
    assert rig.run(until="finish") == ["stage", "replace", "note", "reboot", "prove"]


def test_nothing_begins_on_a_busy_host(rig):
    rig.facts["busy"] = [{"kind": "gpu_job", "user": "student", "pid": 7, "process": "python"}]
    assert (rig.run(), rig.path) == ([], ["none"])
    assert "the host is busy" in rig.plan()["deferred"]


def test_a_release_that_does_not_build_stops_before_the_drain_and_the_journal(rig):
    rig.wishes["stack_options"] = {"gpu_drain": "slurm"}
    rig.prebuild.build.side_effect = HostError("It does not build.")
    with pytest.raises(HostError, match="does not build"):
        rig.run()
    assert (rig.done, rig.path, read_state(rig.host.machine)) == (["stage"], ["none"], {})
    rig.packages.apply.assert_not_called()


def test_a_build_that_could_not_be_tried_is_left_to_the_switch(rig, capsys):
    rig.prebuild.build.side_effect = on_host.NotTried("No overlay.")
    assert rig.run(until="reload") == ["stage", "replace"]
    assert "the outage includes its build. No overlay." in capsys.readouterr().out


def test_a_window_that_closes_stops_a_change_only_before_its_outage(rig):
    rig.wishes |= {"stack_options": {"gpu_window": "Thu 00:00-01:00 UTC", "nvidia_driver_reload": False}, "now": 60}
    assert rig.run(until="replace") == ["stage"]
    rig.wishes["now"] = 7200
    assert (rig.run(), rig.path) == ([], ["none"])
    rig.wishes["now"] = 60
    rig.take(rig.next_action())
    rig.wishes["now"] = 7200
    assert rig.run(until="finish") == ["note", "reboot", "prove"]


def test_under_warn_a_login_that_comes_during_the_switch_does_not_undo_it(rig):
    rig.wishes |= {"reboot": "when_idle", "stack_options": {"gpu_when_busy": "warn"}}
    rig.run(until="reload")
    rig.facts["busy"] = [{"kind": "login", "user": "ann"}]
    assert rig.run(until="finish") == ["reload", "prove"]


def test_nothing_begins_if_the_old_driver_cannot_be_saved(rig):
    rig.snapshot.save.side_effect = HostError("No source has it.")
    with pytest.raises(HostError, match="No source has it"):
        rig.run()
    assert (rig.path, rig.on_disk) == (["none"], OLD)


def test_a_failed_installation_is_rolled_back_by_the_host_itself(rig):
    rig.packages.apply.side_effect = HostError("It did not build.")
    assert rig.run() == ["stage", "replace", "finish"]
    assert rig.path == ["none", "applying", "undoing", "undone", "none"]
    assert rig.plan()["rolled_back"].startswith(
        f"The change to driver {NEW} was undone, and {OLD} is back. It did not build."
    )


def test_an_installation_that_was_cut_short_is_rolled_back_by_the_next_run(rig):
    rig.packages.apply.side_effect = PowerCut
    with pytest.raises(PowerCut):
        rig.run()
    assert rig.path == ["none", "applying"]
    rig.start_another_run()
    assert rig.run() == ["roll_back", "finish"]
    assert rig.path[2:] == ["undoing", "undone", "none"]
    assert INTERRUPTED in rig.plan()["rolled_back"]


def test_a_driver_that_does_not_come_up_gets_a_reload_and_a_reboot_and_is_rolled_back(rig):
    rig.unloadable.add(NEW)
    assert rig.run() == ["stage", "replace", "reload", "note", "reboot", "roll_back", "finish"]
    assert (rig.path, rig.on_disk) == (["none", "applying", "installed", "undoing", "undone", "none"], OLD)
    assert f"Driver {NEW} did not come up." in rig.plan()["rolled_back"]


def test_a_driver_that_needs_a_forbidden_reboot_is_rolled_back(rig):
    rig.unloadable.add(NEW)
    rig.wishes["reboot"] = "never"
    assert rig.run() == ["stage", "reload", "replace", "reload", "note", "roll_back", "finish"]
    assert "The host could not reboot: gpu_reboot is never." in rig.plan()["rolled_back"]


def fail_the_proof(rig):
    """As the role's rescue does."""
    rig.run(until="prove")
    proof = rig.next_action()
    assert proof["undoable"]
    on_host.roll_back(rig.host.machine, proof["undo"], "The proof failed.")


def test_after_a_failed_proof_the_old_driver_is_loaded_again(rig):
    fail_the_proof(rig)
    assert not rig.next_action()["undoable"]
    assert rig.run() == ["reload", "finish"]
    assert rig.path == ["none", "applying", "installed", "undoing", "undone", "none"]
    assert rig.host.path(LOADED).read_text() == OLD


def test_a_rollback_that_fails_is_tried_again_by_the_next_run_with_its_first_cause(rig):
    restore, rig.snapshot.restore.side_effect = rig.snapshot.restore.side_effect, HostError("The disk is full.")
    with pytest.raises(HostError, match="the next run tries again"):
        fail_the_proof(rig)
    assert rig.path[-1] == "undoing"
    rig.snapshot.discard.assert_not_called()
    rig.snapshot.restore.side_effect = restore
    rig.start_another_run()
    assert rig.run() == ["roll_back", "reload", "finish"]
    assert rig.path[-3:] == ["undoing", "undone", "none"]
    assert "The proof failed." in rig.plan()["rolled_back"]


def test_an_undone_change_is_not_finished_while_the_old_driver_waits_for_a_reboot(rig):
    fail_the_proof(rig)
    rig.wishes |= {"reboot": "never", "stack_options": {"nvidia_driver_reload": False}}
    assert (rig.run(), rig.path[-1]) == (["note"], "undone")
    assert [(step["action"], step["waits_for"]) for step in rig.plan()["steps"]] == [("reboot", "gpu_reboot is never")]


def test_an_old_driver_that_did_not_work_is_put_back_and_not_loaded(rig):
    rig.host.path(LOADED).unlink()
    rig.packages.apply.side_effect = HostError("It did not build.")
    assert rig.run() == ["stage", "replace", "finish"]
    assert not rig.plan()["driver_works"]


def test_where_no_driver_was_loaded_a_change_ends_without_waiting_for_its_reboot(rig):
    rig.host.path(LOADED).unlink()
    rig.wishes["stack_options"] = {"nvidia_driver_reload": False}
    rig.run(until="note")
    rig.wishes["reboot"] = "never"
    assert rig.run(until="finish") == ["note"]
    assert rig.next_action()["next"] == "finish"


def test_a_card_off_the_bus_neither_finishes_a_change_nor_rolls_it_back(rig):
    rig.run(until="prove")
    rig.facts["findings"] = [CARD_OFF_THE_BUS.found("A card is gone.", "Reseat it.")]
    assert (rig.run(), rig.path[-1]) == ([], "installed")


@pytest.mark.parametrize(("xid", "is_undoable"), [(48, False), (119, True), (13, True)])
def test_a_proof_that_a_sick_card_may_fail_rolls_nothing_back(rig, xid, is_undoable):
    rig.run(until="prove")
    rig.host.answer("dmesg", f"NVRM: Xid (PCI:0000:01:00): {xid}, pid=7\n")
    action = rig.next_action()
    assert (action["next"], action["undoable"]) == ("prove", is_undoable)


def test_a_new_driver_that_has_vanished_is_rolled_back(rig):
    rig.run(until="reload")
    rig.facts["driver"] = None
    action = rig.next_action()
    assert (action["next"], action["undoable"]) == ("roll_back", False)


def test_a_run_without_the_drivers_role_leaves_a_change_as_it_is(rig):
    rig.run(until="reload")
    rig.wishes["roles"] = ["torch"]
    assert (rig.plan()["work"], rig.plan()["unfinished"]) == ({}, True)
    assert "with the tag nvidia_driver" in rig.plan()["deferred"]


NEXT_KERNEL = "99.1.0-2-amd64"


@pytest.fixture
def patching(rig, monkeypatch):
    """A kernel comes, and the driver stays."""
    monkeypatch.setattr(on_host.os, "sync", lambda: None)
    monkeypatch.setattr(on_host, "leave_to_autoremove", mock.Mock())
    add_grub(rig.host, [KERNEL])
    rig.packages.driver = OLD
    rig.packages.apply.side_effect = lambda *_: add_grub(rig.host, [NEXT_KERNEL, KERNEL])
    rig.snapshot.restore.side_effect = lambda *_: add_grub(rig.host, [KERNEL])
    offers = {"kernel": {"distro": {f"linux-image-{NEXT_KERNEL}": ["99.1-1"]}}}
    observe = rig.host.facts
    rig.host.facts = lambda: {**(facts := observe()), "managed": {**facts["managed"], "offers": offers}}
    rig.wishes |= {"driver": "keep", "stack_options": {"patching": True}}
    return rig


def test_a_host_that_comes_back_on_its_old_kernel_is_rolled_back(patching):
    assert not any("single boot" in one for one in patching.plan()["warnings"])
    assert patching.run(until="reboot") == ["stage", "replace"]
    assert f"Linux {KERNEL} stays the default" in patching.host.machine.read("/boot/grub/custom.cfg")
    assert "kernel_held_back" not in patching.host.findings()
    assert patching.run() == ["reboot", "roll_back", "finish"]
    assert f"was booted once, and the host came back on {KERNEL}" in patching.plan()["rolled_back"]
    assert not patching.host.machine.exists("/boot/grub/custom.cfg")


def test_a_failed_kernel_that_stays_on_the_disk_is_a_finding(patching):
    patching.snapshot.restore.side_effect = None
    patching.run()
    assert {"kernel_held_back", "reboot_pending"} & set(patching.host.findings()) == {"kernel_held_back"}


def test_the_plan_says_where_grub_cannot_boot_once_and_grub_is_left_alone(patching):
    patching.host.write("/proc/mounts", "/dev/md0 / ext4 rw 0 0\n")
    assert any("single boot: GRUB cannot write" in one for one in patching.plan()["warnings"])
    patching.run(until="reboot")
    assert not patching.host.machine.exists("/boot/grub/custom.cfg")


LOGIN = {"kind": "login", "user": "ann"}
JOB = {"kind": "gpu_job", "user": "student", "pid": 7, "process": "python"}
CLOSED = {"gpu_window": "Sat UTC"}


def test_a_run_that_takes_up_anothers_change_warns_before_it_reboots(rig):
    rig.wishes["stack_options"] = {"nvidia_driver_reload": False, "gpu_when_busy": "warn", "gpu_busy_wait": "5m"}
    rig.run(until="note")
    rig.start_another_run()
    rig.facts["busy"] = [LOGIN]
    assert rig.run(until="finish") == ["warn", "wait", "note", "reboot", "prove"]


@pytest.mark.parametrize(
    ("options", "busy", "taken", "why"),
    [
        ({}, [], [], None),
        (CLOSED, [], [], "outside gpu_window"),
        ({}, [LOGIN], [], "ann is logged in"),
        ({"gpu_when_busy": "warn"}, [LOGIN], ["warn"], None),
        ({"gpu_when_busy": "warn", "gpu_busy_wait": 60}, [JOB], ["warn", "wait"], "student runs python"),
        ({"gpu_when_busy": "force"}, [JOB], ["warn"], None),
    ],
)
def test_a_kernel_that_an_earlier_run_left_unbooted_takes_no_working_host_by_surprise(
    patching, options, busy, taken, why
):
    patching.run(until="reboot")
    patching.start_another_run()
    patching.wishes |= {"stack_options": options, "now": 60}
    patching.facts["busy"] = busy
    assert (patching.run(until="reboot"), patching.path[-1]) == (taken, "installed")
    assert why in patching.plan()["deferred"] if why else patching.next_action()["next"] == "reboot"


def test_a_node_that_an_earlier_run_left_drained_does_not_wait_for_the_window(patching):
    patching.wishes["stack_options"] |= {"gpu_drain": "slurm"}
    patching.run(until="reboot")
    patching.start_another_run()
    patching.wishes |= {"stack_options": {"gpu_drain": "slurm", **CLOSED}, "now": 60}
    assert patching.run(until="roll_back")[-1] == "reboot"


@pytest.mark.parametrize(("options", "busy", "passing"), [(CLOSED, [], "gpu_window"), ({}, [LOGIN], "ann is logged")])
def test_a_host_that_waits_is_told_at_once_that_it_may_not_reboot(patching, options, busy, passing):
    patching.wishes |= {"reboot": "never", "stack_options": {"patching": True, **options}, "now": 60}
    patching.facts["busy"] = busy
    assert all(words in patching.plan()["deferred"] for words in (passing, "cannot reboot (gpu_reboot is never)"))


@pytest.mark.parametrize("reloads", [False, True])
def test_the_plan_says_where_a_reboot_would_start_a_kernel_with_no_way_back(rig, reloads):
    rig.host.add_kernel(NEXT_KERNEL)
    rig.wishes["stack_options"] = {"nvidia_driver_reload": reloads}
    assert any(f"may start Linux {NEXT_KERNEL}" in one for one in rig.plan()["warnings"]) != reloads
