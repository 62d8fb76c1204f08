import ast
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dgaforge.host_tools.cli.main import main
from tests.support import ROOT

MAY_IMPORT = {"trainer": {"trainer"}, "codegen": {"trainer", "codegen"}}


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
