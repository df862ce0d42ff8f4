import ast
import sys

import pytest
import write_docs

from lab.driving import CHECKOUT

HOST_SIDE = [
    path
    for folder in ("modules", "module_utils", "plugin_utils/_parts/*/programs")
    for path in sorted(CHECKOUT.glob(f"plugins/{folder}/**/*.py"))
]
NEWER_THAN_3_6 = {
    "annotations",
    "dataclasses",
    "capture_output",
    "removeprefix",
    "removesuffix",
    "Literal",
    "Protocol",
    "cache",
    "cached_property",
}


@pytest.mark.parametrize("path", HOST_SIDE, ids=lambda path: path.name)
def test_host_side_code_keeps_to_python_3_6_and_its_standard_library(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 6))))
    assert not {getattr(node, field, None) for node in nodes for field in ("name", "attr", "arg")} & NEWER_THAN_3_6
    from_typing = {alias.name for node in nodes if getattr(node, "module", None) == "typing" for alias in node.names}
    assert "TypedDict" not in from_typing or path.name == "typed.py"
    subscripted = {getattr(node.value, "id", None) for node in nodes if isinstance(node, ast.Subscript)}
    assert not subscripted & {"list", "dict", "tuple", "set"}
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.split(".")[0] for name in imported} <= {*sys.stdlib_module_names, "ansible", "torch"}


@pytest.mark.parametrize("name", write_docs.PAGES)
def test_generated_pages_are_current(name):
    assert (CHECKOUT / "docs" / name).read_text() == write_docs.PAGES[name](), "run: make docs"
