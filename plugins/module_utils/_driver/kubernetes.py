"""Private: takes a node out of Kubernetes and puts it back. Someone else's cordon is never lifted.

A drain leaves the pods of DaemonSets, and NVIDIA's hold the cards. The GPU operator's are paused by their node labels,
as NVIDIA/k8s-driver-manager does it. Those from a chart of their own are deleted, and a taint keeps them away.
"""

import json
import re
import time
from typing import Dict, List, NamedTuple, Optional

from .._host.errors import HostError
from .._host.machine import Machine

CORDONED = "gpulab.cuda/drained"
PAUSED_LABELS = "gpulab.cuda/paused"
TAINT = "gpulab.cuda/driver-change"
PAUSED = "paused-for-driver-upgrade"
OPERAND_LABEL = re.compile(r"nvidia\.com/gpu\.deploy\.(?!driver$).+")
AGENT_IMAGE = re.compile(r"(k8s|nvidia-gpu)-device-plugin|gpu-feature-discovery|dcgm|nvidia.gpu.exporter")
POLL_SECONDS = 2


class Node(NamedTuple):
    cordoned: bool
    tainted: bool
    labels: Dict[str, str]
    marks: Dict[str, str]


class Pod(NamedTuple):
    namespace: str
    name: str
    stays_in_a_drain: bool
    is_paused: bool
    is_agent: bool


def _kubectl(machine: Machine, *words: str) -> str:
    outcome = machine.run(["kubectl", *words], 120)
    if outcome.rc != 0:
        raise HostError(
            f"kubectl {' '.join(words)} failed: {outcome.tail(4) or 'no answer'}\n"
            "Check kubectl's settings there, and gpu_drain_node and gpu_drain_from."
        )
    return outcome.stdout


def _node(machine: Machine, name: str) -> Node:
    node = json.loads(_kubectl(machine, "get", "node", name, "--output=json"))
    spec, about = node["spec"], node["metadata"]
    tainted = any(taint["key"] == TAINT for taint in spec.get("taints", ()))
    return Node(bool(spec.get("unschedulable")), tainted, about.get("labels", {}), about.get("annotations", {}))


def _pods(machine: Machine, name: str) -> List[Pod]:
    options = ("--all-namespaces", f"--field-selector=spec.nodeName={name}", "--output=json")
    pods = []
    for pod in json.loads(_kubectl(machine, "get", "pods", *options) or "{}").get("items", ()):
        about, spec = pod["metadata"], pod["spec"]
        owners = {owner["kind"] for owner in about.get("ownerReferences", ())}
        is_daemon = "DaemonSet" in owners
        is_paused = is_daemon and any(map(OPERAND_LABEL.fullmatch, spec.get("nodeSelector", ())))
        is_agent = is_daemon and any(AGENT_IMAGE.search(one["image"]) for one in spec["containers"])
        if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed"):
            pods.append(Pod(about["namespace"], about["name"], is_daemon or "Node" in owners, is_paused, is_agent))
    return pods


def _pause_agents(machine: Machine, name: str, node: Node) -> None:
    running = [key for key, value in node.labels.items() if OPERAND_LABEL.fullmatch(key) and value == "true"]
    if running:
        paused = sorted({*running, *node.marks.get(PAUSED_LABELS, "").split()})
        _kubectl(machine, "annotate", "--overwrite", "node", name, f"{PAUSED_LABELS}={' '.join(paused)}")
        _kubectl(machine, "label", "--overwrite", "node", name, *(f"{key}={PAUSED}" for key in running))
    others = [pod for pod in _pods(machine, name) if pod.is_agent and not pod.is_paused]
    if others:
        _kubectl(machine, "taint", "--overwrite", "node", name, f"{TAINT}:NoSchedule")
    for pod in others:
        _kubectl(machine, "delete", "pod", "--wait=false", "--ignore-not-found", "--namespace", pod.namespace, pod.name)


def drain(machine: Machine, name: str, timeout: float) -> List[str]:
    """Returns the pods that are still in the way after the timeout."""
    node = _node(machine, name)
    if not node.cordoned:
        _kubectl(machine, "annotate", "--overwrite", "node", name, f"{CORDONED}=true")
    options = ("--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={timeout:.0f}s")
    evicted = machine.run(["kubectl", "drain", name, *options], timeout + 120 if timeout else None)
    if evicted.rc != 0:
        left = [pod for pod in _pods(machine, name) if not pod.stays_in_a_drain]
        if not left:
            raise HostError(f"kubectl drain {name} failed: {evicted.tail(4) or 'no answer'}")
        return [f"Kubernetes could not evict the pod {pod.namespace}/{pod.name}" for pod in left]
    _pause_agents(machine, name, node)
    deadline = time.monotonic() + timeout
    while True:
        left = [pod for pod in _pods(machine, name) if pod.is_agent or pod.is_paused]
        if not left or (timeout and time.monotonic() > deadline):
            return [f"the pod {pod.namespace}/{pod.name} holds the cards and did not stop" for pod in left]
        time.sleep(POLL_SECONDS)


def resume(machine: Machine, name: str) -> Optional[str]:
    """Returns why the node stays out."""
    node = _node(machine, name)
    paused = [key for key in node.marks.get(PAUSED_LABELS, "").split() if node.labels.get(key) == PAUSED]
    if paused:
        _kubectl(machine, "label", "--overwrite", "node", name, *(f"{key}=true" for key in paused))
    if node.tainted:
        _kubectl(machine, "taint", "node", name, f"{TAINT}:NoSchedule-")
    if CORDONED in node.marks:
        _kubectl(machine, "uncordon", name)
    removals = [f"{key}-" for key in (CORDONED, PAUSED_LABELS) if key in node.marks]
    if removals:
        _kubectl(machine, "annotate", "node", name, *removals)
    if node.cordoned and CORDONED not in node.marks:
        return f"{name} stays cordoned, as someone else had cordoned it."
    return None
