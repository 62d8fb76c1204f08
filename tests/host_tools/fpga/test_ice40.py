"""Generated cores through Yosys and nextpnr."""

import json

import pytest

from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.fpga import build_bitstream, check_core
from dgaforge.host_tools.fpga.synthesis import synthesise
from dgaforge.host_tools.generated.folder import generate
from dgaforge.trainer.errors import CheckError, InputError
from tests.models import example, network
from tests.support import dgaforge, need

FLOW = ("yosys", "nextpnr-ice40", "icepack")


def test_the_built_in_core_is_small(tmp_path):
    need("yosys")
    generate(load_model(), tmp_path / "core", language="verilog")
    cells = synthesise(tmp_path, "dga_core", "core/dga_core.v")  # from another folder than its memory file's
    assert 300 < cells.luts <= 1500
    assert cells.multipliers == 1
    assert cells.block_rams > 2


def test_the_built_in_core_routes_at_24_mhz(tmp_path):
    need(*FLOW)
    generate(load_model(), tmp_path, language="verilog")
    report = json.loads(dgaforge("bitstream", tmp_path, "-o", tmp_path / "top.bin", "--json").stdout)
    assert report["mhz"] >= 24
    assert b"\x7e\xaa\x99\x7e" in (tmp_path / "top.bin").read_bytes()[:32]  # the iCE40's start of a bitstream


def test_bitstream_refuses_c_and_a_source_as_its_output(tmp_path):
    with pytest.raises(InputError, match="holds C"):
        build_bitstream(generate(example(), tmp_path / "c"), tmp_path / "top.bin")
    with pytest.raises(InputError, match=r"\.bin"):
        build_bitstream(generate(example(), tmp_path / "core", language="verilog"), tmp_path / "core" / "dga_core.v")


@pytest.mark.full
@pytest.mark.parametrize("kind", ["built-in", "hrbf", "elliott"])
def test_the_netlist_matches_200_vectors(kind, tmp_path):
    need("yosys", "verilator", "make", "c++")
    model = load_model() if kind == "built-in" else example(kind)
    generate(model, tmp_path, language="verilog")
    result = check_core(tmp_path, model, count=200, simulator="verilator", netlist=True)
    assert result.passed, result.faults


@pytest.mark.full
def test_no_bitstream_is_written_that_is_too_slow_or_too_large(tmp_path):
    need(*FLOW)
    with pytest.raises(CheckError, match="short of 150 MHz"):
        build_bitstream(generate(example(), tmp_path, language="verilog"), tmp_path / "top.bin", mhz=150)
    large = quantise(*network(hidden=(100, 70)))
    with pytest.raises(InputError, match="the UP5K has 30"):
        build_bitstream(generate(large, tmp_path, language="verilog"), tmp_path / "top.bin")
    assert not (tmp_path / "top.bin").exists()
