"""`generate`, `vectors` and `check`, as a maker uses them."""

import json
import re
from functools import partial

import pytest

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.cli.commands.cmd_library import CPU
from dgaforge.host_tools.cores.compilers import own_compiler
from dgaforge.host_tools.firmware.build import write_sources
from dgaforge.host_tools.generated.folder import generate, open_library
from dgaforge.host_tools.proof.check import check
from dgaforge.host_tools.proof.library_check import check_library
from dgaforge.host_tools.system.files import write_folder
from dgaforge.host_tools.vectors.saved import write_vectors
from dgaforge.host_tools.vectors.standard import choose_standard
from dgaforge.trainer.errors import InputError
from tests.models import example
from tests.support import dgaforge, need


@pytest.fixture
def folder(tmp_path):
    generate(example(), tmp_path / "my library", "cortex-m0")
    return tmp_path / "my library"


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"), count=1)
    assert count
    path.write_text(text, encoding="utf-8")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_offers_every_kernel():
    assert list(CPU.choices) == list(CORES)


def test_the_built_in_model_passes_with_no_option(tmp_path):
    made = json.loads(dgaforge("generate", "-o", tmp_path, "--json").stdout)
    assert {"src/dga.h", "src/dga.c", "src/dga_monitor.c", "model.json"} <= set(made["files"])
    report = dgaforge("check", tmp_path).stdout
    assert made["model"] in report
    assert "100,000 of 100,000 match" in report


def test_the_users_compiler_and_flags_are_the_ones_used(folder):
    need("arm-none-eabi-g++")
    flags = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O0"
    own = json.loads(dgaforge("check", folder, "--cc", "arm-none-eabi-g++", "--cflags", flags, "--json").stdout)
    assert (own["passed"], own["cpu"], own["flags"], own["ram"]) == (True, "cortex-m4", flags.split(), 0)
    assert own["cost"]["worst"] >= own["cost"]["mean"] > 1.5 * check_library(open_library(folder)).cost.mean


def test_the_report_bounds_the_cycles_and_the_stack(folder):
    result = json.loads(dgaforge("check", folder, "--count", "20", "--json").stdout)
    cost, whole = result["cost"], result["stack"]
    assert cost["worst"] < cost["cycles"]["worst"] <= cost["cycles"]["bound"]
    assert cost["stack"] <= cost["stack_bound"] < whole["size"] and whole["unbounded"] is None


def test_a_risc_v_compiler_needs_no_c_library(folder):
    need("riscv64-unknown-elf-gcc")
    compiler = own_compiler("rv32", "riscv64-unknown-elf-gcc", "-march=rv32imc -mabi=ilp32 -O1")
    library = open_library(folder)
    assert check_library(library, compiler, partial(choose_standard, library.model, count=10)).passed


def test_a_kernel_that_is_wrong_on_rare_inputs_fails_and_shows_one(folder):
    source = folder / "src" / "dga.c"
    edit(source, r"void dga_classify\(", "static void honest(")
    with source.open("a") as file:
        file.write("void dga_classify(const uint32_t g[DGA_GAS_COUNT], dga_result_t *r)")
        file.write("{ honest(g, r); if (g[1] == 65536u && g[2] == 1u) { r->probability[6] ^= 1u; } }")
    done = dgaforge("check", folder, "--count", 8000, status=1)
    assert re.search(r"Edited +src/dga\.c.*Self-test +passed.*CH4=65536 C2H6=1 .*expected.*got", done.stdout, re.DOTALL)
    assert "of 8,000 vectors differ from the reference" in done.stderr


def test_a_failed_self_test_alone_fails_the_check(folder):
    edit(folder / "src" / "dga.h", r"(CONSTANTS_CRC) .*", r"\1 0u")
    result = check_library(open_library(folder))
    assert (result.passed, result.self_test, result.mismatches) == (False, False, 0)


def test_saved_vectors_are_the_standard_when_given(folder, tmp_path):
    saved = tmp_path / "saved.csv"
    dgaforge("vectors", "-m", folder / "model.json", "-o", saved, "--count", 30)
    edit(saved, r"(typical(,\d+){5}),\d+", r"\1,99")
    result = json.loads(dgaforge("check", folder, "--vectors", saved, "--json", status=1).stdout)
    assert (result["vectors"], result["mismatches"]) == (30, 1)
    assert result["first_mismatches"][0]["expected"]["class_index"] == 99


def test_a_long_check_reports_progress(folder):
    reports = []
    assert check(folder, count=2500, progress=lambda *done: reports.append(done)).passed
    assert reports == [(1000, 2500), (2000, 2500)]


def test_a_verilog_core_is_checked_against_saved_vectors_too(tmp_path):
    need("iverilog")
    core, saved = tmp_path / "core", tmp_path / "saved.csv"
    generate(example(), core, language="verilog", name="wire")
    write_vectors(saved, example(), 6)
    options = ["--simulator", "icarus", "--vectors", saved]
    assert "6 of 6 match" in dgaforge("check", core, *options).stdout
    edit(saved, r"(typical(,\d+){5}),\d+", r"\1,99")
    assert "1 of 6 vectors differ" in dgaforge("check", core, *options, status=1).stderr


def test_windows_line_endings_are_no_edit(folder):
    for path, content in contents(folder).items():
        (folder / path).write_bytes(content.replace(b"\n", b"\r\n"))
    assert open_library(folder).edited() == []
    generate(example("elliott"), folder)
    assert [path.name.rsplit(".", 2)[0] for path in folder.rglob("*.bak")] == ["model.json"]  # a trained model is kept
    assert open_library(folder).model.identity == example("elliott").identity


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "dgaforge.json").unlink(), "has no dgaforge.json"),
        (lambda folder: (folder / "dgaforge.json").write_text("[]"), "is damaged"),
        (lambda folder: edit(folder / "dgaforge.json", "cortex-m0", "z80"), "is damaged"),
        (lambda folder: edit(folder / "dgaforge.json", '"version": 1', '"version": 2'), "Upgrade dgaforge"),
        (lambda folder: (folder / "model.json").write_text(example("elliott").to_json()), "but the sources are of"),
        (lambda folder: (folder / "src" / "dga.c").unlink(), "dga.c is missing"),
        (lambda folder: (folder / "src" / "dga.c").write_text("junk junk"), "dga.c:1:"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(damage, message, folder):
    damage(folder)
    with pytest.raises(InputError, match=message):
        check_library(open_library(folder))


def test_generating_again_gives_the_same_bytes_and_keeps_the_users_files(folder):
    (folder / "src" / "mine.c").write_text("my code")
    before = contents(folder)
    dgaforge("generate", "-m", folder / "model.json", "-o", folder, "--cpu", "cortex-m0")
    assert contents(folder) == before


def test_generate_destroys_nothing_that_it_cannot_make_again(folder, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("my project")
    (folder / "model.json").write_text(example("elliott").to_json())
    write_folder(tmp_path / "made", {"firmware.elf": "code", "model.json": "the only copy"})
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds a firmware build"):
        generate(example(), tmp_path / "made")
    with pytest.raises(InputError, match="holds a generated library"):
        write_sources(example(), "nrf51", folder)
    with pytest.raises(InputError, match="did not write it"):
        generate(example(), tmp_path)
    with pytest.raises(InputError, match="a folder of its own"):
        generate(example("elliott"), folder, name="second")
    assert contents(tmp_path) == before
    generate(example(), folder)
    assert [path.read_text() for path in folder.glob("model.json.*.bak")] == [example("elliott").to_json()]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--cc", "no-such-gcc"], 3, "no-such-gcc is not installed"),
        (["--netlist"], 2, "are for Verilog"),
        (["--vectors", "v.csv", "--count", 5], 2, "cannot go with --vectors"),
    ],
)
def test_check_refuses_options_that_cannot_work(options, status, message, folder):
    assert message in dgaforge("check", folder, *options, status=status).stderr


def wrap_classifier(folder, body):
    source = folder / "src" / "dga.c"
    edit(source, r"void dga_classify\(", "static void honest(")
    with source.open("a") as file:
        file.write(f"void dga_classify(const uint32_t g[DGA_GAS_COUNT], dga_result_t *r) {{ honest(g, r); {body} }}")


@pytest.mark.parametrize(
    "inputs",
    [
        "g[0] > 90000000u && g[0] != DGA_MISSING && g[1] == DGA_MISSING",
        "!(g[0] | g[1] | g[3] | g[4]) && g[2] && g[2] < 99999u",
    ],
    ids=["out of range before missing", "one gas among zeros"],
)
def test_a_slip_in_the_flags_fails(folder, inputs):
    wrap_classifier(folder, f"if ({inputs}) {{ r->flags ^= 4u; }}")
    assert check(folder, cpu="portable", cflags="-O0", count=1000, history=1).result.mismatches


def test_a_checksum_that_returns_the_expected_constant_fails(folder):
    edit(folder / "src" / "dga.c", r"(uint32_t dga_checksum\(.*\)\s*{)", r"\1 return DGA_CONSTANTS_CRC;")
    checked = check(folder, cpu="portable", cflags="-O0", count=1, history=1)
    assert "checksum function" in checked.conclusion and not checked.result.self_test
