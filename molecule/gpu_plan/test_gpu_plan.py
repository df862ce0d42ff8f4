from lab.driving import is_untouched

FRESH = "rtx3090-ubuntu2404-fresh"


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_plan_for_a_fresh_host(lab):
    record = lab.play("plan.yml", "--limit", FRESH).records[FRESH]
    (card,) = record["facts"]["gpus"]
    assert (card["pci_id"], card["compute_capability"], card["bound_driver"]) == ("10de:2204", "8.6", "nouveau")
    assert (record["status"], record["plan"]["driver"]["branch"]) == ("pending", "580")
    assert {step["part"] for step in record["plan"]["steps"]} == {
        "driver",
        "toolkit",
        "cudnn",
        "torch",
        "container_toolkit",
    }


def test_alone_it_fails_on_a_conflict(lab):
    run = lab.play_role("gpu_plan", FRESH, nvidia_driver_version=390)
    assert (run.status, "needs driver 455 or newer" in run.output) == (2, True)
