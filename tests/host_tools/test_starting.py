"""Training that starts from the built-in model."""

from dataclasses import replace

import numpy as np
import pytest

from dgaforge.codegen.model import load_model
from dgaforge.host_tools import fitting
from dgaforge.host_tools.make import make
from dgaforge.host_tools.report.evaluation import evaluation_page
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.host_tools.training import evaluate, read_samples, train
from dgaforge.trainer.classes import IEC_CLASSES, meanings
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.fingerprints import fingerprints, with_rounded
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.validation import unflattering
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.benchmarks import own_rows
from tests.benchmarks.limits import report
from tests.support import dgaforge, real_data
from tests.textbook import TEXTBOOK

TWO_FOLDS = TrainingOptions(folds=2)


def table(labels=("T1", "T2", "T3"), like=None, rows=90, seed=0):
    """Scatter the textbook readings of `like`, and give them `labels`."""
    index = np.arange(rows) % len(labels)
    ppm = np.array([TEXTBOOK[name] for name in like or labels])[index]
    ppm = (ppm * np.random.default_rng(seed).lognormal(0, 0.2, ppm.shape)).round(2)
    return dict(zip(FAULT_GASES, ppm.T, strict=True)) | {"label": np.array(labels)[index]}


def test_thermal_rows_alone_still_give_a_model_that_knows_arcing_and_healthy_oil(tmp_path):
    write_csv(data := tmp_path / "lab.csv", table(("T1", "T3")))
    write_csv(more := tmp_path / "more.csv", table(("T2",), rows=4))
    text = dgaforge("train", data, more, "-o", tmp_path / "m.json", "--folds", 2).stdout
    assert all(words in text for words in ("keeps its N, PD, D1, D2", "test well: T2 (4)", "The built-in model  "))
    model = load_model(tmp_path / "m.json")
    assert model.predict(list(TEXTBOOK.values())).tolist() == list(TEXTBOOK)
    assert not model.classify(100 * np.array(list(TEXTBOOK.values()))).flags.any()


def test_from_scratch_says_what_the_model_cannot_name():
    samples, notes = read_samples(table(), TrainingOptions(from_scratch=True), None)
    assert samples.classes == ("T1", "T2", "T3")
    assert "no rows of N, PD, D1, D2" in notes[-1]


def test_the_users_labels_win_where_they_differ_and_the_comparison_says_so():
    result = train(table(("T1", "T3", "T3", "oil pump"), like=("T1", "T2", "T3", "PD"), rows=120), TWO_FOLDS)
    assert result.model.predict([TEXTBOOK[name] for name in ("T2", "PD", "D2")]).tolist() == ["T3", "oil pump", "D2"]
    rivalry = result.evaluation.summary.built_in
    assert (rivalry.better, rivalry.clear, rivalry.built_in.rows) == ("this model", True, 90)
    assert b"This model is better" in evaluation_page(result.evaluation).html()


@pytest.mark.parametrize(
    ("labels", "like", "options", "classes"),
    [
        (("T12", "T3"), ("T1", "T3"), {}, IEC_CLASSES),
        (("T12", "T3"), ("T1", "T3"), {"t12": "class"}, ("N", "PD", "D1", "D2", "T12", "T3")),
        (("LED", "OH2"), ("D1", "T3"), {}, ("N", "PD", "LED", "D2", "T1", "T2", "OH2")),
        (("PD", "a", "b"), ("PD", "T1", "T3"), {}, ("PD", "a", "b")),
        (("T1", "T3"), None, {"hierarchy": ("T1", "T3")}, ("T1", "T3")),
        (("T1", "T3"), None, {"recipe": "paper"}, ("T1", "T3")),
    ],
)
def test_which_classes_are_kept(labels, like, options, classes):
    assert read_samples(table(labels, like), TrainingOptions(**options), None)[0].classes == classes


def test_what_the_user_fixes_stays_and_the_classes_are_still_kept():
    data = {name: column for name, column in table().items() if name != "C2H6"} | {"CO": np.arange(90) + 300}
    result = train(data, TrainingOptions("mlp", features="log", hidden=(6,), transfer="relu", folds=2))
    layers = result.model.network.root.layers
    assert [(layer.weights.shape, layer.transfer) for layer in layers] == [((6, 5), "relu"), ((7, 6), "linear")]
    assert result.model.predict([[500, 200, 250, 300, 340]]).tolist() == ["D2"]
    assert any("may have trained the built-in model" in note for note in result.evaluation.notes)


@pytest.mark.parametrize(("seen", "scored"), [(30, 60), (90, 90)])
def test_rows_that_trained_the_built_in_model_flatter_neither_score(seen, scored, monkeypatch):
    """Each class is one transformer here, so only the built-in model could answer for one that is held out."""
    data, built_in = table(("T1", "D2", "T3")) | {"transformer": ["a", "b", "c"] * 30}, load_model()
    ppm = np.column_stack([data[gas] for gas in FAULT_GASES])[: seen // 30]
    doctored = replace(built_in, about=built_in.about | {"fingerprints": fingerprints(with_rounded(ppm + 0.01))})
    for module in ("fitting", "training"):
        monkeypatch.setattr(f"dgaforge.host_tools.{module}.load_model", lambda given=None: given or doctored)
    data |= {gas: np.r_[ppm[:, at] + 0.01, data[gas][len(ppm) :]] for at, gas in enumerate(FAULT_GASES)}
    result = train(data, TrainingOptions("mlp", folds=3))
    overall, rivalry = result.evaluation.summary.scores.overall, result.evaluation.summary.built_in
    assert overall.rows == scored
    assert (overall.accuracy.value, rivalry) == (0, None) if seen == 90 else rivalry.built_in.rows == 60
    assert fitting.trained_on(doctored, result.evaluation.answers.samples).sum() == seen * (seen == 90)


@pytest.mark.parametrize("rows", [2, 3])
def test_a_handful_of_rows_is_enough(rows):
    assert train(table(("PD", "T3"), rows=rows), TWO_FOLDS).model.predict([TEXTBOOK["D2"]]).tolist() == ["D2"]


def test_evaluate_takes_paths_and_compares_with_the_built_in_model(tmp_path):
    train(table(), TWO_FOLDS).model.save(path := str(tmp_path / "m.json"))
    write_csv(data := tmp_path / "new.csv", table(tuple(TEXTBOOK), seed=1))
    assert evaluate(str(data), path).summary.built_in.built_in == evaluate(data).summary.scores.overall


def test_make_refuses_seventeen_classes_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting.Fitter, "fit", None)
    with pytest.raises(InputError, match="17 classes, and firmware takes up to 16"):
        make(tmp_path / "fw", table() | {"label": [f"class {number % 17}" for number in range(90)]})


@pytest.mark.full
def test_on_real_faults_ninety_thermal_rows_lose_nothing():
    for name in own_rows.FILES:
        real_data(name)
    assert report(own_rows.figures(seed) for seed in own_rows.SEEDS) == 0


@pytest.mark.parametrize("label", ["D1/D2", "d2 or d1", "D1-D2"])
def test_a_label_that_offers_a_choice_means_either_class(label):
    data = table((label, label, "T2/T3"), like=("D1", "D2", "T3"))
    samples = read_samples(data, TrainingOptions(), None)[0]
    assert samples.classes == IEC_CLASSES
    assert np.array(IEC_CLASSES)[samples.truth[0]].tolist() == ["D1", "D2"]
    assert evaluate(data).summary.scores.overall.accuracy.value > 0.9
    assert read_samples(data, TrainingOptions(t12="class"), None)[0].classes[:3] == ("N", "PD", "T1")


@pytest.mark.parametrize(
    ("label", "meant"), [("T1-T3", ("T1", "T2", "T3")), ("T1/T3", ("T1", "T3")), ("D2/T3", ("D2/T3",))]
)
def test_a_range_has_its_middle_and_a_mixed_fault_is_no_choice(label, meant):
    assert meanings(label) == meant


@pytest.mark.parametrize(("options", "loses"), [({}, False), ({"transfer": "relu"}, False), ({"hidden": (2,)}, True)])
def test_a_model_that_loses_a_built_in_class_says_so(options, loses):
    notes = train(table(), replace(TWO_FOLDS, **options)).evaluation.notes
    assert any("knows less than the built-in one about" in note for note in notes) == loses


def test_a_layer_that_can_hold_the_built_in_network_starts_from_its_weights():
    design = train(table(), replace(TWO_FOLDS, hidden=(16,), transfer="tanh")).model.about["design"]
    assert (design["size"], design["tuned"]) == ((16,), True)


def test_own_names_alone_say_that_healthy_oil_is_unknown():
    notes = read_samples(table(("joint", "core"), like=("T1", "T3")), TrainingOptions(), None)[1]
    assert "Healthy oil will get one of them too" in notes[-1]


def test_models_from_scratch_do_not_flatter_the_one_that_is_saved():
    """Two of these faults have so little gas that the saved model calls them N, a class unknown from scratch."""
    data = table(("T1", "T3"), rows=20)
    data = {gas: np.r_[data[gas][:2] / 500, data[gas][2:]] for gas in FAULT_GASES[1:]} | {"label": data["label"]}
    result = train(data, replace(TWO_FOLDS, kind="mlp"))
    assert result.model.predict(result.evaluation.answers.samples.ppm[:2]).tolist() == ["N", "N"]
    assert result.evaluation.summary.scores.overall.accuracy.value <= 0.9
    assert sum(counts[0] for counts in result.evaluation.summary.scores.confusion.values()) == 2


def test_a_teacher_that_remembers_the_rows_does_not_lift_the_fault_type():
    """The aided answers rank every fault right but call two rows N. The unaided ones get the last type wrong."""
    samples = Samples.of(np.arange(20).reshape(4, 5), FAULT_GASES, ["T1", "T3", "T1", "T3"], ("N", "T1", "T3"))
    aided, unaided = (
        Answers(samples, np.array(rows), np.argmax(rows, axis=1))
        for rows in (
            [[0.8, 0.2, 0], [0.8, 0, 0.2], [0, 1, 0], [0, 0, 1]],
            [[0, 1.0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 0]],
        )
    )
    scores = unflattering(aided, unaided).accuracy()
    assert (scores.fault_type.value, scores.accuracy.value) == (0.75, 0.25)
