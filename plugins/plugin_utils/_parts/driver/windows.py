"""Private: the difference between a Windows host's driver and the planned one, and the reboot that it may need."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._solver.candidates import Driver
from ..._solver.host import Host
from ..common.settings import Settings
from ..common.windows_findings import NEEDS_RESTART
from ..common.windows_host import details, note, noted
from ..common.windows_installers import driver_installer
from ..common.work import NOTHING, Work, change, step
from .activation import tell_busy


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
    tasks: dict[str, Any] = {
        "installer": installer,
        "way_back": way_back,
        "rollout": bool(way_back),
        "proof": {"driver": {"branch": driver.version.text}, "toolkits": [], "cudnn": None, "torch": None, "steps": []},
        "undone": note(
            "rolled_back",
            f"{settings.run.get('id')} The change to driver {driver.version} was undone, and {before} is back. ",
        ),
    }
    return Work([{**todo, "installer": installer["name"]}], tasks)


def driver_works(host: Host) -> bool:
    """One that only waits for its reboot counts, since Windows goes on with the old one until then."""
    findings = host.facts.get("findings") or ()
    has_errors = any((finding["part"], finding["severity"]) == ("driver", "error") for finding in findings)
    return bool(host.driver) and (not has_errors or _needs_reboot(host))


def undone_change(host: Host, settings: Settings) -> dict[str, Any] | None:
    """Once this run has put the old driver back, that is all of the plan."""
    run, _space, story = (noted(host, "rolled_back") or "").partition(" ")
    if not story or run != settings.run.get("id"):
        return None
    reboot = [{**step("driver", "reboot"), "waits_for": "its installer asks for it"}] * _needs_reboot(host)
    return {"rolled_back": story + "\nIt does not work either." * (not driver_works(host)), "steps": reboot, "work": {}}
