"""A lock file that is not what was written is refused or warned of, and a new node takes its group's entry."""

import json

import pytest
import yaml

from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import read_lock, tell_gaps, update_lock
from lab.driving import ansible
from support.planning import plan, stack
from support.stored import MISSING, released, reshaped

FORMER = released("lab.lock.yml")
HOSTS = yaml.safe_load(FORMER)["hosts"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lab.lock.yml"


def opened(path, content):
    """The entries, and what a person is told."""
    path.write_bytes(content)
    try:
        hosts = read_lock(path)
    except InputError as error:
        return None, str(error)
    return hosts, tell_gaps(hosts, path)


def test_a_released_lock_opens_whole_however_it_was_saved(path):
    commented = FORMER.replace(b"  node1:", b"\n  # Ask before changing.\n  node1:")
    for content in (FORMER, FORMER.rstrip(), b"\xef\xbb\xbf" + FORMER.replace(b"\n", b"\r\n"), commented):
        assert opened(path, content) == (HOSTS, None)
    assert not update_lock(path, HOSTS)


def test_a_part_that_was_taken_out_by_hand_is_unlocked_with_a_warning(path):
    hosts, told = opened(path, FORMER[: FORMER.rindex(b"    torch: ")])
    assert (hosts["node1"], "torch" in hosts["node2"]) == (HOSTS["node1"], False)
    assert f"{path} has no torch for node2" in told


def test_a_lock_that_is_cut_at_any_byte_is_refused_and_never_written_over(path):
    update_lock(path, HOSTS)
    whole = path.read_bytes()
    assert opened(path, whole) == (HOSTS, None)
    for size in range(len(whole.rstrip())):
        hosts, told = opened(path, whole[:size])
        assert (hosts, str(path) in told) == (None, True)
    path.write_bytes(whole[: whole.index(b"  node2:")])
    with pytest.raises(InputError, match=r"was cut short.*Restore it, or delete it"):
        update_lock(path, {"node3": HOSTS["node2"]})
    assert b"node3" not in path.read_bytes()


def test_a_released_lock_that_is_cut_within_a_hosts_own_parts_is_never_taken_in_silence(path):
    for size in range(FORMER.index(b"  node2:") + 3, len(FORMER.rstrip())):
        hosts, told = opened(path, FORMER[:size])
        assert str(path) in told
        assert hosts is None or FORMER[:size].endswith(b"\n")


def test_a_value_of_another_kind_is_told(path):
    for place, before, value, document in reshaped({"format": 1, "hosts": {"node1": HOSTS["node1"]}}):
        hosts, told = opened(path, yaml.safe_dump(document).encode())
        is_text = isinstance(value, int | str) and (isinstance(before, str) or place[-1] == "toolkit")
        is_edit = value is MISSING and place[-1] not in ("format", "hosts", "driver", "toolkit", "cudnn", "torch")
        assert (is_text or is_edit) if told is None else str(path) in told, (place, value, hosts)


def test_a_value_that_is_no_version_is_laid_to_the_lock_file():
    with pytest.raises(InputError, match=r"lock file my\.yml: .*banana"):
        plan(["A100"], lock={"torch": "banana"}, lock_file="my.yml")


def test_new_nodes_get_the_locked_stack_of_their_uniform_group(tmp_path, path):
    def node(card, system="ubuntu 22.04", **more):
        return {"gpu_host_description": {"gpus": [card], "os": system}, **more}

    wishes = {"driver": "550.90.07", "toolkit": "12.4.0", "cudnn": "9.1.0.70", "torch": "2.4.1+cu124"}
    entry = {**wishes, "driver_source": "nvidia", "kernel_module": "proprietary", "gcc": "11", "python": "3.10"}
    update_lock(path, {"old1": entry, "old2": entry})
    nodes = {
        **{name: node("A100") for name in ("old1", "old2", "alike")},
        "other_flavour": node("A100", "rocky 9", nvidia_driver_module="open"),
        "unfit": node("RTX 5090"),
        "misnamed": node("A100", gpu_lock_host="old9"),
    }
    inventory = {
        "all": {
            "vars": {"gpu_lock_file": str(path), "gpu_report_dir": str(tmp_path)},
            "hosts": {"loner": node("A100")},
        },
        "nodes": {"vars": {"gpu_uniform_group": "nodes"}, "hosts": nodes},
    }
    (tmp_path / "lab.json").write_text(json.dumps(inventory))
    # The group is taken from the file, so a run need not see all of it.
    done = ansible("ansible-playbook", "-i", tmp_path / "lab.json", "plan.yml", "--limit", "all:!old2")
    records = {one.stem: json.loads(one.read_text()) for one in tmp_path.glob("hosts/*.json")}
    assert {name: record["status"] for name, record in records.items()} == {
        **dict.fromkeys(("old1", "alike", "other_flavour"), "pending"),
        "unfit": "conflict",
        "misnamed": "failed",
        "loner": "failed",
    }, done.stdout
    plans = {name: records[name]["plan"] for name in ("old1", "alike", "other_flavour")}
    assert {stack(one) for one in plans.values()} == {("550", "12.4", "9.1.0", "2.4.1+cu124")}
    assert {(one["driver"]["version"], one["toolkits"][0]["version"]) for one in plans.values()} == {
        ("550.90.07", "12.4.0")
    }
    assert [one["driver"]["module"] for one in plans.values()] == ["proprietary", "proprietary", "open"]
