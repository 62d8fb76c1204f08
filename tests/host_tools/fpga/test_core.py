"""Generated cores in Icarus Verilog and Verilator."""

import json
import os
import re
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.proof import prove
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.fpga import check_core
from dgaforge.host_tools.generated.folder import generate
from dgaforge.host_tools.vectors.expected import reference_vectors
from dgaforge.trainer.errors import InputError
from tests.models import KINDS, example, network
from tests.support import dgaforge, need

SHAPES = {
    "one-gas": {"gases": ("H2",), "hidden": (2,), "tree": (0, 1)},
    "64-classes": {"hidden": (3,), "tree": (tuple(range(40)), tuple(range(40, 64)))},
    "deep-tree": {"transfer": "radial", "hidden": (4,), "tree": ((((0, 1), 2), 3), (4, (5, 6)))},
}
FINEST = {"finest-tanh": "mlp", "finest-elliott": "elliott", "finest-rbf": "rbf"}
MODELS = ["built-in", *(kind for kind in KINDS if KINDS[kind].get("inputs") != "ppm"), *SHAPES, *FINEST]


def model_of(kind):
    if kind in SHAPES:
        return quantise(*network(**SHAPES[kind]))
    if kind in FINEST:
        program = lower(*network(**KINDS[FINEST[kind]]), PRECISIONS[-1])
        prove(program)
        return replace(example(FINEST[kind]), program=program)
    return load_model() if kind == "built-in" else example(kind)


def core(kind, folder, name="dga"):
    return generate(model_of(kind), folder, language="verilog", name=name)


def edit(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


def tool(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def icarus(folder, *sources):
    compiled = tool(folder, "iverilog", "-g2005", "-Wall", "-o", "bench", *sources)
    assert (compiled.returncode, compiled.stderr) == (0, "")
    return tool(folder, "vvp", "-n", "bench")


def flip_a_weight(path):
    """Change the lowest bit of the first weight in the last row."""
    text = path.read_text()
    weight = list(re.finditer(r"^7\w{3} \w{4} (\w{4})", text[: text.rindex("Softmax: the highest")], re.MULTILINE))[-1]
    path.write_text(f"{text[: weight.start(1)]}{int(weight[1], 16) ^ 1:04x}{text[weight.end(1) :]}")


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_is_lint_clean_and_matches_a_sample(kind, tmp_path):
    need("verilator", "iverilog")
    model = core(kind, tmp_path).model
    for others in ([], ["up5k/dga_up5k.v"], ["--timing", "test/dga_core_tb.v"]):
        lint = tool(tmp_path, "verilator", "--lint-only", "-Wall", "--language", "1364-2005", "dga_core.v", *others)
        assert (lint.returncode, lint.stderr) == (0, "")
    result = check_core(tmp_path, model, count=24, simulator="icarus")
    assert result.passed, result.faults


@pytest.mark.full
@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_matches_in_volume(kind, tmp_path):
    need("verilator", "make", "c++")
    count = 10_000 if kind in SHAPES | FINEST else 100_000
    result = check_core(tmp_path, core(kind, tmp_path).model, count=count, seed=1, simulator="verilator")
    assert result.passed, result.faults
    assert result.resets > count / 10
    assert 0.75 * result.bound < result.longest <= result.bound


def test_check_command_with_a_name_and_an_awkward_folder(tmp_path):
    need("verilator", "make", "c++")
    folder = tmp_path / "my cœur; $x"
    dgaforge("generate", "--lang", "verilog", "--name", "Tap", "-o", folder)
    result = json.loads(dgaforge("check", folder, "--json").stdout)
    assert (result["passed"], result["simulator"], result["vectors"]) == (True, "verilator", 2000)
    assert result["resets"] > 200


def test_own_bench_passes_from_another_folder_until_a_weight_is_flipped(tmp_path):
    need("iverilog")
    model = core("logistic", tmp_path / "core").model
    sources = ["core/dga_core.v", "core/test/dga_core_tb.v"]
    good = icarus(tmp_path, *sources)
    assert (good.returncode, good.stdout.splitlines()[-1]) == (0, "PASS")
    flip_a_weight(tmp_path / "core" / "dga_core.mem")
    bad = icarus(tmp_path, *sources)
    assert bad.returncode and "FAIL" in bad.stdout and "PASS" not in bad.stdout
    result = check_core(tmp_path / "core", model, count=60, simulator="icarus")
    assert not result.passed and 0 < result.mismatches < 60
    assert result.faults[0].startswith("Vector") and "H2=" in result.faults[0]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("if (out_ready) state <= IDLE", "state <= IDLE", "in_ready is not low"),
        ("if (rst) begin", "if (rst && state === 2'bxx) begin", "not idle"),
        ("state == IDLE && !rst", "state == IDLE", "during a reset"),
        ("if (state == IDLE && in_valid) gases", "gases", "not the expected"),
        ("if (in_valid) state <= FETCH", "state <= FETCH", "not idle"),
        ("initial $readmemh(MEMORY_FILE, memory);", "", "did not answer"),
    ],
)
def test_the_bench_catches_a_broken_core(old, new, fault, tmp_path):
    need("iverilog")
    model = core("logistic", tmp_path).model
    edit(tmp_path / "dga_core.v", old, new)
    result = check_core(tmp_path, model, count=40, simulator="icarus")
    assert not result.passed and result.mismatches
    assert fault in result.faults[-1]


@pytest.mark.parametrize("kept", [0, 3])
def test_a_short_file_of_vectors_fails(kept, tmp_path):
    need("iverilog")
    core("logistic", tmp_path)
    vectors = tmp_path / "test" / "dga_core_tb.mem"
    vectors.write_text("".join(vectors.read_text().splitlines(keepends=True)[:kept]))
    done = icarus(tmp_path, "dga_core.v", "test/dga_core_tb.v")
    assert done.returncode and "cut short" in done.stdout


def test_saved_vectors_are_the_standard(tmp_path):
    need("iverilog")
    model = core("logistic", tmp_path).model
    vectors = reference_vectors(model, 8)
    vectors.expected.flags[5] ^= 4
    result = check_core(tmp_path, model, simulator="icarus", vectors=vectors)
    assert (result.vectors, result.mismatches) == (8, 1)
    assert result.faults[0].startswith("Vector 6,")


def test_a_damaged_folder_names_the_file(tmp_path):
    need("iverilog")
    model = core("logistic", tmp_path).model
    edit(tmp_path / "dga_core.v", "assign out_valid", "assign assign out_valid")
    with pytest.raises(InputError, match=r"dga_core\.v:\d+: syntax error"):
        check_core(tmp_path, model, count=4, simulator="icarus")
    (tmp_path / "dga_core.mem").unlink()
    with pytest.raises(InputError, match=r"dga_core\.mem is missing"):
        check_core(tmp_path, model, count=4, simulator="icarus")


def test_a_missing_tool_gets_the_command_that_installs_it(tmp_path):
    core("logistic", tmp_path)
    bare = {"env": os.environ | {"PATH": str(tmp_path)}, "status": 3}
    assert "sudo apt install iverilog" in dgaforge("check", tmp_path, **bare).stderr
    refused = dgaforge("bitstream", tmp_path, "-o", tmp_path / "top.bin", **bare)
    assert "sudo apt install yosys nextpnr-ice40 fpga-icestorm" in refused.stderr


def test_the_serial_top_level_answers_whole_requests_only(tmp_path):
    need("iverilog")
    model = core("mlp", tmp_path).model
    vectors = reference_vectors(model, 2)
    first, second = (list(gas.astype("<u4").tobytes()) for gas in vectors.gas)
    requests = [first, first[:-1], [*first, 0], [*first[:-1], first[-1] + 0x100], [0] * (64 + len(first)), second]
    (tmp_path / "steps.txt").write_text(" ".join(f"{step:x}" for request in requests for step in [*request, 0x200]))
    done = icarus(tmp_path, "dga_core.v", "up5k/dga_up5k.v", Path(__file__).with_name("serial_tb.v"))
    expected = vectors.expected
    one, two = (
        struct.pack("<7H2B", *expected.probability[row], expected.class_index[row], expected.flags[row]).hex(" ")
        for row in range(2)
    )
    assert [line.strip() for line in done.stdout.splitlines()[:6]] == [one, "", "", "", "", two]
