"""The monitor's regression vectors: what they reach, and how `check`, `verify` and the self-test use them."""

import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from dgaforge.codegen.device.registers import Status
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.codegen.monitor.rule import ZONES, Reason, Verdict
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.trials.answers import FIELDS
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.cores.runner import link, run, run_on_host
from dgaforge.host_tools.firmware.build import compile_sources
from dgaforge.host_tools.firmware.formats import to_binary
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.generated.folder import generate
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.check import check
from dgaforge.host_tools.proof.probe import Probe, probe_source
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.vectors.expected import reference_trials
from dgaforge.host_tools.vectors.trial_files import read_trials, write_monitor_vectors
from dgaforge.trainer.errors import InputError
from tests.models import example
from tests.support import ROOT, dgaforge, need
from tests.toolchains import toolchain

SLIP = r"(#define DIP_PERIODS) \d+u", r"\1 2u"  # which the self-test's short history does not reach


@pytest.fixture
def library(model, tmp_path):
    return generate(model, tmp_path / "my library").folder


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"), count=1, flags=re.DOTALL)
    assert count
    path.write_text(text, encoding="utf-8")


def sources_of(library):
    return {path.name: path.read_text(encoding="utf-8") for path in (library / "src").iterdir()}


def image_with(folder, file, pattern, replacement):
    build = load_build(folder)
    sources = render_firmware(build.model, build.board)
    sources[file], count = re.subn(pattern, replacement, sources[file], count=1)
    assert count
    return to_binary(read_image(compile_sources(sources, build.board), build.board.cpu))


def test_the_histories_take_every_branch_of_the_monitor(model, library):
    """If this fails after a change to the rule, run `python -m tests.mutation.choose`."""
    need("gcc", "gcov")
    folder, probe = library / "src", Probe(reference_trials(model, for_device=True))
    sizes = map(str, (len(probe.questions), probe.questions[0].nbytes, 4 * len(FIELDS)))
    (folder / "probe.c").write_text(probe_source("dga"), encoding="utf-8")
    probe.questions.tofile(folder / "questions")
    units = [*folder.glob("*.c"), ROOT / "host_tools/cores/host_main.c"]
    subprocess.run(["gcc", "--coverage", "-DFUNCTION=dga_probe", "-DPAINT=0", "-c", *units], cwd=folder, check=True)
    subprocess.run(["gcc", "--coverage", *folder.glob("*.o"), "-o", "probe"], cwd=folder, check=True)
    subprocess.run(["./probe", "questions", "answers", *sizes], cwd=folder, check=True)
    report = json.loads(subprocess.check_output(["gcov", "-b", "-j", "-t", "dga_monitor.c"], cwd=folder))
    text = (folder / "dga_monitor.c").read_text(encoding="utf-8").splitlines()
    (lines,) = (file["lines"] for file in report["files"] if file["file"].endswith("dga_monitor.c"))
    counts = {line["line_number"]: [line["count"], *(branch["count"] for branch in line["branches"])] for line in lines}
    assert len(counts) > 400
    assert [text[number - 1].strip() for number, counted in counts.items() if 0 in counted] == []


def test_the_histories_reach_every_setting_verdict_and_reason(model):
    trials = reference_trials(model)
    answers = dict(zip(FIELDS, np.vstack([trial.expected for trial in trials]).T.tolist(), strict=True))
    assert {action.setting for trial in trials for action in trial.actions} == {"", *SETTINGS}
    assert set(answers["zone"]) == set(range(len(ZONES)))
    assert set(answers["verdict"]) == set(Verdict)
    assert set(answers["reason"]) == set(Reason) - {Reason.STALE, Reason.STARTED, Reason.FORCED}


def test_an_emptied_monitor_fails_check(library):
    (library / "src/dga_monitor.c").write_text("")
    with pytest.raises(InputError, match=r"(?s)edits to src/dga_monitor\.c.*dga_monitor_"):
        check(library, count=1)


def test_a_slip_in_the_rule_is_shown_with_its_history_and_a_command_that_repeats_it(library):
    edit(library / "src/dga_monitor.c", *SLIP)
    done = dgaforge("check", library, "--cflags", "-O0", "-n", 1, status=1)
    shown, command = re.search(
        r"(History \d+.*1  start.*expected .*got .*)\n +repeat +(.*)", done.stdout, re.S
    ).groups()
    assert "its monitor is wrong" in done.stderr
    again = dgaforge(*shlex.split(command)[1:], status=1).stdout
    assert shown in again and "0 of 1 histories match" in again


def test_a_slip_in_the_upgrade_of_a_stored_state_fails_check(library):
    edit(library / "src/dga_monitor.c", r"(#define V1_FOOT) +\d+u", r"\1 18u")
    assert "stored state of 0.1.0" in check(library, cflags="-O0", count=1, history=1).conclusion


@pytest.mark.parametrize("cpu", ["cortex-m0", pytest.param("avr", marks=pytest.mark.full)])
def test_the_monitor_is_checked_on_the_chosen_core_under_its_own_name(cpu, tmp_path):
    toolchain(cpu)
    generate(example("hrbf"), tmp_path, cpu, name="tank")
    result = check(tmp_path, count=1).result
    assert (result.passed, result.cpu, result.monitor.steps > 2000) == (True, cpu, True)


def test_verify_finds_the_wrong_step_and_repeats_it(folder):
    with VirtualBoard(folder, image=image_with(folder, "src/dga_monitor.c", *SLIP)) as board:
        done = dgaforge("verify", "-m", folder / "model.json", "--port", board.port, "-n", 1, status=1)
        shown, command = re.search(r"(History \d+.*got .*)\n +repeat +(.*)", done.stdout, re.S).groups()
        assert "monitor leaves the reference" in done.stderr
        assert shown in dgaforge(*shlex.split(command)[1:], status=1).stdout


def test_check_of_a_build_gives_a_command_that_needs_no_port(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / "src/dga_monitor.c", *SLIP)
    done = dgaforge("check", copy, "-n", 1, status=1)
    shown, command = re.search(r"(History \d+.*got .*)\n +repeat +(dgaforge check [^\n]*)", done.stdout, re.S).groups()
    assert shown in dgaforge(*shlex.split(command)[1:], status=1).stdout


def test_a_monitor_that_can_never_alarm_fails_its_own_self_test(folder):
    image = image_with(folder, "src/dga_monitor.c", r"state->pin = 1u", "state->pin = 0u")
    with VirtualBoard(folder, image=image) as board, connect(Connection(board.port)) as device:
        board.sense(H2=20, CH4=15, C2H6=10, C2H4=8, C2H2=0.3)
        assert device.read("status")["status"] & Status.KNOWN_ANSWER_FAILED and not board.pins["health"]


def test_saved_histories_are_the_standard_for_check_and_verify(model, library, board, tmp_path):
    path = tmp_path / "monitor.csv"
    dgaforge("vectors", "--monitor", "-m", library / "model.json", "-o", path, "-n", 3)
    for saved, right in zip(read_trials(path, model), reference_trials(model, 3), strict=True):
        assert (saved.actions, saved.digests) == (right.actions, right.digests)
    rows = [row.split(",") for row in path.read_text(encoding="utf-8").splitlines()]
    rows[4][rows[0].index("verdict")] = "9"
    path.write_text("\r\n".join(map(",".join, rows)), encoding="utf-8-sig")
    for wrong in (
        check(library, cflags="-O0", saved=path).result.monitor.first_wrong,
        verify(model, board.port, saved=path, history=1).wrong_step,
    ):
        assert (wrong.history, wrong.step, wrong.expected["verdict"]) == (1, 4, 9)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (",read,", ",jump,", "cannot stand there"),
        (",start,", ",forget,", "cannot stand there"),
        (r",\d+,0x", ",99,0x", "version 99"),
    ],
)
def test_a_damaged_file_of_histories_is_refused(model, tmp_path, pattern, replacement, message):
    write_monitor_vectors(path := tmp_path / "monitor.csv", model, 2)
    edit(path, pattern, replacement)
    with pytest.raises(InputError, match=message):
        read_trials(path, model)


def test_the_c_form_runs_on_a_users_target_and_names_the_wrong_history(model, library):
    write_monitor_vectors(library / "src/histories.c", model, 5)
    strict = toolchain("cortex-m0", "gcc", "-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror")
    function = "dga_check_monitor_vectors"
    assert run(link(strict, sources_of(library), function), function).returned[0] == 0
    edit(library / "src/histories.c", r"\d+u,(\n +/\* History 4)", r"1u,\1")
    assert run_on_host(toolchain("portable", "gcc"), sources_of(library), function).returned[0] == 3
