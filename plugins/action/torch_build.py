"""The controller's half of torch_build: keeps the wheels, so that a lab builds each of them once."""

import fcntl
import posixpath
from pathlib import Path
from typing import TypedDict, cast

from ansible.utils.display import Display

from ..module_utils._environments.build import WHEELS
from ..module_utils._environments.build_job import BuildStatus
from ..module_utils._environments.shapes import BuiltWheel, Project, Recipe
from ..module_utils._host.machine import file_digest
from ..plugin_utils._ansible.action import Action, controller_path
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._model.errors import InputError


class Options(TypedDict):
    recipe: Recipe


class Built(Result):
    wheels: dict[str, BuiltWheel]


class ActionModule(Action):
    OPTIONS = tuple(Options.__annotations__)
    _requires_connection = True
    _supports_check_mode = False

    def act(self, options: Options) -> Built:
        self._recipe = options["recipe"]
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
    def _stored(store: Path, project: Project) -> Path | None:
        return next(store.glob(f"{project['name']}-{project['version']}[-+]*.whl"), None)

    @staticmethod
    def _require_success(result: Result) -> None:
        if result.get("failed"):
            raise InputError(result.get("msg") or str(result))

    def _module(self, state: str) -> BuildStatus:
        result = self.execute("gpulab.cuda.torch_build", {"recipe": self._recipe, "state": state})
        self._require_success(result)
        return cast(BuildStatus, result)

    def _send(self, file: Path, path: str) -> None:
        folder = {"path": posixpath.dirname(path), "state": "directory", "mode": "0755"}
        self._require_success(self.execute("ansible.legacy.file", folder))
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
        self._require_success(copy.run(task_vars=self.variables.raw))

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

    def _build(self) -> BuildStatus:
        first = result = self._module("started")
        if result["running"]:
            host = self.variables.name
            Display().display(f"{host} builds torch from source, which takes hours. Its log is {result['log']}.")
        while result["running"]:
            result = self._module("waited_for")
        return {**result, "changed": first["changed"]}

    def _collect(self, wheel: BuiltWheel, store: Path) -> None:
        kept = store / posixpath.basename(wheel["path"])
        if not kept.exists():
            partial = store / "partial"
            self._connection.fetch_file(wheel["path"], str(partial))
            if file_digest(str(partial), "sha256") != wheel["sha256"]:
                raise InputError(f"{wheel['path']} was damaged on its way to the controller. Run again.")
            partial.rename(kept)
