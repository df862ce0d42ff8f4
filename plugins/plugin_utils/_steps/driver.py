"""Private: the difference between a host's driver and the planned one."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...module_utils import _paths
from .._facts.findings import has_module
from .._facts.interpret import debian_branch_folder
from .._solver.candidates import Driver
from .._solver.host import Host
from .._solver.spelling import Wish
from .reboot import reboot_state
from .settings import Settings
from .work import NOTHING, Work, change, is_from_debian, managed, outdated_files, step, transaction

# Until this branch the open modules refuse GeForce and workstation cards unless told otherwise.
OPEN_FOR_ALL_CARDS = (545,)


class DebianNames(NamedTuple):
    dkms_package: str

    @property
    def module(self) -> str:
        return f"nvidia-{debian_branch_folder(self.dkms_package)}"

    @property
    def folder(self) -> str:
        return debian_branch_folder(self.dkms_package).removesuffix("-open")

    def packages(self, desktop: bool) -> list[str]:
        stem = "nvidia" if self.folder == "current" else f"nvidia-{self.folder}"
        cuda = "libcuda1" if self.folder == "current" else f"lib{stem}-cuda1"
        # Unless this branch's cfg1 is named, the persistence daemon pulls in the default branch's.
        compute = [self.dkms_package, cuda, f"{stem}-smi", f"lib{stem}-cfg1", "nvidia-persistenced"]
        return compute + [f"{stem}-driver"] * desktop


def debian_names(driver: Driver, host: Host) -> DebianNames:
    assert host.system
    branch = driver.row.branch.major
    if driver.installed:
        return DebianNames(driver.installed.details["package"])
    if branch == host.system.own_drivers[-1].major:
        return DebianNames("nvidia-open-kernel-dkms" if driver.module == "open" else "nvidia-kernel-dkms")
    return DebianNames(
        f"nvidia-legacy-{branch}xx-kernel-dkms" if branch <= 390 else f"nvidia-tesla-{branch}-kernel-dkms"
    )


def _kernels(host: Host) -> list[dict[str, Any]]:
    """The running one counts also where its image is not on the disk, as on a host that boots from the network."""
    running, *others = managed(host)["kernels"]
    return [running, *(kernel for kernel in others if kernel["installed"])]


def _headers(host: Host) -> list[str]:
    """For the kernels at hand, and through each image's metapackage for those to come."""
    images = [
        name.removeprefix("linux-image-") for name in managed(host)["packages"] if name.startswith("linux-image-")
    ]
    flavours = [flavour for flavour in images if not flavour[0].isdigit() and not flavour.endswith("-dbg")]
    return [
        f"linux-headers-{name}"
        for name in [*(one["release"] for one in _kernels(host) if not one["headers"]), *flavours]
    ]


def _modprobe_rules(driver: Driver) -> str:
    rules = "# Managed by gpulab.cuda.\nblacklist nouveau\noptions nouveau modeset=0\n"
    if driver.module == "open" and driver.row.branch < OPEN_FOR_ALL_CARDS:
        rules += "options nvidia NVreg_OpenRmEnableUnsupportedGpus=1\n"
    return rules


def _relink(name: str, alternative: dict[str, Any]) -> list[str]:
    """Choosing again what is chosen puts its links back."""
    is_pinned = alternative["manual"] and alternative["value"] != "none"
    return ["update-glx", "--set", name, alternative["value"]] if is_pinned else ["update-glx", "--auto", name]


def _alternatives(host: Host, names: DebianNames) -> list[list[str]]:
    """An older branch is pinned: in automatic mode, any library of a newer one would take its place."""
    nvidia, glx = (managed(host)["alternatives"][name] for name in ("nvidia", "glx"))
    folder = f"/usr/lib/nvidia/{names.folder}"
    commands = []
    if nvidia and (nvidia["value"] != folder or not (nvidia["manual"] or names.folder == "current")):
        commands.append(["update-glx", "--set", "nvidia", folder])
    elif nvidia and not nvidia["whole"]:
        commands.append(_relink("nvidia", nvidia))
    return commands + ([_relink("glx", glx)] if glx and not glx["whole"] else [])


def _debian_tasks(driver: Driver, wish: Wish, host: Host) -> dict[str, Any]:
    names = debian_names(driver, host)
    # A desktop that loses nouveau needs NVIDIA's display driver; one that already has a driver has made its choice.
    packages = [*_headers(host), *names.packages(bool(host.facts.get("desktop")) and not driver.installed)]
    version = driver.version if driver.installed else wish.version or driver.row.branch
    files = outdated_files(host, {_paths.MODPROBE: _modprobe_rules(driver)})
    kernels = _kernels(host)
    tree = f"{names.module}/{driver.version}"
    is_registered = tree in managed(host)["dkms"]
    unbuilt = [one["release"] for one in kernels if not (is_registered and has_module(one, driver.version.text))]
    return {
        "transaction": transaction(host, "driver", packages, driver=version.text),
        "alternatives": _alternatives(host, names),
        # DKMS leaves out depmod for a kernel whose image is not installed.
        "builds": [
            command
            for release in unbuilt
            for command in (["dkms", "install", "--force", tree, "-k", release], ["depmod", release])
        ],
        "files": files,
        "initramfs": [one["release"] for one in kernels if one["initramfs"] == "stale" or (files and one["initramfs"])],
        "enable_daemon": managed(host)["persistenced"] == "disabled",
    }


def driver_work(driver: Driver, wish: Wish, host: Host, settings: Settings) -> Work:
    steps = [] if driver.installed else [change("driver", host.driver.version if host.driver else None, driver.version)]
    replaces = bool(host.driver and not driver.installed)
    tasks = _debian_tasks(driver, wish, host) if is_from_debian(driver.source, host) and not replaces else {}
    if driver.installed and any(tasks.values()):
        steps.append(step("driver", "repair", driver.version, driver.version))
    reboot = reboot_state(driver, host, settings, has_other_steps=bool(steps))
    if reboot.needed:
        steps.append({**step("driver", "reboot"), "waits_for": reboot.waits_for})
    if not steps:
        return NOTHING
    state = reboot.state and {"path": _paths.STATE, "content": reboot.state}
    tasks.update(state=state, reboot=reboot.now)
    return Work(steps, {"transaction": None, **tasks} if any(tasks.values()) else None)
