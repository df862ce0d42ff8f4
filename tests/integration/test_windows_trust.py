"""An administrator runs nothing that another account can change."""

import pytest

from support.windows.fixtures import new_host_fixture, runner_fixture  # noqa: F401
from support.windows.machine import CUDA

ADMINISTRATORS, USERS, STUDENT = "S-1-5-32-544", "S-1-5-32-545", "S-1-5-21-1-2-3-1002"
# FileSystemRights.
READ_AND_EXECUTE, MODIFY, CREATE_FILES = 0x200A9, 0x301BF, 0x2
TOOLKIT, CONDA = rf"{CUDA}\v12.6", r"C:\ProgramData\miniforge3"


def granting(rights):
    return {"owner": ADMINISTRATORS, "grants": [{"sid": USERS, "rights": rights}]}


def run(runner, host, module, **arguments):
    host.machine.save()
    return runner.run_own(host.machine.folder, module, arguments)


@pytest.mark.parametrize(
    ("path", "access", "is_run"),
    [
        (TOOLKIT, {"owner": STUDENT, "grants": []}, False),
        (CUDA, granting(MODIFY), False),
        (rf"{TOOLKIT}\bin", granting(CREATE_FILES), False),
        (TOOLKIT, granting(READ_AND_EXECUTE), True),
        ("C:\\", granting(MODIFY), True),
    ],
)
def test_a_users_nvcc_is_passed_over(runner, new_host, path, access, is_run):
    host = new_host(driver="560.94", toolkits=["12.6.3"])
    host.machine.access[path] = access
    readings = run(runner, host, "win_gpu_facts")["readings"]
    assert ("nvcc" in str(host.machine.programs_run()), not readings["passed_over"]) == (is_run, is_run)


def test_a_conda_that_a_user_put_into_program_data_is_passed_over(runner, new_host):
    host = new_host(driver="560.94")
    host.machine.add_program(rf"{CONDA}\Scripts\conda.exe")
    host.machine.access[r"C:\ProgramData"] = granting(CREATE_FILES)
    assert run(runner, host, "win_gpu_facts")["readings"]["conda"]
    host.machine.access[CONDA] = {"owner": STUDENT, "grants": []}
    assert run(runner, host, "win_gpu_facts")["readings"]["conda"] is None


def test_no_cudnn_is_changed_in_a_users_toolkit(runner, new_host):
    host = new_host(driver="560.94", toolkits=["12.6.3"])
    host.machine.access[rf"{TOOLKIT}\bin"] = granting(MODIFY)
    assert f"{USERS} can write" in run(runner, host, "win_cudnn_merge", dest=TOOLKIT, state="absent")["msg"]
