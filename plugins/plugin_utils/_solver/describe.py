"""Private: the chosen candidates as the plan's public entries."""

from __future__ import annotations

from typing import Any

from .._model.version import leading_version
from .candidates import Cudnn, Driver, Situation, Toolkit, Torch
from .choose import Choice
from .explain import chosen
from .tools import gcc_for, msvc_for, python_for

NVIDIA = "https://developer.download.nvidia.com"
DEB_ARCHITECTURES = {"linux-x86_64": "amd64", "linux-aarch64": "arm64"}


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _driver(driver: Driver) -> dict[str, Any]:
    branch = driver.row.branch.text
    return {"branch": branch, "version": _text(driver.exact), "module": driver.module, "source": driver.source}


def local_installer_name(toolkit: Toolkit, situation: Situation) -> str | None:
    """The names of CUDA 8 to 10.1 follow no pattern, and no source lists them."""
    system, row, platform = situation.host.system, toolkit.row, situation.host.platform
    if not system or not row or toolkit.cuda < (10, 2):
        return None
    stem = f"cuda-repo-{system.nvidia_tag}-{toolkit.cuda[0]}-{toolkit.cuda[1]}-local"
    is_deb = system.family in ("debian", "ubuntu")
    ending = f"_{DEB_ARCHITECTURES[platform]}.deb" if is_deb else f".{platform.removeprefix('linux-')}.rpm"
    if toolkit.cuda < (11,):
        return f"{stem}-{row.version}-{row.bundled_driver}{'_' if is_deb else '-'}1.0-1{ending}"
    before_version, before_driver = "_-" if is_deb else "-_"
    driver = f"{before_driver}{row.bundled_driver}" if row.bundled_driver else ""
    return f"{stem}{before_version}{row.version}{driver}-1{ending}"


def _installer(toolkit: Toolkit, situation: Situation) -> dict[str, Any]:
    host = situation.host
    row = situation.catalog.installers.get((toolkit.version, host.platform))
    if toolkit.installed or not row or toolkit.source not in ("runfile", "local_installer"):
        return {}
    folder, _slash, name = row.url.rpartition("/")
    if toolkit.source == "runfile" or host.windows:
        return {"installer": name, "url": row.url, "checksum": row.checksum or None}
    package = local_installer_name(toolkit, situation)
    return {"installer": package, "url": package and f"{folder}/{package}", "checksum": None}


def _toolkit(toolkit: Toolkit, situation: Situation) -> dict[str, Any]:
    row, windows = toolkit.row, situation.host.windows
    entry = {
        "series": toolkit.cuda.text,
        "version": toolkit.version.text if len(toolkit.version) > 2 else None,
        "gcc": _text(gcc_for(row, situation)) if row and not windows else None,
        "source": toolkit.source,
    }
    if row and windows and (number := msvc_for(row, situation)):
        entry["msvc"] = f"14.{number - 1900}"
    return {**entry, **_installer(toolkit, situation)}


def _wished_source(library: Cudnn | Torch, part: str, situation: Situation) -> dict[str, str]:
    """An installed library stays whatever its source, and a lock file must not contradict the inventory over that."""
    wished = situation.wishes.sources[part]
    return {"wished_source": wished} if library.source and wished not in ("auto", library.source) else {}


def _cudnn(cudnn: Cudnn, situation: Situation) -> dict[str, Any]:
    entry: dict[str, Any] = {"version": cudnn.version.text, "source": cudnn.source}
    entry |= _wished_source(cudnn, "cudnn", situation)
    if cudnn.row and cudnn.source == "archive" and not (cudnn.installed or situation.wishes.libraries.own_cudnn):
        checksum = f"sha256:{cudnn.row.sha256}" if cudnn.row.sha256 else None
        entry.update(url=f"{NVIDIA}/compute/{cudnn.row.archive}", checksum=checksum)
    return entry


def _torch(torch: Torch, situation: Situation) -> dict[str, Any]:
    if torch.installed:
        python = leading_version(torch.installed.details.get("python"))
    else:
        python = python_for(torch.row, situation) if torch.row else None
    return {
        "version": torch.version.text,
        "variant": torch.variant,
        "python": _text(python and python.series),
        "source": torch.source,
        **_wished_source(torch, "torch", situation),
        "torchvision": _text(torch.row and torch.row.torchvision),
        "torchaudio": _text(torch.row and torch.row.torchaudio),
    }


def describe(choice: Choice, situation: Situation) -> dict[str, Any]:
    in_plan = {slot: candidate for slot, candidate in choice.items() if slot.wish.word != "none"}
    driver, cudnn, torch = (chosen(in_plan, role) for role in ("driver", "cudnn", "torch"))
    toolkits = [chosen(in_plan, "toolkit"), *(one for slot, one in in_plan.items() if slot.role == "extra")]
    return {
        "driver": driver and _driver(driver),
        "toolkits": [_toolkit(toolkit, situation) for toolkit in toolkits if toolkit],
        "cudnn": cudnn and _cudnn(cudnn, situation),
        "torch": torch and _torch(torch, situation),
    }
