import pytest

from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.driver.nvidia_smi import read_procfs, read_smi

CARD = {
    "address": "0001:3b:00.0",
    "pci_id": "10de:26b9",
    "name": "L40S",
    "uuid": "GPU-1",
    "memory_mib": 46068,
    "compute_capability": None,
    "virtualization": None,
    "mig": None,
}
GPU_XML = """<gpu id="00000001:3B:00.0"><product_name>NVIDIA L40S</product_name><uuid>GPU-1</uuid>
<mig_devices><mig_device><fb_memory_usage><total>1 MiB</total></fb_memory_usage></mig_device></mig_devices>
<pci><pci_device_id>26B910DE</pci_device_id></pci><fb_memory_usage><total>46068 MiB</total></fb_memory_usage></gpu>"""
TEXT = """Driver Version   : 610.11 [Deprecated; use KMD Version]
KMD Version      : 610.11
CUDA UMD Version : 13.3

GPU 00000001:3B:00.0
    Product Name     : NVIDIA L40S
    GPU UUID         : GPU-1
    PCI
        Device Id    : 0x26B910DE
    BAR1 Memory Usage
        Total        : 256 MiB
    FB Memory Usage
        Total        : 46068 MiB
"""


def log(body):
    head = 'WARNING: noise\n<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "x.dtd">\n'
    return f"{head}<nvidia_smi_log>{body}</nvidia_smi_log>"


@pytest.mark.parametrize(
    "output",
    [
        log(f"<driver_version>610.11</driver_version><cuda_version>13.3</cuda_version>{GPU_XML}"),
        log(
            f"<driver_version>Deprecated</driver_version><kmd_version>610.11</kmd_version>"
            f"<cuda_umd_version>13.3</cuda_umd_version>{GPU_XML}"
        ),
        TEXT,
        TEXT.replace("\n", "\r\n"),
    ],
)
def test_each_form_of_nvidia_smi(output):
    assert read_smi(output) == ("610.11", "13.3", [CARD])


def test_placeholders_are_missing_values():
    body = '<cuda_version>N/A</cuda_version><gpu id="0000:01:00.0"><product_name>GPU is lost</product_name>'
    view = read_smi(log(body + "<pci><pci_device_id>[REDACTED]</pci_device_id></pci></gpu>"), "0000:01:00.0, [N/A]\n")
    assert view == (None, None, [{**dict.fromkeys(CARD), "address": "0000:01:00.0"}])


def test_compute_capability_joins_by_address():
    assert read_smi(TEXT, "00000000:01:00.0, 7.5\n00000001:3B:00.0, 8.9\n").gpus[0]["compute_capability"] == "8.9"


@pytest.mark.parametrize("output", ["", "No devices were found", "<nvidia_smi_log><gpu", log("&undefined;")])
def test_anything_else_is_no_answer(output):
    assert read_smi(output) is None


@pytest.mark.parametrize("kind", ["x86_64 Kernel Module", "Open Kernel Module for x86_64"])
def test_procfs(kind):
    view = read_procfs(
        f"NVRM version: NVIDIA UNIX {kind}  580.05.02  Release",
        {"0000:3b:00.0": "Model: \t\t Tesla T4\nGPU UUID: \t GPU-????"},
    )
    assert (view.version, view.gpus[0]["name"], view.gpus[0]["uuid"]) == ("580.05.02", "Tesla T4", None)
