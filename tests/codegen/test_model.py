import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dgaforge.codegen.library import render_library
from dgaforge.codegen.model import MAX_BYTES, VERSION, load_model
from dgaforge.codegen.vectors import make_vectors
from dgaforge.trainer.errors import InputError
from tests.models import KINDS, example, readings

STORED = Path(__file__).with_name("version1")


def saved(tmp_path, content):
    path = tmp_path / "model.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_is_the_same_model(kind, tmp_path):
    model = replace(example(kind), about={"note": "[\n 1,\n 2 ] 正常"})
    loaded = load_model(saved(tmp_path, model.to_json()))
    ppm = readings(model.gases)
    assert (loaded.program, loaded.identity, loaded.about) == (model.program, model.identity, model.about)
    assert loaded.network.classify(ppm)[0] == pytest.approx(model.network.classify(ppm)[0], abs=1e-12)
    assert render_library(loaded, "cortex-m4") == render_library(model, "cortex-m4")


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_version_1_still_give_their_answers(path):
    model = load_model(path)
    result = model.classify(model.about["gas"])
    assert result.probability.tolist() == model.about["probability"]


@pytest.mark.parametrize(("kind", "version"), [("mlp", 1), ("relu", 2), ("relu-ppm", 2)])
def test_a_file_has_the_oldest_version_that_holds_its_operations(kind, version):
    assert json.loads(example(kind).to_json())["version"] == version


def test_a_file_saved_again_by_an_editor_opens(tmp_path):
    text = json.dumps(json.loads(example().to_json()), indent=4, sort_keys=True).replace(": 1.0,", ": 1,")
    assert load_model(saved(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig"))).identity == example().identity


def changed(*path, to):
    document = part = json.loads(example().to_json())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = to
    return json.dumps(document)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "", "not valid JSON"),
        (lambda: bytes(range(256)), "not valid JSON"),
        (lambda: example().to_json()[:2000], "not valid JSON"),
        (lambda: "[" * 100_000, "not valid JSON"),
        (lambda: b" " * (MAX_BYTES + 1), "over 64 MB"),
        (lambda: "[1, 2]", "not a dgaforge model"),
        (lambda: changed("version", to=VERSION + 1), "newer.*Upgrade"),
        (lambda: changed("program", "layers", 0, "sums", "weights", 0, 0, to=1), "checksum"),
        (lambda: changed("program", "classes", 0, to="T3"), "checksum"),
        (lambda: changed("network", "centre", 0, to=0.5), "checksum"),
        (lambda: changed("program", "layers", 0, "sums", "type", to="Other"), "malformed"),
        (lambda: changed("program", to=None), "damaged"),
        (lambda: changed("about", to=3), "malformed"),
        (lambda: changed("about", "sources", to=3), "'sources' of its `about`"),
        (lambda: changed("about", "fingerprints", to="abc"), "'fingerprints' of its `about`"),
        (lambda: changed("about", "cross_validated", to={"rows": "9"}), "'cross_validated' of its `about`"),
        (lambda: changed("about", "note", to=[float("nan")]), "'note' of its `about`.*NaN"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_model(saved(tmp_path, content()))


def test_a_model_saves_itself_unless_it_could_not_be_loaded(tmp_path):
    example().save(path := str(tmp_path / "model.json"))
    with pytest.raises(InputError, match=r"cannot be saved.*'score'"):
        replace(example(), about={"score": np.inf}).save(path)
    assert load_model(path).identity == example().identity
    with pytest.raises(InputError, match="Cannot read the model"):
        load_model(tmp_path / "absent.json")


def test_a_file_whose_checksum_fits_is_still_proved(tmp_path):
    unsafe = replace(example(), program=replace(example().program, high=(1 << 32,) * 5))
    with pytest.raises(InputError, match="upper limit"):
        load_model(saved(tmp_path, unsafe.to_json()))


def test_the_identity_is_the_programs_alone():
    assert replace(example(), about={"note": "x"}).identity == example().identity
    assert len({example(kind).identity for kind in KINDS}) == len(KINDS)


def test_a_model_prints_as_one_line():
    assert repr(example("logistic")).endswith(": H2, CH4, C2H6, C2H4, C2H2 -> C0, C1>")


def test_using_a_model_needs_no_scikit_learn():
    script = "import sys; sys.modules['sklearn'] = sys.modules['scipy'] = None\n"
    script += "from dgaforge.codegen.model import load_model; print(*load_model().predict([[300, 60, 10, 40, 200]]))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() in load_model().classes


def test_a_missing_gas_is_neither_zero_nor_a_class():
    ppm = [[10, 10, 10, 10, np.nan], [0, 0, 0, 0, 0], [10, 10, 10, 10, 0]]
    assert [bool(name) for name in example().predict(ppm)] == [False, False, True]
    assert np.isnan(example().predict_proba(ppm)).all(axis=1).tolist() == [True, True, False]


def test_a_data_frames_gases_are_found_by_name():
    frame = pd.DataFrame(readings(example().gases), columns=example().gases)
    assert (example().predict(frame.iloc[:, ::-1]) == example().predict(frame.to_numpy())).all()
    with pytest.raises(InputError, match="no column H2"):
        example().predict(frame.iloc[:, 1:])


def test_vectors_hold_what_their_kinds_say():
    model = example()
    vectors = make_vectors(model, 1000)
    by_kind = {kind: vectors.gas[vectors.kind == kind] for kind in ("typical", "boundary", "tie", "extreme")}
    assert sum(map(len, by_kind.values())) == 1000
    assert not model.classify(by_kind["typical"]).flags.any()
    pairs = by_kind["boundary"].astype(int)
    assert np.abs(pairs[::2] - pairs[1::2]).max() == 1
    assert (model.classify(pairs[::2]).class_index != model.classify(pairs[1::2]).class_index).all()
    *_, (layer, totals, sums) = model.interpreter.trace(by_kind["tie"])
    assert set(np.sign(sums[totals % (1 << layer.sums.shifts[0]) == 0])) >= {-1, 1}
    assert set(model.classify(by_kind["extreme"]).flags) == {0, 1, 2, 4}
    assert (make_vectors(model, 1000).gas == vectors.gas).all()
    assert (make_vectors(model, 1000, seed=1).gas != vectors.gas).any()
    assert [len(make_vectors(model, count).gas) for count in (1, 2, 5, 9)] == [1, 2, 5, 9]


@pytest.mark.parametrize("half", [8191, 8193])
def test_vectors_catch_a_softmax_that_rounds_off_by_one(half, monkeypatch):
    gas = make_vectors(example(), 1000).gas
    right = example().classify(gas).probability
    monkeypatch.setattr("dgaforge.codegen.integer.reference._times", lambda a, b: (a * b + half) >> 14)
    assert (example().classify(gas).probability != right).any(axis=1).sum() >= 3
