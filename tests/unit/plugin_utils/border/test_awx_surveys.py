"""The surveys of awx/templates.yml."""

import yaml

from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.misspelt import SURVEY
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.wishes import WISHES
from lab.driving import CHECKOUT

DEFINITIONS = yaml.safe_load((CHECKOUT / "awx/templates.yml").read_text())
QUESTIONS = DEFINITIONS["__questions"]


def test_every_question_is_asked_and_sets_a_variable_of_ours():
    assert {name for template in DEFINITIONS["__templates"] for name in template["survey"]} == QUESTIONS.keys()
    assert {question["variable"].removeprefix(SURVEY) for question in QUESTIONS.values()} <= WISHES


def test_only_the_consent_to_purge_can_override_the_inventory_unanswered():
    overriding = [one for one in QUESTIONS.values() if "default" in one or not one["variable"].startswith(SURVEY)]
    assert [(one["variable"], one["default"]) for one in overriding] == [("cuda_purge_confirm", "false")]
