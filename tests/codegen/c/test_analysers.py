"""The library under Frama-C's Eva and under cppcheck's MISRA C:2012 checks, as docs/assurance.md describes."""

import re
import subprocess
from pathlib import Path

import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from tests.models import KINDS, example
from tests.support import ROOT, need

HARNESSES = Path(__file__).with_name("harnesses")
LAYOUTS = ["cortex-m0", "cortex-m4", "avr"]  # the cores whose plain C differs from the portable one's
# From the standard's own classification. Every other rule is mandatory or required.
ADVISORY = (
    "1.2 2.3 2.4 2.5 2.6 2.7 4.2 5.9 8.7 8.9 8.11 8.13 10.5 11.4 11.5 12.1 12.3 12.4 13.3 13.4 15.1 15.4 15.5 17.8 "
    "18.4 18.5 19.2 20.1 20.5 20.10 21.12"
)
DEVIATIONS = {("10.1", "return (int32_t)sum >> bits;")}


def models():
    """Every kind in portable C and, in the full tests, in each other layout."""
    for kind in ["built-in", *KINDS]:
        yield pytest.param(kind, "portable")
        for cpu in LAYOUTS:
            yield pytest.param(kind, cpu, marks=pytest.mark.full)


def written(folder, kind, cpu="portable"):
    for name, text in render_sources(load_model() if kind == "built-in" else example(kind), cpu).items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def eva(folder, *arguments):
    """Return the alarms, and the whole report."""
    need("frama-c")
    options = ["-machdep", "gcc_x86_32", f"-cpp-extra-args=-U__GNUC__ -I{folder}", "-eva", "-eva-no-show-progress"]
    done = subprocess.run(
        ["frama-c", *options, "-eva-no-print", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0 and "ANALYSIS SUMMARY" in done.stdout, done.stdout + done.stderr
    assert "non-terminating" not in done.stdout.lower() and "Neither code nor specification" not in done.stdout
    return re.findall(r"\[eva:alarm\] (.*(?:\n  .*)*)", done.stdout), done.stdout


def classifier_alarms(folder, entry="main"):
    sources = [HARNESSES / "classifier.c", folder / "dga.c", folder / "dga_selftest.c"]
    # Keep the return for a missing gas, which stores no logarithms, apart from the others.
    apart = ["-eva-split-return-function", "read_gases:1", "-eva-slevel-function", "read_gases:3,dga_classify:2"]
    return eva(folder, "-main", entry, "-eva-min-loop-unroll", "64", *apart, *sources)[0]


def misra(folder):
    """Return each finding against a mandatory or required rule, with its line of source."""
    need("cppcheck")
    options = ["--addon=misra", "--std=c99", "--platform=unix32", "--quiet", "--template={file}:{line}:{id}"]
    plain = ["-U__GNUC__", "-U__clang__", "-U__AVR__", "-U__cplusplus", "-UTUNED"]
    units = sorted(path.name for path in folder.glob("*.c"))
    done = subprocess.run(["cppcheck", *options, *plain, *units], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stdout, done.stdout + done.stderr
    found = (line.replace("misra-c2012-", "").split(":") for line in done.stderr.splitlines())
    lines = {path.name: path.read_text(encoding="utf-8").splitlines() for path in folder.glob("*.[ch]")}
    return {(rule, lines[file][int(line) - 1].strip()) for file, line, rule in found if rule not in ADVISORY.split()}


def without_monitor(folder):
    for name in ("dga_monitor.c", "dga_trial.c"):
        (folder / name).unlink()
    return folder


@pytest.mark.parametrize(("kind", "cpu"), list(models()))
def test_no_input_leads_the_classifier_to_undefined_behaviour(kind, cpu, tmp_path):
    assert classifier_alarms(written(tmp_path, kind, cpu)) == []


def test_no_argument_leads_the_self_test_to_undefined_behaviour(tmp_path):
    assert classifier_alarms(written(tmp_path, "logistic"), "self_test") == []


def test_eva_finds_a_table_that_is_read_past_its_end(tmp_path):
    source = written(tmp_path, "mlp") / "dga.c"
    source.write_text(source.read_text().replace("if (x >= 32768u)", "if (x >= 33280u)"))
    assert any("out of bounds" in alarm for alarm in classifier_alarms(tmp_path))


def test_no_history_leads_the_monitor_to_undefined_behaviour(tmp_path):
    alarms, report = eva(
        written(tmp_path, "built-in"),
        "-eva-auto-loop-unroll",
        "10",
        HARNESSES / "monitor.c",
        tmp_path / "dga_monitor.c",
    )
    assert alarms == []
    assert re.search(r"functions analyzed \(out of \d+\): 100% coverage", report)


def test_the_whole_library_keeps_to_misra_but_for_its_deviations(tmp_path):
    assert misra(written(tmp_path, "built-in")) == DEVIATIONS


@pytest.mark.parametrize(("kind", "cpu"), [pytest.param(*case.values, marks=pytest.mark.full) for case in models()])
def test_each_classifier_keeps_to_misra_but_for_its_deviations(kind, cpu, tmp_path):
    assert misra(without_monitor(written(tmp_path, kind, cpu))) == DEVIATIONS


def test_the_manual_gives_each_deviation():
    page = (ROOT / "docs" / "assurance.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| Rule (\d+\.\d+)", page, re.MULTILINE)) == {rule for rule, _ in DEVIATIONS}
