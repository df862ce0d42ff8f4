import json

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host import paths
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, judge
from support.stored import RELEASED

ALL = {"confirm": True}


@pytest.fixture
def working(host):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    return host


def test_a_purge_that_leaves_a_driver_change_unfinished_fails(working):
    (state,) = [path for path in RELEASED.rglob("state*.json") if "change" in json.loads(path.read_text())][:1]
    working.write(paths.STATE, state.read_text())
    plan = working.plan(purge={"parts": "torch", "confirm": True})
    assert judge(Run(working.facts(), plan, plan))[0] == "failed"


def test_the_driver_stays_while_the_sites_own_test_says_busy(working):
    working.answer("/bin/sh", rc=1)
    plan = make_plan({"host": working.facts(idle_command="false"), "installable_only": True, "purge": ALL})
    assert (plan["work"], "gpu_idle_command says" in plan["deferred"]) == ({}, True)


def test_the_login_of_the_hosts_own_mirror_goes_with_our_sources(working):
    login = f"{paths.APT_LOGINS}/gpulab-components.conf"
    for path in (paths.APT_COMPONENTS, login):
        working.write(path, paths.NOTICE)
    assert login in working.plan(purge=ALL)["work"]["cuda_purge"]["removal"]["paths"]
