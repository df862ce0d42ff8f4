"""The roles' YAML agrees with the declarations of the wishes and of what the tasks of a run share."""

import re

import pytest
import yaml

from ansible_collections.gpulab.cuda.plugins.action import cuda_matrix, cuda_verify, gpu_facts
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.variables import (
    HostState,
    Observed,
    RunOptions,
    Variables,
    untouched,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.wishes import URL_VARIABLES, WISHES, read_request
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.table import ROLES
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from lab.driving import CHECKOUT

OF_THE_PLAYBOOKS = {"gpu_hosts", "gpu_serial", "gpu_max_failures"}
ONLY_FOR_THE_ROLES = {"options", "stack_options", "purge", "done", "held", "scheduler_jobs"}
DEFAULTS = {
    name: value
    for path in CHECKOUT.glob("roles/*/defaults/**/*.yml")
    for name, value in yaml.safe_load(path.read_text()).items()
}
TASKS = "".join(
    path.read_text() for glob in ("roles/*/tasks/**/*.yml", "playbooks/**/*.yml") for path in CHECKOUT.glob(glob)
)


def test_argument_specs_and_defaults_have_the_declared_wishes_and_agree():
    specs = [yaml.safe_load(path.read_text()) for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml")]
    options = [item for spec in specs for item in spec["argument_specs"]["main"]["options"].items()]
    assert {name for name, _option in options} == DEFAULTS.keys() == WISHES - OF_THE_PLAYBOOKS
    assert [name for name, option in options if option["default"] != DEFAULTS[name]] == []
    assert WISHES.issuperset(URL_VARIABLES)


def test_a_wish_that_is_not_set_means_its_default():
    host = {"gpu_host_description": {"gpus": ["A100"], "os": "ubuntu 24.04"}}
    bare, with_defaults = (make_plan(read_request(Variables(one))) for one in (host, {**DEFAULTS, **host}))
    assert bare["steps"]
    assert bare == with_defaults


@pytest.mark.parametrize("action", [cuda_matrix, cuda_verify, gpu_facts], ids=lambda action: action.__name__)
def test_a_public_action_takes_only_documented_options(action):
    module = (CHECKOUT / f"plugins/modules/{action.__name__.rpartition('.')[2]}.py").read_text()
    assert (
        set(action.ActionModule.OPTIONS) - ONLY_FOR_THE_ROLES
        <= yaml.safe_load(module.split('"' * 3)[1])["options"].keys()
    )


def test_tasks_share_few_variables():
    shared = {"__gpu_host", "__gpu_run", "__gpu_observed", "__gpu_uniform", "__gpu_cache_answer"}
    assert set(re.findall(r"\b__gpu_\w+", TASKS)) == shared


@pytest.mark.parametrize(("name", "shape"), [("host", HostState), ("run", RunOptions), ("observed", Observed)])
def test_tasks_use_only_declared_keys(name, shape):
    read = re.findall(rf"__gpu_{name}(?:\[| \| combine\({{)'(\w+)'", TASKS)
    given = [key for text in re.findall(rf"__gpu_{name}: ({{.*}})", TASKS) for key in yaml.safe_load(text)]
    assert read
    assert {*read, *given} <= shape.__annotations__.keys()


def test_a_run_starts_with_an_untouched_host():
    (task,) = yaml.safe_load((CHECKOUT / "roles/gpu_plan/tasks/forget.yml").read_text())
    assert task["ansible.builtin.set_fact"] == {"__gpu_host": untouched()}


@pytest.mark.parametrize("role", ROLES)
def test_each_parts_role_can_act_in_a_run_and_alone(role):
    assert (CHECKOUT / f"roles/{role}/tasks/apply.yml").exists()
    assert f"__gpu_run: {{alone: [{role}]}}" in (CHECKOUT / f"roles/{role}/tasks/main.yml").read_text()
