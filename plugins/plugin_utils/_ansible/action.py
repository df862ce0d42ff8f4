"""Private: what the collection's action plugins share."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, TypedDict

from ansible import constants
from ansible.plugins.action import ActionBase

from .._model.errors import InputError, did_you_mean
from .variables import Result, Variables, plain_data


class NoOptions(TypedDict):
    pass


def controller_path(value: object) -> Path:
    """From the working folder, where Ansible's own modules would start from the playbook's."""
    return Path(os.path.abspath(os.path.expanduser(str(value).strip())))


def refuse_unknown(names: Iterable[str], options: Collection[str], owner: str) -> None:
    for name in sorted(set(names) - set(options)):
        raise InputError(f"{owner} has no option {name!r}.{did_you_mean(name, options)}")


def prefer_the_systems_python(variables: dict[str, Any]) -> None:
    """Ansible would take the newest Python on PATH, and run it as root whoever owns it."""
    names = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK")
    in_system = [f"/usr/bin/{name}" for name in names if name.startswith("python3.")]
    for one_hosts in (variables, *variables.get("ansible_delegated_vars", {}).values()):
        one_hosts.setdefault("ansible_interpreter_python_fallback", [*in_system, *names])


class Action(ActionBase):  # type: ignore[misc]
    OPTIONS: Collection[str] = ()
    _requires_connection = False
    _supports_check_mode = True

    def act(self, options: Any) -> Result:
        raise NotImplementedError

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    def execute(self, module: str, options: object) -> Any:
        """Runs a module on the host. The caller knows the shapes of its options and its result."""
        return self._execute_module(module, module_args=options, task_vars=self.variables.raw)

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        if task_vars and self._requires_connection:
            prefer_the_systems_python(task_vars)
        self.variables = Variables(task_vars or {}, self._templar.template)
        try:
            options = plain_data(self._task.args)
            refuse_unknown(options, self.OPTIONS, self._task.action)
            return {"changed": False, **self.act(options)}
        except (InputError, OSError) as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        finally:
            if self._requires_connection:
                self._remove_tmp_path(self._connection._shell.tmpdir)
