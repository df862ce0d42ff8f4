"""uniform_stacks runs on the controller, once for the whole play."""

import contextlib
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, Arguments, Result, Variables, plain_data
from ..plugin_utils._ansible.misspelt import misspelt_variables
from ..plugin_utils._ansible.request import followed_lock, lock_entries, request_of, with_facts, with_lock
from ..plugin_utils._model.arguments import LockEntry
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
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        groups, hosts = variables["groups"], variables["hostvars"]
        asked: dict[str, list[str]] = {}
        names_in_use = set(variables)
        for name in variables["ansible_play_batch"]:
            # Gathering a host's variables is the cost here, so the look for misspelt ones shares it.
            own = hosts.raw_get(name)
            asked.setdefault(plain_data(own.get("__gpu_observed", {}).get("uniform_group")), []).append(name)
            names_in_use.update(own)
        for warning in misspelt_variables(names_in_use):
            Display().warning(warning)
        stacks: Result = {}
        members: dict[str, str] = {}
        for group in sorted(filter(None, asked)):
            if group in groups:
                stacks[group], names = self._for_group(group, plain_data(groups[group]), hosts)
            else:
                message = f"gpu_uniform_group is {group!r}, which is no inventory group.{did_you_mean(group, groups)}"
                stacks[group], names = {"group": group, "error": message}, asked[group]
            members |= dict.fromkeys(names, group)
        return {"stacks": stacks, "groups": members}

    def _for_group(self, group: str, names: list[str], hosts: Any) -> tuple[Result, list[str]]:
        own = {name: hosts.raw_get(name) for name in names}
        lock_names = [str(own[name].get("gpu_lock_host") or name) for name in names]
        requests, borrowed = {}, {}
        for name, variables in own.items():
            if (request := request_of(variables)) and not variables["__gpu_observed"].get("unreachable"):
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
        shared = {**share_stack(group, requests), "borrowed": borrowed}
        if absent := [name for name in names if name not in requests]:
            shared["warnings"].append(
                f"The uniform group {group} was planned without {listing(absent[:10])}, and may not suit them."
            )
        if borrowed:
            shared["warnings"].append(
                f"The lock file lacks {listing(list(borrowed)[:10])}: the stack of the uniform group {group} applies."
            )
        return shared, list({**requests, **borrowed})
