"""Writes what Galaxy asks of each role, README.md and meta/main.yml, from the role's argument spec."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import yaml

ROLES = Path(__file__).parent.parent / "roles"
NOTICE = "Written by `make docs` from argument_specs.yml."


def _text(description: str | list[str]) -> str:
    return description if isinstance(description, str) else " ".join(description)


def _readme(role: str, spec: dict[str, Any]) -> str:
    rows = [
        f"| `{name}` | `{json.dumps(option.get('default'))}` | {_text(option['description'])} |"
        for name, option in spec["options"].items()
    ]
    sections = [
        f"<!-- {NOTICE} -->\n# gpulab.cuda.{role}",
        f"{spec['short_description']}. {_text(spec['description'])}",
        *([f"```yaml\n{spec['examples'].strip()}\n```"] if "examples" in spec else []),
        "\n".join(["| Variable | Default | Values |", "| --- | --- | --- |", *rows]),
    ]
    return "\n\n".join(sections) + "\n"


def _metadata(spec: dict[str, Any]) -> str:
    about = {"description": spec["short_description"], "standalone": False}
    return f"---\n# {NOTICE}\n{yaml.safe_dump({'galaxy_info': about})}"


def pages() -> dict[Path, str]:
    written: dict[Path, str] = {}
    for source in sorted(ROLES.glob("*/meta/argument_specs.yml")):
        role, spec = source.parent.parent, yaml.safe_load(source.read_text())["argument_specs"]["main"]
        written |= {role / "README.md": _readme(role.name, spec), role / "meta/main.yml": _metadata(spec)}
    return written


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
