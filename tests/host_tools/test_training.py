import json
import re

import numpy as np
import pytest

from dgaforge.codegen.c.plan import constants_size
from dgaforge.codegen.integer.program import Flag
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.host_tools.training import cross_validate, evaluate, read_samples, train
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators.hierarchy import parse_hierarchy
from dgaforge.trainer.gases import FAULT_GASES, to_units
from dgaforge.trainer.network import leaves
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.support import dgaforge

QUICK = TrainingOptions("rbf", features="log", centres=2, folds=2, from_scratch=True)
QUICK_WORDS = ["--kind", "rbf", "--features", "log", "--centres", 2, "--folds", 2, "--from-scratch"]


def table(names=("PD", "D2", "T3"), rows=90, seed=0, **more):
    """Each class has ten times as much of one gas."""
    index = np.arange(rows) % len(names)
    ppm = (np.random.default_rng(seed).lognormal(3, 0.5, (rows, 5)) * (1 + 9 * np.eye(5)[index])).round(2)
    return dict(zip(FAULT_GASES, ppm.T, strict=True)) | {"label": np.array(names)[index]} | more


@pytest.fixture(scope="module")
def model():
    return train(table(), QUICK).model


def test_train_then_evaluate_from_the_command_line(tmp_path):
    data, fresh, output = tmp_path / "lab.csv", tmp_path / "new.csv", tmp_path / "model.json"
    write_csv(data, table())
    write_csv(fresh, table(seed=1))
    assert "90 rows, cross-validated in 4 folds" in dgaforge("train", data, "-o", output, "--from-scratch").stdout
    assert load_model(output).classes == ("PD", "D2", "T3")
    text = dgaforge("evaluate", fresh, "-m", output).stdout
    assert all(words in text for words in ("not trained on", "Sensitivity", "AUROC", "Duval pentagon 1", "Rogers"))
    report = json.loads(dgaforge("evaluate", fresh, "-m", output, "--json").stdout)
    answers = load_model(output).predict(np.array([table(seed=1)[gas] for gas in FAULT_GASES]).T)
    assert report["scores"]["overall"]["accuracy"]["value"] == (answers == table()["label"]).mean() > 0.9


def test_json_from_train_and_from_cross_validation_agree(tmp_path):
    write_csv(data := tmp_path / "lab.csv", table())
    trained = json.loads(dgaforge("train", data, "-o", tmp_path / "m.json", *QUICK_WORDS, "--json").stdout)
    assert trained["identity"] == load_model(tmp_path / "m.json").identity
    assert trained["evaluation"] == json.loads(dgaforge("evaluate", data, *QUICK_WORDS, "--json").stdout)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--hidden", "5;5"], "as in 5,5"),
        (["--hidden", "5000"], "from 1 to 128"),
        (["--kind", "rbf", "--hidden", "5"], "--hidden is for mlp"),
        (["--algorithm", "trainlm"], "--recipe paper"),
        (["--transfer", "gelu"], "no transfer function 'gelu'"),
        (["--hierarchy", "PD,(D2,T9)"], "T3 stands nowhere"),
        (["--recipe", "paper", "--features", "steps", "--normalisation", "log"], "not --features steps"),
        (["--seed", "-1"], "--seed is -1"),
        ([*QUICK_WORDS, "--flash", "50"], "the budget is 50"),
    ],
)
def test_bad_options_name_the_cause_and_keep_the_old_model(tmp_path, words, cause):
    write_csv(data := tmp_path / "lab.csv", table())
    (output := tmp_path / "model.json").write_text("old")
    assert cause in dgaforge("train", data, "-o", output, *words, status=2).stderr
    assert output.read_text() == "old"


def test_the_data_is_never_overwritten_and_a_saved_model_takes_no_training_options(tmp_path):
    write_csv(data := tmp_path / "lab.csv", table())
    assert "also an input" in dgaforge("train", data, "-o", data, status=2).stderr
    assert "not both" in dgaforge("evaluate", data, "-m", "m.json", "--kind", "mlp", status=2).stderr


def test_the_same_data_and_seed_give_the_same_file():
    texts = [train(table(), TrainingOptions(folds=2, seed=seed)).model.to_json() for seed in (1, 1, 2)]
    assert texts[0] == texts[1]
    assert json.loads(texts[0])["identity"] != json.loads(texts[2])["identity"]


def test_the_score_of_random_labels_is_chance():
    noise = table(rows=200) | {"label": np.random.default_rng(1).choice(["a", "b"], 200)}
    assert train(noise, TrainingOptions("rbf", centres=40)).evaluation.summary.scores.overall.accuracy.value < 0.62


def test_the_papers_kind_of_score_stands_beside_the_cross_validated_one(tmp_path):
    write_csv(data := tmp_path / "lab.csv", table(rows=60) | {"label": np.random.default_rng(1).choice(["a", "b"], 60)})
    words = ["--recipe", "paper", "--algorithm", "lbfgs", "--folds", 2]
    for command in (["train", "-o", tmp_path / "m.json"], ["evaluate"]):
        text = dgaforge(*command, data, *words).stdout
        unseen, seen = map(float, re.search(r"Accuracy +(\S+).*\nOn the training rows +(\S+)", text).groups())
        assert unseen < 70 < 95 < seen


def test_auto_stays_within_the_budget():
    result = train(table(), TrainingOptions(flash=1500, folds=2, from_scratch=True))
    assert constants_size(result.model.program) <= 1500
    assert result.evaluation.summary.scores.overall.accuracy.value > 0.9
    assert any(note.startswith("Skipped") for note in result.evaluation.notes)


def test_the_paper_recipe_and_own_class_names():
    names = ("int", "*/", "过热 x")
    result = train(table(names), TrainingOptions("hrbf", "paper", normalisation="log", folds=2))
    assert set(result.model.classes) == set(names)
    assert result.model.about["design"]["recipe"] == "paper"
    assert result.evaluation.summary.classical == ()


def test_a_hierarchy_may_use_the_files_own_words():
    names = ("Healthy", "arcing", "Hot (oil, paper)", "Wet")
    hierarchy = parse_hierarchy("Healthy, (arcing, ('Hot (oil, paper)', wet))")
    network = train(table(names), TrainingOptions(hierarchy=hierarchy, centres=2, folds=2)).model.network
    stages = [[network.classes[leaf] for leaf in leaves(stage)] for stage in network.root.walk()]
    assert stages == [["N", "D2", *names[2:]], ["D2", *names[2:]], [*names[2:]]]


def test_the_limits_on_classes():
    with pytest.raises(InputError, match="has 90 classes"):
        train(table(label=[f"unit {number}" for number in range(90)]))
    many = table(label=[f"class {number % 17}" for number in range(90)])
    assert any("`build` cannot" in note for note in train(many, QUICK).evaluation.notes)


@pytest.mark.parametrize("rows", [2, 3, 5])
def test_a_handful_of_rows_trains_and_scores_honestly(rows):
    result = train(table(("PD", "T3"), rows), TrainingOptions(hidden=[2], folds=2, from_scratch=True))
    assert result.model.classes == ("PD", "T3")
    assert any("Too few unrelated rows" in note for note in result.evaluation.notes) == (rows < 4)


def test_one_transformer_cannot_be_cross_validated():
    with pytest.raises(InputError, match="one transformer"):
        train(table(transformer=["TX1"] * 90), QUICK)


@pytest.mark.parametrize(
    ("names", "options", "classes"),
    [
        (("T1", "T12", "T2"), {}, ("T1", "T2")),
        (("T1", "T12", "T2"), {"t12": "class"}, ("T1", "T12", "T2")),
        (("T1", "T12", "T2"), {"recipe": "paper"}, ("T1", "T12", "T2")),
        (("T12", "T3"), {}, ("T12", "T3")),
    ],
)
def test_t12(names, options, classes):
    samples, _ = read_samples(table(names), TrainingOptions(from_scratch=True, **options), None)
    assert samples.classes == classes
    assert samples.truth.any(axis=1).all()


def test_sources_and_confirmed_rows_are_scored_apart(tmp_path):
    write_csv(confirmed := tmp_path / "inspected.csv", {name: column[:20] for name, column in table().items()})
    options = TrainingOptions("rbf", centres=2, confirmed=confirmed, from_scratch=True)
    # The second laboratory's labels are the first's in another order, which only leaving it out reveals.
    other = table(("D2", "T3", "PD"), seed=1, source=["b"] * 90)
    other |= {gas: other[gas] * 100 for gas in FAULT_GASES}
    summary = cross_validate([table(source=["a"] * 90), other], options).summary
    assert summary.confirmed.rows == 20
    assert summary.by_source["b"].accuracy.value > 0.8 > 0.5 > summary.source_left_out["b"].accuracy.value
    with pytest.raises(InputError, match="No reading of"):
        cross_validate(other, options)


def test_a_saved_model_is_not_scored_on_its_training_rows_in_silence(model):
    mixed = evaluate([table(), table(seed=1, rows=30)], model)
    assert (mixed.summary.held_out, mixed.summary.scores.overall.rows) == (True, 30)
    own = evaluate(table(), model)
    assert not own.summary.held_out
    assert "was trained on" in own.summary.method


def test_labels_that_the_model_lacks(model):
    result = evaluate(table(("PD", "D2", "N"), seed=1), model)
    assert result.summary.scores.overall.accuracy.value <= 2 / 3
    assert "no class for N" in result.notes[-1]
    with pytest.raises(InputError, match="None of the labels"):
        evaluate(table(("a", "b")), model)


def test_the_range_flag_fires_on_any_gas_a_hundred_times_beyond_training(model):
    ppm = np.array([table()[gas] for gas in FAULT_GASES]).T
    for far in (ppm.max(axis=0) * 100, ppm.min(axis=0) / 100):
        assert (model.classify(to_units(np.where(np.eye(5), far, ppm[0]))).flags == Flag.OUT_OF_RANGE).all()
    assert evaluate(table(seed=1, rows=1000), model).summary.range_flag.value <= 0.02


@pytest.mark.parametrize("kind", ["mlp", "rbf", "hrbf"])
def test_a_small_one_sided_file_gives_a_model_that_quantises_at_once(kind):
    """No acetylene, and hydrogen that hardly varies, leave several shares and steps nearly constant."""
    data = table(("N", "T1", "T3"), rows=18) | {"C2H2": np.zeros(18), "H2": 5000 + np.arange(18) / 100}
    result = train(data, TrainingOptions(kind, folds=2, from_scratch=True))
    assert result.model.about["design"]["skipped"] == []
    assert result.model.agreement.error < 0.01
