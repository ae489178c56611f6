"""Packages import one way, and only the standard library is imported."""

import ast
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "lessonbook"
# A package may import those on earlier rows. "base" is the modules that are in no package.
ROWS = [
    ["text"],
    ["base"],
    ["store", "files", "hosts"],
    ["detect"],
    ["lessons"],
    ["recall"],
    ["outcomes"],
    ["guard"],
    ["rules"],
    ["review"],
    ["skills", "importing", "compat"],
    ["share", "llm"],
    ["reports"],
    ["session"],
    ["jobs"],
    ["install"],
    ["api"],
    ["cli"],
]
ROW = {package: number for number, row in enumerate(ROWS) for package in row}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imports(tree):
    """Every module that is imported, inside functions and for type checking too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


GRAPH = {
    name: {each for each in imports(tree) if each in MODULES and "." in each}
    for name, tree in MODULES.items()
    if "." in name
}


def package_of(name):
    part = name.split(".")[1]
    return part if part == "api" or (PACKAGE / part).is_dir() else "base"


def test_every_package_has_a_row():
    assert {package_of(name) for name in GRAPH} == set(ROW)


@pytest.mark.parametrize("package", ROW)
def test_a_package_imports_only_from_earlier_rows(package):
    wrong = [
        f"{name} imports {other}"
        for name, others in GRAPH.items()
        if package_of(name) == package
        for other in others
        if package_of(other) != package and ROW[package_of(other)] >= ROW[package]
    ]
    assert wrong == []


def test_sql_is_written_only_in_the_store_and_for_a_hosts_own_database():
    statement = re.compile(r"(SELECT|INSERT|UPDATE|DELETE FROM|PRAGMA) ")
    writers = {
        package_of(name)
        for name in GRAPH
        for node in ast.walk(MODULES[name])
        if isinstance(node, ast.Constant) and statement.match(str(node.value))
    }
    assert writers == {"store", "hosts"}


def test_no_modules_import_each_other():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(GRAPH)


@pytest.mark.skipif(sys.version_info < (3, 10), reason="3.9 does not list its standard library")
def test_only_the_standard_library_is_imported():
    used = {each.partition(".")[0] for tree in MODULES.values() for each in imports(tree)}
    assert used - sys.stdlib_module_names - {"compression"} == {"lessonbook"}
