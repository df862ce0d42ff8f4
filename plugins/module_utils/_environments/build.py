"""Private: builds the wheels of torch and its companions from source, in steps that a later run resumes."""

import glob
import json
import os
import shutil
import subprocess
import sys
import time
from typing import Callable, Dict, List, Mapping, Optional, Sequence

from .._download.files import fetch
from .._download.logins import with_logins
from .._download.relay import relayed
from .._download.route import past_the_cache, site_logins
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine, write_atomically
from .._host.process import SYSTEM_PATH, environment_for_root
from .._host.shape import Misshapen, read_stored
from .conda import provide_python
from .installers import FromIndex
from .probe import probe
from .shapes import Project, Recipe
from .source_edits import apply_edits
from .toolchain import build_environment, cudnn_libraries

WHEELS = "/var/lib/gpulab/wheels"
WORK = _paths.CACHE + "/build"


def kept_wheel(recipe: Recipe, project: Project) -> Optional[str]:
    pattern = glob.escape(f"{WHEELS}/{recipe['key']}/{project['name']}-{project['version']}") + "[-+]*.whl"
    return next(iter(sorted(glob.glob(pattern))), None)


def write_log(line: str) -> None:
    """The job has made its log the standard output."""
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def _steps_done(path: str) -> List[str]:
    try:
        state = read_stored(Machine(), path, {"done": [str]})
    except Misshapen as error:
        write_log(f"{error} The build starts over.")
        return []
    return state["done"] if state else []


class Build:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._folder = f"{WORK}/{recipe['key']}"
        self._venv = self._folder + "/venv"
        self._done = _steps_done(self._folder + "/state.json")
        self._settings: Dict[str, str] = {}

    def _step(self, name: str, work: Callable[[], None]) -> None:
        write_log(f"== {time.strftime('%Y-%m-%d %H:%M:%S')} {name}{': done earlier' if name in self._done else ''}")
        if name not in self._done:
            work()
            self._done.append(name)
            write_atomically(self._folder + "/state.json", json.dumps({"format": 1, "done": self._done}) + "\n")

    def _run(self, what: str, command: Sequence[str], folder: str, more: Optional[Mapping[str, str]] = None) -> None:
        path = os.pathsep.join([self._venv + "/bin", self._settings["CUDA_HOME"] + "/bin", SYSTEM_PATH])
        own = {"PATH": path, "GIT_TERMINAL_PROMPT": "0", **past_the_cache()}
        settings = {name: with_logins(value, site_logins()) for name, value in self._settings.items()}
        environment = environment_for_root({**os.environ, **own, **settings, **(more or {})})
        status = subprocess.call(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=sys.stdout)
        if status:
            raise HostError(f"Could not {what}: {command[0]} ended with status {status}.")

    def _download(self, url: str) -> str:
        path = self._folder + "/download"
        Machine().remove(path)
        try:
            fetch(url, path)
        except HostError as error:
            raise HostError(f"{error} Or name another in torch_build_sources.") from error
        return path

    def _fetch(self, project: Project, source: str) -> None:
        shutil.rmtree(source, ignore_errors=True)
        os.makedirs(source)
        url, what = project["url"], f"fetch {project['url']}"
        if url.endswith(".git"):
            clone = ["git", "clone", "--recursive", "--depth=1", f"--branch=v{project['version']}", "--", url, "."]
            with relayed(clone, {}) as git:
                self._run(what, git.command, source, git.environment)
        else:
            self._run(what, ["tar", "-xf", self._download(url), "--strip-components=1", "--no-same-owner"], source)
        if not os.path.isfile(source + "/setup.py"):
            raise HostError(f"{url} has no setup.py in its top folder, so it is not the source of {project['name']}.")

    def _prepare_torch(self, source: str) -> None:
        apply_edits(source, self._recipe["describes"]["version"], self._recipe["architectures"])
        # setup.py packs this folder's libraries, so the wheel has a cuDNN of its own, as the official ones do.
        os.makedirs(source + "/torch/lib", exist_ok=True)
        for library in cudnn_libraries(self._settings["CUDA_HOME"]):
            shutil.copy(library, source + "/torch/lib")

    def _compile(self, project: Project, source: str, installer: FromIndex) -> None:
        name, version = project["name"], project["version"]
        shutil.rmtree(source + "/dist", ignore_errors=True)
        versions = {"PYTORCH_BUILD_VERSION": version, "PYTORCH_BUILD_NUMBER": "1"} if name == "torch" else {}
        command = [self._venv + "/bin/python", "setup.py", "bdist_wheel"]
        self._run(f"compile {name} {version}", command, source, {"BUILD_VERSION": version, **versions})
        wheels = glob.glob(glob.escape(f"{source}/dist/{name}-{version}") + "[-+]*.whl")
        if len(wheels) != 1:
            raise HostError(
                f"The build left no wheel of {name} {version} in {source}/dist. Is it that release's source?"
            )
        installer.install(self._venv, self._recipe["tools"]["pypi_index"], wheels, "--reinstall-package", name)
        try:
            probe(self._venv, self._recipe, [name], "CMake's summary in the log tells what it did not find.")
        except HostError:
            # CMake would remember what it did not find.
            shutil.rmtree(source + "/build", ignore_errors=True)
            raise
        kept = f"{WHEELS}/{self._recipe['key']}"
        os.makedirs(kept, exist_ok=True)
        shutil.copy(wheels[0], kept + "/partial")
        os.rename(kept + "/partial", os.path.join(kept, os.path.basename(wheels[0])))

    def _build(self, project: Project, installer: FromIndex) -> None:
        name, url = project["name"], project["url"]
        source = f"{self._folder}/{name}"
        self._step(f"fetch {name} from {url}", lambda: self._fetch(project, source))
        if name == "torch":
            try:
                self._step("edit torch", lambda: self._prepare_torch(source))
            except HostError:
                os.unlink(self._folder + "/state.json")
                raise
        write_log(f"== compile {name}")
        self._compile(project, source, installer)

    def run(self) -> None:
        recipe, index = self._recipe, self._recipe["tools"]["pypi_index"]
        self._settings = build_environment(recipe)
        installer = FromIndex(recipe["tools"])
        installer.make(provide_python(recipe["python_version"], recipe["tools"]), self._venv)
        installer.install(self._venv, index, recipe["requirements"])
        for project in recipe["projects"]:
            wheel = kept_wheel(recipe, project)
            if wheel:
                installer.install(self._venv, index, [wheel])
            else:
                self._build(project, installer)
        shutil.rmtree(self._folder)
