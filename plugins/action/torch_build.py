"""The controller's half of torch_build: keeps the wheels, so that a lab builds each of them once."""

import fcntl
import posixpath
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._environments.build import WHEELS
from ..module_utils._host.machine import file_digest
from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables, controller_path
from ..plugin_utils._model.errors import InputError


class ActionModule(Action):
    OPTIONS = ("recipe",)
    _requires_connection = True
    _supports_check_mode = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        self._recipe, self._variables = arguments["recipe"], variables
        store = controller_path(self._recipe["store"]) / self._recipe["key"]
        store.mkdir(parents=True, exist_ok=True)
        with open(store / "lock", "w") as lock:
            # Whoever gets it first builds. The others then find the wheels, and need no lock to copy them.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if all(self._stored(store, project) for project in self._recipe["projects"]):
                fcntl.flock(lock, fcntl.LOCK_UN)
            sent = self._send_wheels(store)
            result = self._build()
            for wheel in result["wheels"].values():
                self._collect(wheel, store)
        return {"changed": sent or result["changed"], "wheels": result["wheels"]}

    @staticmethod
    def _stored(store: Path, project: Any) -> Path | None:
        return next(store.glob(f"{project['name']}-{project['version']}[-+]*.whl"), None)

    @staticmethod
    def _checked(result: Result) -> Result:
        if result.get("failed"):
            raise InputError(result.get("msg") or str(result))
        return result

    def _module(self, state: str) -> Result:
        options = {"recipe": self._recipe, "state": state}
        return self._checked(self._execute_module("gpulab.cuda.torch_build", options, task_vars=self._variables))

    def _send(self, file: Path, path: str) -> None:
        folder = {"path": posixpath.dirname(path), "state": "directory", "mode": "0755"}
        self._checked(self._execute_module("ansible.legacy.file", folder, task_vars=self._variables))
        task = self._task.copy()
        task.args = {"src": str(file), "dest": path, "mode": "0644"}
        copy = self._shared_loader_obj.action_loader.get(
            "ansible.legacy.copy",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        self._checked(copy.run(task_vars=self._variables))

    def _send_wheels(self, store: Path) -> bool:
        """For a project that has no wheel yet, its source, if that is a file on the controller."""
        has = self._module("looked_at")["wheels"]
        lacking = [project for project in self._recipe["projects"] if project["name"] not in has]
        for project in lacking:
            if wheel := self._stored(store, project):
                self._send(wheel, f"{WHEELS}/{store.name}/{wheel.name}")
            elif project["file"]:
                self._send(controller_path(project["file"]), project["url"].removeprefix("file://"))
        return bool(lacking)

    def _build(self) -> Result:
        first = result = self._module("started")
        if result["running"]:
            host = self._variables["inventory_hostname"]
            Display().display(f"{host} builds torch from source, which takes hours. Its log is {result['log']}.")
        while result["running"]:
            result = self._module("waited_for")
        return {**result, "changed": first["changed"]}

    def _collect(self, wheel: Any, store: Path) -> None:
        kept = store / posixpath.basename(wheel["path"])
        if not kept.exists():
            partial = store / "partial"
            self._connection.fetch_file(wheel["path"], str(partial))
            if file_digest(str(partial), "sha256") != wheel["sha256"]:
                raise InputError(f"{wheel['path']} was damaged on its way to the controller. Run again.")
            partial.rename(kept)
