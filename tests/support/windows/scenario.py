"""The scenario for a Windows host, real or stand-in. `play(playbook, **variables)` runs one playbook on it."""

WISHES = {"cuda_toolkit_build_tools": "install", "gpu_reboot": "when_needed"}


def _records(run, *statuses):
    assert run.records
    assert (run.status, set(run.statuses.values()) - set(statuses)) == (0, set())
    return run.records.values()


def run_scenario(play):
    for record in _records(play("plan.yml", **WISHES), "pending", "converged", "reboot_required"):
        assert record["facts"]["os"]["id"] == "windows", "the scenario purges its hosts: give it Windows hosts alone"

    _records(play("site.yml", **WISHES), "changed", "converged")
    again = play("site.yml", **WISHES)
    _records(again, "converged")
    assert not any(map(again.changed, again.records))

    for record in _records(play("verify.yml", **WISHES), "converged"):
        passed = {check["id"] for check in record["checks"] if check["status"] == "passed"}
        assert passed >= {"kernel_runs", "cudnn", "login_shell", "torch_training"}

    for record in _records(play("site.yml", **WISHES, cuda_toolkit_version="12.8"), "changed", "converged"):
        assert [toolkit["series"] for toolkit in record["facts"]["toolkits"] if toolkit["default"]] == ["12.8"]

    purge = {"cuda_purge_parts": ["toolkit", "cudnn", "torch"], "cuda_purge_confirm": True}
    assert play("purge.yml", **purge).status == 0
    for record in _records(play("plan.yml", **WISHES), "pending"):
        facts = record["facts"]
        assert (facts["toolkits"], facts["cudnn"], facts["torch"], bool(facts["driver"])) == ([], [], None, True)
