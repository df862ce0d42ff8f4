"""Other people's files in a torch environment on Windows."""

import os

import pytest

from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.windows_facts import interpret_windows
from support.windows import vendors
from support.windows.fixtures import new_host_fixture, runner_fixture  # noqa: F401

TORCH = r"C:\Program Files\gpulab\torch"
ONLY_TORCH = {"driver": "keep", "toolkit": "none", "cudnn": "none", "installable_only": True}


@pytest.mark.parametrize("has_inventory", [True, False])
def test_they_outlast_a_repair_two_changes_and_a_purge(new_host, runner, has_inventory):
    machine = new_host(driver="580.88").machine
    vendors.install_python(machine, "3.12.10", r"C:\Program Files\Python312")
    machine.save()

    def plan(**wishes):
        facts = interpret_windows(runner.run_own(machine.folder, "win_gpu_facts", {})["readings"], SHIPPED)
        return make_plan({"host": facts, **ONLY_TORCH, **wishes})

    def run(module, **arguments):
        result = runner.run_own(machine.folder, module, arguments)
        assert not result.get("failed"), result

    def build(version):
        run("win_torch_environment", environment=plan(torch=version)["work"]["torch"]["environment"])

    build("2.6.0+cu126")
    path = machine.path(TORCH)
    if not has_inventory:
        (path / ".gpulab-files.json").unlink()
    for name in ("notes.txt", "Lib/site-packages/torch/__init__.py"):
        (path / name).write_text("mine")
        os.utime(path / name, (4e9, 4e9))
    (path / "Lib/site-packages/torch/version.py").unlink()
    for version in ("2.6.0+cu126", "2.7.1+cu126", "2.8.0+cu126"):
        build(version)
    (path / "Scripts/run.bat").write_text("mine")
    (purged,) = plan(purge={"confirm": True, "parts": "torch"})["work"]["cuda_purge"]["environments"]
    run("win_torch_removal", path=purged)

    assert {str(one.relative_to(path.parent)): one.read_text() for one in path.parent.rglob("*") if one.is_file()} == {
        "torch.gpulab-kept-1/Lib/site-packages/torch/__init__.py": "mine",
        "torch.gpulab-kept-2/notes.txt": "mine",
        "torch.gpulab-kept-3/Scripts/run.bat": "mine",
    }
    again = plan(purge={"confirm": True, "parts": "torch"})
    assert (again["steps"], rf"{TORCH}.gpulab-kept-3" in " ".join(again["warnings"])) == ([], True)
