"""The verdict rule on synthetic laboratory samples."""

import numpy as np
import pytest

from dgaforge.codegen.monitor.rule import DAY, Verdict
from dgaforge.trainer.gases import GASES
from tests.histories import HEALTHY, judge, words

NO_DATA, NORMAL, WATCH, FAULT = Verdict
H2, CH4, C2H6, C2H4, C2H2, CO, CO2 = range(7)


def lab(days, **series):
    ppm = np.tile(HEALTHY, (len(days), 1))
    for gas, values in series.items():
        ppm[:, GASES.index(gas)] = values
    return judge(np.array(days) * DAY, ppm)


def test_laboratory_samples_need_no_confirming():
    assert lab([0, 90, 180, 270], C2H2=[9, 0, 2.5, 0]).alarm.tolist() == [FAULT, NORMAL, FAULT, NORMAL]
    assert lab([0, 7, 14], H2=[120, 121, 160]).verdict.tolist() == [WATCH, WATCH, FAULT]
    assert lab([0, 90, 91], C2H2=[0.3, np.nan, 9], H2=[20, 20, 21]).verdict[-1] == FAULT


@pytest.mark.parametrize("before", [[], list(range(10))], ids=["first", "after daily samples"])
@pytest.mark.parametrize("resamples", [[101], [102, 105]])
def test_nor_does_one_that_is_resampled(before, resamples):
    days = [*before, 100, *resamples]
    answers = lab(days, C2H2=np.where(np.array(days) < 100, 0.3, 9) + np.arange(len(days)) / 100)
    assert (answers.verdict[len(before) :] == FAULT).all()


def test_a_resample_lowers_no_alarm_and_a_blank_row_delays_none():
    assert lab([0, 90, 92, 95, 200], C2H2=[0, 9, 9.1, 0.2, 0.2]).verdict.tolist() == [NORMAL, *[FAULT] * 3, NORMAL]
    ppm = np.array([HEALTHY, [np.nan] * 9, HEALTHY])
    ppm[2, C2H2] = 9
    assert judge(np.array([0, 179, 180]) * DAY, ppm).verdict.tolist() == [NORMAL, NO_DATA, FAULT]


def test_laboratory_samples_rise_by_their_own_limit():
    days, ppm = np.array([0, 120, 240, 1000]) * DAY, np.tile(HEALTHY, (4, 1))
    ppm[:, C2H4] = [5, 9, 41, 41]
    answers = judge(days, ppm)
    assert answers.verdict[:3].tolist() == [NORMAL, NORMAL, WATCH] and words(answers[2]) == "C2H4 up 32 ppm in 120 days"
    assert judge(days, ppm, lab_rise_c2h4=1000).verdict[2] == FAULT
    assert (judge(days, ppm, lab_rise_c2h4=4000).verdict == NORMAL).all()
    assert not lab(np.arange(10) * 365, H2=np.linspace(10, 95, 10)).rising.any()


def test_hydrogen_that_escapes_from_one_sample_makes_the_next_no_fault():
    assert FAULT not in lab(np.arange(5) * 180, H2=[400, 400, 400, 100, 400]).verdict[1:]
    assert lab(np.arange(6) * 180, H2=[400, 400, 400, 100, 100, 400]).verdict[-1] == FAULT


@pytest.mark.parametrize("co", [40, 200, 400, np.nan])
def test_hydrogen_that_returns_after_degassing_is_new_whatever_co_does(co):
    others = {"CH4": [40, 41, 4, 20], "C2H6": [10, 10, 2, 5], "C2H4": [5, 5, 1, 2], "CO": [400, 410, co, co]}
    assert lab([0, 180, 360, 450], H2=[500, 510, 15, 240], **others).verdict.tolist() == [FAULT, WATCH, NORMAL, FAULT]


@pytest.mark.parametrize("hydrogen", [[50, 550, 240, 140, 87, 290], [205, 687, 400, 288, 245, 477]])
def test_gas_that_fades_is_not_taken_for_noise_that_hides_its_return(hydrogen):
    assert lab(range(0, 540, 90), H2=hydrogen).verdict[-1] == FAULT


def test_a_gas_that_one_sample_lacks_is_not_new_in_the_next_unless_it_is_acetylene():
    assert FAULT not in lab(range(0, 800, 200), CH4=[100, 105, 0, 104]).verdict
    assert lab(range(0, 800, 200), C2H2=[0, 6, 0, 6]).verdict.tolist() == [NORMAL, FAULT, NORMAL, FAULT]


@pytest.mark.parametrize("resamples", [[180, 180], [181, 182], [181, 182, 183, 184, 185]])
@pytest.mark.parametrize("later", [2, 4])
def test_close_resamples_do_not_make_the_next_sample_wait(resamples, later):
    days = [0, 180, *resamples, resamples[-1] + later]
    assert lab(days, C2H4=[8] * (len(days) - 1) + [200]).verdict.tolist()[-2:] == [NORMAL, FAULT]
