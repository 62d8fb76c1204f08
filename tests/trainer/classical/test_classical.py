import numpy as np
import pytest

from dgaforge.trainer.classical import TITLES, diagnose, pentagons, triangles
from dgaforge.trainer.classical.diagnosis import gas_columns
from dgaforge.trainer.gases import FAULT_GASES

# H2, CH4, C2H6, C2H4, C2H2; the centroid; then the answers of METHODS, with "-" for none and "?" for unchecked.
METHODS = (
    "duval_pentagon_1 duval_pentagon_2 duval_triangle_1 duval_triangle_4 duval_triangle_5 iec_60599 rogers doernenburg"
)
VECTORS = [
    # Duval and Lamarre 2014; Cheim, Duval and Haider 2020
    ((31, 192, 130, 31, 0), (-17.3, -9.1), "T1 O T1 O - T1 ND -"),
    ((50, 120, 80, 60, 30), (-7.35, -5.79), "T1 C D2 - - T1 ND -"),
    ((29, 204, 264, 17, 0), (-22.24, -4.26), "T1 O T1 O - T1 ND -"),
    ((555, 1050, 489, 3520, 29), (6.29, -18.13), "T3 T3-H T3 - T3 T3 T3 thermal"),
    ((754, 2647, 1127, 2590, 6), (-3.91, -14.63), "T2 C T2 S C T2 T2 thermal"),
    ((2070, 31879, 1127, 38192, 55), (1.39, -25.29), "T3 ? T3 - T3 T3 T3 thermal"),
    ((6, 46, 12, 9, 0), (-13.66, -15.93), "T1 C T1 C - T1 ND -"),
    ((1, 0, 0, 0, 0), (0, 33.3), "S S - - - - - -"),
    ((0, 1, 0, 0, 0), (-19.5, -26.9), "T1 ? PD C - - - -"),
    ((0, 0, 1, 0, 0), (-31.6, 10.3), "S S - - - - - -"),
    # Constructed
    ((2000, 100, 30, 1, 0), (-0.49, 29.83), "PD PD PD ? - PD PD -"),
    ((300, 60, 10, 40, 200), (9.63, 16.71), "D1 D1 D1 - - D1 ND arcing"),
    ((500, 200, 25, 250, 300), (6.76, 6.08), "D2 D2 D2 - - D1/D2 D2 arcing"),
    ((200, 60, 90, 5, 0), (-8.73, 15.74), "S S T1 ? - ND N -"),
    ((100, 50, 40, 80, 0), (-2.67, -0.34), "T1 O T3 - ? ND T1 -"),
    ((900, 100, 0, 0, 0), (-0.20, 26.73), "PD PD PD ? - - - -"),
]


def answers(*ppm, **more):
    found = diagnose(dict(zip(FAULT_GASES, ppm, strict=False)) | more)
    return {method: str(diagnosis.text()[0]) for method, diagnosis in found.items()}


@pytest.mark.parametrize(("ppm", "centre", "expected"), VECTORS)
def test_worked_examples(ppm, centre, expected):
    found = answers(*ppm)
    for method, answer in zip(METHODS.split(), expected.split(), strict=True):
        assert answer in ("?", found[method] or "-"), method
    x, y = pentagons.centroid(gas_columns(dict(zip(FAULT_GASES, ppm, strict=True))))
    assert (x[0], y[0]) == pytest.approx(centre, abs=0.15)


@pytest.mark.parametrize("scale", [1, 0.01, 0.07, 1.1, 9999])
def test_triangle_1_boundaries_hold_at_any_scale(scale):
    cases = {
        (98, 1, 1): "PD", (97, 3, 0): "T1", (80, 20, 0): "T2", (50, 50, 0): "T3", (96, 0, 4): "DT", (87, 0, 13): "D1",
        (64, 23, 13): "D2", (47, 40, 13): "DT", (31, 40, 29): "D2", (35, 50, 15): "DT", (36, 50, 14): "T3",
        (0, 71, 29): "D2",
    }  # fmt: skip
    ppm = dict(zip(triangles.TRIANGLE_1.gases, np.array(list(cases)).T * scale, strict=True))
    assert diagnose(ppm)["duval_triangle_1"].text().tolist() == list(cases.values())


def test_published_triangle_examples():
    assert answers(CH4=5.5, C2H4=10.1, C2H2=2.7)["duval_triangle_1"] == "T3"
    assert answers(15204, 4627, 1286, 0, 0)["duval_triangle_4"] == "S"
    assert answers(0, 315, 151, 274, 0)["duval_triangle_5"] == "C"


@pytest.mark.parametrize("triangle", [triangles.TRIANGLE_1, triangles.TRIANGLE_4, triangles.TRIANGLE_5])
def test_zones_tile_each_triangle(triangle):
    a, b = np.mgrid[:401, :401].reshape(2, -1)
    grid = np.array([a, b, 400 - a - b])[:, a + b <= 400] / 4
    percent = dict(zip(triangle.gases, grid, strict=True))
    names = {zone.name for zone in triangle.zones}
    inside = [np.any([zone.holds(percent) for zone in triangle.zones if zone.name == name], axis=0) for name in names]
    assert (np.sum(inside, axis=0) == 1).all()


@pytest.mark.parametrize("pentagon", [pentagons.PENTAGON_1, pentagons.PENTAGON_2])
def test_pentagons_agree_with_matplotlib_and_leave_no_gap(pentagon):
    from matplotlib.path import Path

    random = np.random.default_rng(0)
    ppm = random.lognormal(4, 2, (5, 20_000))
    x, y = pentagons.centroid(dict(zip(FAULT_GASES, ppm, strict=True)))
    found = pentagons.diagnose(pentagon, x, y)
    for name, polygon in pentagon.items():
        assert (found.among(name) == Path(polygon).contains_points(np.c_[x, y])).all()
    sparse = random.integers(0, 3, ppm.shape)
    found = pentagons.diagnose(pentagon, *pentagons.centroid(dict(zip(FAULT_GASES, sparse, strict=True))))
    assert (found.among("") == ~sparse.any(axis=0)).all()


def test_ratios_on_a_limit_and_at_zero():
    assert answers(3, 0.3, 1, 0.5, 0)["rogers"] == "N"  # 0.3 / 3 is under 0.1 in floating point
    assert answers(10, 50, 0, 100, 0)["iec_60599"] == "T3"
    assert answers(1000, 50, 20, 0, 0)["iec_60599"] == "PD"
    assert answers(2000, 150, 70, 2, 2)["doernenburg"] == "PD"


def test_key_gas():
    assert answers(20, 160, 170, 630, 20)["key_gas"] == "thermal"
    assert answers(860, 130, 5, 2, 1)["key_gas"] == "PD"
    assert answers(600, 50, 16, 33, 300)["key_gas"] == "arcing"
    assert answers(67, 12, 0, 0, 0, CO=920)["key_gas"] == "paper"
    assert answers(67, 12, 0, 0, 0)["key_gas"] == "PD"


def test_missing_or_zero_gas_gives_no_answer():
    assert answers(0, 0, 0, 0, 0) == answers(1000, 50, 20, 1, np.nan) == dict.fromkeys(TITLES, "")
    assert {method for method, answer in answers(np.nan, 50, 40, 80, 0).items() if answer} == {
        "duval_triangle_1",
        "duval_triangle_5",
    }
