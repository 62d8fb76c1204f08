import numpy as np
import pytest

from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.training import read_samples
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.network import DenseLayer
from dgaforge.trainer.papers import recipe
from dgaforge.trainer.papers.recipe import PAPER_TRANSFERS, cases, fit_paper
from dgaforge.trainer.recipes.options import NORMALISATIONS, TrainingOptions
from dgaforge.trainer.synthetic import synthetic_readings
from tests.support import real_data

PPM, LABELS = synthetic_readings()
SAMPLES = Samples.of(PPM, GASES, LABELS)


def fit(kind, samples=SAMPLES, accept=lambda network: None, **options):
    return fit_paper(samples, TrainingOptions(kind, "paper", **options), accept)


def test_the_hierarchy_has_the_papers_five_subnetworks_and_centres():
    network, _ = fit("hrbf")
    stages = list(network.root.walk())
    assert [len(stage.layers[0].centres) for stage in stages] == [32, 24, 12, 8, 12]
    assert [len(stage.branches) for stage in stages] == [2, 3, 3, 2, 3]
    fresh, labels = synthetic_readings(1000, seed=1)
    assert (np.array(network.classes)[network.classify(fresh)[1]] == labels).mean() > 0.9


def test_the_flat_rbf_has_the_papers_72_centres():
    assert len(fit("rbf")[0].root.layers[0].centres) == 72


def test_normalisations_are_the_papers_equations():
    x = {name: fit("rbf", normalisation=name)[0].inputs(PPM) for name in NORMALISATIONS}
    assert x["min-max"] == pytest.approx(2 * (PPM - PPM.min(axis=0)) / np.ptp(PPM, axis=0) - 1)
    assert x["z-score"] == pytest.approx((PPM - PPM.mean(axis=0)) / PPM.std(axis=0))
    assert x["log"] - x["log"][0] == pytest.approx(np.log((PPM + 1) / (PPM[0] + 1)))


def test_the_normalisation_is_chosen_from_the_data():
    assert fit("hrbf")[1]["normalisation"] == "log"
    # Here the class shows in a small share of a large level, and a logarithm drowns it in the other gas.
    random = np.random.default_rng(0)
    labels = random.integers(2, size=90)
    ppm = np.column_stack([50_000 + 20 * labels + random.random(90), random.uniform(0, 100, 90)])
    assert fit("hrbf", Samples.of(ppm, ("H2", "CH4"), labels))[1]["normalisation"] != "log"


@pytest.mark.parametrize("normalisation", NORMALISATIONS)
@pytest.mark.parametrize("kind", ["hrbf", "mlp"])
def test_a_gas_that_never_varied_does_not_sway_the_answer(kind, normalisation):
    ppm = np.where(np.array(GASES) == "C2H2", 0, PPM)[:90]
    options = {"algorithm": "trainscg"} if kind == "mlp" else {}
    network, _ = fit(kind, Samples.of(ppm, GASES, LABELS[:90]), normalisation=normalisation, **options)
    assert network.classify(PPM[:90])[0] == pytest.approx(network.classify(ppm)[0], abs=1e-4)
    assert quantise(network, ppm).agreement.passed


def test_a_refused_network_is_reported_and_the_bound_tightens_until_one_is_taken():
    def accept(network):
        weights = [layer.weights for layer in network.root.layers if isinstance(layer, DenseLayer)]
        return "too large" if max(np.abs(each).max() for each in weights) > 4 else None

    network, design = fit("mlp", accept=accept, algorithm="trainlm")
    assert accept(network) is None
    assert design["max_weight"] == 4
    assert len(design["skipped"]) == 15
    assert "trainlm" in design["skipped"][0]
    assert design["skipped"][0].endswith(": too large")


def test_if_every_network_is_refused_the_cause_is_named():
    with pytest.raises(InputError, match="too large"):
        fit("hrbf", accept=lambda network: "too large")


def test_the_search_has_sixty_cases_which_options_narrow():
    assert len({(case.algorithm, case.transfer) for case in cases(TrainingOptions("adaptive-mlp", "paper"))}) == 60
    assert {case.transfer for case in cases(TrainingOptions("mlp", "paper", algorithm="trainrp"))} == set(
        PAPER_TRANSFERS
    )


def test_a_case_gives_the_same_network_alone_and_in_a_worker():
    together, design = fit("adaptive-mlp", SAMPLES.take(np.arange(80)), algorithm="trainoss")
    alone, _ = fit("adaptive-mlp", SAMPLES.take(np.arange(80)), algorithm="trainoss", transfer=design["transfer"])
    assert (together.classify(PPM)[0] == alone.classify(PPM)[0]).all()


def test_only_a_large_network_or_file_gets_fewer_epochs_of_levenberg_marquardt():
    options, many = TrainingOptions("mlp", "paper"), SAMPLES.take(np.arange(20_000) % len(SAMPLES))
    assert recipe._epochs(SAMPLES, options, (9, 9)) == 1000
    assert recipe._epochs(SAMPLES, options, (24, 24)) == recipe._epochs(many, options, (9, 9)) == 250


def test_auto_follows_the_paper_that_has_such_data():
    faults = np.flatnonzero(np.isin(LABELS, ["PD", "OH2"]))[:12]
    assert fit("auto", Samples.of(PPM[faults, :5], GASES[:5], LABELS[faults]))[1]["kind"] == "mlp"
    assert fit("auto", Samples.of(PPM[faults], GASES, LABELS[faults]))[1]["kind"] == "hrbf"
    assert fit("auto", Samples.of(PPM[:, :5], GASES[:5], LABELS))[1]["kind"] == "hrbf"


def test_a_large_file_is_searched_on_a_sample_and_then_learnt_whole(monkeypatch):
    monkeypatch.setattr(recipe, "SEARCH_ROWS", 20)
    options = {"algorithm": "trainrp", "transfer": "tanh"}
    searched, design = fit("adaptive-mlp", **options)
    whole, _ = fit("mlp", hidden=design["hidden"], **options)
    assert (searched.classify(PPM)[0] == whole.classify(PPM)[0]).all()


@pytest.mark.parametrize("kind", ["auto", pytest.param("adaptive-mlp", marks=pytest.mark.full)])
def test_the_papers_headline_is_reached_by_its_method(kind):
    options = TrainingOptions(kind, "paper", **{} if kind == "auto" else {"algorithm": "trainbr", "transfer": "tanh"})
    samples, _ = read_samples(real_data("ieee201.csv"), options, None)
    network, _ = fit_paper(samples, options)
    assert (len(samples), len(network.classes)) == (201, 7)
    assert (quantise(network, samples.ppm).predict(samples.ppm) == samples.labels).mean() >= 0.866
