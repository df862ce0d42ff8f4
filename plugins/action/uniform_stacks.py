"""uniform_stacks runs on the controller, once for the whole play."""

import contextlib

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, NoOptions
from ..plugin_utils._ansible.misspelt import misspelt_variables
from ..plugin_utils._ansible.request import followed_lock, lock_entries, with_facts, with_lock
from ..plugin_utils._ansible.variables import Agreed, plain_data
from ..plugin_utils._model.arguments import Arguments, LockEntry, Uniform
from ..plugin_utils._model.errors import InputError, did_you_mean, listing
from ..plugin_utils._planner.newcomers import borrowed_entry, fits
from ..plugin_utils._planner.uniform import share_stack


def _borrowed(name: str, request: Arguments, lock_names: list[str]) -> LockEntry | None:
    """From the file and not from the other hosts' plans, since a new node is often set up with --limit."""
    path = followed_lock(request)
    if not path or request.get("lock_host") or name in lock_entries(path):
        return None
    entries = [lock_entries(path)[other] for other in lock_names if other in lock_entries(path)]
    return borrowed_entry(request, entries) if entries else None


class ActionModule(Action):
    def act(self, options: NoOptions) -> Agreed:
        variables, groups = self.variables, self.variables.raw["groups"]
        asked: dict[str | None, list[str]] = {}
        names_in_use = set(variables.raw)
        for name in variables.names("ansible_play_batch"):
            # Gathering a host's variables is the cost here, so the look for misspelt ones shares it.
            own = variables.of_host(name)
            asked.setdefault(own.observed.get("uniform_group"), []).append(name)
            names_in_use.update(own.raw)
        for warning in misspelt_variables(names_in_use):
            Display().warning(warning)
        stacks: dict[str, Uniform] = {}
        members: dict[str, str] = {}
        for group in sorted(filter(None, asked)):
            if group in groups:
                stacks[group], names = self._for_group(group, plain_data(groups[group]))
            else:
                message = f"gpu_uniform_group is {group!r}, which is no inventory group.{did_you_mean(group, groups)}"
                stacks[group], names = {"group": group, "error": message}, asked[group]
            members |= dict.fromkeys(names, group)
        return {"stacks": stacks, "groups": members}

    def _for_group(self, group: str, names: list[str]) -> tuple[Uniform, list[str]]:
        own = {name: self.variables.of_host(name) for name in names}
        lock_names = [str(own[name].read("gpu_lock_host") or name) for name in names]
        requests: dict[str, Arguments] = {}
        borrowed = {}
        for name, variables in own.items():
            if (request := variables.request) and not variables.observed.get("unreachable"):
                # The host's own plan fails on the same error, and says so.
                with contextlib.suppress(InputError):
                    request = with_facts(request, variables)
                    entry = _borrowed(name, request, lock_names)
                    if not entry:
                        requests[name] = with_lock(request, name)
                        continue
                    borrowed[name] = entry
                    # A new node that cannot have the locked stack is a conflict, and the others go on.
                    if fits(request, entry):
                        requests[name] = {**request, "lock": entry}
        shared: Uniform = {**share_stack(group, requests), "borrowed": borrowed}
        if absent := [name for name in names if name not in requests]:
            shared["warnings"].append(
                f"The uniform group {group} was planned without {listing(absent[:10])}, and may not suit them."
            )
        if borrowed:
            shared["warnings"].append(
                f"The lock file lacks {listing(list(borrowed)[:10])}: the stack of the uniform group {group} applies."
            )
        return shared, list({**requests, **borrowed})
