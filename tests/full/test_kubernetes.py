"""Draining and resuming, against Kubernetes' own control plane. The labels are those of NVIDIA/k8s-driver-manager."""

import json
import os

import pytest

from lab.cutting import wait_for
from lab.driving import loaded_driver
from support.kubernetes import PROGRAMS, control_plane, kubelet

NAME = "rtx3090-ubuntu2404"
LABELS = {"nvidia.com/gpu.deploy.device-plugin": "true", "nvidia.com/gpu.deploy.dcgm": "false"}
BOTH_RUN = "grep -x nvidia-device-p /proc/[0-9]*/comm && grep -x dcgm-exporter /proc/[0-9]*/comm"
WITHOUT_A_REBOOT = {"gpu_drain": "kubernetes", "gpu_reboot": "never"}


@pytest.fixture(scope="module")
def lab(stand_ins):
    lab = stand_ins(NAME)
    assert lab.play("site.yml").statuses == {NAME: "changed"}
    return lab


@pytest.fixture(scope="module")
def cluster(lab, tmp_path_factory):
    with (
        control_plane(tmp_path_factory.mktemp("kubernetes")) as cluster,
        kubelet(cluster, NAME, lab.host(NAME), LABELS),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("KUBECONFIG", str(cluster.settings))
        patch.setenv("PATH", f"{os.environ['PATH']}:{PROGRAMS}")
        selector = {"nvidia.com/gpu.deploy.device-plugin": "true"}
        cluster.add_daemon_set("plugin", "nvidia/k8s-device-plugin", "nvidia-device-plugin", nodeSelector=selector)
        cluster.add_daemon_set("exporter", "nvidia/k8s/dcgm-exporter", "dcgm-exporter")
        wait_for(lab.host(NAME), BOTH_RUN)
        yield cluster


def marks(cluster):
    node = cluster.get("node", NAME)
    return node["spec"], node["metadata"]["labels"], node["metadata"].get("annotations", {})


@pytest.mark.usefixtures("cluster")
def test_the_device_plugin_is_no_job_but_its_node_is_not_changed_without_a_drain(lab):
    run = lab.play("site.yml", nvidia_driver_version=620)
    assert (run.statuses, run.records[NAME]["facts"]["busy"]) == ({NAME: "deferred"}, [])
    assert "Set gpu_drain to kubernetes" in run.told(NAME)


def test_a_pod_that_cannot_be_evicted_defers_the_node_and_leaves_it_in_service(lab, cluster):
    cluster.create("Pod", "bare", {"nodeName": NAME, "containers": [{"name": "main", "image": "job"}]})
    run = lab.play("site.yml", nvidia_driver_version=620, **WITHOUT_A_REBOOT)
    cluster.kubectl("delete", "pod", "bare")
    assert (run.statuses, marks(cluster)) == ({NAME: "deferred"}, ({}, LABELS, {}))
    assert "could not evict the pod default/bare" in run.told(NAME)


def test_nvidias_pods_stop_for_the_change_and_come_back_between_the_sites_own_tasks(lab, cluster, tmp_path):
    hooks = {}
    for moment in ("before", "after"):
        look = f"kubectl get node {NAME} --output=jsonpath={{.spec}} >> {tmp_path}/seen"
        tasks = [
            {"ansible.builtin.shell": "cat /sys/module/nvidia/version >> /run/seen"},
            {"ansible.builtin.shell": look, "delegate_to": "localhost", "become": False},
        ]
        (tmp_path / f"{moment}.yml").write_text(json.dumps(tasks))
        hooks[f"gpu_{moment}_change_tasks"] = str(tmp_path / f"{moment}.yml")

    run = lab.play("site.yml", nvidia_driver_version=620, **WITHOUT_A_REBOOT, **hooks)

    assert (run.statuses, marks(cluster)) == ({NAME: "changed"}, ({}, LABELS, {}))
    assert lab.host(NAME).check_output("cat /run/seen").split() == ["580.196.11", "620.70.10"]
    assert (tmp_path / "seen").read_text() == "{}{}"
    wait_for(lab.host(NAME), BOTH_RUN)


def test_someone_elses_cordon_stays(lab, cluster):
    cluster.kubectl("cordon", NAME)
    assert lab.play("site.yml", **WITHOUT_A_REBOOT).statuses == {NAME: "changed"}
    assert (loaded_driver(lab.host(NAME)), marks(cluster)) == ("580.196.11", ({"unschedulable": True}, LABELS, {}))
