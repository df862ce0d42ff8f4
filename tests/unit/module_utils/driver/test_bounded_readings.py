"""Real programs that print without end, or never answer."""

import tracemalloc

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver import kernel_log
from ansible_collections.gpulab.cuda.plugins.module_utils._host.process import run_program
from support.sick_hosts import SICK, two_cards, xid


@pytest.fixture
def script(host):
    """Runs a shell line in place of a program."""
    two_cards(host)
    scripts, recorded = {}, host.run

    def run(command, *limits, **options):
        line = next((line for name, line in scripts.items() if command[0].endswith(name)), None)
        return run_program(["sh", "-c", line], *limits, **options) if line else recorded(command, *limits, **options)

    host.run = run
    return scripts.__setitem__


def test_an_xid_in_the_midst_of_100_mb_is_found_in_little_memory(host, script):
    noise = "yes '[ 17.1] [UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.1 DST=192.0.2.2' | head -c 50M; echo"
    script("journalctl", f"{noise}; echo '{xid(79)}'; {noise}")
    tracemalloc.start()
    log = kernel_log.read_kernel_log(host.machine)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ([one["text"] for one in log["messages"]], log["limits"], peak < 10 << 20) == ([xid(79)], [], True)


def test_a_flood_of_one_xid_hides_no_other(host, script):
    flood = f"seq 20000 | sed 's/.*/[&.1] NVRM: Xid (PCI:{SICK[:-2]}): 13, pid=&, name=job&, Graphics Exception &/'"
    script("dmesg", f"echo '{xid(48)}'; {flood}; seq 2000 | sed 's/.*/NVRM: nvAssertFailed at 0x&/'")
    assert [(one["severity"], one["count"]) for one in host.facts()["findings"]] == [("error", 1), ("info", 20000)]


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("cat /dev/zero", "first 1 MB"),
        ("sleep 60", "stopped after 0.5 seconds"),
        ("seq 600 | sed 's/.*/NVRM: Xid (0): &,/'", "500 different"),
    ],
)
def test_a_limit_is_stated_and_what_came_before_it_counts(host, script, monkeypatch, line, limit):
    monkeypatch.setattr(kernel_log, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(kernel_log, "MAX_SECONDS", 0.5 if "sleep" in line else 60)
    script("dmesg", f"echo '{xid(95)}'; {line}")
    findings = host.findings()
    assert (findings["xid"]["severity"], limit in findings["kernel_log_incomplete"]["evidence"]) == ("error", True)


def test_the_newest_lines_of_a_flood_from_the_driver_are_read(host, script, monkeypatch):
    monkeypatch.setattr(kernel_log, "DIGEST_SHARE", 0.01)
    script("dmesg", f"echo '{xid(48)}'; yes '{xid(13)}' | head -c 100M; echo; echo '{xid(79)}'")
    log = kernel_log.read_kernel_log(host.machine)
    assert (log["messages"][0]["text"], log["messages"][-1]["text"]) == (xid(48), xid(79))
    assert log["limits"] == ["dmesg: after 0.1 seconds only new Xids were read, up to its last 2 MB"]


def test_an_xid_in_the_middle_of_a_flood_is_read_and_placed_by_the_modules_loading(host, script, monkeypatch):
    monkeypatch.setattr(kernel_log, "DIGEST_SHARE", 0)
    flood, loading = f"yes '{xid(13)}' | head -n 40000", "[9500.1] NVRM: loading NVIDIA UNIX x86_64 Kernel Module"
    lines = (xid(48), xid(79), loading, xid(79), xid(95))
    script("dmesg", "; ".join([flood, *(f"echo '{line}'; {flood}" for line in lines)]))
    told = {one["text"]: one["before_load"] for one in kernel_log.read_kernel_log(host.machine)["messages"]}
    assert told == {xid(48): True, loading: False, xid(79): False, xid(95): False, xid(13): False}


def test_the_newest_of_too_many_different_messages_are_kept(host, script):
    script("dmesg", f"seq 600 | sed 's/.*/NVRM: Xid (0): &,/'; echo '{xid(79)}'")
    messages = kernel_log.read_kernel_log(host.machine)["messages"]
    assert (len(messages), messages[-1]["text"]) == (500, xid(79))


def test_a_journal_that_is_too_long_to_print_is_asked_for_its_end(host):
    loading = "[9500.1] NVRM: loading NVIDIA UNIX x86_64 Kernel Module"
    host.answer("journalctl", f"{xid(48)}\n", rc=None)
    host.answer("--lines=", f"{loading}\n{xid(79)}\n")
    log = kernel_log.read_kernel_log(host.machine)
    told = [(one["text"], one["before_load"]) for one in log["messages"]]
    assert told == [(xid(48), True), (loading, False), (xid(79), False)]
    assert log["limits"] == ["journalctl: it was stopped after 10 seconds, and then its newest 20000 lines were read"]


def test_a_log_that_may_not_be_read_is_said_to_be_unknown(host, script):
    script("dmesg", "echo 'dmesg: read kernel buffer failed: Operation not permitted' >&2; exit 1")
    assert host.findings()["kernel_log_incomplete"]["severity"] == "info"


@pytest.mark.parametrize("line", ["sleep 600", "yes"])
def test_an_nvidia_smi_that_never_returns_is_a_finding(host, script, line):
    script("nvidia-smi", line)
    assert [one["id"] for one in host.facts(timeout=0.3)["findings"]] == ["nvidia_smi_hung"]
