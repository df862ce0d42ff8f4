"""A Windows host's facts, from readings that a test describes."""

from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.windows_facts import interpret_windows

from .machine import BUILDS, CARDS, CUDA, device

PROGRAMS = r"C:\Program Files"


def facts(card="2080 Ti", windows="10", driver=None, problem=0, msvc=(), toolkits=(), **readings):
    gpu = device(CARDS[card], 1) | {"problem": problem}
    if driver:
        gpu |= {"DriverProvider": "NVIDIA", "DriverVersion": f"32.0.1{driver[0]}.{driver[1:].replace('.', '')}"}
    answer = {"rc": 0, "stdout": f"Driver Version : {driver}\nGPU 00000000:01:00.0\n", "stderr": ""}
    system = {"build": BUILDS[windows], "server": len(windows) == 4, "arch": "AMD64", "boot_id": "1", "chassis": [3]}
    blank = {"version_json": None, "cudnn_manifest": None, "cudnn_defines": [], "files": {}}
    usual = {
        **dict.fromkeys(("secure_boot", "idle", "conda", "torch", "proof")),
        **{key: [] for key in ("reboot_keys", "processes", "pythons", "uninstallers")},
        "system": system,
        "account": {"name": "admin", "elevated": True},
        "folders": {"programs": PROGRAMS, "system": r"C:\Windows\System32"},
        "devices": [gpu, device("10F7", 1, "0403")],
        "smi_path": "nvidia-smi.exe" if driver else "",
        "smi": answer if driver else None,
        "system_files": ["nvcuda.dll"] if driver else [],
        "variables": {"Path": r"C:\Windows"},
        "toolkits": [
            {**blank, "path": rf"{CUDA}\v{one}", "nvcc": {"stdout": f"release {one}, V{one}.999"}} for one in toolkits
        ],
        "visual_studios": [{"path": r"C:\VS", "product": "Community", "version": "17.1", "toolsets": list(msvc)}],
        "torch_path": rf"{PROGRAMS}\gpulab\torch",
        "state": {},
    }
    return interpret_windows({**usual, **readings}, SHIPPED)
