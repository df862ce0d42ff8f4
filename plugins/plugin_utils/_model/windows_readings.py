"""Private: the shape of all that win_gpu_facts reads on a Windows host."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._driver.observed import SmiAnswer
from ...module_utils._environments.observed import EnvironmentRecord
from ...module_utils._host.observed import Answer


class WindowsSystem(TypedDict):
    name: str
    build: int
    server: bool
    arch: str
    boot_id: str
    chassis: list[int]


class Account(TypedDict):
    name: str
    sid: str
    elevated: bool


class PnpDevice(TypedDict):
    id: str
    hardware_ids: list[str | None]
    problem: int
    BusNumber: int | None
    Address: int | None
    DriverVersion: str | None
    DriverProvider: str | None


class OwnedProcess(TypedDict):
    pid: int
    name: str
    user: str


class CudnnManifest(TypedDict, total=False):
    version: str
    source: str | None
    cuda: str | None
    complete: bool


class WindowsToolkit(TypedDict):
    """`files` has each name with its size and time."""

    path: str
    nvcc: Answer
    version_json: dict[str, dict[str, str]] | None
    cudnn_manifest: CudnnManifest | None
    cudnn_damaged: list[str]
    cudnn_store: bool
    cudnn_defines: list[str]
    files: dict[str, str]


class VisualStudio(TypedDict):
    path: str
    product: str
    version: str
    toolsets: list[str]


class RegisteredPython(TypedDict):
    tag: str
    path: str


class WindowsEnvironment(TypedDict):
    path: str
    ours: bool
    unfinished: bool
    record: EnvironmentRecord | None
    pyvenv: str | None
    version_py: str | None
    distributions: dict[str, str]
    damaged: list[str]
    files: dict[str, str]


class WindowsReadings(TypedDict):
    account: Account
    folders: dict[str, str]
    variables: dict[str, str]
    visual_studios: list[VisualStudio]
    uninstallers: list[str]
    conda: str | None
    torch_path: str
    state: dict[str, str]
    proof: object
    smi_path: str
    system: WindowsSystem
    secure_boot: str | None
    reboot_keys: list[str]
    devices: list[PnpDevice]
    smi: SmiAnswer | None
    system_files: list[str]
    processes: list[OwnedProcess]
    idle: Answer | None
    toolkits: list[WindowsToolkit]
    pythons: list[RegisteredPython]
    passed_over: dict[str, str]
    torch: WindowsEnvironment | None
    kept: list[str]
