import itertools
import subprocess

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver.kernels import read_kernels
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.version_order import deb_order, rpm_order
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.transaction import Transaction
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.containers.steps import NEWEST, PACKAGES
from support.fake_host import KERNEL
from support.versions import random_pairs, sign


def test_versions_are_ordered_as_dpkg_orders_them():
    pairs = random_pairs(300, ["~", "~"])
    pairs += [(first.rpartition("-")[0], second) for first, second in pairs[:100]] + [("1", "1-0"), ("1-1-2", "1-2")]
    for first, second in pairs:
        relation = ("eq", "gt", "lt")[sign(deb_order(first), deb_order(second))]
        subprocess.run(["dpkg", "--compare-versions", first, relation, second], check=True)


def test_rpm_has_a_snapshot_between_its_release_and_the_next():
    ordered = ["1.0~rc1-1", "1.0-1", "1.0^git1-1", "1.0a-1", "1.0.1-1", "1.10-1", "1:0.1-1"]
    assert all(rpm_order(older) < rpm_order(newer) for older, newer in itertools.pairwise(ordered))


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("6.9.0-rc7", "6.9.0"),
        ("6.9.0-rc7", "6.9.0-rc10"),
        ("6.8.12-amd64", "6.9-rc1-amd64"),
        ("6.9-rc7-amd64", "6.9.1-amd64"),
        ("6.9.0-060900rc7-generic", "6.9.0-060900-generic"),
        ("6.9.0-0.rc7.58.fc41.x86_64", "6.9.0-64.fc41.x86_64"),
        ("5.14.0-503.el9.x86_64", "5.14.0-503.2.1.el9_5.x86_64"),
        ("6.1.0-0.deb11.9-amd64", "6.1.0-0.deb11.13-amd64"),
    ],
)
def test_the_newest_kernel_boots_next(host, older, newer):
    host.path(f"/boot/vmlinuz-{KERNEL}").unlink()
    host.add_kernel(older)
    host.add_kernel(newer)
    assert [kernel["release"] for kernel in read_kernels(host.machine, older)["kernels"]] == [older, newer]
    assert [kernel["release"] for kernel in read_kernels(host.machine, newer)["kernels"]] == [newer]


def chosen(host, spec, *offered):
    host.answer("madison", "".join(f" tool | {one} | http://mirror.test ./ Packages\n" for one in offered))
    return Transaction(host.machine, {"packages": [spec]}).wanted()["tool"]


@pytest.mark.parametrize(
    ("spec", "offered", "version"),
    [
        ("tool=1.18.0", ["1.18.0~rc.6-1", "1.18.0-1"], "1.18.0-1"),
        ("tool=1.18", ["1.18.1~rc.1-1", "1.18.0-1"], "1.18.0-1"),
        ("tool=1.18", ["1.18.1-0.1.rc.1", "1.18.0-1"], "1.18.0-1"),
        ("tool=1.18", ["1.18.0~rc.2-1", "1.18.0~rc.10-1", "1.17.8-1"], "1.18.0~rc.10-1"),
        ("tool=1.18", ["1.18.0-1~deb12u1", "1.18.0-1", "1.18.1-1~deb12u1"], "1.18.1-1~deb12u1"),
        ("tool=1", ["1.9-1", "2:1.2-1"], "2:1.2-1"),
        ("tool=stable", ["1.19.0~rc.1-1", "1.18.0-1"], "1.18.0-1"),
        ("tool=stable", ["1.18.0~rc.1-1", "1.18.0-1"], None),
    ],
)
def test_a_release_is_preferred(host, spec, offered, version):
    assert chosen(host, spec, *offered) == version


def test_a_candidate_does_not_pass_for_the_release_that_was_named(host):
    with pytest.raises(HostError, match=r"no tool 1\.18\.0, only 1\.18\.0~rc\.1-1"):
        chosen(host, "tool=1.18.0", "1.18.0~rc.1-1")


@pytest.mark.parametrize(
    ("wish", "upgrades"), [("auto", False), (NEWEST.series.text, False), (NEWEST.text, True), ("latest", True)]
)
def test_an_installed_container_toolkit_candidate_is_older_than_its_release(host, wish, upgrades):
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    for name in PACKAGES:
        host.add_package(name, f"{NEWEST}~rc.1-1")
    steps = host.plan(roles=["container_toolkit"], stack_options={"container_toolkit_version": wish})["steps"]
    assert ((f"{NEWEST}~rc.1", "upgrade") in [(step["from"], step["action"]) for step in steps]) == upgrades
