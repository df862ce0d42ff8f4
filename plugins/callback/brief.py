# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show only what changes, fails or takes long, and end with the fleet's table
version_added: 0.2.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Ansible's default output without the lines for tasks that are ok, skipped or included. With C(-v) they are shown.
  - A long task says which hosts it is waiting for, and the table of the collection's playbooks comes after the recap.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
requirements:
  - set as the stdout callback in the configuration
options:
  heartbeat:
    description: Seconds between the lines that show a task to be alive. V(0) turns them off.
    type: float
    default: 30
    env:
      - name: GPULAB_HEARTBEAT
    ini:
      - section: callback_gpulab_brief
        key: heartbeat
"""

EXAMPLES = r"""
# In ansible.cfg:
# [defaults]
# stdout_callback = gpulab.cuda.brief
"""

# A checkout loads this file by its path, so it can import nothing from the collection.
import threading
import time
from typing import TYPE_CHECKING, Any

from ansible import constants
from ansible.plugins.callback import default

if TYPE_CHECKING:
    from ansible.executor.stats import AggregateStats
    from ansible.executor.task_result import CallbackTaskResult
    from ansible.inventory.host import Host
    from ansible.playbook import Playbook
    from ansible.playbook.included_file import IncludedFile
    from ansible.playbook.play import Play
    from ansible.playbook.task import Task

HIDDEN = ("display_ok_hosts", "display_skipped_hosts")
DETAILS = ("results", "stdout", "stderr", "module_stdout", "module_stderr")
MAX_NAMED_HOSTS = 3


def _parts(result: "CallbackTaskResult") -> tuple["Host", "Task", dict[str, Any]]:
    """The host, the task and the values of a result, which are public since ansible-core 2.19."""
    if hasattr(result, "result"):
        return result.host, result.task, result.result
    return result._host, result._task, result._result


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text.expandtabs())


def still_running(task: str, seconds: float, hosts: list[str]) -> str:
    minutes, rest = divmod(round(seconds), 60)
    more = f" and {len(hosts) - MAX_NAMED_HOSTS} more" if len(hosts) > MAX_NAMED_HOSTS else ""
    return _printable(f"  ... {minutes}:{rest:02} {task}: waiting for {', '.join(hosts[:MAX_NAMED_HOSTS])}{more}")


class CallbackModule(default.CallbackModule):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gpulab.cuda.brief"

    def __init__(self) -> None:
        super().__init__()
        self._shows_all = self._display.verbosity > 0
        self._unannounced: Play | None = None
        self._has_played = False
        self._closing: list[str] = []
        self._running: dict[str, Task] = {}
        self._started = time.monotonic()
        self._finished = threading.Event()

    def get_option(self, option: str, *more: object, **named: object) -> Any:
        return super().get_option(option, *more, **named) if self._shows_all or option not in HIDDEN else False

    def _beat(self, interval: float) -> None:
        due = 0.0
        while not self._finished.wait(min(interval, 1)):
            now, running = time.monotonic(), self._running.copy()
            if running and now >= max(due, self._started + interval):
                task = next(iter(running.values()))
                self._display.display(still_running(task.name or task.action, now - self._started, list(running)))
                due = self._started + ((now - self._started) // interval + 1) * interval

    def v2_playbook_on_start(self, playbook: "Playbook") -> None:
        super().v2_playbook_on_start(playbook)
        # fleet_report's worker inherits this, and then returns its table instead of printing it.
        self._display.gpulab_prints_table = True
        if (interval := self.get_option("heartbeat")) > 0:
            threading.Thread(target=self._beat, args=(interval,), daemon=True).start()

    def v2_playbook_on_play_start(self, play: "Play") -> None:
        """Its banner waits for its first task, since a play may have no hosts."""
        self._play = self._unannounced = play
        if self._shows_all:
            self._announce()

    def _announce(self) -> None:
        if self._unannounced:
            super().v2_playbook_on_play_start(self._unannounced)
            self._unannounced, self._has_played = None, True

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if self._shows_all or not self._has_played:
            super().v2_playbook_on_no_hosts_matched()

    def v2_playbook_on_task_start(self, task: "Task", is_conditional: bool) -> None:
        self._announce()
        self._started = time.monotonic()
        super().v2_playbook_on_task_start(task, is_conditional)

    def v2_playbook_on_handler_task_start(self, task: "Task") -> None:
        self._started = time.monotonic()
        super().v2_playbook_on_handler_task_start(task)

    def v2_runner_on_start(self, host: "Host", task: "Task") -> None:
        if task.action.rpartition(".")[2] not in ("meta", "pause"):
            self._running[host.get_name()] = task
        super().v2_runner_on_start(host, task)

    def _end(self, result: "CallbackTaskResult") -> tuple["Task", dict[str, Any]]:
        host, task, values = _parts(result)
        self._running.pop(host.get_name(), None)
        if "gpulab_table" in values:
            self._closing.append(values.pop("gpulab_table"))
        return task, values

    def v2_runner_on_ok(self, result: "CallbackTaskResult") -> None:
        task, values = self._end(result)
        is_include = task.action.rpartition(".")[2] in ("include_tasks", "include_role")
        if self._shows_all or self._run_is_verbose(result) or (values.get("changed") and not is_include):
            before, self._shows_all = self._shows_all, True
            super().v2_runner_on_ok(result)
            self._shows_all = before
        else:
            self._handle_warnings(values)

    def v2_runner_item_on_ok(self, result: "CallbackTaskResult") -> None:
        before, self._shows_all = self._shows_all, self._shows_all or self._run_is_verbose(result)
        super().v2_runner_item_on_ok(result)
        self._shows_all = before

    def _tell_in_a_line(self, result: "CallbackTaskResult", outcome: str) -> bool:
        """False where the message is not all that there is to know."""
        host, task, values = _parts(result)
        if self._shows_all or not values.get("msg") or any(values.get(key) for key in DETAILS):
            return False
        self._handle_warnings(values)
        lines = f"{outcome}: [{host.get_name()}] {task.name or task.action}: {values['msg']}".splitlines()
        self._display.display("\n  ".join(map(_printable, lines)), color=constants.COLOR_ERROR)
        return True

    def v2_runner_on_failed(self, result: "CallbackTaskResult", ignore_errors: bool = False) -> None:
        task, _values = self._end(result)
        if not self._shows_all and task.vars.get("__report_told_by_table"):
            return
        if ignore_errors or not self._tell_in_a_line(result, "failed"):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_on_skipped(self, result: "CallbackTaskResult") -> None:
        self._end(result)
        super().v2_runner_on_skipped(result)

    def v2_runner_on_unreachable(self, result: "CallbackTaskResult") -> None:
        self._end(result)
        if not self._tell_in_a_line(result, "unreachable"):
            super().v2_runner_on_unreachable(result)

    def v2_playbook_on_include(self, included_file: "IncludedFile") -> None:
        if self._shows_all:
            super().v2_playbook_on_include(included_file)

    def v2_playbook_on_stats(self, stats: "AggregateStats") -> None:
        self._finished.set()
        super().v2_playbook_on_stats(stats)
        for text in self._closing:
            self._display.display(text)
