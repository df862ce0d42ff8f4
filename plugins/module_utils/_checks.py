"""Private: runs the checks that the controller drew up, as an unprivileged user, in a folder of their own."""

import contextlib
import json
import os
import pwd
import sys
import tempfile
import time
from typing import Any, Dict, Iterator, List, Mapping, Sequence

from . import _paths
from ._errors import HostError
from ._machine import write_atomically
from ._process import run_program

Check = Mapping[str, Any]
HOST_PYTHON = "@python"


def _user(name: str) -> pwd.struct_passwd:
    """A caller that is not root is unprivileged already."""
    try:
        user = pwd.getpwnam(name) if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    except KeyError as error:
        raise HostError(f"The host has no user {name!r} to run the checks as. Set gpu_verify_user.") from error
    if user.pw_uid == 0:
        raise HostError("The checks must prove what ordinary users can do. Set gpu_verify_user to one of them.")
    return user


def _folder_that_runs_programs() -> str:
    folders = [folder for folder in ("/tmp", "/var/tmp", "/dev/shm", "/var/cache") if os.access(folder, os.W_OK)]
    return next((folder for folder in folders if not os.statvfs(folder).f_flag & os.ST_NOEXEC), "/tmp")


def _run_check(check: Check, user: pwd.struct_passwd, folder: str, timeout: float) -> Dict[str, str]:
    # Only root may talk to a container engine, and it gets its own settings, for registries and proxies.
    user = pwd.getpwuid(os.geteuid()) if check.get("privileged") else user
    environment = {
        "HOME": user.pw_dir if check.get("privileged") else folder,
        "TMPDIR": folder,
        "USER": user.pw_name,
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    }
    detail = check.get("success", "")
    for program, *arguments in check["commands"]:
        command = [sys.executable if program == HOST_PYTHON else program, *arguments]
        outcome = run_program(command, timeout, environment, user, folder)
        if outcome.rc is None:
            return {"status": "failed", "detail": f"{program} did not end within {timeout:g} seconds"}
        if outcome.rc != 0:
            return {"status": "failed", "detail": outcome.tail(6) or f"{program} ended with status {outcome.rc}"}
        detail = outcome.stdout.strip() or detail
    return {"status": "passed", "detail": detail}


def _verdict(
    check: Check, earlier: Sequence[Check], user: pwd.struct_passwd, folder: str, timeout: float
) -> Dict[str, str]:
    if check.get("verdict"):
        return dict(check["verdict"])
    unmet = [
        result["id"] for result in earlier if result["id"] in check.get("needs", ()) and result["status"] != "passed"
    ]
    if unmet:
        return {"status": "not_run", "detail": f"{unmet[0]} did not pass"}
    return _run_check(check, user, folder, timeout)


@contextlib.contextmanager
def _folder_for(user: pwd.struct_passwd, programs: Mapping[str, str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="gpulab-verify-", dir=_folder_that_runs_programs()) as folder:
        for name, text in programs.items():
            write_atomically(os.path.join(folder, os.path.basename(name)), text)
        os.chown(folder, user.pw_uid, -1)
        yield folder


def run_checks(options: Mapping[str, Any]) -> Dict[str, Any]:
    user = _user(options["user"])
    results: List[Check] = []
    folders: Dict[str, str] = {}
    with contextlib.ExitStack() as cleanup:
        for check in options["checks"]:
            started = time.monotonic()
            runner = _user(check["user"]) if check.get("user") else user
            if runner.pw_name not in folders:
                folders[runner.pw_name] = cleanup.enter_context(_folder_for(runner, options["programs"]))
            verdict = _verdict(check, results, runner, folders[runner.pw_name], options["timeout"])
            seconds = round(time.monotonic() - started, 1)
            results.append({"id": check["id"], "level": check["level"], **verdict, "seconds": seconds})
    if options["fingerprint"]:
        # Without root the proof cannot be kept, and the next run simply proves again.
        with contextlib.suppress(PermissionError):
            write_atomically(_paths.PROOF, json.dumps({"fingerprint": options["fingerprint"], "checks": results}))
    return {"changed": False, "checks": results, "user": user.pw_name}
