"""Private: the shapes of the raw readings that belong to no part."""

from typing import List, Optional

from .state_shapes import State
from .typed import TypedDict


class OperatingSystem(TypedDict, total=False):
    """Windows has only the first two."""

    id: Optional[str]
    version: Optional[str]
    codename: Optional[str]
    name: Optional[str]
    like: Optional[str]
    archive_codename: Optional[str]


class Python(TypedDict):
    version: str
    path: str


class Compiler(TypedDict):
    name: str
    version: str
    path: str


class SecureBoot(TypedDict, total=False):
    secure_boot: bool
    dkms_key_enrolled: bool


class System(SecureBoot):
    os: OperatingSystem
    arch: str
    kernel: str
    glibc: Optional[str]
    package_manager: Optional[str]
    wsl: bool
    boot_id: str
    desktop: bool
    compilers: List[Compiler]
    pythons: List[Python]


class Answer(TypedDict):
    """`rc` is None for a program that was stopped."""

    rc: Optional[int]
    stdout: str
    stderr: str


class Use(TypedDict, total=False):
    """A gpu_job or kubernetes_agent has a user and a process, a login has a user, and idle_command the rest."""

    kind: str
    user: str
    pid: int
    process: str
    rc: Optional[int]
    output: str


class ExposureReading(TypedDict):
    kind: str
    place: str
    path: str
    writer: str


class FileReading(TypedDict):
    sha256: str
    mode: str
    ours: bool


class Service(TypedDict):
    enabled: str
    active: bool


class StateReadings(TypedDict):
    state: Optional[State]
    state_fault: Optional[str]


class Run(TypedDict, total=False):
    id: str
    controller: str
    patience: int


class Claim(TypedDict, total=False):
    format: int
    run: Run
    held: bool
    fault: str
    working: bool
    silent_seconds: int


class ClaimResult(TypedDict):
    changed: bool
    granted: bool
