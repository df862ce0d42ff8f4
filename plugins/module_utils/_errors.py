"""Private: the host side's one exception, and how a module ends on it."""

import contextlib
import fcntl
import os
import signal
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule

from . import _paths
from ._route import take_route


class HostError(Exception):
    """The message says what was found, what was needed and what to do."""


def run_module(module: AnsibleModule, work: Callable[[], Dict[str, Any]]) -> None:
    # Whatever the site's own mask, ordinary users must be able to run what is installed.
    os.umask(0o022)
    try:
        result = work()
    except (HostError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)


def run_exclusively(module: AnsibleModule, work: Callable[[], Dict[str, Any]]) -> None:
    """For a module that must not overlap another, nor stop halfway because the controller has gone."""

    def locked() -> Dict[str, Any]:
        take_route()
        signal.signal(signal.SIGHUP, lambda *_details: None)
        os.makedirs(os.path.dirname(_paths.WORKING), exist_ok=True)
        with open(_paths.WORKING, "ab") as lock, contextlib.ExitStack() as stack:
            fcntl.flock(lock, fcntl.LOCK_EX)
            stack.callback(os.utime, _paths.WORKING)
            return work()

    run_module(module, locked)
