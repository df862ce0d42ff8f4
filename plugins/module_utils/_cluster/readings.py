"""Private: raw readings of the cards' settings, Slurm, DCGM and RDMA adapters."""

import os
import re
from typing import List, Optional

from .._driver.observed import CardReadings
from .._host import paths as _paths
from .._host.accounts import acting_as
from .._host.machine import Machine
from .._host.places import reader_of
from .._host.services import read_service
from .observed import ClusterReadings, SlurmReading

SLURM_PREFIXES = ("/usr/local", "/opt/slurm", "/opt/slurm/current")
SLURM_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl", *(f"{prefix}/etc" for prefix in SLURM_PREFIXES))
# slurmd links this to the copies that it was sent.
CONFIGLESS = "/run/slurm/conf"
# scontrol keeps trying a controller that is down.
SLURM_SECONDS = 5


def _program(machine: Machine, name: str) -> Optional[str]:
    return machine.which(name, *(f"{prefix}/{folder}" for prefix in SLURM_PREFIXES for folder in ("bin", "sbin")))


def _daemon_settings(machine: Machine) -> str:
    text = "\n".join(machine.read(f"/etc/{folder}/slurmd") or "" for folder in ("default", "sysconfig"))
    return re.sub("#.*", "", text)


def _named_conf(settings: str) -> Optional[str]:
    patterns = (r"^\s*SLURMD_OPTIONS=(?:.*\s|[\"'])?-f\s*", r"^\s*SLURM_CONF=[\"']?")
    found = (re.search(start + r"(/[^\s\"']+)", settings, re.MULTILINE) for start in patterns)
    return next((one.group(1) for one in found if one), None)


def _gres_path(machine: Machine, settings: str) -> Optional[str]:
    named = _named_conf(settings)
    files = [named] if named else [f"{folder}/slurm.conf" for folder in SLURM_FOLDERS]
    found = next(filter(machine.exists, files), None)
    if "--conf-server" in settings or (not found and machine.exists(CONFIGLESS)):
        return None
    return f"{os.path.dirname(found or files[0])}/gres.conf"


def _scontrol(machine: Machine, conf: Optional[str], *words: str) -> Optional[str]:
    command = [_program(machine, "scontrol") or "scontrol", "show", *words]
    outcome = machine.run(command, SLURM_SECONDS, {"SLURM_CONF": conf} if conf else None)
    return outcome.stdout if outcome.rc == 0 else None


def _with_included(machine: Machine, path: str) -> List[str]:
    """What another account's file names is read with that account's rights."""
    files = [(path, reader_of(machine, path))]
    texts: List[str] = []
    while len(texts) < len(files):
        file, reader = files[len(texts)]
        with acting_as(reader):
            texts.append(machine.read(file) or "")
        for name in re.findall(r"^include\s+([^\s#]+)", texts[-1], re.MULTILINE | re.IGNORECASE):
            included = os.path.normpath(os.path.join(os.path.dirname(file), name))
            if included not in dict(files):
                files.append((included, reader or reader_of(machine, included)))
    return texts


def _is_shared(machine: Machine, path: str) -> bool:
    folder = os.path.dirname(machine.resolve(path))
    return machine.exists(folder) and os.stat(machine.root + folder).st_dev != os.stat(machine.root + "/etc").st_dev


def _read_slurm(machine: Machine) -> SlurmReading:
    settings, node = _daemon_settings(machine), machine.line("/proc/sys/kernel/hostname").split(".")[0]
    path, conf, description = _gres_path(machine, settings), _named_conf(settings), None
    if _program(machine, "slurmd"):
        node = next(iter((_scontrol(machine, conf, "aliases") or "").split()), node)
        description = _scontrol(machine, conf, "node", node, "--details")
    source = path or f"{CONFIGLESS}/gres.conf"
    gres, *included = _with_included(machine, source)
    return {
        "node": node,
        "path": path,
        "conf": conf,
        "gres": gres,
        "included": included,
        "shared": _is_shared(machine, source),
        "scontrol": _program(machine, "scontrol"),
        "description": description,
    }


def read_cluster(machine: Machine, cards: CardReadings, with_settings: bool, timeout: float) -> ClusterReadings:
    def ask(*words: str) -> str:
        outcome = machine.run([cards["smi_path"], *words], timeout) if cards["smi_path"] else None
        return outcome.stdout if outcome and outcome.rc == 0 else ""

    nvml, smi = cards["nvml"], cards["smi"]
    report = ask("-q", "-x") if with_settings and not smi and nvml and nvml["rc"] == 0 else None
    has_mig = with_settings and re.search("<current_mig>(En|Dis)abled", report or (smi["stdout"] if smi else ""))
    programs = {
        _paths.SETTINGS_SERVICE: machine.exists(_paths.SETTINGS_UNIT),
        "slurmd": _program(machine, "slurmd"),
        "nvidia-dcgm": machine.which("nv-hostengine"),
        "nvidia-dcgm-exporter": machine.which("dcgm-exporter"),
    }
    return {
        "card_report": report,
        "mig_profiles": ask("mig", "-lgip") if has_mig else "",
        "slurm": _read_slurm(machine),
        "rdma_adapters": [os.path.basename(path) for path in machine.glob("/sys/class/infiniband/*")],
        "peermem_loaded": machine.exists("/sys/module/nvidia_peermem"),
        "services": {name: read_service(machine, name) if is_there else None for name, is_there in programs.items()},
    }
