"""Private: runs a source build apart from the connection that started it, and tells how it stands."""

import fcntl
import os
import sys
import time
import traceback
from typing import Dict

from .._host.errors import HostError, Result
from .._host.machine import file_digest
from .build import Build, kept_wheel, write_log
from .shapes import BuiltWheel, Recipe

LOGS = "/var/log/gpulab"
TAIL_BYTES = 3000


class BuildStatus(Result, total=False):
    running: bool
    log: str
    wheels: Dict[str, BuiltWheel]


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _build_into_log(recipe: Recipe, log: str) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    handle = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o640)
    os.dup2(handle, 1)
    os.dup2(handle, 2)
    sys.stdout = sys.stderr = open(handle, "a", buffering=1, encoding="utf-8")  # noqa: SIM115
    os.chdir("/")
    os.nice(10)
    try:
        Build(recipe).run()
        write_log("== done")
    except (HostError, OSError) as error:
        write_log(str(error))
    except Exception:
        traceback.print_exc()


def _detach(recipe: Recipe, log: str, lock: int) -> None:
    """The build keeps the lock for as long as it lives, and nothing else that is open."""
    pid = os.fork()
    if pid:
        os.waitpid(pid, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.closerange(3, lock)
            os.closerange(lock + 1, 1024)
            _build_into_log(recipe, log)
    finally:
        os._exit(0)


def _tail(log: str) -> str:
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - TAIL_BYTES))
        return "\n".join(file.read().decode("utf-8", "replace").splitlines()[-15:])


def _wheels(recipe: Recipe) -> Dict[str, BuiltWheel]:
    kept = {project["name"]: kept_wheel(recipe, project) for project in recipe["projects"]}
    return {name: {"path": path, "sha256": file_digest(path, "sha256")} for name, path in kept.items() if path}


def follow_build(recipe: Recipe, state: str, wait: float) -> BuildStatus:
    log = f"{LOGS}/{recipe['key']}.log"
    if state == "looked_at":
        return {"changed": False, "wheels": _wheels(recipe)}

    def is_done() -> bool:
        return all(kept_wheel(recipe, project) for project in recipe["projects"])

    os.makedirs(LOGS, exist_ok=True)
    lock = os.open(log + ".lock", os.O_CREAT | os.O_RDWR, 0o600)
    starts = state == "started" and _take(lock) and not is_done()
    if starts:
        _detach(recipe, log, lock)
    os.close(lock)
    lock = os.open(log + ".lock", os.O_RDWR)
    try:
        deadline = time.monotonic() + wait
        while not _take(lock):
            if time.monotonic() > deadline:
                return {"changed": starts, "running": True, "log": log}
            time.sleep(0.5)
    finally:
        os.close(lock)
    if not is_done():
        raise HostError(f"The source build stopped, and the next run resumes it. The end of {log}:\n{_tail(log)}")
    return {"changed": starts, "running": False, "log": log, "wheels": _wheels(recipe)}
