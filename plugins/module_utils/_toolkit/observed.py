"""Private: the shapes of the raw readings of the toolkits."""

from typing import List, Optional

from .._host.observed import ExposureReading
from .._host.typed import TypedDict


class ClaimedVersion(TypedDict):
    version: Optional[str]


class ToolkitReading(TypedDict):
    path: str
    nvcc: Optional[str]
    nvcc_output: str
    series_on_paper: Optional[str]
    runtime: Optional[str]
    host_compiler: Optional[str]
    version_json: ClaimedVersion
    uninstaller: bool


class ToolkitReadings(TypedDict):
    toolkits: List[ToolkitReading]
    default_toolkits: List[Optional[str]]
    toolkit_alternative: Optional[str]
    exposures: List[ExposureReading]
    search_path: List[str]
