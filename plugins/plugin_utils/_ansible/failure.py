"""Private: a task's failure, as a rescue keeps it and as the report tells it."""

from __future__ import annotations

from typing import TypedDict


class FailedResult(TypedDict, total=False):
    failed: bool
    msg: str
    stdout: str
    stderr: str
    module_stderr: str
    results: list[FailedResult]


class Failure(TypedDict):
    task: str
    result: FailedResult


def tell_failure(failure: Failure | None) -> str | None:
    if not failure:
        return None
    result = next((item for item in failure["result"].get("results", ()) if item.get("failed")), failure["result"])
    outputs = filter(None, [result.get("stdout"), result.get("stderr"), result.get("module_stderr")])
    lines = [line for output in outputs for line in str(output).strip().splitlines()[-8:]]
    return "\n".join([f"{failure['task']}: {result.get('msg', 'failed')}", *lines])
