"""The generator alone: no simulator runs here."""

from dataclasses import replace

import pytest

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.model import load_model
from dgaforge.codegen.verilog import render_verilog
from dgaforge.codegen.verilog.assembler import Assembler, Op, When
from dgaforge.codegen.verilog.microcode import translate
from dgaforge.trainer.errors import InputError
from tests.models import example


def with_layers(*shapes):
    """A program of layers with (rows, columns), in front of a real model's own."""
    program, layers, target = example().program, [], 0
    for rows, columns in shapes:
        dense = ir.Dense(0, ((1,) * columns,) * rows, (0,) * rows, (0,) * rows)
        layers.append(ir.Layer(dense, ir.Lookup(target := target + rows, "tanh")))
    return replace(program, layers=(*layers, *program.layers))


@pytest.mark.parametrize("kind", ["mlp-ppm", "hrbf-ppm"])
def test_raw_ppm_is_refused_with_the_cause(kind):
    with pytest.raises(InputError, match=r"raw ppm.*--features log"):
        render_verilog(example(kind))


@pytest.mark.parametrize(("shapes", "cause"), [([(300, 300)], "65,536 words"), ([(700, 1)] * 3, "2,048 values")])
def test_a_model_past_the_limits_is_refused(shapes, cause):
    with pytest.raises(InputError, match=cause):
        translate(with_layers(*shapes))


def test_the_built_in_model_answers_within_ten_thousand_cycles():
    assert translate(load_model().program).latency <= 10_000


def test_long_stretches_of_zero_weights_are_left_out():
    program = with_layers((1, 20))
    sparse = replace(program.layers[0].sums, weights=((0, 0, 7, 0, 8, *[0] * 13, -9, 0),))
    code = translate(replace(program, layers=(replace(program.layers[0], sums=sparse), *program.layers[1:])))
    first, second, *_ = (step for step in code.instructions if step.op is Op.DOT)
    assert [(first.operand, first.data), (second.operand, second.data)] == [(2, (3, 7, 0, 8)), (18, (1, -9))]


def test_the_latency_takes_the_longer_side_of_a_branch():
    code = Assembler()
    with code.only_if(When.NEGATIVE):
        code.emit(Op.ANSWER)
    code.shift(9)
    code.emit(Op.ANSWER)
    assert code.longest_path() == Op.JUMP.cycles + Op.SHIFT.cycles + 3 + Op.ANSWER.cycles


def test_the_name_replaces_every_prefix():
    files = render_verilog(example(), "Tap")
    assert {"Tap_core.v", "Tap_core.mem", "test/Tap_core_tb.v", "up5k/Tap_up5k.pcf"} <= set(files)
    assert not any("dga_" in (path + text).lower() for path, text in files.items())


def test_a_class_name_stays_inside_its_comment():
    model = example("logistic")
    hostile = replace(model, program=replace(model.program, classes=("a\nendmodule `x */", "Décharge|\\")))
    core = render_verilog(hostile)["dga_core.v"]
    assert core.isascii()
    assert [line for line in core.splitlines() if line.startswith("endmodule")] == ["endmodule"]
    assert "`x" not in core
