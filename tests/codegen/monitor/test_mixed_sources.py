"""Monitors that lack gases, laboratories beside them, and devices that are on only for each reading."""

import pickle

import numpy as np
import pytest

from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import C2H2, C2H4, CO, CO2, DAY, H2, HOUR, Verdict
from dgaforge.trainer.gases import to_units
from tests.alarms import LAID_FAULTS, days_to_fault
from tests.histories import judge, quiet, turns_on

FAULT = Verdict.FAULT


def woken(time, ppm, acknowledge=False):
    """Return the answer and the pin at each reading, on a device that keeps only what it has saved."""
    saved, answers, pins = pickle.dumps(Monitor()), [], []
    for at, gas in zip(time.tolist(), to_units(ppm).tolist(), strict=True):
        monitor = pickle.loads(saved)
        monitor.power_up()
        answers.append(monitor.step(at, gas))
        pins.append(monitor.pin)
        if acknowledge:
            monitor.acknowledge()
        if monitor.save:
            saved = pickle.dumps(monitor)
    return np.rec.fromrecords(answers, names=answers[0]._fields), np.array(pins)


@pytest.mark.parametrize("required", [1 << H2, 0x1F])
def test_laboratory_samples_beside_a_hydrogen_monitor_stand_alone(required):
    time, ppm = quiet(6, 500, noise=0.2)
    ppm[time > 200 * DAY, C2H2] = 25
    ppm[np.arange(len(time)) % 360 != 0, 1:] = np.nan
    answers = judge(time, ppm, required_gases=required)
    assert time[1:][np.diff(answers.alarm == FAULT)].tolist() == [270 * DAY, 360 * DAY]
    assert answers.reason_days[[4 * 270, 4 * 350]].tolist() == pytest.approx([90, 90], abs=1)


def test_a_monitors_gas_that_was_missing_for_a_month_is_confirmed_and_clears_nothing():
    time, ppm = quiet(6, 60, noise=0.2)
    ppm[30:40, C2H2], ppm[40:160, C2H2] = 9, np.nan
    ppm[40:160, C2H4], ppm[160, C2H4] = np.nan, 300
    answers = judge(time, ppm)
    assert (answers.alarm[33:200] == FAULT).all() and C2H4 not in answers.reason_gas and answers.alarm[-1] != FAULT


def test_a_gas_that_is_measured_less_often_is_held_no_longer():
    time, ppm = quiet(1, 30, noise=0.2)
    ppm[time > 5 * DAY, C2H2] = 9
    ppm[np.arange(len(time)) % 6 != 0, 1:] = np.nan
    assert (judge(time, ppm).alarm == FAULT).sum() / 24 == pytest.approx(14, abs=0.5)


def test_a_device_finds_a_rise_between_its_first_two_laboratory_samples():
    time, ppm = quiet(24 * 90, 180)
    ppm[1, C2H4] = 200
    assert woken(time, ppm)[0].verdict[1] == judge(time, ppm).verdict[1] == FAULT


def test_the_first_laboratory_sample_after_a_monitor_gives_the_true_span():
    time, ppm = quiet(6, 20, noise=0.2)
    time[-1] += 90 * DAY
    ppm[-1, C2H2] = 15
    assert judge(time, ppm).reason_days[-1] == 91


def test_a_device_that_wakes_every_few_days_does_not_wait_with_an_arc():
    time, ppm = quiet(24 * 3, 60, noise=0.2)
    ppm[-1, [H2, C2H2]] += 70, 20
    assert turns_on(woken(time, ppm)[0].verdict == FAULT).tolist() == [len(time) - 1]


@pytest.mark.parametrize("pace", [0, 6 * HOUR], ids=["no dates", "dates"])
@pytest.mark.parametrize(("first", "second"), [(12, 12), (120, 60)])
def test_a_second_arc_after_degassing_raises_the_pin_while_the_first_is_still_held(pace, first, second):
    _, ppm = quiet(6, 8, noise=0.2)
    ppm[10:20, C2H2] += first
    ppm[20:, CO : CO2 + 1] /= 10
    ppm[28:, C2H2] += second
    answers, pins = woken(np.arange(len(ppm)) * pace, ppm, acknowledge=True)
    assert (answers.verdict[12:] == FAULT).all() and pins[10:13].any() and not pins[13:28].any() and pins[28:31].any()


@pytest.mark.parametrize("co2", [0.4, np.nan])
def test_an_arc_soon_after_degassing_is_found_whatever_co2_does(co2):
    time, ppm = quiet(6, 80, noise=0.2)
    ppm[:, C2H2] += 25
    ppm[time > 40 * DAY, :CO2] *= 0.1
    ppm[time > (-1 if np.isnan(co2) else 40 * DAY), CO2] *= co2
    ppm[time > 50 * DAY, C2H2] += 8
    assert judge(time, ppm).verdict[[4 * 50, 4 * 51]].tolist() == [Verdict.WATCH, FAULT]


def test_the_carbon_oxides_of_fresh_oil_hide_no_fault():
    time, ppm = quiet(6, 30)
    ppm[:, :5] /= 10
    ppm[:, [C2H4, CO, CO2]] = np.outer(time / DAY, [2, 3, 30]) + np.array([1, 10, 100])
    assert time[turns_on(judge(time, ppm).verdict == FAULT)[0]] < 12 * DAY


def test_samples_that_are_sent_again_in_batches_do_not_shorten_a_fault():
    time, ppm = quiet(6, 19, noise=0.2)
    ppm[20:, C2H2] += 8
    monitor, gas = Monitor(), to_units(ppm).tolist()
    for newest in range(len(time)):
        for at in range(max(newest - 7, 0), newest + 1):
            answer = monitor.step(int(time[at]), gas[at])
    assert answer.verdict == FAULT


@pytest.mark.parametrize("after", [0, 5])
def test_a_laboratory_beside_a_monitor_can_end_a_fault_with_a_fall(after):
    time, ppm = quiet(6, 300, noise=0.2)
    ppm[time > 50 * DAY, C2H2], ppm[time > 100 * DAY, C2H2] = 60, after
    ppm[np.arange(len(time)) % 360 != 0, 1:] = np.nan
    assert time[1:][np.diff(judge(time, ppm).alarm == FAULT)].tolist() == [90 * DAY, 180 * DAY]


def test_a_dip_that_is_over_hides_no_later_paper_fault():
    time, ppm = quiet(6, 80, noise=0.2)
    ppm[:, :5] += 230, 185, 140, 310, 8
    ppm[(time > 20 * DAY) & (time <= 22 * DAY)] /= 10
    lay, allowed = LAID_FAULTS["oil and paper overheat in 10 days"]
    assert 1 < days_to_fault(lay, time, time / DAY - 50, ppm) <= allowed


def test_noise_in_co_hides_no_ramp_where_co2_is_missing():
    time, ppm = quiet(6, 100, noise=0.2)
    ppm[:, CO], ppm[:, CO2] = np.random.default_rng(0).normal(20, 3, len(time)), np.nan
    lay, allowed = LAID_FAULTS["C2H4 up 40 ppm in 60 days"]
    assert days_to_fault(lay, time, time / DAY - 30, ppm) <= allowed


@pytest.mark.parametrize("gases", [slice(CO), [H2, C2H2]], ids=["five gases", "two"])
def test_without_co_an_arc_soon_after_degassing_is_a_fault_and_the_end_of_a_dip_is_none(gases):
    time, full = quiet(6, 90, noise=0.2)
    full[:, :CO] += 300, 85, 50, 52, 25
    full[(time > 40 * DAY) & (time <= 63 * DAY)] /= 10
    ppm = np.full_like(full, np.nan)
    ppm[:, gases] = full[:, gases]
    assert FAULT not in judge(time, ppm).alarm[time > 20 * DAY]
    ppm[time > 45 * DAY, C2H2] += 8
    ppm[time > 45 * DAY, H2] += 40
    assert judge(time, ppm).alarm[4 * 46] == FAULT


def test_without_co_a_fault_that_goes_on_after_degassing_is_unbroken():
    time, ppm = quiet(6, 90, noise=0.2)
    ppm[:, :CO] += np.outer(np.where(time > 50 * DAY, time / DAY - 50, time / DAY), [1, 2, 1, 3, 0])
    ppm[:, CO:] = np.nan
    assert (judge(time, ppm).alarm[time > 10 * DAY] == FAULT).all()


def test_a_channel_that_dips_in_a_fault_neither_renews_it_nor_raises_the_pin_again():
    time, ppm = quiet(6, 40, noise=0.2)
    ppm[time > 5 * DAY, C2H2] += 12
    ppm[(time > 10 * DAY) & (time % (5 * DAY) < DAY), C2H2] /= 3
    answers, pins = woken(time, ppm, acknowledge=True)
    assert pins.sum() == 1 and answers.verdict[4 * 21] == Verdict.WATCH


@pytest.mark.parametrize("seeping", [0, 0.1, 0.4])
def test_gas_that_seeps_back_hides_no_slow_rise(seeping):
    time, ppm = quiet(6, 100, noise=0.2)
    ppm[:, :CO] += 100, 85, 50, 52, 1
    day = time / DAY - 40
    ppm *= np.where(day < 0, 1, 0.1 + seeping * (1 - np.exp(-day / 40)))[:, None]
    assert FAULT not in judge(time, ppm).verdict
    ppm[:, C2H4] += np.maximum(day, 0) / 2
    assert FAULT in judge(time, ppm).verdict


def test_a_gain_that_rises_is_no_fault_where_there_is_little_co():
    time, ppm = quiet(6, 40, noise=0.2)
    ppm[:, : CO2 + 1] *= 6, 6, 6, 7, 4, 0.1, 0.1
    ppm[time > 20 * DAY] *= 1.5
    assert FAULT not in judge(time, ppm).verdict


@pytest.mark.parametrize(("hours", "readings", "every"), [(6, 8, 30), (1, 6, 7)])
def test_short_runs_of_readings_weeks_apart_count_the_time_between_them(hours, readings, every):
    time = np.add.outer(np.arange(0, 600, every) * DAY, np.arange(readings) * hours * HOUR).ravel()
    ppm = quiet(1, len(time), noise=0.2)[1][: len(time)]
    ppm[:, C2H4] += 0.05 * time / DAY
    ppm[time > 100 * DAY, C2H2] += 6
    first, last = time[judge(time, ppm).alarm == FAULT][[0, -1]] / DAY
    assert 100 < first < 100 + every and 14 < last - first < 4 * every + 1


def test_a_climb_that_is_read_in_such_runs_is_one_unbroken_fault():
    time = np.add.outer(np.arange(0, 400, 30) * DAY, np.arange(8) * 6 * HOUR).ravel()
    ppm = quiet(1, len(time), noise=0.2)[1][: len(time)]
    ppm[:, C2H4] += np.maximum(time / DAY - 100, 0)
    fault = judge(time, ppm).alarm == FAULT
    assert len(turns_on(fault)) == 1 and fault[-1]


@pytest.mark.parametrize("daily", [1, 4])
@pytest.mark.parametrize("days", [*([day] for day in range(10)), [10, 100, 101]], ids=str)
def test_a_laboratory_sample_beside_a_monitor_never_waits(days, daily):
    time, ppm = quiet(24 / daily, 110, noise=0.2)
    ppm[daily * days[-1], C2H2] = 20
    ppm[~np.isin(time / DAY, days), 1:] = np.nan
    assert turns_on(judge(time, ppm).alarm == FAULT).tolist() == [daily * days[-1]]


@pytest.mark.parametrize("close", [[181, 182], [181, 182, 183], [180.1, 180.2]])
def test_a_device_does_not_take_a_few_close_resamples_for_a_monitor(close):
    time = np.round(np.array([0, 180, *close, 187]) * DAY).astype(int)
    ppm = quiet(24, len(time), noise=0.2)[1]
    ppm[-1, C2H4] = 200
    assert turns_on(woken(time, ppm)[0].alarm == FAULT).tolist() == [len(time) - 1]


def test_one_channel_that_comes_to_life_is_no_laboratory():
    time, ppm = quiet(6, 20, noise=0.2)
    ppm[:40, C2H2], ppm[40, C2H2] = np.nan, 8
    assert FAULT not in judge(time, ppm).alarm


def test_spikes_in_a_history_that_is_sent_to_a_device_at_once_do_not_add_up():
    time, ppm = quiet(6, 30, noise=0.2)
    ppm[10::10, C2H2] = 9
    monitor = Monitor()
    monitor.power_up()
    assert FAULT not in [monitor.step(*each).alarm for each in zip(time.tolist(), to_units(ppm).tolist(), strict=True)]


@pytest.mark.parametrize("phase", [0, 1])
def test_gases_that_are_read_between_the_samples_of_a_faster_one_are_samples_too(phase):
    time, ppm = quiet(0.25, 4, noise=0.2)
    ppm[time > 3 * DAY, C2H2] += 12
    ppm[np.arange(len(time)) % 16 != phase, 1:] = np.nan
    assert judge(time, ppm).alarm[3 * 96 + 50] == FAULT


def test_ageing_is_no_fault_on_a_device_that_is_on_only_for_each_laboratory_sample():
    time, ppm = quiet(24 * 365, 3650, noise=0.2)
    ppm[:, C2H4] += 4 * time / (365 * DAY)
    assert FAULT not in woken(time, ppm)[0].verdict
