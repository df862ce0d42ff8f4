"""Private: gives the container engines NVIDIA's runtime, and restarts one only if that stops no container."""

import json
import os
import pwd
import shutil
from typing import Any, Dict, Mapping

from . import _paths
from ._errors import HostError
from ._machine import Machine, write_atomically
from ._read_containers import RESTART_MARK, docker_settings, main_pid, running_containers

RUNTIME = {"path": "nvidia-container-runtime", "args": []}


def _must(machine: Machine, *command: str) -> None:
    outcome = machine.run(command, 300)
    if outcome.rc != 0:
        raise HostError(f"{' '.join(command)} failed:\n{outcome.tail()}")


def _configure_docker(machine: Machine) -> None:
    settings, path = docker_settings(machine), machine.root + machine.resolve(_paths.DOCKER_SETTINGS)
    if not isinstance(settings, dict) or not isinstance(settings.get("runtimes") or {}, dict):
        raise HostError(
            f"{_paths.DOCKER_SETTINGS} is not a JSON object that Docker could read, so it "
            "was left as it is. Mend it, and run again."
        )
    before = os.stat(path) if os.path.exists(path) else None
    if before and not os.path.exists(path + _paths.BACKUP):
        shutil.copy2(path, path + _paths.BACKUP)
    merged = {**settings, "runtimes": {**(settings.get("runtimes") or {}), "nvidia": RUNTIME}}
    write_atomically(path, json.dumps(merged, indent=4) + "\n", before)


def unconfigure_docker(machine: Machine) -> None:
    settings, path = docker_settings(machine), machine.root + machine.resolve(_paths.DOCKER_SETTINGS)
    if isinstance(settings, dict) and "nvidia" in (settings.get("runtimes") or {}):
        runtimes = {name: one for name, one in settings.pop("runtimes").items() if name != "nvidia"}
        kept = {key: value for key, value in settings.items() if (key, value) != ("default-runtime", "nvidia")}
        write_atomically(
            path, json.dumps({**kept, **({"runtimes": runtimes} if runtimes else {})}, indent=4) + "\n", os.stat(path)
        )
        if main_pid(machine, "docker"):
            _must(machine, "systemctl", "reload", "docker")


def _restart(machine: Machine, engine: str, consent: bool) -> None:
    pid, mark = main_pid(machine, engine), RESTART_MARK.format(engine=engine)
    if pid and (consent or running_containers(machine, engine) == 0):
        _must(machine, "systemctl", "restart", engine)
        machine.remove(mark)
    elif pid:
        machine.write(mark, pid)
        # A reload brings in the runtime and spares the containers. Only --gpus has to wait for the restart.
        if engine == "docker":
            _must(machine, "systemctl", "reload", engine)


def configure(machine: Machine, options: Mapping[str, Any]) -> Dict[str, Any]:
    for user in options["users"]:
        try:
            pwd.getpwnam(user)
        except KeyError as error:
            raise HostError(f"container_toolkit_users has {user!r}, and the host has no such user.") from error
        _must(machine, "gpasswd", "--add", user, "docker")
    if options["start_docker"]:
        _must(machine, "systemctl", "enable", "--now", "docker")
    for engine in options["configure"]:
        if engine == "docker":
            _configure_docker(machine)
        else:
            _must(machine, "nvidia-ctk", "runtime", "configure", f"--runtime={engine}")
    for engine in options["restart"]:
        _restart(machine, engine, options["may_restart"])
    for file in options["files"]:
        machine.write(file["path"], file["content"])
    if options["device_links"]:
        _must(machine, "nvidia-ctk", "system", "create-dev-char-symlinks", "--create-all")
    if options["cdi"]:
        _must(machine, "nvidia-ctk", "cdi", "generate", f"--output={options['cdi']}")
    return {"changed": True}
