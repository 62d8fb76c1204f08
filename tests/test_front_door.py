"""`import dgaforge`, and the Python examples of today's manual and of the released one."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dgaforge
from dgaforge.trainer.progress import silent
from tests.support import ROOT

PAGES = [*sorted((ROOT / "docs").glob("*.md")), ROOT / "tests/released/0.1.0-examples.txt"]
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
    if re.search("^(from|import) dgaforge", code, re.M)
}


def test_every_public_name_loads_and_is_in_the_manual():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert all(getattr(dgaforge, name).__name__ == name for name in dgaforge.__all__)
    assert [name for name in dgaforge.__all__ if f"`{name}`" not in page] == []
    assert not hasattr(dgaforge, "no_such_name")


def test_the_import_is_lazy_and_the_package_runs_as_the_command():
    script = "import sys, dgaforge; dgaforge.DgaError; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "Usage: dgaforge" in subprocess.check_output([sys.executable, "-m", "dgaforge", "--help"], text=True)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return dgaforge.build(None, "nrf51", str(tmp_path_factory.mktemp("manual"))).folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, firmware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, file in enumerate(("lab.csv", "new.csv", "sample.csv")):
        dgaforge.write_sample(file, 90, seed)
    (tmp_path / "build").symlink_to(firmware)
    before, names = set(tmp_path.iterdir()), {}
    exec(EXAMPLES[name], names)
    assert before <= set(tmp_path.iterdir()) and names.keys() - {"__builtins__"}


@pytest.mark.parametrize(
    "call",
    [
        lambda path: dgaforge.load_model(path),
        lambda path: dgaforge.train(path),
        lambda path: dgaforge.evaluate(path),
        lambda path: dgaforge.predict(path),
        lambda path: dgaforge.replay(path),
        lambda path: dgaforge.generate(path, path),
        lambda path: dgaforge.write_vectors(path + ".csv", path),
        lambda path: dgaforge.write_monitor_vectors(path + ".csv", path),
        lambda path: dgaforge.write_sources(path, "nrf51", path),
        lambda path: dgaforge.cross_validate(path),
        lambda path: dgaforge.verify(None, path, saved=path),
        lambda path: dgaforge.check(path),
        lambda path: dgaforge.build(path, "nrf51", path),
        lambda path: dgaforge.build_bitstream(path, path + ".bin"),
        lambda path: dgaforge.make(path + "-out", path),
        lambda path: dgaforge.flash(path),
        lambda path: dgaforge.verify(path, path),
        lambda path: dgaforge.update(path, path),
        lambda path: dgaforge.VirtualBoard(path),
    ],
)
def test_every_function_takes_a_string_for_a_path_and_names_one_that_is_absent(call, tmp_path):
    with pytest.raises(dgaforge.InputError, match="absent"):
        call(str(tmp_path / "absent"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", [str, Path, lambda port: dgaforge.Connection(str(port))])
def test_every_function_takes_a_port_in_the_same_forms(form, tmp_path):
    port = tmp_path / "absent"
    assert dgaforge.Route(form(port)).connection == dgaforge.Connection(str(port))
    assert "absent" in dgaforge.verify(None, connection=form(port), count=1).interruption
    with pytest.raises(dgaforge.UnavailableError, match="absent"):
        dgaforge.replay({"H2": [1]}, connection=form(port))


def test_progress_is_the_same_argument_everywhere():
    functions = [item for name in dgaforge.__all__ if inspect.isfunction(item := getattr(dgaforge, name))]
    found = [inspect.signature(function).parameters.get("progress") for function in functions]
    assert {parameter.default for parameter in found if parameter} == {silent}
