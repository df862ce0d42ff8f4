"""Private: the cards and MIG instances that a device check runs on, one at a time, and those that it cannot reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....module_utils._tasks.prove import Device
from ..._model.check import Check
from ..._model.errors import listing
from ..._model.facts import Facts, Gpu

ON_EACH_DEVICE = ("device_properties", "copy_bandwidth", "kernel_runs", "torch_training")


def card_names(gpus: Iterable[Gpu]) -> str:
    return listing(f"{gpu['name'] or gpu['pci_id']} at {gpu['address']}" for gpu in gpus)


def usable_cards(facts: Facts) -> list[Facts]:
    return [gpu for gpu in facts["gpus"] if gpu["usable"]]


def is_partitioned(gpu: Facts) -> bool:
    return bool(gpu.get("mig") and gpu["mig"]["enabled"])


def _name(gpu: Facts) -> str:
    return str(gpu["address"] or gpu["name"])


def _named_instances(gpu: Facts) -> list[str]:
    return [instance for instance in gpu["mig"]["instances"] if instance.startswith("MIG-")]


def _devices(gpu: Facts) -> list[Device]:
    """Under MIG a process sees one instance. Given only the card's UUID, CUDA chooses it."""
    name, address = _name(gpu), gpu["address"]
    if not is_partitioned(gpu):
        return [Device(name, address, gpu["uuid"])]
    if named := _named_instances(gpu):
        return [Device(f"{name} {uuid}", address, uuid) for uuid in named]
    return [Device(f"one MIG instance of {name}", address, gpu["uuid"])] if gpu["mig"]["instances"] else []


def _out_of_reach(gpus: list[Facts]) -> Iterator[str]:
    for gpu in filter(is_partitioned, gpus):
        instances = len(gpu["mig"]["instances"])
        if not instances:
            yield f"{_name(gpu)}, which is in MIG mode and has no instance"
        elif (unnamed := instances - max(len(_named_instances(gpu)), 1)) > 0:
            yield f"{unnamed} more MIG instance(s) of {_name(gpu)}, for which the driver gives no UUID"


def _placement(gpus: list[Facts]) -> Check:
    devices, out_of_reach = [device for gpu in gpus for device in _devices(gpu)], list(_out_of_reach(gpus))
    if out_of_reach and not devices:
        return {"verdict": {"status": "not_run", "detail": "every card is in MIG mode and has no instance"}}
    if len(gpus) == 1 and not is_partitioned(gpus[0]):
        devices = [devices[0]._replace(uuid=None)]
    elif not all(device.uuid for device in devices):
        devices = [Device("the cards that CUDA sees")]
    return {"devices": [device._asdict() for device in devices], "out_of_reach": out_of_reach}


def on_each_device(checks: Iterable[Check], facts: Facts) -> list[Check]:
    placement = _placement(usable_cards(facts))
    return [{**check, **placement} if check["id"].startswith(ON_EACH_DEVICE) else check for check in checks]
