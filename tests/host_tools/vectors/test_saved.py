import csv
import dataclasses
import re

import numpy as np
import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cores.compilers import CompileError
from dgaforge.host_tools.cores.runner import link, run
from dgaforge.host_tools.vectors.saved import read_vectors, write_vectors
from dgaforge.trainer.errors import InputError
from tests.models import example, network
from tests.toolchains import toolchain


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "v.csv"
    write_vectors(path, example(), 40)
    return path.read_text()


def test_the_csv_holds_the_reference_answers(text):
    rows = list(csv.DictReader(text.splitlines()))
    model = example()
    result = model.classify([[int(row[f"{gas}_centippm"]) for gas in model.gases] for row in rows])
    assert [[int(row[f"q15_{name}"]) for name in model.classes] for row in rows] == result.probability.tolist()
    assert [int(row["class_index"]) for row in rows] == result.class_index.tolist()
    assert [int(row["flags"]) for row in rows] == result.flags.tolist()
    assert {row["kind"] for row in rows} == {"typical", "boundary", "tie", "extreme"}


def test_any_class_name_survives_the_round_trip(tmp_path):
    plain, ppm = network(tree=(0, 1, 2))
    model = quantise(dataclasses.replace(plain, classes=("正常", '=a,"b"', "^.*$")), ppm)
    written = write_vectors(tmp_path / "v.csv", model, 50)
    read = read_vectors(tmp_path / "v.csv", model)
    np.testing.assert_equal(dataclasses.asdict(read), dataclasses.asdict(written))
    assert read.gas.dtype == np.uint32


def test_a_file_saved_again_on_windows_reads_the_same(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "b.csv").write_bytes(("\ufeff" + text + "\n").replace("\n", "\r\n").encode())
    first, second = (dataclasses.asdict(read_vectors(tmp_path / name, example())) for name in ("a.csv", "b.csv"))
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "not a comma-separated file of vectors"),
        (lambda text: "\n\n", "not a comma-separated file of vectors"),
        (lambda text: "H2,CH4\n1,2\n", "not a comma-separated file of vectors"),
        (lambda text: text.replace(",", ";"), "not a comma-separated file of vectors"),
        (lambda text: text.partition("\n")[0], "has 0 vectors"),
        (lambda text: text[:-5], "cut short"),
        (lambda text: text[:-50], "cut short"),
        (lambda text: text.replace("vectors 1", "vectors 2"), "Upgrade dgaforge"),
        (lambda text: text.replace("q15_PD", "PD"), "no column q15_PD"),
        (lambda text: text.replace("4294967295", "4.29E+09"), "H2_centippm is '4.29E"),
        (lambda text: re.sub(r"typical,\d+", "typical,-1", text), "in vector 1, H2_centippm is '-1'"),
        (lambda text: re.sub(r"typical,\d+", "typical,", text), "in vector 1, H2_centippm is ''"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(change, message, text, tmp_path):
    (tmp_path / "v.csv").write_text(change(text))
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v.csv", example())


def test_another_models_vectors_are_refused(text, tmp_path):
    (tmp_path / "v.csv").write_text(text)
    with pytest.raises(InputError, match=f"for the model {example().identity}, not for {example('elliott').identity}"):
        read_vectors(tmp_path / "v.csv", example("elliott"))


@pytest.mark.parametrize(("name", "count"), [("v.txt", 1), ("v.csv", 0), ("v.c", 10**12)])
def test_a_bad_request_writes_nothing(name, count, tmp_path):
    with pytest.raises(InputError):
        write_vectors(tmp_path / name, example(), count)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("cpu", "file"), [("cortex-m0", "v.h"), ("avr", "v.c")])
def test_the_c_form_runs_on_a_core_and_names_the_first_wrong_vector(cpu, file, tmp_path):
    write_vectors(tmp_path / file, example(), 60, name="tx")
    text = (tmp_path / file).read_text()
    main = f'#include "{file}"\n' if file == "v.h" else "#include <stdint.h>\nuint32_t tx_check_vectors(void);\n"
    main += "uint8_t first(void) { return (uint8_t)tx_check_vectors(); }"

    def first_wrong(text, model):
        sources = render_sources(model, cpu, "tx") | {file: text, "main.c": main}
        image = link(toolchain(cpu, None, "-Os"), sources, "first")
        assert image.ram == 0
        return run(image, "first").returned.item()

    fifth = re.findall(r"^    \{\{.*$", text, flags=re.MULTILINE)[4]
    assert first_wrong(text, example()) == 0
    assert first_wrong(text.replace(fifth, fifth.replace("}, {{", "}, {{1 ^ ")), example()) == 5
    with pytest.raises(CompileError, match="for another model"):
        first_wrong(text, example("elliott"))
