"""The variables that the manual's how-to pages show, planned for described hosts."""

import json
import re

import pytest
import yaml

from lab.driving import CHECKOUT, ansible

USUAL_HOST = {"gpus": ["RTX 3090"], "os": "ubuntu 22.04"}
PAGES = {
    "recipes.md": ["torch_only", "developer", "containers", "old_card"],
    "from-nvidias-role.md": ["driver_only"],
    "contributing.md": ["new_cuda", "new_system"],
}


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    hosts = {}
    for page, names in PAGES.items():
        blocks = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)
        for name, block in zip(names, blocks, strict=True):
            hosts[name] = {"gpu_host_description": USUAL_HOST, **yaml.safe_load(block)}
    hosts["old_card"]["gpu_host_description"] = {"gpus": ["Tesla K80"], "os": "debian 12"}
    (folder / "lab.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    done = ansible("ansible-playbook", "-i", "lab.json", CHECKOUT / "plan.yml", folder=folder)
    assert (done.returncode, "Did you mean" in done.stdout) == (0, False), done.stdout
    return {name: json.loads((folder / f"gpu-report/hosts/{name}.json").read_text())["plan"] for name in hosts}


def parts(plan):
    return [part for part in ("driver", "toolkits", "cudnn", "torch", "container_toolkit") if plan.get(part)]


def series(plan):
    return [toolkit["series"] for toolkit in plan["toolkits"]]


def test_the_recipes_give_what_they_promise(plans):
    assert parts(plans["torch_only"]) == ["driver", "torch"]
    assert (series(plans["developer"]), plans["developer"]["torch"]["variant"][:4]) == (["12.8", "11.8"], "cu12")
    assert parts(plans["containers"]) == ["driver", "container_toolkit"]
    assert (plans["old_card"]["driver"]["branch"], plans["old_card"]["torch"]["version"]) == ("470", "2.0.1")
    assert (parts(plans["driver_only"]), plans["driver_only"]["driver"]["branch"]) == (["driver"], "580")


def test_a_contributors_rows_are_used(plans):
    assert series(plans["new_cuda"]) == ["13.9"]
    assert [text for text in plans["new_cuda"]["warnings"] + plans["new_system"]["warnings"] if "catalog" in text] == []
    assert plans["new_system"]["toolkits"][0]["source"] == "nvidia"
