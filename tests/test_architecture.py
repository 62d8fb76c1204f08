import ast
import graphlib
import re
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner

from dgaforge.host_tools.cli.main import main
from tests.support import ROOT

MAY_IMPORT = {"trainer": {"trainer"}, "codegen": {"trainer", "codegen"}}
SOURCES = [path for folder in ("trainer", "codegen", "host_tools") for path in (ROOT / folder).rglob("*.py")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    names = {name for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    assert {name.split(".")[1] for name in names if name.startswith("dgaforge.")} == MAY_IMPORT[package]


def room(name):
    """A package just under one of the four folders, or a module that stands there alone."""
    return ".".join(name.split(".")[1:3])


def test_no_two_packages_import_each_other():
    graph = {}
    for path in SOURCES:
        here = room(".".join(["dgaforge", *path.relative_to(ROOT).with_suffix("").parts]))
        graph.setdefault(here, set()).update({room(n) for n in imports(path) if n.startswith("dgaforge.")} - {here})
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises CycleError
    assert order.index("host_tools.link") < order.index("host_tools.field") < order.index("host_tools.cli")


def test_no_two_modules_share_a_name():
    names = Counter(path.name for path in SOURCES if path.name != "__init__.py")
    assert [name for name, count in names.items() if count > 1] == []


def test_the_link_does_not_load_the_reader():
    script = "import sys, dgaforge.host_tools.proof.verify, dgaforge.host_tools.field.status; print(*sys.modules)"
    assert "dgaforge.trainer.reading" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_the_templates_hold_no_python():
    assert [path.name for path in (ROOT / "firmware_templates").rglob("*.py")] == ["__init__.py"]


def test_the_command_line_starts_without_heavy_libraries():
    script = "import sys, dgaforge.host_tools.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "click" in loaded
    assert not loaded & {"numpy", "polars", "sklearn", "matplotlib", "unicorn", "pymodbus", "jinja2", "rich"}


def test_help_lists_every_command_once_with_a_whole_sentence():
    text = CliRunner().invoke(main, "--help").output
    assert sorted(re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)) == sorted(main.commands)
    assert "..." not in text.partition("\n")[2]
