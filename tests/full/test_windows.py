"""The slower runs on stand-ins for Windows hosts."""

from pathlib import Path

import pytest

from support.archives import write_zip
from support.windows import vendors
from support.windows.fixtures import DRIVER_ALONE, installers, new_host_fixture, runner_fixture  # noqa: F401
from support.windows.host import play
from support.windows.machine import CUDA, PATH
from support.windows.scenario import run_scenario


def test_the_scenario_of_make_test_windows_on_an_rtx_5090(new_host):
    host = new_host("5090", "11")
    run_scenario(lambda playbook, **variables: play(playbook, {"ws": host}, **variables))
    assert host.machine.variables["Path"] == PATH


def test_check_mode_only_looks(new_host):
    host = new_host()
    run = play("site.yml", {"ws": host}, "--check", cuda_toolkit_build_tools="install")
    assert (run.statuses, [name for name, _ in host.calls]) == ({"ws": "pending"}, ["win_gpu_facts"])


def test_a_driver_that_does_not_work_is_rolled_back_and_stops_the_rollout(new_host, tmp_path):
    hosts = {name: new_host(driver="560.94") for name in ("first", "second")}
    hosts["first"].machine.faults["bad_driver"] = "580.88"
    hooks = {f"gpu_{when}_change_tasks": str(tmp_path / f"{when}.yml") for when in ("before", "after")}
    for name, path in hooks.items():
        Path(path).write_text(f"[{{ansible.windows.win_file: {{path: 'C:\\{name}', state: directory}}}}]")
    run = play("site.yml", hosts, **DRIVER_ALONE, **hooks, nvidia_driver_version="580.88")
    assert all(hosts["first"].machine.path(rf"C:\{name}").exists() for name in hooks)
    assert run.statuses == {"first": "rolled_back", "second": "deferred"}
    assert "was undone, and 560.94 is back. Check driver_sees_cards failed" in run.records["first"]["messages"][0]
    assert [name[:6] for name in installers(hosts["first"])] == ["580.88", "560.94"]
    assert (hosts["first"].machine.loaded, installers(hosts["second"])) == ("560.94", {})


def test_without_a_way_back_the_driver_stays(new_host):
    host = new_host(driver="560.94")
    host.machine.faults["not_found"] = ["560.94"]
    run = play("site.yml", {"ws": host}, **DRIVER_ALONE, nvidia_driver_version="580.88")
    assert (run.statuses, installers(host)) == ({"ws": "failed"}, {})
    assert "gpu_windows_downloads" in run.records["ws"]["messages"][0]


def test_a_reboot_waits_for_gpu_reboot(new_host):
    host = new_host()
    host.machine.faults["exit"] = {"desktop": 1}
    assert play("site.yml", {"ws": host}, **DRIVER_ALONE).statuses == {"ws": "reboot_required"}
    assert not host.called("win_reboot")
    assert play("site.yml", {"ws": host}, **DRIVER_ALONE, gpu_reboot="when_needed").statuses == {"ws": "changed"}
    assert (len(host.called("win_reboot")), installers(host)) == (1, {})


def test_toolkits_side_by_side_each_with_its_cudnn_and_one_purged(new_host):
    host = new_host(driver="580.88", studio="16")
    wishes = {"cuda_toolkit_version": ["13.0", "11.8"], "cudnn_by_toolkit": {"11.8": "8.9.7"}, "torch_version": "none"}
    run = play("site.yml", {"ws": host}, **wishes)
    assert run.statuses == {"ws": "changed"}
    assert {run.checks("ws")[name]["status"] for name in ("cudnn", "cudnn_11.8", "device_query_11.8")} == {"passed"}
    assert host.machine.path(rf"{CUDA}\v11.8\bin\zlibwapi.dll").exists()

    run = play(
        "purge.yml", {"ws": host}, cuda_purge_parts="toolkit", cuda_purge_versions="13.0", cuda_purge_confirm=True
    )
    assert [(one["series"], one["default"]) for one in run.records["ws"]["facts"]["toolkits"]] == [("11.8", True)]
    assert "13" not in str(host.machine.variables)


@pytest.mark.parametrize("role", ["cudnn", "torch"])
def test_a_role_alone_with_the_users_own_archive_and_path(new_host, tmp_path, role):
    host = new_host(driver="580.88", toolkits=["11.0.3"])
    archive = write_zip(tmp_path / "cudnn-11.0-windows-x64-v8.0.5.39 (1).zip", vendors.cudnn_entries("8.0.5"))
    (tmp_path / "play.yml").write_text(f"[{{hosts: all, gather_facts: false, roles: [gpulab.cuda.{role}]}}]")
    run = play(tmp_path / "play.yml", {"ws": host}, cudnn_archive=str(archive), torch_path=r"C:\My envs\torch")
    assert run.status == 0
    made = [host.machine.path(one).exists() for one in (rf"{CUDA}\v11.0\bin\cudnn64_8.dll", r"C:\My envs\torch")]
    assert made == [role == "cudnn", role == "torch"]
