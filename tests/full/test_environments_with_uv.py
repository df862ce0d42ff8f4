"""Plans an environment, and has the real uv make it in a folder, from indexes of tiny packages."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._environments import extensions, python_tools
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.environment import ensure_environment
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.pip_settings import read_pip_settings
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.resolution import resolve
from ansible_collections.gpulab.cuda.plugins.module_utils._host import paths
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.requirement_files import with_requirement_files
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.environments.locked import with_resolutions
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.environments.steps import RESOLVING, goals_in
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import read_lock, update_lock
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.fake_host import FakeHost
from support.indexes import TORCH, publish, write_indexes
from support.mirror import serving
from support.wheels import write_wheel
from support.windows.facts import facts as windows_facts

PATH = "/srv/env"
PYTHON = f"3.{sys.version_info.minor}"
TOOLS = {"CUDA_HOME": "/planned/cuda", "CXX": "/planned/g++", "MAX_JOBS": "1"}


class Site:
    def __init__(self, host, folder, url):
        self.host, self.folder, self.url = host, folder, url
        self.lock, self.mirrors = {}, {"pypi": f"{url}/simple", "pytorch": url}
        self.environment = host.path(PATH)

    def plan(self, packages, resolving=False, **entry):
        entries = [{"path": PATH, "packages": packages, "python": PYTHON, **entry}]
        facts = {**self.host.facts(torch_environments=entries), "driver": {"version": "470.256.02"}}
        wishes = dict.fromkeys(("driver", "toolkit", "cudnn", "torch"), "none")
        options = {"gpu_environments": entries, RESOLVING: resolving}
        given = {"host": facts, "installable_only": True, "mirrors": self.mirrors, "lock": self.lock}
        return make_plan(with_resolutions(with_requirement_files({**wishes, **given, "options": options})))

    def here(self, goal):
        return {**goal, "path": str(self.environment), "tools": {**goal["tools"], "python": sys.executable}}

    def apply(self, packages, may_build=False, **entry):
        (work,) = self.plan(packages, **entry)["work"]["torch"]["others"]
        return ensure_environment(self.here(work["environment"]), may_build)

    def converge(self, packages, **entry):
        assert not self.apply(packages, **entry)["lacking"]
        entry.pop("may_build", None)
        assert self.plan(packages, **entry)["steps"] == []
        return self.installed()

    def installed(self):
        return self.host.facts(torch_path=PATH)["torch_environment"]["packages"]

    def write_lock(self, packages, kept=(), **entry):
        (step,) = goals_in(self.plan(packages, True, **entry))
        resolution = resolve(self.here(step["goal"]), dict(kept))
        update_lock(self.folder / "lock", {"a": {"environments": {PATH: resolution}}})
        self.lock = read_lock(self.folder / "lock")["a"]
        return resolution

    def says(self, code):
        return json.loads(subprocess.check_output([self.environment / "bin/python", "-c", f"import json; {code}"]))

    def built(self, name):
        return self.says(f"import {name}; print(json.dumps({{**{name}.BUILT, 'stamp': {name}.STAMP}}))")


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", python_tools.UV], check=True)
    return str(folder)


@pytest.fixture
def site(tmp_path, monkeypatch, tools):
    host, folder = FakeHost(tmp_path.resolve()), tmp_path / "site"
    write_indexes(folder)
    publish(folder, "pip", "25.0")
    host.add_card("0000:01:00.0", "2204")
    host.write(f"/usr/bin/python{PYTHON}")
    monkeypatch.setattr(paths, "CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(paths, "DOWNLOADS", str(tmp_path / "cache/downloads"))
    monkeypatch.setattr(python_tools, "TOOLS", tools)
    monkeypatch.setattr(python_tools, "own_cache", lambda: str(tmp_path / "cache"))
    monkeypatch.setattr(python_tools, "_pip_settings", lambda _user: read_pip_settings(""))
    monkeypatch.setattr(extensions, "own_cache", lambda: str(tmp_path / "cache"))
    monkeypatch.setattr(extensions, "WHEELS", str(tmp_path / "wheels"))
    monkeypatch.setattr(extensions, "extension_environment", lambda recipe, _tools: {**recipe["environment"], **TOOLS})
    with serving(folder) as url:
        yield Site(host, folder, url)


def test_an_environment_with_no_torch_is_made_and_mended(site):
    assert site.converge(["tool"]) == {"tool": "1.0", "leaf": "1.0", "pip": "25.0"}
    next(site.environment.glob("lib/*/site-packages/leaf/__init__.py")).unlink()
    assert [step["action"] for step in site.plan(["tool"])["steps"]] == ["repair"]
    assert "numpy" in site.converge(["tool", "numpy"])


@pytest.mark.parametrize("packages", [["torch==2.7.1", "timm"], ["timm"]])
def test_what_a_package_asks_for_is_the_planned_build(site, packages):
    installed = site.converge(packages)
    assert (installed["torch"], installed["torchvision"], installed["triton"]) == (TORCH, "0.22.1+cu118", "3.3.1")
    assert [one["variant"] for one in site.plan(packages)["other_torch"]] == ["cu118"]


def test_windows_commands_make_pip_take_the_torchvision_of_the_planned_build(site, tmp_path):
    wishes = {"driver": "keep", "toolkit": "none", "cudnn": "none", "torch": TORCH, "torch_packages": ["timm"]}
    plan = make_plan(
        {"host": windows_facts(driver="610.62"), "installable_only": True, "mirrors": site.mirrors, **wishes}
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    publish(site.folder, "triton", "3.3.1")
    for step in plan["work"]["torch"]["environment"]["steps"][1:]:
        subprocess.run([python, *step["command"][1:]], env=step["environment"], check=True)
    assert "torchvision==0.22.1+cu118" in subprocess.check_output([python, "-m", "pip", "freeze"], text=True)


def test_a_torchvision_for_another_cuda_is_replaced(site, tools):
    site.converge(["torch==2.7.1", "timm"])
    other = next(site.folder.glob("simple/torchvision/*.whl"))
    uv = [f"{tools}/bin/uv", "pip", "install", "--no-cache", "--no-deps", "--python", site.environment]
    subprocess.run([*uv, other], check=True)
    (site.environment / ".lock").unlink()
    assert site.converge(["torch==2.7.1", "timm"])["torchvision"] == "0.22.1+cu118"


def test_torchs_dependencies_come_from_pypi_where_it_has_them(site):
    publish(site.folder, "triton", "3.3.0")
    assert site.converge(["torch==2.7.1"])["triton"] == "3.3.0"


def test_uv_follows_pip_conf_and_no_index_in_it_hides_torchs(site, monkeypatch):
    write_wheel(site.folder / "more/private", "private", "1.0")
    shutil.copytree(site.folder / "simple/torch", site.folder / "more/torch")
    settings = f"[global]\nindex-url = {site.url}/simple\nfind-links = /gone\n"
    settings += f"[install]\nextra-index-url =\n  {site.url}/more\n"
    (site.folder / "pip.conf").write_text(settings)
    listing = [sys.executable, "-m", "pip", "config", "list"]
    listed = subprocess.check_output(listing, env={"PIP_CONFIG_FILE": site.folder / "pip.conf"}, text=True)
    monkeypatch.setattr(python_tools, "_pip_settings", lambda _user: read_pip_settings(listed))
    del site.mirrors["pypi"]
    assert site.converge(["torch==2.7.1", "tool", "private"])["torch"] == TORCH


def test_source_distributions_are_built_against_the_environments_torch_once(site, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    packages = [
        "torch==2.7.1",
        "declared",
        "lenient",
        f"undeclared @ {site.url}/simple/undeclared/undeclared-1.0.tar.gz",
    ]
    assert (bool(site.apply(packages)["lacking"]), site.environment.exists()) == (True, False)
    site.converge(packages, may_build=True)
    built = {name: site.built(name) for name in ("declared", "undeclared", "lenient")}
    for one in built.values():
        assert {**one, "stamp": None} == {**TOOLS, "torch": TORCH, "TORCH_CUDA_ARCH_LIST": "8.6", "stamp": None}
    shutil.rmtree(site.environment)
    site.converge(packages)
    assert {name: site.built(name) for name in built} == built


def test_a_build_brings_torch_and_is_repeated_for_another_card(site):
    assert site.converge(["undeclared"], may_build=True)["torch"] == TORCH
    site.host.add_card("0000:02:00.0", "20b0")
    site.converge(["undeclared"], may_build=True)
    assert site.built("undeclared")["TORCH_CUDA_ARCH_LIST"] == "8.0;8.6"


def test_a_failed_build_leaves_the_environment_as_it_was(site):
    before = site.converge(["torch==2.7.1"])
    with pytest.raises(HostError, match=r"kernel.cu\(3\): error: expected a ;"):
        site.apply(["torch==2.7.1", "tool", "broken"], may_build=True)
    assert (site.installed(), os.listdir(site.environment.parent)) == (before, ["env"])


@pytest.mark.parametrize("beside", [[], ["torch==2.7.1"]], ids=["in place", "by a switch"])
def test_a_framework_that_does_not_import_leaves_the_environment_as_it_was(site, beside):
    publish(site.folder, "jax", "0.4.30")
    write_wheel(site.folder / "simple/jax", "jax", "0.4.31", {"jax/__init__.py": "import lost_dependency"})
    publish(site.folder, "jax", "0.4.33")
    before = site.converge(["jax[cpu]==0.4.30"])
    with pytest.raises(HostError, match=r"(?s)Could not import jax.*No module named 'lost_dependency'"):
        site.apply(["jax[cpu]==0.4.31", *beside])
    assert (site.installed(), os.listdir(site.environment.parent)) == (before, ["env"])
    assert site.converge(["jax[cpu]==0.4.33", *beside])["jax"] == "0.4.33"


@pytest.mark.parametrize("packages", [["tool"], ["torch==2.7.1", "tool", "timm", "undeclared"], ["tool", "timm"]])
def test_a_lock_gives_the_same_packages_after_a_newer_release(site, packages):
    resolution = site.write_lock(packages)
    assert all("--hash=sha256:" in line for line in resolution["packages"] + resolution["from_torch_index"])
    publish(site.folder, "leaf", "2.0")
    installed = site.converge(packages, may_build="undeclared" in packages)
    pins = [line.split()[0] for line in resolution["packages"] + resolution["from_torch_index"]]
    assert (sorted(f"{name}=={version}" for name, version in installed.items()), installed["leaf"]) == (
        sorted(pins),
        "1.0",
    )


def test_a_lock_keeps_what_is_installed_and_replaces_what_differs(site):
    installed = site.converge(["tool"])
    publish(site.folder, "leaf", "2.0")
    site.write_lock(["tool"], installed)
    assert site.plan(["tool"])["steps"] == []
    site.write_lock(["tool"])
    assert site.converge(["tool"])["leaf"] == "2.0"


def test_a_lock_refuses_other_bytes_and_other_packages(site):
    site.write_lock(["tool"])
    with pytest.raises(InputError, match="is to have numpy, which the lock file does not hold"):
        site.plan(["tool", "numpy"])
    shutil.rmtree(paths.CACHE)
    write_wheel(site.folder / "simple/leaf", "leaf", "1.0", {"leaf.py": "other = True"})
    with pytest.raises(HostError, match="Hash mismatch"):
        site.apply(["tool"])


def test_a_files_hashes_constraints_and_index_are_heeded(site, tmp_path):
    write_wheel(site.folder / "more/private", "private", "1.0")
    publish(site.folder, "leaf", "2.0")
    (tmp_path / "limits.txt").write_text("leaf<2")
    (tmp_path / "requirements.txt").write_text(f"--extra-index-url {site.url}/more\n-c limits.txt\nprivate\ntool")
    assert site.converge([str(tmp_path / "requirements.txt")])["leaf"] == "1.0"
    (tmp_path / "requirements.txt").write_text(f"numpy==1.0 \\\n  --hash=sha256:{'0' * 64}")
    with pytest.raises(HostError, match="Hash mismatch"):
        site.apply([str(tmp_path / "requirements.txt")])
