import csv

import pytest

from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.files import read_hosts, write_fleet, write_host
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, host_record, judge
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.terminal import table
from support.planning import host_after, plan

FRESH = {"gpus": [{"name": "RTX 3090"}]}
FIRST = plan(has=FRESH)
FACTS = host_after(FRESH, FIRST)
DONE = plan(has=FACTS)
SMI_FAILED = {
    **FACTS,
    "findings": [{"id": "nvidia_smi_failed", "severity": "error", "part": "driver", "message": "", "fix": ""}],
}


def check(status):
    return [{"id": "nvcc", "status": status, "detail": "why"}]


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (Run(unreachable="no route", failure="lost"), "unreachable"),
        (Run(), "failed"),
        (Run(FACTS, DONE, failure="apt"), "failed"),
        (Run(FACTS, DONE, checks=check("failed")), "failed"),
        (Run(FACTS, DONE, checks=check("not_run"), strict=True), "failed"),
        (Run(FRESH, FIRST, FIRST, acted=True), "failed"),
        (Run(SMI_FAILED, DONE), "failed"),
        (Run(SMI_FAILED, DONE, level="install"), "converged"),
        (Run(FRESH, plan(has=FRESH, driver="390")), "conflict"),
        (Run({"gpus": []}, plan(has={"gpus": []})), "no_gpu"),
        (Run(FRESH, FIRST), "pending"),
        (Run(FACTS, FIRST, DONE, check("passed"), acted=True), "changed"),
        (Run(FACTS, DONE, checks=check("passed")), "converged"),
    ],
)
def test_status(run, status):
    assert judge(run)[0] == status


def test_the_table_shows_what_is_there_and_what_is_planned():
    facts = {**FRESH, "os": {"id": "debian", "version": "12"}, "driver": {"version": "470.256.02"}}
    record = host_record("node", Run(facts, plan(has=facts, driver="535", toolkit="11.8", torch="none")), "now")
    assert (
        " ".join(table([record]).splitlines()[1].split())
        == "node pending RTX 3090 debian 12 470.256.02 -> 535.261.03 -> 11.8 -> 9.10.2 - -"
    )


@pytest.mark.parametrize("name", ["<script>", "=1+1", "../x", "节点", "a\x1b[2Jb"])
def test_a_name_stays_text(tmp_path, name):
    record = host_record(name, Run({"gpus": [{"name": name}]}, failure=name), "now")
    write_host(tmp_path, record)
    write_fleet(tmp_path, [record])
    assert read_hosts(tmp_path) == ([record], [])
    assert "<script>" not in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "\x1b" not in table([record])
    with open(tmp_path / "fleet.csv", encoding="utf-8") as file:
        assert next(csv.DictReader(file))["host"] == (f"'{name}" if name[0] == "=" else name)


def test_a_record_of_format_1_is_read_and_a_stray_file_is_named(tmp_path):
    (tmp_path / "hosts").mkdir()
    (tmp_path / "hosts/old.json").write_text(
        '{"format": 1, "host": "old", "status": "no_gpu", "facts": null, "plan": null, "checks": []}'
    )
    (tmp_path / "hosts/cut.json").write_text('{"host": ')
    records, unreadable = read_hosts(tmp_path)
    assert (table(records).split()[9:11], unreadable) == (["old", "no_gpu"], [str(tmp_path / "hosts/cut.json")])
