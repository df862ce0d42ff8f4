"""The controller's half of gpu_facts: names the cards and draws the findings."""

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.observe import ObserveOptions, observe
from ..plugin_utils._ansible.variables import Result


class ActionModule(Action):
    OPTIONS = tuple(ObserveOptions.__annotations__)
    _requires_connection = True

    def act(self, options: ObserveOptions) -> Result:
        return observe(self, options)
