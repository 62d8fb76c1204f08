"""What the rule keeps beside the verdict: the pin, the sensor's health, and time."""

import numpy as np
import pytest

from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import C2H2, C2H4, CO, DAY, H2, HOUR, Reason, Verdict
from dgaforge.codegen.monitor.settings import default_settings
from dgaforge.trainer.gases import GASES, to_units
from tests.histories import HEALTHY, judge, quiet

NO_DATA, NORMAL, WATCH, FAULT = Verdict


class Site:
    """A monitor that has read healthy oil for five days."""

    def __init__(self, *settings, **ppm):
        self.monitor, self.time, self.random = Monitor(*settings), 10**9, np.random.default_rng(0)
        self.read(5, **ppm)

    def read(self, days, noise=0.01, **ppm):
        """Give a reading every four hours, and return the last judgement."""
        for _ in range(round(6 * days)):
            levels = [ppm.get(gas, healthy) for gas, healthy in zip(GASES, HEALTHY, strict=True)]
            self.time += 4 * HOUR
            self.gas = to_units(levels * self.random.normal(1, noise, len(GASES))).tolist()
            self.monitor.elapse(4 * HOUR)
            answer = self.monitor.step(self.time, self.gas)
        return answer


def test_the_pin_outlasts_the_fault_while_gas_is_high():
    site = Site()
    assert site.read(0.5, C2H2=9).verdict == FAULT and site.monitor.pin and site.monitor.began == site.time
    assert site.read(20, C2H2=9).verdict == WATCH and site.monitor.pin
    site.read(5, C2H2=np.nan)
    assert site.monitor.pin
    site.read(1)
    assert not site.monitor.pin and site.monitor.unacknowledged


def test_an_acknowledged_pin_rises_again_only_for_further_gas():
    site = Site()
    site.read(1, C2H2=9)
    site.monitor.acknowledge()
    assert site.read(5, C2H2=9).verdict == FAULT and not site.monitor.pin and not site.monitor.unacknowledged
    for more in ({"C2H2": 13}, {"C2H2": 13, "H2": 200}, {"C2H2": 60, "H2": 200}):
        site.read(1, **more)
        assert site.monitor.pin and site.monitor.unacknowledged
        site.monitor.acknowledge()
    assert site.read(60, C2H2=60, H2=200).reason == Reason.SEVERE and not site.monitor.pin


def test_a_second_arc_is_a_fault_though_smaller_than_the_first():
    site = Site()
    site.read(2, C2H2=25)
    assert site.read(20).verdict == NORMAL
    assert site.read(0.5, C2H2=6).verdict == FAULT


def test_frozen_values_give_no_data_and_clear_nothing():
    site = Site()
    assert site.read(1.5, noise=0).verdict == NORMAL
    assert site.read(1, noise=0)[::3] == (NO_DATA, Reason.FROZEN, 0)
    assert site.read(0.2).verdict == NORMAL and not site.monitor.sensor
    site.read(1, C2H2=9)
    assert site.read(180, noise=0).alarm == FAULT and site.monitor.sensor == Reason.FROZEN
    assert site.read(10).alarm == FAULT


@pytest.mark.parametrize("dead", [["C2H2"], GASES[:5]])
def test_dead_channels_clear_nothing(dead):
    site = Site()
    site.read(1, C2H2=9)
    assert site.read(60, **dict.fromkeys(dead, 0)).alarm == FAULT and site.monitor.sensor == Reason.DEAD


def test_five_zeros_are_dead_though_each_gas_was_low():
    site = Site(H2=7, CH4=5, C2H6=3, C2H4=2)
    assert site.read(1, **dict.fromkeys(GASES[:5], 0))[::3][:2] == (NO_DATA, Reason.DEAD)


def test_a_dead_channel_gives_no_data_unless_a_live_gas_gives_more():
    site = Site()
    answer = site.read(3, H2=0)
    assert (answer.verdict, answer.reason, answer.gas) == (NO_DATA, Reason.DEAD, H2)
    answer = site.read(1, H2=0, C2H4=70)
    assert (answer.verdict, answer.gas, site.monitor.sensor) == (FAULT, C2H4, Reason.DEAD)


def test_a_zero_after_degassing_is_no_dead_channel():
    site = Site()
    assert site.read(2, H2=0, CH4=1, C2H6=1, C2H4=1, CO=20, CO2=300).verdict == NORMAL


def test_nor_is_it_for_a_sensor_without_carbon_oxides():
    lacking = {"CO": np.nan, "CO2": np.nan}
    site = Site(**lacking)
    site.read(2, C2H2=9, **lacking)
    assert site.read(20, H2=2, CH4=1, C2H6=1, C2H4=1, C2H2=0, **lacking).verdict == NORMAL


def test_a_channel_that_dies_by_way_of_one_low_reading_clears_nothing():
    site = Site()
    site.read(2, C2H2=9)
    site.read(2 / 6, C2H2=0.5)
    assert site.read(60, C2H2=0).alarm == FAULT and site.monitor.sensor == Reason.DEAD


def test_a_device_with_no_clock_that_is_powered_for_each_reading_finds_a_frozen_sensor():
    site = Site()
    for _ in range(120):
        site.monitor.power_up()
        site.monitor.fresh = True
        answer = site.monitor.step(site.time, site.gas)
    assert (answer.verdict, answer.reason) == (NO_DATA, Reason.FROZEN)


def test_a_hydrogen_sensor_may_read_zero():
    others = dict.fromkeys(GASES[1:], np.nan)
    site = Site(default_settings(["H2"]), H2=3, **others)
    assert site.read(60, H2=0, **others).verdict == NORMAL and site.monitor.taken


@pytest.mark.parametrize("channels", [1 << C2H2, 1 << CO, 0x7F])
def test_what_a_faulty_channel_reads_is_not_used(channels):
    site = Site()
    for _ in range(6):
        site.monitor.faulty = channels
        answer = site.read(0.2, **({"CO": 5000} if channels == 1 << CO else {"C2H2": 500}))
        assert (answer.verdict, answer.alarm, answer.reason) == (NO_DATA, NORMAL, Reason.SENSOR_FAULT)
    assert site.read(0.2).verdict == NORMAL


@pytest.mark.parametrize("fresh", [False, True])
def test_a_sample_that_is_sent_all_day_counts_once_unless_it_is_measured_anew(fresh):
    site = Site()
    site.read(0.2, C2H2=9)
    for count in range(1, 1400):
        site.monitor.fresh = fresh
        answer = site.monitor.step(site.time + 61 * count, site.gas)
    assert answer.verdict == (FAULT if fresh else WATCH)


@pytest.mark.parametrize("pace", [0, 60, DAY])
def test_one_reading_for_each_power_up_confirms_whatever_its_date(pace):
    site = Site()
    for count in range(3):
        site.monitor.power_up()
        site.gas[C2H2] = 900 + count
        answer = site.monitor.step(site.time + pace * count, site.gas)
    assert answer.verdict == FAULT


def test_a_real_fall_opens_no_door_to_a_burst_of_low_readings():
    site = Site()
    site.monitor.power_up()
    site.read(2, C2H2=20)
    site.read(2 / 6, C2H2=15)
    for count in range(1, 200):
        site.gas[C2H2] = 30 + count % 7
        site.monitor.step(site.time + count * DAY, site.gas)
    assert site.monitor.tracks[C2H2].level > 1400


@pytest.mark.parametrize("error", [-400 * DAY, -DAY, 3 * DAY, 400 * DAY])
def test_one_wrong_date_loses_no_sample_and_no_time(error):
    clean, site = Site(), Site()
    site.time += error
    site.read(1 / 6)
    site.time -= error
    clean.read(1 / 6)
    assert site.read(40, C2H4=20) == clean.read(40, C2H4=20)
    site.monitor.line.recent = clean.monitor.line.recent
    assert site.monitor.to_bytes() == clean.monitor.to_bytes()


@pytest.mark.parametrize(("days_before", "held"), [(1, 28), (40, 14)])
def test_a_burst_doubles_the_hold_of_a_fault_that_follows_soon(days_before, held):
    site = Site()
    site.monitor.step(site.time, [site.gas[H2] + 1, *site.gas[1:]])
    site.read(days_before)
    site.read(0.5, C2H2=9)
    assert site.read(held - 0.5, C2H2=9).verdict == FAULT and site.read(1, C2H2=9).verdict == WATCH


def test_a_power_up_lowers_an_alarm_by_25_hours_at_most():
    site = Site()
    site.read(0.5, C2H2=9)
    alarms = []
    for count in range(1, 20):
        site.monitor.power_up()
        site.gas[H2] += 1
        alarms.append(site.monitor.step(site.time + 100 * DAY * count, site.gas).alarm)
    assert alarms[:13] == [FAULT] * 13 and alarms[-1] == WATCH


def test_a_device_that_sees_the_time_pass_agrees_with_the_dates():
    time, ppm = quiet(4, 200, noise=1)
    time += np.random.default_rng(0).integers(0, 3 * HOUR, len(time))
    ppm[:, C2H4] += 2 * np.clip(time / DAY - 30, 0, 40)
    monitor, answers = Monitor(), judge(time, ppm)
    monitor.power_up()
    for at, gap, gas, expected in zip(
        time.tolist(), np.diff(time, prepend=0).tolist(), to_units(ppm), answers, strict=True
    ):
        monitor.elapse(gap)
        answer = monitor.step(at, gas.tolist())
        assert answer == expected.tolist()[: len(answer)]
    assert FAULT in answers.verdict and answers.verdict[-1] == WATCH
