"""The layouts are those of nvidia-smi 525 and 590; the NVML calls are those of nvidia-ml-py."""

import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._driver.cards import NVML_SCRIPT
from ansible_collections.gpulab.cuda.plugins.module_utils._host.process import run_program

CARDS = [("Enabled", [0, 2]), ("Enabled", []), ("Disabled", []), ("N/A", [])]
LISTING = """GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-0)
  MIG 3g.40gb     Device  0: (UUID: MIG-a)
  MIG 1g.10gb     Device  2: (UUID: MIG-b)
GPU 1: NVIDIA A100-SXM4-80GB (UUID: GPU-1)
"""
PYNVML = """
from types import SimpleNamespace as Record
class NVMLError(Exception): pass
def found(table, key):
    if key not in table: raise NVMLError()
    return table[key]
def nvmlInit(): pass
def nvmlDeviceGetCount(): return 4
def nvmlDeviceGetHandleByIndex(index): return index
def nvmlDeviceGetPciInfo(card): return Record(busId=f"00000000:0{card}:00.0", pciDeviceId=0x20B210DE)
def nvmlDeviceGetUUID(card): return f"MIG-{card}" if isinstance(card, str) else f"GPU-{card}"
def nvmlDeviceGetMigMode(card): return found({0: [1, 1], 1: [1, 0], 2: [0, 1]}, card)
def nvmlDeviceGetMaxMigDeviceCount(card): return 0 if card == 3 else 7
def nvmlDeviceGetMigDeviceHandleByIndex(card, index): return found({(0, 0): "a", (0, 2): "b"}, (card, index))
"""


def as_xml():
    gpus = "".join(
        f'<gpu id="00000000:0{card}:00.0"><mig_mode><current_mig>{mode}</current_mig></mig_mode><mig_devices>'
        + ("".join(f"<mig_device><index>{index}</index></mig_device>" for index in indexes) or "None")
        + f"</mig_devices><uuid>GPU-{card}</uuid><fb_memory_usage><total>81920 MiB</total></fb_memory_usage></gpu>"
        for card, (mode, indexes) in enumerate(CARDS)
    )
    return f"<nvidia_smi_log>{gpus}</nvidia_smi_log>"


def as_text():
    instance = "    MIG Device\n        Index : {}\n        FB Memory Usage\n            Total : 9728 MiB\n"
    return "".join(
        f"GPU 00000000:0{card}:00.0\n    MIG Mode\n        Current : {mode}\n        Pending : Enabled\n"
        + "".join(map(instance.format, indexes))
        + f"    GPU UUID : GPU-{card}\n    FB Memory Usage\n        Total : 81920 MiB\n\n"
        for card, (mode, indexes) in enumerate(CARDS)
    )


def expected(instances):
    return [
        {"enabled": True, "instances": instances},
        {"enabled": True, "instances": []},
        {"enabled": False, "instances": []},
        None,
    ]


@pytest.fixture(autouse=True)
def four_cards(host):
    for card in range(4):
        host.add_card(f"0000:0{card}:00.0", "20b2", "nvidia")


@pytest.mark.parametrize("output", [as_xml(), as_text()], ids=["xml", "text"])
@pytest.mark.parametrize(("listing", "instances"), [(LISTING, ["MIG-a", "MIG-b"]), ("", ["0", "2"])])
def test_instances_from_nvidia_smi(host, output, listing, instances):
    host.write("/usr/bin/nvidia-smi")
    host.answer("nvidia-smi -q", output)
    host.answer("nvidia-smi -L", listing)
    gpus = host.facts()["gpus"]
    assert [gpu["mig"] for gpu in gpus] == expected(instances)
    assert gpus[0]["memory_mib"] == 81920


def test_instances_from_nvml(host):
    host.write("/pynvml.py", PYNVML)
    host.answer("pynvml", run_program([sys.executable, "-c", NVML_SCRIPT], folder=str(host.root)).stdout)
    assert [gpu["mig"] for gpu in host.facts()["gpus"]] == expected(["MIG-a", "MIG-b"])


def test_mig_is_unknown_with_no_driver(host):
    assert [gpu["mig"] for gpu in host.facts()["gpus"]] == [None] * 4
