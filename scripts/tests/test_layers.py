"""Imports run one way, and only the standard library is imported."""

import ast
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "lessonbook"
BASE = {"bundle", "clock", "config", "errors", "events", "git", "lesson", "process", "workspace"}
MIDDLE = {"hosts", "store", "files"}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imports(node):
    """Every name that is imported at run time, inside functions too."""
    if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
        children = node.orelse
    else:
        children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            whole = f"{node.module}.{alias.name}"
            yield whole if whole in MODULES else node.module
    for child in children:
        yield from imports(child)


GRAPH = {name: {each for each in imports(tree) if each in MODULES} for name, tree in MODULES.items()}


def layer(name):
    part = name.split(".")[1]
    return {"text": 0, "cli": 4}.get(part, 1 if part in BASE else 2 if part in MIDDLE else 3), part


def test_no_module_imports_upwards_or_a_sibling_of_the_middle_layer():
    wrong = [
        f"{name} imports {other}"
        for name, others in GRAPH.items()
        for other in others
        if "." in name and "." in other
        if layer(other)[0] > layer(name)[0]
        or (layer(other)[0] == layer(name)[0] == 2 and layer(other) != layer(name))
    ]
    assert wrong == []


def test_sql_is_written_only_in_the_store_and_for_a_hosts_own_database():
    statement = re.compile(r"(SELECT|INSERT|UPDATE|DELETE FROM|PRAGMA) ")
    writers = {
        layer(name)[1]
        for name, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and statement.match(str(node.value))
    }
    assert writers == {"store", "hosts"}


def test_there_is_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(MODULES)


@pytest.mark.skipif(sys.version_info < (3, 10), reason="3.9 does not list its standard library")
def test_only_the_standard_library_is_imported():
    used = {each.partition(".")[0] for tree in MODULES.values() for each in imports(tree)}
    assert used - sys.stdlib_module_names - {"compression"} == {"lessonbook"}
