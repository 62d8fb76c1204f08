import matplotlib
import numpy as np
import pytest
from matplotlib.path import Path

from dgaforge.host_tools.report.drawing import canvas, class_colours
from dgaforge.host_tools.report.duval import _draw_triangle, triangle_points, zone_outline
from dgaforge.host_tools.report.trends import SLICES, extremes, worst_by_slice
from dgaforge.trainer.classes import PAPER_CLASSES
from dgaforge.trainer.classical.triangles import TRIANGLE_1


def test_a_reading_is_drawn_inside_the_zone_that_diagnoses_it():
    gas = dict(zip(TRIANGLE_1.gases, np.random.default_rng(0).dirichlet((1, 1, 1), 20_000).T, strict=True))
    points, names = triangle_points(gas), TRIANGLE_1.diagnose(gas).text()
    inside = np.array([Path(zone_outline(zone)).contains_points(points) for zone in TRIANGLE_1.zones])
    assert (inside.sum(axis=0) == 1).all()
    assert (np.array([zone.name for zone in TRIANGLE_1.zones])[inside.argmax(axis=0)] == names).all()


def test_methane_is_at_the_top_and_acetylene_on_the_left():
    top, right, left = triangle_points(dict(zip(("CH4", "C2H4", "C2H2"), np.eye(3), strict=True)))
    assert left[0] < top[0] < right[0]
    assert top[1] > left[1] == right[1]


def test_thinning_keeps_the_peak_and_the_trough_of_every_slice():
    random = np.random.default_rng(1)
    values, slices = random.lognormal(size=50_000), np.sort(random.integers(SLICES, size=50_000))
    values[random.random(50_000) < 0.2] = np.nan
    kept = extremes(values, slices)
    assert len(kept) <= 2 * SLICES
    for number in range(SLICES):
        whole, thinned = values[slices == number], values[kept][slices[kept] == number]
        assert (thinned.min(), thinned.max()) == (np.nanmin(whole), np.nanmax(whole))


def test_one_alarm_colours_its_slice_and_nothing_is_said_outside_the_history():
    level, slices = np.array([1, 1, 3, 1, 1]), np.array([2, 4, 4, 4, 6])
    assert worst_by_slice(level, slices, np.ones(SLICES, int))[:8].tolist() == [-1, -1, 1, 1, 3, 1, 1, -1]


@pytest.mark.parametrize("names", [PAPER_CLASSES, list("abcdefghijkl")])
def test_classes_differ_in_colour(names):
    assert len(set(class_colours(names).values())) == len(names)


def test_the_users_matplotlib_settings_are_neither_used_nor_changed():
    with matplotlib.rc_context({"text.usetex": True}):
        with canvas(1, 1) as figure:
            assert not figure.text(0, 0, "H2").get_usetex()
        assert matplotlib.rcParams["text.usetex"]


def test_the_names_of_narrow_zones_stand_clear_of_a_row_of_readings():
    share = np.linspace(0, 1, 100)
    points = triangle_points({"CH4": share, "C2H4": 1 - share, "C2H2": 0 * share})
    with canvas(4, 4) as figure:
        _draw_triangle(axes := figure.add_axes((0, 0, 1, 1)), points)
        places = {text.get_text(): text.get_position() for text in axes.texts}
    assert all(np.hypot(*(points - places[name]).T).min() > 3.5 for name in ("T1", "T2", "T3", "PD"))
