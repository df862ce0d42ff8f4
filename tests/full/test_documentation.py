"""ansible-doc shows every module and role with an example, and the examples run on a fresh host, in check mode."""

import base64
import json

import pytest
import yaml

from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import SHELL_HOOK
from lab import hosts
from lab.driving import CHECKOUT, Lab, ansible, is_untouched
from support.archives import cudnn_entries, write_tar

ARCHIVE = "cudnn-linux-x86_64-9.10.2.21_cuda12-archive.tar.xz"
MODULES = sorted({path.stem for path in (CHECKOUT / "plugins/modules").glob("[!_]*.*")})
ROLES = sorted(path.name for path in (CHECKOUT / "roles").iterdir())
FOR_WINDOWS_ONLY = {path.stem for path in CHECKOUT.glob("plugins/modules/*.ps1")}
# These examples take their work from a plan, which has it only with these wishes.
WISHES = {
    "container_engines": {"container_toolkit_version": "auto"},
    "stack_removal": {"__gpu_run": {"purging": True}, "cuda_purge_confirm": True},
    "toolkit_runfile": {"cuda_toolkit_source": "runfile"},
}


def documentation(kind, names):
    done = ansible("ansible-doc", "--json", "--type", kind, *(f"gpulab.cuda.{name}" for name in names))
    assert done.returncode == 0, done.stdout
    return {name.rpartition(".")[2]: page for name, page in json.loads(done.stdout[done.stdout.index("{") :]).items()}


@pytest.fixture(scope="module")
def examples():
    modules, roles = documentation("module", MODULES), documentation("role", ROLES)
    assert [name for name, page in modules.items() if not page["doc"]["description"]] == []
    return {
        **{("module", name): page["examples"] for name, page in modules.items()},
        **{("role", name): page["entry_points"]["main"].get("examples") for name, page in roles.items()},
    }


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with hosts.running("documentation", ["rtx3090"]) as inventory:
        lab = Lab(inventory, tmp_path_factory)
        # What the examples of cudnn_merge and stack_removal take for granted.
        entries = cudnn_entries("9.10.2", "cudnn", "lib")
        archive = write_tar(tmp_path_factory.mktemp("archive") / ARCHIVE, entries).read_bytes()
        host = lab.host("rtx3090")
        host.check_output("echo %s | base64 -d > /srv/%s", base64.b64encode(archive).decode(), ARCHIVE)
        host.check_output("mkdir -p /usr/local/cuda-12.8/include /usr/local/cuda-12.8/lib64")
        host.check_output("echo %s >> /etc/bash.bashrc", SHELL_HOOK)
        host.check_output("lab-files > /run/lab-files")
        yield lab


@pytest.mark.parametrize(("kind", "name"), [*(("module", one) for one in MODULES), *(("role", one) for one in ROLES)])
def test_the_example_runs(examples, lab, tmp_path, kind, name):
    assert "gpulab.cuda." in (examples[kind, name] or "")
    tasks = [{"block": yaml.safe_load(examples[kind, name]), "check_mode": True}]
    play = {"hosts": "all", "gather_facts": False, "become": True, "roles": ["gpulab.cuda.gpu_plan"], "tasks": tasks}
    (tmp_path / "example.yml").write_text(json.dumps([play]))
    only_parsed = ["--syntax-check"] * (name in FOR_WINDOWS_ONLY)
    run = lab.play(
        tmp_path / "example.yml", *only_parsed, installed_in=CHECKOUT / "collections", **WISHES.get(name, {})
    )
    if name == "gpu_verify":
        assert (run.status, "CUDA 11.8 is not installed" in run.output) == (2, True)
    else:
        assert run.status == 0


def test_the_examples_changed_nothing(lab):
    assert is_untouched(lab.host("rtx3090"))
