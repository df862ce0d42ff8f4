"""What verify asks of a host that was set up by hand."""

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import UNFINISHED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.common.host import read_host
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner import checks
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.as_found import as_found
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.fake_host import DRIVER, KERNEL

OF_THE_DRIVER = {"kernel_module": "runs", "driver_libraries": "runs"}


@pytest.fixture
def built(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    host.write("/sys/module/nvidia/version", DRIVER)
    return host


def drawn_up(host, **wishes):
    arguments = {"host": host.facts(), "installable_only": True, "as_found": True, **wishes}
    plan = make_plan(arguments)
    assert plan["feasible"], plan["conflicts"]
    wanted = checks.draw_up(read_host(arguments["host"], [], SHIPPED), as_found(plan, arguments), "install", SHIPPED)
    return {check["id"]: check for check in wanted}


def asked(host, **wishes):
    return {name: check.get("verdict", {}).get("status", "runs") for name, check in drawn_up(host, **wishes).items()}


def test_what_the_plan_would_add_is_not_asked_for(built):
    assert asked(built) == OF_THE_DRIVER
    built.add_toolkit("12.2", "12.2.140")
    assert asked(built) == {**OF_THE_DRIVER, "nvcc": "runs"}


def test_with_no_toolkit_the_kernel_comes_from_ptx(built):
    arguments = {"host": built.facts(), "installable_only": True}
    plan = as_found(make_plan(arguments), arguments)
    wanted = checks.draw_up(read_host(arguments["host"], [], SHIPPED), plan, "device", SHIPPED)
    assert [check["commands"][0][1:] for check in wanted if check["id"] == "kernel_runs"] == [["device.py", "kernel"]]


@pytest.mark.parametrize(
    ("wishes", "missing"),
    [
        ({"toolkit": "12.4"}, "nvcc"),
        ({"toolkit": ["12.2", "11.8"]}, "nvcc_11.8"),
        ({"cudnn": "9"}, "cudnn"),
        ({"options": {"cudnn_by_toolkit": {"12.2": "9"}}}, "cudnn"),
        ({"torch": "2.5"}, "torch"),
        ({"torch": "latest"}, "torch"),
        ({"lock": {"torch": "2.5.1+cu121"}}, "torch"),
    ],
)
def test_a_part_that_was_demanded_must_be_there(built, wishes, missing):
    built.add_toolkit("12.2", "12.2.140")
    assert [name for name, status in asked(built, **wishes).items() if status != "runs"] == [missing]


def test_a_host_with_no_driver_fails(host):
    host.add_card("0000:01:00.0", "2204")
    assert {"kernel_module": "runs", "nvcc": "failed"}.items() <= asked(host).items()


def test_a_toolkit_whose_nvcc_does_not_answer_is_still_judged(built):
    built.add_toolkit("12.2", "12.2.140")
    built.answer("cuda-12.2/bin/nvcc", rc=1)
    built.write("/usr/local/cuda-12.2/bin/nvcc", "#!/bin/false\n")
    assert asked(built) == {**OF_THE_DRIVER, "nvcc:/usr/local/cuda-12.2": "runs"}
    assert asked(built, toolkit="none", cudnn="none") == OF_THE_DRIVER
    built.write(f"/usr/local/cuda-12.2/{UNFINISHED}")
    assert asked(built) == {**OF_THE_DRIVER, "nvcc:/usr/local/cuda-12.2": "failed"}


def test_someones_own_torch_is_judged(built):
    built.write("/opt/torch/pyvenv.cfg", "home = /usr/bin\n")
    built.write("/opt/torch/lib/python3.11/site-packages/torch/version.py", "__version__ = '2.5.1'\ncuda = '12.1'\n")
    assert asked(built) == {**OF_THE_DRIVER, "torch": "runs"}
    assert asked(built, torch="none") == OF_THE_DRIVER


def test_a_cudnn_with_no_headers_is_loaded_and_not_linked(built):
    built.add_toolkit("12.2", "12.2.140")
    built.write("/usr/lib/x86_64-linux-gnu/libcudnn.so.9.1.0")
    assert "cudnn_loads.py" in drawn_up(built)["cudnn"]["commands"][0]
    built.write("/usr/include/cudnn.h")
    assert "cudnn.cu" in drawn_up(built)["cudnn"]["commands"][0]


def test_a_system_that_the_roles_do_not_install_on_is_judged_too(built):
    built.write("/etc/os-release", "ID=arch\n")
    built.add_toolkit("12.2", "12.2.140")
    assert not built.plan(driver_source="auto", toolkit_source="auto")["feasible"]
    assert asked(built) == {**OF_THE_DRIVER, "nvcc": "runs"}


def test_a_system_container_needs_no_module_of_its_own(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.write("/sys/module/nvidia/version", DRIVER)
    for path in (f"/boot/vmlinuz-{KERNEL}", f"/lib/modules/{KERNEL}/modules.dep"):
        host.path(path).unlink()
    host.path(f"/lib/modules/{KERNEL}").rmdir()
    assert asked(host) == {"driver_libraries": "runs"}
