import numpy as np
import pytest

from dgaforge.trainer.classes import PAPER_CLASSES
from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.reading import read_training
from dgaforge.trainer.synthetic import synthetic_readings
from tests.support import dgaforge

PPM, LABELS = synthetic_readings(5000)
GAS = dict(zip(GASES, PPM.T, strict=True))


@pytest.mark.parametrize(
    ("label", "zones"),
    [
        ("LED", ["D1"]),
        ("HED", ["D2"]),
        ("OH1", ["T1", "T2"]),
        ("OH2", ["T3"]),
        ("OH2-CD", ["T3"]),
        ("PD", ["PD", "T1"]),
    ],
)
def test_faults_fall_in_their_zones_of_duvals_triangle(label, zones):
    called = np.asarray(diagnose(GAS)["duval_triangle_1"].text())
    assert np.isin(called[label == LABELS], zones).mean() > 0.8


def test_levels_and_ratios_are_plausible():
    charring, oil_fault = np.char.endswith(LABELS, "CD"), ~np.isin(LABELS, ["N", "CD"])
    assert ((GAS["CO2"] / GAS["CO"] < 4.5) == charring).mean() > 0.95
    assert ((PPM[:, :5] > [150, 130, 90, 280, 2]).any(axis=1) == oil_fault).mean() > 0.97
    assert (GAS["O2"] / GAS["N2"]).max() < 0.65
    assert PPM.min() >= 0
    assert PPM.sum(axis=1).max() < 200_000


def test_the_command_writes_the_papers_class_counts_marked_as_synthetic(tmp_path):
    assert "synthetic" in dgaforge("sample", "-o", tmp_path / "nine.csv").stdout
    data = read_training([tmp_path / "nine.csv"])
    assert (data.gases, data.classes, set(data.sources)) == (GASES, PAPER_CLASSES, {"synthetic"})
    assert [(data.labels == name).sum() for name in PAPER_CLASSES] == [44, 32, 32, 24, 32, 28, 32, 20, 24]
    assert data.ppm == pytest.approx(synthetic_readings()[0])


def test_the_fewest_rows_hold_every_class():
    assert set(synthetic_readings(18)[1]) == set(PAPER_CLASSES)


@pytest.mark.parametrize("rows", [17, 10**12])
def test_a_row_count_out_of_range_is_refused(tmp_path, rows):
    assert "18 to 1000000" in dgaforge("sample", "-o", tmp_path / "no.csv", "--rows", rows, status=2).stderr
    assert not list(tmp_path.iterdir())
