"""The controller's half of gpu_facts: names the cards and draws the findings."""

from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables
from ..plugin_utils._ansible.observe import observe


class ActionModule(Action):
    OPTIONS = ("torch_path", "torch_environments", "torch_wheelhouse", "timeout", "idle_command", "catalog")
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        return observe(self, arguments, variables)
