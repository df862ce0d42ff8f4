"""Private: whether a host needs a reboot, whether it may have one now, and the note that remembers it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._errors import InputError, listing
from .._facts.findings import has_module
from .._solver.candidates import Driver
from .._solver.host import Host
from .settings import Settings
from .work import managed

STATE_FORMAT = 1


class Reboot(NamedTuple):
    needed: bool = False
    waits_for: str | None = None
    now: bool = False
    state: dict[str, Any] | None = None


def tell_busy(busy: list[Any]) -> str:
    wording = {
        "gpu_job": "{user} runs {process} (pid {pid}) on a GPU",
        "login": "{user} is logged in",
        "idle_command": "gpu_idle_command says that it is busy",
    }
    return listing(
        wording[use["kind"]].format(**use) if isinstance(use, Mapping) and "kind" in use else use for use in busy[:4]
    )


def _is_active(driver: Driver, host: Host) -> bool:
    """What the facts do not mention is taken to be in order."""
    if not driver.installed:
        return False
    loaded = driver.installed.details.get("loaded_version", driver.version.text)
    gpus = [gpu for gpu in host.facts.get("gpus") or () if isinstance(gpu, Mapping) and gpu.get("usable", True)]
    return str(loaded) == driver.version.text and all(gpu.get("bound_driver", "nvidia") == "nvidia" for gpu in gpus)


def _has_real_card(host: Host) -> bool:
    gpus = host.facts.get("gpus", [{}])
    return not isinstance(gpus, list) or any(not isinstance(gpu, Mapping) or gpu.get("usable", True) for gpu in gpus)


def _waits_for(host: Host, settings: Settings) -> str | None:
    if settings.reboot == "never":
        return "gpu_reboot is never"
    if host.facts.get("controller"):
        return "it is the controller"
    if settings.reboot == "when_idle" and host.facts.get("busy"):
        return tell_busy(host.facts["busy"])
    if host.facts.get("secure_boot") and not host.facts.get("dkms_key_enrolled"):
        return "Secure Boot may reject the module"
    return None


def _stored_state(host: Host) -> dict[str, Any]:
    state = managed(host).get("state")
    if isinstance(state, Mapping) and state.get("format", STATE_FORMAT) != STATE_FORMAT:
        raise InputError("The host's state file was written by a later release of gpulab.cuda. Upgrade the collection.")
    return dict(state) if isinstance(state, Mapping) else {}


def reboot_state(driver: Driver, host: Host, settings: Settings, has_other_steps: bool) -> Reboot:
    if _is_active(driver, host) or not _has_real_card(host):
        return Reboot()
    waits_for = _waits_for(host, settings)
    if not managed(host):
        return Reboot(True, waits_for)
    state = _stored_state(host)
    noted = state.get("reboot") or {}
    note = {"boot_id": host.facts["boot_id"], "loaded_version": (host.facts.get("driver") or {}).get("loaded_version")}
    is_built = all(has_module(kernel, driver.version.text) for kernel in managed(host)["kernels"][-1:])
    tried = noted and noted["boot_id"] != note["boot_id"] and noted["loaded_version"] == note["loaded_version"]
    if not has_other_steps and (tried or not is_built):
        # Another reboot would change nothing. The findings stand, and fail the host.
        return Reboot()
    new_state = None if noted == note else {**state, "format": STATE_FORMAT, "reboot": note}
    return Reboot(True, waits_for, not has_other_steps and waits_for is None, new_state)
