import json
import os
import shutil
import subprocess
import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import PROOF
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.prove import run_checks
from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.cards import identify
from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.version import version
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.common.host import read_host
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.checks import PROGRAMS
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.environments.checks import usable_flags
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner import checks
from lab.driving import CHECKOUT


def run(*commands, **more):
    wanted = [
        {"id": str(place), "level": "install", "commands": [command], "needs": ["0"]}
        for place, command in enumerate(commands)
    ]
    options = {
        "checks": wanted,
        "programs": {"input": "text"},
        "user": "nobody",
        "timeout": 20,
        "fingerprint": None,
        **more,
    }
    return [(check["status"], check["detail"]) for check in run_checks(options)["checks"]]


def test_checks_run_unprivileged_beside_their_files_in_a_clean_environment(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/elsewhere")
    user = str(os.geteuid() or 65534)
    assert run(["id", "-u"], ["sh", "-c", "cp input copy; cat copy; echo $LD_LIBRARY_PATH"]) == [
        ("passed", user),
        ("passed", "text"),
    ]


def test_what_depends_on_a_failure_is_not_run():
    assert run(["sh", "-c", "echo why >&2; exit 1"], ["true"]) == [("failed", "why"), ("not_run", "0 did not pass")]


def test_a_missing_or_hanging_program_fails():
    assert run(["no-such-program"])[0][0] == "failed"
    assert run(["sleep", "600"], timeout=0.1) == [("failed", "sleep did not end within 0.1 seconds")]


def test_planned_parts_that_are_absent_fail(host):
    host.add_card("0000:01:00.0", "2204")
    wanted = checks.draw_up(read_host(host.facts(), [], SHIPPED), host.plan(), "install", SHIPPED)
    verdicts = {check["id"]: check.get("verdict", {}).get("status") for check in wanted}
    assert verdicts == {"kernel_module": None, "nvcc": "failed", "cudnn": "not_run", "torch": "failed"}


def test_a_proof_stands_until_the_stack_changes(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    results = [{"id": "kernel_module", "level": "install", "status": "passed", "detail": "built"}]
    host.write(PROOF, json.dumps({"fingerprint": checks.fingerprint(host.facts(), [], "nobody"), "checks": results}))
    assert checks.last_proof(host.facts(), checks.fingerprint(host.facts(), [], "nobody")) == results
    host.write("/usr/lib/nvidia/libcuda1", "overwritten")
    assert checks.last_proof(host.facts(), checks.fingerprint(host.facts(), [], "nobody")) == []


@pytest.mark.parametrize(
    ("status", "waiting", "again"),
    [("passed", False, False), ("failed", True, True), ("not_run", True, False), ("not_run", False, True)],
)
def test_only_a_proof_that_could_say_no_more_is_reused(status, waiting, again):
    assert checks.could_say_more([{"status": status, "level": "device"}], waiting) == again


def test_which_of_torchs_architectures_serve_a_card():
    flags = set(usable_flags(identify("RTX 4090", SHIPPED), version("12.6"), SHIPPED))
    assert flags & {"sm_75", "sm_80", "sm_86", "sm_87", "sm_90", "compute_75", "compute_90"} == {
        "sm_80",
        "sm_86",
        "compute_75",
    }


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    if not shutil.which("gcc"):
        pytest.skip("the stand-in driver library needs gcc")
    folder = tmp_path_factory.mktemp("libcuda")
    source = CHECKOUT / "tests/support/libcuda.c"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True)
    return folder


@pytest.mark.parametrize(
    ("question", "fault", "said"),
    [
        ("properties", "", "Second: compute capability 8.6, 6 multiprocessors, 24576 MiB"),
        ("bandwidth", "", "GB/s from the card"),
        ("kernel", "", "First: 256 right numbers"),
        ("properties", "init", "cuInit failed with error 100: no device"),
        ("bandwidth", "copy", "came back from the card changed"),
        ("kernel", "kernel", "wrong numbers"),
    ],
)
def test_the_device_program_against_a_stand_in_driver(libcuda, question, fault, said):
    environment = {"LD_LIBRARY_PATH": str(libcuda), "FAULT": fault}
    done = subprocess.run(
        [sys.executable, PROGRAMS / "device.py", question], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, said in done.stdout + done.stderr) == (bool(fault), True)


@pytest.mark.parametrize(("addresses", "status"), [(["0000:3b:00.0"], 0), (["0000:3b:00.0", "0000:5e:00.0"], 1)])
def test_the_driver_must_see_every_card(host, addresses, status):
    host.write("/bin/nvidia-smi", "#!/bin/sh\necho 00000000:3B:00.0\n")
    command = [sys.executable, PROGRAMS / "driver_cards.py", *addresses]
    assert subprocess.run(command, env={"PATH": str(host.path("/bin"))}, capture_output=True).returncode == status
