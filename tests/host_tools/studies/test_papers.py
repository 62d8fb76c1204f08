import json
import shlex

import pytest

from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.studies.sample import write_sample
from dgaforge.host_tools.training import train
from dgaforge.trainer.papers.recipe import PAPER_TRANSFERS
from dgaforge.trainer.recipes.options import NORMALISATIONS, TrainingOptions
from tests.support import dgaforge, real_data

NETWORKS = [("hrbf", None), ("rbf", None), *(("mlp", transfer) for transfer in PAPER_TRANSFERS)]


@pytest.fixture
def nine(tmp_path):
    write_sample(tmp_path / "nine.csv", 268)
    return tmp_path / "nine.csv"


def test_rbf_tables_say_that_the_data_is_synthetic_and_draw_the_curves(nine, tmp_path):
    text = dgaforge("paper", "rbf", nine, "--roc", tmp_path / "roc.svg").stdout
    for part in ("Synthetic data", "Table 4", "Table 5", "Table 6", "electrical, thermal, cellulose", "t-tests"):
        assert part in text
    assert (tmp_path / "roc.svg").read_text(encoding="utf-8").count("OH2-CD: ") == 2


def test_a_users_classes_and_hierarchy_with_a_class_of_one_row(tmp_path):
    rows = [f"{9 * n + 1},{7 * n % 50},5,{3 * n % 11},0,{'hot' if n < 10 else 'warm'}" for n in range(20)]
    path = tmp_path / "own.csv"
    path.write_text("\n".join(["H2,CH4,C2H6,C2H4,C2H2,label", *rows, "900,1,1,1,500,$odd_"]), encoding="utf-8")
    arguments = ("--keep-labels", "--hierarchy", "$odd_,(hot,warm)", "--roc", tmp_path / "roc.png", "--json")
    result = json.loads(dgaforge("paper", "rbf", path, *arguments).stdout)
    assert [each["branches"] for each in result["subnetworks"]] == [["$odd_", "hot+warm"], ["hot", "warm"]]
    lone = result["hierarchical"]["measures"]["by_class"][0]
    assert (lone["name"], lone["auroc"], lone["sensitivity"]["value"]) == ("$odd_", None, 0)


def test_the_suggested_command_trains_the_tables_best_network(nine, tmp_path):
    lines = dgaforge(
        "paper", "mlp", nine.name, "--algorithm", "trainoss", "--folds", 2, cwd=tmp_path
    ).stdout.splitlines()
    result = json.loads(dgaforge(*shlex.split(lines[-1])[2:], "--json", cwd=tmp_path).stdout)
    design = result["design"]
    shape = f"{len(design['hidden'])}/({','.join(map(str, design['hidden']))})"
    assert f"Best by the paper's method: trainoss, {design['transfer']}, {shape}" in lines
    assert lines[-3].split()[-1] == f"{100 * result['evaluation']['training_score']:.1f}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("mlp", "--algorithm", "adam"), "Choose from"),
        (("mlp", "--roc", "roc.png"), "for the rbf paper"),
        (("rbf", "--roc", "roc.txt"), ".png"),
        (("rbf", "--hierarchy", "N,(PD"), "do not pair up"),
    ],
)
def test_bad_options_are_named(nine, arguments, message):
    assert message in dgaforge("paper", *arguments, nine, status=2).stderr


def passes_verify(data, folder, kind, transfer, normalisation):
    model = train(data, TrainingOptions(kind, "paper", normalisation=normalisation, transfer=transfer, folds=2)).model
    build(model, "nrf51", folder)
    with VirtualBoard(folder) as board:
        return verify(model, Connection(board.port), source=[folder]).passed


def test_the_nine_gas_hierarchy_on_raw_ppm_passes_verify(nine, tmp_path):
    assert passes_verify(nine, tmp_path / "build", "hrbf", None, "z-score")


@pytest.mark.full
@pytest.mark.parametrize("normalisation", NORMALISATIONS)
@pytest.mark.parametrize(("kind", "transfer"), NETWORKS)
@pytest.mark.parametrize("real", [False, True])
def test_every_transfer_function_and_normalisation_passes_verify(nine, tmp_path, real, kind, transfer, normalisation):
    assert passes_verify(real_data("ieee201.csv") if real else nine, tmp_path / "build", kind, transfer, normalisation)
