from lab.driving import CHECKOUT, is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_plan_for_a_fresh_host(lab):
    record = lab.play("plan.yml", "--limit", "rtx3090-fresh").records["rtx3090-fresh"]
    (card,) = record["facts"]["gpus"]
    assert (card["pci_id"], card["compute_capability"], card["bound_driver"]) == ("10de:2204", "8.6", "nouveau")
    assert (record["status"], record["plan"]["driver"]["branch"]) == ("pending", "535")
    assert [step["part"] for step in record["plan"]["steps"]] == [
        "driver",
        "driver",
        "toolkit",
        "cudnn",
        "toolkit",
        "torch",
    ]


def test_tags_choose_the_parts(lab):
    record = lab.play("site.yml", "--check", "--tags", "cuda_toolkit,cudnn", "--limit", "rtx3090-fresh").records[
        "rtx3090-fresh"
    ]
    assert [step["part"] for step in record["plan"]["steps"]] == ["toolkit", "cudnn"]


def test_alone_it_fails_on_a_conflict(lab):
    run = lab.play_role("gpu_plan", "rtx3090-fresh", nvidia_driver_version=390)
    assert run.status == 2
    assert "needs driver 455 or newer" in run.output


def test_a_hanging_nvidia_smi_is_a_finding(lab, fresh, tmp_path):
    fresh.check_output("mount -t tmpfs lab /usr/local/sbin && mount -t tmpfs lab /sys/bus/pci/devices")
    fresh.check_output(
        "printf '#!/bin/sh\\nexec sleep 600\\n' > /usr/local/sbin/nvidia-smi && chmod +x /usr/local/sbin/nvidia-smi"
    )
    playbook = tmp_path / "facts.yml"
    playbook.write_text("""
- hosts: rtx3090-fresh
  gather_facts: false
  tasks:
    - gpulab.cuda.gpu_facts: {timeout: 1}
    - assert: {that: "ansible_facts.gpu.findings | map(attribute='id') | list == ['nvidia_smi_hung']"}
""")
    assert lab.play(playbook, installed_in=CHECKOUT / "collections").status == 0
