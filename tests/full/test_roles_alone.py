"""A role in a playbook of the site's own has the claim, the batches and the failure limit of site.yml."""

import pytest

from lab.cutting import PAUSE, wait_for_pause
from lab.driving import fingerprint, loaded_driver, stage_fault

NAMES = FIRST, SECOND, THIRD = [f"rtx3090-ubuntu2404-{number}" for number in (1, 2, 3)]
OLD, NEW = "580.196.11", "620.70.10"


@pytest.fixture(scope="module")
def lab(stand_ins):
    lab = stand_ins(*NAMES)
    assert lab.play_role("nvidia_driver", "all").status == 0
    return lab


def test_when_the_first_change_fails_the_other_hosts_are_untouched(lab):
    stage_fault(lab.host(FIRST), "build nvidia 620")
    before = {name: fingerprint(lab.host(name)) for name in NAMES}
    run = lab.play_role("nvidia_driver", "all", nvidia_driver_version=620)
    assert (run.status, {name: fingerprint(lab.host(name)) for name in NAMES}) == (2, before)
    assert f"{THIRD} is deferred: The driver change failed on {FIRST}" in " ".join(run.output.split())


def test_hosts_change_in_turn_under_a_claim(lab):
    stage_fault(lab.host(FIRST), None)
    stage_fault(lab.host(SECOND), "load nvidia 620", PAUSE)
    with lab.begin(lab.playbook_of("nvidia_driver", "all"), nvidia_driver_version=620) as playbook:
        wait_for_pause(lab, SECOND, playbook)
        on_disk = [lab.host(name).check_output("modinfo -F version nvidia") for name in NAMES]
        claim = lab.host(SECOND).file("/var/lib/gpulab/claim.json").content_string
        lab.host(SECOND).check_output("rm /run/paused")
    assert (on_disk, '"held": true' in claim) == ([NEW, NEW, OLD], True)
    assert (playbook.returncode, [loaded_driver(lab.host(name)) for name in NAMES]) == (0, [NEW] * 3)
    assert '"held": false' in lab.host(SECOND).file("/var/lib/gpulab/claim.json").content_string


def test_a_strategy_that_keeps_no_hosts_in_step_is_refused(lab):
    run = lab.play(lab.playbook_of("nvidia_driver", "all", strategy="free"), "--limit", f"{FIRST},{SECOND}")
    assert (run.status, "strategy: linear" in run.output) == (2, True)
    assert [loaded_driver(lab.host(name)) for name in NAMES] == [NEW] * 3
