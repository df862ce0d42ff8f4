import json
import re
import shutil

import pytest
import yaml

from ansible_collections.gpulab.cuda.plugins.module_utils._driver.known_cards import write_known_cards
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import KNOWN_CARDS, STATE
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.card_memory import reported_cards
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.missing_cards import (
    read_removed_cards,
    tell_missing,
    with_missing_cards,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, judge
from support.fake_host import DRIVER
from support.planning import DEBIAN_SOURCES, NOTHING_ELSE
from support.windows.facts import facts as windows_facts
from support.windows.machine import CARDS, device

ONE, TWO, THREE = (f"0000:0{slot}:00.0" for slot in (1, 2, 3))
CHANGE = {
    "phase": "installed",
    "run": "earlier",
    "from": {"version": "470.256.02", "works": True},
    "to": {"version": DRIVER},
    "runfile": False,
    "record": None,
    "way_back": {"packages": {}, "runfile": None, "added": [], "settings": {}, "holds": []},
}


def show(host, cards, driver=None):
    """Each card is a device id, or that and its UUID."""
    for folder in ("/sys/bus/pci/devices", "/proc/driver/nvidia/gpus"):
        shutil.rmtree(host.path(folder), ignore_errors=True)
    for address, card in cards.items():
        device_id, *uuid = card.split()
        host.add_card(address, device_id, driver)
        if uuid:
            host.write(f"/proc/driver/nvidia/gpus/{address}/information", f"GPU UUID: {uuid[0]}\n")


def look(host, accepted=(), reported=None):
    return with_missing_cards(host.facts(), [reported], accepted)


def site(host, cards, accepted=(), reported=None):
    show(host, cards)
    facts = look(host, accepted, reported)
    write_known_cards(host.machine, facts["managed"]["cards_to_note"])
    return tell_missing(facts)


def advised(message):
    return yaml.safe_load(re.search("gpu_removed_cards: .*", message)[0])["gpu_removed_cards"]


@pytest.mark.parametrize("left", [{ONE: "2204"}, {}], ids=["one", "none"])
def test_the_host_fails_with_the_cards_name_and_nothing_is_installed(host, left):
    site(host, {ONE: "2204", TWO: "2684"})
    show(host, left)
    facts = look(host)
    plan = make_plan({"host": facts, "installable_only": True, **DEBIAN_SOURCES})
    status, messages = judge(Run(facts, plan, level="install"))
    assert (status, plan["work"]) == ("failed", {})
    assert f"RTX 4090 at {TWO}" in messages[0]
    assert f"shows {len(left)} of 2 cards" in messages[0]


def test_a_host_that_never_had_a_card(host):
    facts = look(host)
    assert judge(Run(facts, make_plan({"host": facts})))[0] == "no_gpu"


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ({ONE: "2204"}, {ONE: "2204", TWO: "2684"}, None),
        ({ONE: "2204", TWO: "2684"}, {TWO: "2204", THREE: "2684"}, None),
        ({ONE: "2204 GPU-a"}, {ONE: "2204"}, None),
        ({ONE: "2204 GPU-a"}, {TWO: "2204 GPU-b"}, None),
        ({ONE: "2204", TWO: "2204"}, {TWO: "2204"}, [ONE]),
        ({ONE: "2204 GPU-a", TWO: "2204 GPU-b"}, {ONE: "2204 GPU-b"}, ["GPU-a"]),
        ({ONE: "2204", TWO: "2204"}, {ONE: "2204", TWO: "2684"}, [TWO]),
    ],
    ids=["added", "moved", "no driver", "same model", "one of two", "renumbered", "another model"],
)
def test_which_card_is_lost(host, before, after, lost):
    assert site(host, before) is None
    message = site(host, after)
    assert (message and advised(message)) == lost


def test_a_card_handed_to_a_virtual_machine_is_not_lost(host):
    site(host, {ONE: "2204 GPU-a"})
    show(host, {ONE: "2204"}, "vfio-pci")
    assert tell_missing(look(host)) is None


def test_it_stays_lost_until_accepted_or_back(host):
    both, one = {ONE: "2204", TWO: "2204 GPU-b"}, {ONE: "2204"}
    site(host, both)
    assert site(host, one) == site(host, one) == site(host, one, [ONE]) is not None
    assert site(host, both) is None
    assert site(host, one, [TWO]) is None
    assert site(host, one) is None


@pytest.mark.parametrize("uuid", ["", " GPU-b"])
def test_a_line_left_in_the_inventory_hides_no_later_loss(host, uuid):
    both, one = {ONE: "2204", TWO: "2204" + uuid}, {ONE: "2204"}
    line = []
    for _loss in range(3):
        assert site(host, both, line) is None
        line += advised(site(host, one, line))
        assert site(host, one, line) is None
    assert advised(site(host, {}, line)) == [ONE]


def test_the_advised_line_keeps_what_only_the_inventory_accepts(host):
    site(host, {ONE: "2204", TWO: "2204", THREE: "2204"})
    show(host, {ONE: "2204"})
    assert advised(tell_missing(look(host, [TWO]))) == [TWO, THREE]


def test_a_report_adds_to_the_hosts_note_until_a_removal_outdates_it(host):
    site(host, {ONE: "2204"})
    show(host, {ONE: "2204", TWO: "2204"})
    reported = look(host)["managed"]["known_cards"]
    assert advised(site(host, {ONE: "2204"}, reported=reported)) == [TWO]
    site(host, {ONE: "2204"}, [TWO])
    assert site(host, {ONE: "2204"}, reported=reported) is None


@pytest.mark.parametrize(
    ("record", "addresses"),
    [
        ({"facts": {"boot_id": "1", "gpus": [{"address": ONE, "pci_id": "10de:2204", "usable": True}]}}, [ONE]),
        ({"facts": None, "known_cards": {"cards": [{"address": TWO}], "removed": []}}, [TWO]),
        ({"facts": {"gpus": [{"name": "A100"}]}}, None),
        ({"facts": {"boot_id": "1", "gpus": 2}, "known_cards": {"cards": None}}, None),
        ([], None),
    ],
    ids=["facts alone", "unreachable", "described", "misshapen", "no record"],
)
def test_what_a_report_remembers(tmp_path, record, addresses):
    (tmp_path / "hosts").mkdir()
    (tmp_path / "hosts/node.json").write_text(json.dumps(record))
    known = reported_cards(tmp_path, "node")
    assert (known and [card["address"] for card in known["cards"]]) == addresses


@pytest.mark.parametrize("text", ['{"cards": [', '{"cards": null, "removed": []}'])
def test_a_damaged_note_is_not_taken_for_none(host, text):
    host.write(KNOWN_CARDS, text)
    with pytest.raises(HostError, match=r"cards\.json is damaged.*delete"):
        host.facts()


def test_the_variable_as_people_type_it():
    assert read_removed_cards(f'["{TWO}", GPU-a]') == read_removed_cards(f"{TWO},GPU-a") == [TWO, "GPU-a"]
    with pytest.raises(InputError, match="Quote an address"):
        read_removed_cards(yaml.safe_load(f"[{TWO}]"))


def test_windows():
    before = with_missing_cards(
        windows_facts(devices=[device(CARDS["2080 Ti"], 1), device(CARDS["2080 Ti"], 2)]), [], []
    )
    facts = with_missing_cards(windows_facts(state={"cards": json.dumps(before["managed"]["cards_to_note"])}), [], [])
    plan = make_plan({"host": facts, "installable_only": True})
    status, messages = judge(Run(facts, plan))
    assert (status, plan["work"], advised(messages[0])) == ("failed", {}, [TWO])


@pytest.mark.parametrize("left", [{ONE: "2204"}, {}], ids=["one", "none"])
def test_a_card_lost_during_a_driver_change_rolls_nothing_back_and_keeps_the_node_drained(host, left):
    def next_step(**state):
        host.write(STATE, json.dumps({"format": 1, "drain": {"scheduler": "slurm", "run": "earlier"}, **state}))
        wishes = {**NOTHING_ELSE, "driver": "auto", "done": ["installed set_up loaded", "installed prove"]}
        plan = make_plan({"host": look(host), "installable_only": True, **wishes})
        return plan["work"].get("nvidia_driver", {}).get("next"), plan.get("drained")

    site(host, {ONE: "2204", TWO: "2204"})
    show(host, left, "nvidia")
    host.add_driver()
    host.write("/sys/module/nvidia/version", DRIVER)
    assert next_step(change=CHANGE)[0] == "finish"
    assert next_step() == (None, "It stays drained in Slurm while a card is missing.")
