"""A host with two cards loses one, and then the other."""

import json
import re

import pytest
import yaml

from lab.driving import fingerprint, module_calls

NAME = "rtx3090-ubuntu2404"
NOTE = "/var/lib/gpulab/cards.json"
SECOND = "0000:02:00.0"


@pytest.fixture(scope="module")
def lab(stand_ins):
    return stand_ins(NAME)


def show_cards(host, count):
    host.check_output(
        "echo %s > /etc/lab-cards; rm -rf /sys/bus/pci/devices/* /proc/driver/nvidia/gpus/*", " ".join(["2204"] * count)
    )
    for address in (f"0000:0{slot}:00.0" for slot in range(1, count + 1)):
        host.check_output(
            f"mkdir /proc/driver/nvidia/gpus/{address} /sys/bus/pci/devices/{address};"
            f"cd /sys/bus/pci/devices/{address};"
            "echo 0x10de > vendor; echo 0x2204 > device; echo 0x030000 > class; ln -s ../../drivers/nvidia driver"
        )


def test_a_lost_card_fails_the_host_until_it_is_accepted(lab, tmp_path):
    host = lab.host(NAME)
    first = lab.play("site.yml")
    assert first.statuses == {NAME: "changed"}
    assert host.file(NOTE).exists
    show_cards(host, 2)

    def play(playbook, *options, **variables):
        """With one report folder for all runs."""
        run = lab.play(playbook, "-e", f"gpu_report_dir={tmp_path}", *options, **variables)
        run.records = {NAME: json.loads((tmp_path / f"hosts/{NAME}.json").read_text())}
        return run

    # As earlier releases left it: no note, and a report that has only the facts.
    host.check_output(f"rm {NOTE}")
    record = play("report.yml").records[NAME]
    del record["known_cards"]
    (tmp_path / f"hosts/{NAME}.json").write_text(json.dumps(record))
    show_cards(host, 1)
    before = fingerprint(host)
    assert play("plan.yml", ansible_port=1).statuses == {NAME: "unreachable"}
    for arguments in (["plan.yml"], ["verify.yml"], ["report.yml"], ["site.yml", "--check"]):
        run = play(*arguments)
        assert (run.status, run.statuses) == (2, {NAME: "failed"})
        assert f"RTX 3090 at {SECOND}" in run.told(NAME)
    assert not host.file(NOTE).exists
    assert play("site.yml", nvidia_driver_version=620).statuses == {NAME: "failed"}
    assert fingerprint(host) == before

    elsewhere = lab.play("site.yml")
    assert elsewhere.statuses == {NAME: "failed"}
    alone = lab.play_role("gpu_verify", NAME)
    assert alone.status == 2
    assert f"RTX 3090 at {SECOND}" in alone.output
    line = yaml.safe_load(re.search("gpu_removed_cards: .*", elsewhere.told(NAME))[0])
    accepted = lab.play("site.yml", **line)
    assert (accepted.status, accepted.statuses, accepted.changed(NAME)) == (0, {NAME: "converged"}, 0)
    calls = module_calls(host)
    assert play("site.yml").statuses == {NAME: "converged"}
    assert module_calls(host) == calls + 1

    show_cards(host, 0)
    none = lab.play("site.yml", **line)
    assert none.statuses == {NAME: "failed"}
    assert "RTX 3090 at 0000:01:00.0" in none.told(NAME)
