import pytest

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
        (Run(FACTS, DONE, checks=check("passed"), strict=True), "converged"),
        (Run(FACTS, {**DONE, "unfinished": True}, checks=check("passed"), strict=True), "failed"),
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
