"""Private: completes the arguments of cuda_matrix with what only the controller can read: facts and the lock file."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.utils.display import Display

from .._model.arguments import LockEntry
from .._model.errors import InputError
from .._model.spelling import read_flag
from .._planner.lock import locked, read_lock, tell_gaps
from .._report.text import printable
from .action import Arguments, Variables, controller_path, plain_data
from .misspelt import misspelt_variables
from .own_files import with_own_files

# Without it, ansible-core 2.16 would turn the text into a mapping again in any template.
PACKED = "json:"


@functools.cache
def lock_entries(path: Path) -> dict[str, LockEntry]:
    hosts = read_lock(path)
    if gaps := tell_gaps(hosts, path):
        Display().warning(printable(gaps))
    return hosts


def _from_text(value: Any, name: str) -> Any:
    """An ad hoc command and an INI inventory give mappings as text."""
    try:
        return yaml.safe_load(value) if isinstance(value, str) else value
    except yaml.YAMLError as error:
        raise InputError(f"{name} is {value!r}, which is neither JSON nor YAML.") from error


def packed(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Ansible copies every value of a host's facts for each task. Most are private, and cheap as one text."""
    return {**facts, "managed": PACKED + json.dumps(facts["managed"])}


def facts_of(described: Any, variables: Variables) -> Any:
    if described in (None, ""):
        described = plain_data((variables.get("ansible_facts") or {}).get("gpu") or {})
    facts = _from_text(described, "host")
    managed = facts.get("managed") if isinstance(facts, Mapping) else None
    is_packed = isinstance(managed, str) and managed.startswith(PACKED)
    return {**facts, "managed": json.loads(facts["managed"].removeprefix(PACKED))} if is_packed else facts


def request_of(variables: Variables) -> Arguments:
    """Empty where the host's wishes could not be gathered."""
    request: Arguments = plain_data((variables.get("__gpu_observed") or {}).get("request") or {})
    return request


def uniform_of(variables: Variables) -> Any:
    """What the host's uniform group has agreed on."""
    agreed = variables.get("__gpu_uniform") or {}
    return plain_data(agreed.get("stacks", {}).get(agreed.get("groups", {}).get(variables["inventory_hostname"]), {}))


def will_report(variables: Variables) -> bool:
    """A conflict or a failed check is then a status, and fails no task."""
    return any(key in variables.get("__gpu_run", ()) for key in ("orchestrated", "reporting"))


def site_catalog(variables: Variables) -> Any:
    """The rows that the host was planned with. Rows that are no YAML have failed that plan."""
    with contextlib.suppress(InputError):
        return _from_text(request_of(variables).get("catalog"), "catalog")
    return None


def _refuse_misspelt_purge(variables: Variables) -> None:
    """Here a warning is too little: the default that would apply is to remove everything."""
    for warning in misspelt_variables(variables, among="cuda_purge_"):
        raise InputError(f"{warning} Nothing was removed.")


def followed_lock(arguments: Arguments) -> Path | None:
    """For arguments that have their facts."""
    facts = arguments["host"]
    has_no_card = isinstance(facts, Mapping) and facts.get("gpus") == [] and not arguments.get("assume_cards")
    if not arguments.get("lock_file") or has_no_card or read_flag(arguments.get("lock_update"), "gpu_lock_update"):
        return None
    return controller_path(arguments["lock_file"])


def with_facts(arguments: Arguments, variables: Variables) -> Arguments:
    if arguments.get("purge"):
        _refuse_misspelt_purge(variables)
    facts = facts_of(arguments.get("host"), variables)
    if isinstance(facts, Mapping):
        facts = {
            **facts,
            **{fact: arguments[name] for name, fact in (("cards", "gpus"), ("os", "os")) if arguments.get(name)},
        }
    mappings = {name: _from_text(arguments.get(name), name) for name in ("mirrors", "catalog")}
    return {**arguments, **mappings, "host": facts, "options": with_own_files(arguments.get("options"))}


def with_lock(arguments: Arguments, name: str) -> Arguments:
    path = followed_lock(arguments)
    if not path:
        return arguments
    borrowed = (arguments.get("uniform") or {}).get("borrowed") or {}
    if name in borrowed:
        return {**arguments, "lock": borrowed[name]}
    return {**arguments, "lock": locked(lock_entries(path), path, str(arguments.get("lock_host") or name))}


def complete(arguments: Arguments, variables: Variables) -> Arguments:
    return with_lock(with_facts(arguments, variables), variables.get("inventory_hostname", ""))
