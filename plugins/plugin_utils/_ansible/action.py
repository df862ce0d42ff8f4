"""Private: what the collection's action plugins share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from .._model.errors import InputError, did_you_mean

Arguments = dict[str, Any]
Result = dict[str, Any]
Variables = Mapping[str, Any]


def plain_data(value: Any) -> Any:
    """Ansible's values are tagged subclasses that change between its versions; the rest of the code sees builtins."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.encode(value, errors="replace").decode()
    if isinstance(value, (dict, Mapping)):
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain_data(item) for item in value]
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return plain_data(str(value))


def controller_path(value: Any) -> Path:
    """From the working folder, where Ansible's own modules would start from the playbook's."""
    return Path(os.path.abspath(os.path.expanduser(str(value).strip())))


def refuse_unknown(arguments: Mapping[str, Any], options: tuple[str, ...], owner: str) -> None:
    for name in sorted(arguments.keys() - set(options)):
        raise InputError(f"{owner} has no option {name!r}.{did_you_mean(name, options)}")


def prefer_the_systems_python(variables: dict[str, Any]) -> None:
    """Ansible would take the newest Python on PATH, and run it as root whoever owns it."""
    names = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK")
    in_system = [f"/usr/bin/{name}" for name in names if name.startswith("python3.")]
    for one_hosts in (variables, *variables.get("ansible_delegated_vars", {}).values()):
        one_hosts.setdefault("ansible_interpreter_python_fallback", [*in_system, *names])


class Action(ActionBase):  # type: ignore[misc]
    OPTIONS: tuple[str, ...] = ()
    _requires_connection = False
    _supports_check_mode = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        raise NotImplementedError

    def reader(self, variables: Variables) -> Callable[[str], Any]:
        """Reads a variable as a task's template would, and gives None for one that is not set."""
        return lambda name: plain_data(self._templar.template(variables[name])) if name in variables else None

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        if task_vars and self._requires_connection:
            prefer_the_systems_python(task_vars)
        try:
            arguments = plain_data(self._task.args)
            refuse_unknown(arguments, self.OPTIONS, self._task.action)
            return {"changed": False, **self.act(arguments, task_vars or {})}
        except (InputError, OSError) as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        finally:
            if self._requires_connection:
                self._remove_tmp_path(self._connection._shell.tmpdir)
