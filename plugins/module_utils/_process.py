"""Private: runs a program with a time limit, which Ansible's run_command does not have."""

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
from typing import IO, Mapping, NamedTuple, Optional, Sequence

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MAX_OUTPUT_BYTES = 8 << 20
NOT_FOUND = 127


class Outcome(NamedTuple):
    """`rc` is None when the time ran out."""

    rc: Optional[int]
    stdout: str
    stderr: str

    def tail(self, lines: int = 12) -> str:
        return "\n".join((self.stdout + "\n" + self.stderr).strip().splitlines()[-lines:])


def _become(user: pwd.struct_passwd) -> None:
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode("utf-8", "replace")


def run_program(
    command: Sequence[str],
    timeout: Optional[float] = 30,
    environment: Optional[Mapping[str, str]] = None,
    user: Optional[pwd.struct_passwd] = None,
    folder: str = "/",
) -> Outcome:
    """As another `user`, the program gets nothing of the caller's environment."""
    inherited = {} if user else os.environ
    path = os.pathsep.join(filter(None, [inherited.get("PATH"), SYSTEM_PATH]))
    switch = user if user and user.pw_uid != os.geteuid() else None
    # Files, not pipes: a program stuck in the kernel survives SIGKILL, and would hold a pipe open for ever.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env={**inherited, "PATH": path, "LC_ALL": "C.UTF-8", "LANGUAGE": "", **(environment or {})},
                start_new_session=True,
                preexec_fn=(lambda: _become(switch)) if switch else None,
            )
        except OSError as error:
            return Outcome(NOT_FOUND, "", f"{command[0]}: {error.strerror}")
        try:
            return Outcome(process.wait(timeout), _text(stdout), _text(stderr))
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            return Outcome(None, _text(stdout), _text(stderr))
