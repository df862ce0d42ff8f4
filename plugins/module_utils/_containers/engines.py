"""Private: gives the container engines NVIDIA's runtime, and restarts one only if that stops no container."""

import functools
import os
import pwd

from .._host import paths as _paths
from .._host.accounts import acting_as
from .._host.edits import edit_file
from .._host.errors import HostError, Result
from .._host.json_edits import with_member, without_member
from .._host.machine import Machine, open_regular, write_atomically
from .._host.places import locate
from .readings import RESTART_MARK, docker_settings, main_pid, running_containers
from .shapes import ContainerSetup

CONTAINERD_SETTINGS = "/etc/containerd/config.toml"
RUNTIME = {"path": "nvidia-container-runtime", "args": []}


def _must(machine: Machine, *command: str) -> None:
    outcome = machine.run(command, 300)
    if outcome.rc != 0:
        raise HostError(f"{' '.join(command)} failed:\n{outcome.tail()}")


def _back_up(path: str) -> None:
    if os.path.isfile(path) and not os.path.lexists(path + _paths.BACKUP):
        with acting_as(locate(path).sole_worker), open_regular(path) as file:
            content, status = file.read(), os.fstat(file.fileno())
        write_atomically(path + _paths.BACKUP, content, status)


def _configure_docker(machine: Machine) -> None:
    settings, path = docker_settings(machine), machine.root + _paths.DOCKER_SETTINGS
    if not isinstance(settings, dict) or not isinstance(settings.get("runtimes") or {}, dict):
        raise HostError(
            f"{_paths.DOCKER_SETTINGS} is not a JSON object that Docker could read, so it "
            "was left as it is. Mend it, and run again."
        )
    _back_up(path)
    if not os.path.lexists(path):
        write_atomically(path, b"")
    edit_file(path, lambda content: with_member(content, ("runtimes", "nvidia"), RUNTIME))


def _without_runtime(is_default: bool, has_others: bool, content: bytes) -> bytes:
    if is_default:
        content = without_member(content, ("default-runtime",))
    return without_member(content, ("runtimes", "nvidia") if has_others else ("runtimes",))


def unconfigure_docker(machine: Machine) -> None:
    settings = docker_settings(machine)
    if isinstance(settings, dict) and isinstance(settings.get("runtimes"), dict) and "nvidia" in settings["runtimes"]:
        is_default, has_others = settings.get("default-runtime") == "nvidia", len(settings["runtimes"]) > 1
        edit_file(machine.root + _paths.DOCKER_SETTINGS, functools.partial(_without_runtime, is_default, has_others))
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


def configure(machine: Machine, options: ContainerSetup) -> Result:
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
            # nvidia-ctk writes the file anew, without its comments.
            _back_up(machine.root + CONTAINERD_SETTINGS)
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
