import pytest
from hypothesis import given, settings, strategies

from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import (
    lock_entry,
    locked,
    read_lock,
    update_lock,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.uniform import share_stack
from support.planning import plan, stack
from support.random_hosts import random_arguments

arguments = strategies.randoms(use_true_random=True).map(lambda generator: random_arguments(generator.choice))


def host(card, system="ubuntu 22.04", has=None, **wishes):
    return {"host": {"gpus": [card], "os": system, **(has or {})}, **wishes}


def together(**requests):
    shared = share_stack("nodes", requests)
    return {name: make_plan({**request, "uniform": shared}) for name, request in requests.items()}


def test_a_group_shares_the_best_stack_that_suits_all():
    plans = together(old=host("V100", "rocky 9"), new=host("H100"), bare={"host": {"gpus": []}})
    assert stack(plans["old"]) == stack(plans["new"]) == ("580", "12.6", "9.10.2", "2.14.1+cu126")
    assert "the uniform group nodes" in plans["new"]["reasons"][0]
    assert plans["bare"]["no_gpu"]


def test_a_new_host_follows_what_most_of_the_group_has():
    old, new = ({"driver": {"version": number}} for number in ("535.183.01", "580.95.05"))
    plans = together(a=host("A100", has=new), b=host("A100", has=old), c=host("A100", has=old), fresh=host("A100"))
    assert {stack(one)[0] for one in plans.values()} == {"535"}


def test_one_hosts_demand_binds_the_group():
    plans = together(a=host("A100"), b=host("A100", torch="2.4.1+cu121", driver="550.90.07"))
    assert stack(plans["a"]) == stack(plans["b"])
    assert (stack(plans["a"])[3], plans["b"]["driver"]["version"]) == ("2.4.1+cu121", "550.90.07")


def test_the_hosts_that_prevent_it_are_named():
    plans = together(kepler=host("K80"), ampere=host("A100"), ada=host("L40S"))
    (conflict,) = plans["ampere"]["conflicts"]
    assert conflict["parts"] == ["gpu", "driver"]
    assert [name for name in plans if f"{name} (" in conflict["message"]] == ["kepler", "ada"]
    assert not any(one["feasible"] for one in plans.values())


def test_a_part_that_cannot_be_shared_is_left_out_with_the_hosts_named():
    plans = together(pascal=host("GTX 1080 Ti"), blackwell=host("RTX 5090"))
    assert stack(plans["pascal"]) == stack(plans["blackwell"]) == ("580", "12.9", "9.10.2", None)
    assert "blackwell (GeForce RTX 5090) and pascal" in plans["pascal"]["warnings"][0]


@settings(max_examples=40)
@given(arguments, arguments)
def test_hosts_that_get_a_plan_together_agree_on_each_part_that_both_have(first, second):
    second = {"host": {**second["host"], "gpus": first["host"]["gpus"]}}
    plans = together(first=first, second=second)
    assert plans["first"]["feasible"] == plans["second"]["feasible"]
    assert all(None in pair or pair[0] == pair[1] for pair in zip(*map(stack, plans.values()), strict=True))


@settings(max_examples=60)
@given(arguments)
def test_a_lock_reproduces_its_plan(arguments):
    first = make_plan(arguments)
    if first["feasible"]:
        again = make_plan({**arguments, "lock": lock_entry(first)})
        assert [again[part] for part in ("driver", "toolkits", "cudnn", "torch")] == [
            first[part] for part in ("driver", "toolkits", "cudnn", "torch")
        ]


def test_a_lock_holds_a_replacement_host_with_a_newer_card():
    old = plan(["GTX 1080 Ti"], "ubuntu 22.04")
    assert stack(plan(["A100"], "ubuntu 24.04", lock=lock_entry(old))) == stack(old)
    assert "lock file" in plan(["RTX 5090"], "ubuntu 24.04", lock=lock_entry(old))["conflicts"][0]["message"]


def test_a_wish_that_contradicts_the_lock_is_refused():
    with pytest.raises(InputError, match=r"torch_version differs from the lock file, which has 2\.14\.1\+cu130"):
        plan(["A100"], torch="2.7", lock=lock_entry(plan(["A100"])))


def test_updating_keeps_other_hosts(tmp_path):
    path = tmp_path / "lab.lock.yml"
    assert update_lock(path, {"a": {"python": "3.10"}})
    assert update_lock(path, {"b": {"toolkit": ["12.8.1", "11.8.0"]}})
    assert not update_lock(path, {"a": {"python": "3.10"}})
    assert read_lock(path) == {"a": {"python": "3.10"}, "b": {"toolkit": ["12.8.1", "11.8.0"]}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_as_an_editor_leaves_it(tmp_path, encoding):
    path = tmp_path / "lock"
    path.write_bytes("format: 1\r\nhosts:\r\n  a:\r\n    torch: 2.10  # mine\r\n".encode(encoding))
    assert read_lock(path) == {"a": {"torch": "2.10"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("", "is no lock file"),
        ("hosts: [", "not valid YAML"),
        ("format: 2\nhosts: {}", "Upgrade the collection"),
        ("format: 1\nhosts: {a: {troch: x}}", "Did you mean torch"),
        ("format: 1\nhosts: {node1: {}}", "has no host node2. Did you mean node1"),
    ],
)
def test_a_bad_lock_gets_a_message(tmp_path, text, message):
    path = tmp_path / "lock"
    if text is not None:
        path.write_text(text)
    with pytest.raises(InputError, match=message):
        locked(read_lock(path), path, "node2")
