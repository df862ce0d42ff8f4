"""Private: the difference between a Windows host's driver and the planned one, and the reboot that it may need."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._solver.candidates import Driver
from .._solver.host import Host
from .._steps.reboot import tell_busy
from .._steps.settings import Settings
from .._steps.work import NOTHING, Work, change, step
from .findings import NEEDS_RESTART
from .installers import driver_installer
from .machine import details, note, noted


def _gpus(host: Host) -> list[Mapping[str, Any]]:
    return [gpu for gpu in host.facts["gpus"] if gpu["usable"]] if details(host) else []


def _needs_reboot(host: Host) -> bool:
    """An installer asked for it during this boot, or the driver looks so and has not had its reboot yet."""
    if not details(host):
        return False
    driver = host.facts["driver"]
    is_stale = driver and driver["loaded_version"] not in (None, driver["version"])
    looks_so = is_stale or any(gpu["problem"] == NEEDS_RESTART for gpu in _gpus(host))
    tried = driver and noted(host, "rebooted_for") == driver["version"]
    return noted(host, "reboot") == host.facts["boot_id"] or bool(looks_so and not tried)


def _waits_for(host: Host, settings: Settings) -> str | None:
    if settings.reboot == "never":
        return "gpu_reboot is never"
    if host.facts.get("controller"):
        return "it is the controller"
    return tell_busy(host.facts["busy"]) if settings.reboot == "when_idle" and host.facts["busy"] else None


def reboot_work(host: Host, settings: Settings) -> Work:
    if not _needs_reboot(host):
        return NOTHING
    waits_for = _waits_for(host, settings)
    remember = note("rebooted_for", host.driver.version.text if host.driver else "")
    return Work([{**step("driver", "reboot"), "waits_for": waits_for}], None if waits_for else {"reboot": remember})


def _is_damaged(host: Host) -> bool:
    """Until the reboot that an installer asked for, much may look lost."""
    lost_files = any(finding["id"] == "driver_damaged" for finding in host.facts.get("findings", ()))
    lost_cards = any(not gpu["driver_version"] for gpu in _gpus(host))
    return bool(details(host)) and (lost_files or lost_cards) and not _needs_reboot(host)


def driver_work(driver: Driver, host: Host, settings: Settings) -> Work:
    before = host.driver.version if host.driver else None
    if driver.installed and not _is_damaged(host):
        return NOTHING
    todo = step("driver", "repair", before, before) if driver.installed else change("driver", before, driver.version)
    if driver.exact is None:
        return Work([todo])
    installer = driver_installer(driver.version, host, settings)
    works = before and not driver.installed and any(gpu["bound_driver"] for gpu in _gpus(host))
    way_back = driver_installer(before, host, settings) if before and works else None
    tasks = {"installer": installer, "version": driver.version.text, "way_back": way_back, "from": todo["from"]}
    return Work([{**todo, "installer": installer["name"]}], tasks)
