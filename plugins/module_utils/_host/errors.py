"""Private: the host side's one exception, and how a module ends on it."""

import os
from typing import Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from .typed import TypedDict


class HostError(Exception):
    """The message says what was found, what was needed and what to do."""


class Result(TypedDict):
    changed: bool


def run_module(module: AnsibleModule, work: Callable[[], Mapping[str, object]]) -> None:
    # Whatever the site's own mask, ordinary users must be able to run what is installed.
    os.umask(0o022)
    try:
        result = work()
    except (HostError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)
