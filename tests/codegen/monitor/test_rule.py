"""The verdict rule on synthetic histories."""

import numpy as np
import pytest

from dgaforge.codegen.monitor.history import Steps, answer_steps
from dgaforge.codegen.monitor.rule import DAY, HOUR, ZONES, Paper, Reason, Replay, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, parse_settings
from dgaforge.codegen.monitor.single import single_judgements
from dgaforge.codegen.monitor.words import REASON_WORDS
from dgaforge.trainer.gases import GASES, to_ppm
from tests.alarms import ARTEFACTS, LAID_FAULTS, days_to_fault
from tests.histories import FAULTS, HEALTHY, judge, quiet, turmoil, turns_on, words
from tests.models import example

NO_DATA, NORMAL, WATCH, FAULT = Verdict
H2, CH4, C2H6, C2H4, C2H2, CO, CO2 = range(7)
CADENCES = [0.25, 1, 4, 8, 24, 72]


def one(**ppm):
    return judge([0], [[ppm.get(gas, healthy) for gas, healthy in zip(GASES, HEALTHY, strict=True)]])[0]


@pytest.mark.parametrize(
    ("ppm", "verdict", "reason"),
    [
        ({"H2": 100}, NORMAL, ""),
        ({"H2": 100.01}, WATCH, "H2 above 100 ppm"),
        ({"C2H2": 3}, WATCH, "C2H2 above 2 ppm"),
        ({"C2H2": 3.01, "H2": np.nan}, FAULT, "C2H2 above 3 ppm"),
        ({"C2H6": np.nan}, NO_DATA, "C2H6 was not measured"),
        ({"CO": 5000, "CO2": 50000}, WATCH, "CO above 900 ppm"),
        ({"C2H6": 500}, WATCH, "C2H6 above 90 ppm"),
        ({"C2H6": 500, "H2": 160}, FAULT, "H2 above 150 ppm"),
        ({"C2H2": 9, "H2": 5000.01}, FAULT, "H2 at 5000.01 ppm, a severe level"),
        (dict.fromkeys(GASES[:5], 0), NORMAL, ""),
        (dict.fromkeys(GASES[:7], 0) | {"O2": 9000}, NO_DATA, "drop-out: every gas reads zero"),
        (dict.fromkeys(GASES[:5], np.nan), NO_DATA, "no fault gas was measured"),
    ],
)
def test_levels_and_their_reasons(ppm, verdict, reason):
    answer = one(**ppm)
    assert (answer.verdict, words(answer)) == (verdict, reason)


def test_codes_that_devices_have_stored_keep_their_meaning():
    assert ZONES == ("", "PD", "D1", "D2", "T1", "T2", "T3", "DT")
    assert list(REASON_WORDS) == list(Reason)
    assert list(DEFAULTS)[::5] == [
        "watch_h2",
        "fault_h2",
        "rise_h2",
        "creep_h2",
        "lab_rise_h2",
        "required_gases",
        "severe_c2h4",
    ]
    assert (Reason.ABOVE, Reason.RISING, Reason.FORCED, max(Reason)) == (5, 7, 10, 15)  # the log has four bits


@pytest.mark.parametrize("hours", CADENCES)
def test_spikes_raise_no_fault_and_no_rise(hours):
    time, ppm = quiet(hours, 25 * hours, noise=1)
    for count, row in enumerate(range(0, len(time), 17)):
        ppm[row, count % 5] = 5000
    answers = judge(time, ppm)
    assert not answers.rising.any() and (answers.alarm == NORMAL).all()
    assert (np.flatnonzero(answers.verdict != NORMAL) % 17 == 0).all()
    assert words(answers[17]) == "CH4 above 400 ppm, not yet confirmed"


@pytest.mark.parametrize(("hours", "noise"), [*((hours, 1) for hours in CADENCES), (0.25, 3), (1, 3), (4, 3), (24, 3)])
def test_noise_alone_raises_nothing(hours, noise):
    time, ppm = quiet(hours, min(2000, 150 * hours), noise, seed=noise)
    answers = judge(time, ppm)
    assert not answers.rising.any() and (answers.alarm == NORMAL).all()


def test_a_gas_that_starts_high_is_never_normal():
    time, ppm = quiet(1, 1)
    ppm[:, H2] = 103
    assert (judge(time, ppm).verdict == WATCH).all()


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_blanks_and_drop_outs_change_nothing_else(filler):
    time, ppm = quiet(4, 60, noise=1)
    ppm[:, C2H4] += np.maximum(time / DAY - 20, 0) * 9
    mixed = np.full((2 * len(time), len(GASES)), float(filler))
    mixed[::2] = ppm
    clean, answers = judge(time, ppm), judge(np.arange(len(mixed)) * 2 * HOUR, mixed)
    assert clean.verdict[-1] == FAULT and (answers[::2] == clean).all()
    gaps = answers[1::2]
    assert (gaps.verdict == NO_DATA).all() and (gaps.alarm == clean.alarm).all() and (gaps.rising == clean.rising).all()


def test_a_repeated_reading_does_not_confirm_itself():
    time, ppm = quiet(1, 1)
    ppm[10, C2H2] = 50
    again = np.sort([*range(len(time)), *[10] * 5])
    assert FAULT not in judge(time[again], ppm[again]).verdict


def test_an_alarm_stands_while_its_gas_is_missing():
    time, ppm = quiet(1, 5)
    ppm[10:15, C2H2], ppm[15:, C2H2] = 9, np.nan
    assert (judge(time, ppm).verdict[12:] == FAULT).all()


def test_a_hydrogen_monitor_can_be_normal():
    time, ppm = quiet(1, 1)
    ppm[:, 1:] = np.nan
    assert (judge(time, ppm).verdict == NO_DATA).all()
    assert (judge(time, ppm, **parse_settings(["required_gases=h2"])).verdict == NORMAL).all()


def test_recovery_from_a_dip_or_from_warming_up_is_no_rise():
    time, ppm = quiet(2, 90)
    ppm[:, H2] = 80
    ppm[(time > 20 * DAY) & (time < 22 * DAY), H2] = 5
    keep = (time < 40 * DAY) | (time >= 60 * DAY)
    ppm[time == 60 * DAY, H2] = 5
    assert not judge(time[keep], ppm[keep]).rising.any()


def test_each_mix_lies_in_its_duval_zone():
    assert [ZONES[one(**dict(zip(GASES, mix, strict=False))).zone] for mix in FAULTS.values()] == list(FAULTS)


@pytest.mark.parametrize("hours", [1, 24, 72])
def test_a_monitor_back_from_an_outage_confirms_but_a_lone_sample_after_it_need_not(hours):
    time, ppm = quiet(hours, 20 * hours, noise=0.2)
    time[20:] += 30 * DAY
    ppm[20, C2H2] = 20
    answers = judge(time, ppm)
    assert answers.verdict[20] == WATCH and (answers.alarm == NORMAL).all()
    assert judge(time[:21], ppm[:21]).verdict[20] == FAULT
    ppm[20:, C2H2] = 20
    assert judge(time, ppm).verdict[20:23].tolist() == [WATCH, WATCH, FAULT]


def test_one_low_reading_after_an_outage_clears_no_alarm():
    time, ppm = quiet(1, 2)
    time[20:] += 30 * DAY
    ppm[:, C2H2], ppm[20, C2H2] = 20, 0.1
    assert (judge(time, ppm).verdict[2:] == FAULT).all()


def test_a_reading_alone_gets_the_judgement_of_predict():
    gas = turmoil(4000, seed=1).gas
    steps = Steps(np.full(len(gas), Replay.FIRST | Replay.ALONE), np.zeros(len(gas), dtype=np.int64), gas)
    for own in ([], ["required_gases=H2,C2H2", "fault_h2=60", "severe_c2h4=9", "watch_co=300", "severe_c2h6=1"]):
        settings = {**DEFAULTS, **parse_settings(own)}
        alone = single_judgements(dict(zip(GASES, to_ppm(gas).T, strict=True)), settings)
        np.testing.assert_array_equal(alone, answer_steps(example(), steps, settings)[:, : alone.shape[1]])
        assert set(alone[:, 0]) == set(Verdict)


def test_the_paper_indication():
    assert one(CO=1200, CO2=3000).paper == Paper.INVOLVED
    assert one(CO=900, CO2=12000).paper == Paper.AGEING
    assert one().paper == Paper.NONE
    assert one(CO=np.nan, CH4=200).paper == Paper.NOT_MEASURED


@pytest.mark.parametrize(
    ("gains", "readings"),
    [
        ({H2: 900, C2H2: 400}, 1),
        ({H2: 70, C2H2: 50}, 1),
        ({C2H2: 400}, 2),
        ({H2: 70, C2H2: 8}, 3),
        ({C2H2: 8}, 3),
        ({H2: 100, C2H4: 30}, 3),
        ({H2: 300}, 4),
    ],
)
def test_the_graver_the_gas_the_fewer_readings_confirm_it(gains, readings):
    time, ppm = quiet(4, 5, noise=0.3)
    ppm[20:, list(gains)] += list(gains.values())
    assert turns_on(judge(time, ppm).verdict == FAULT).tolist() == [19 + readings]


@pytest.mark.parametrize("days", [2, 5])
def test_a_mild_arc_does_not_wait_for_readings_that_are_days_apart(days):
    time, ppm = quiet(24 * days, 12 * days, noise=0.3)
    ppm[-1, [H2, C2H2]] += 70, 8
    assert judge(time, ppm).verdict[-1] == FAULT


def test_gas_that_came_during_an_outage_is_not_said_to_have_come_in_a_day():
    time, ppm = quiet(4, 20, noise=0.1)
    time[60:] += 100 * DAY
    ppm[60:, C2H4] += 30
    told = judge(time, ppm)[66]
    assert (told.verdict, told.reason, told.reason_days) == (FAULT, Reason.RISING, 102)


def test_readings_minutes_apart_confirm_two_gases_but_not_one():
    time, ppm = quiet(1 / 60, 0.2, noise=0.3)
    ppm[200:215, C2H2] += 8
    assert FAULT not in judge(time, ppm).verdict
    ppm[200:215, H2] += 200
    assert turns_on(judge(time, ppm).verdict == FAULT).tolist() == [202]


def test_a_gas_that_stands_still_is_watch_after_two_weeks_and_hides_no_arc():
    time, ppm = quiet(4, 100, noise=0.3)
    ppm[60:, H2] += 280
    ppm[480:, C2H2] += 5
    answers = judge(time, ppm)
    changes = time[1:][np.diff(answers.verdict == FAULT)] / DAY
    assert changes == pytest.approx([10.5, 24.5, 80.3, 94.3], abs=0.4)
    assert words(answers[400]).endswith("ppm, high but steady") and answers[400].reason_amount == pytest.approx(
        30000, 0.01
    )
    assert words(answers[490]).startswith("C2H2 up ")


def test_a_fault_outlasts_its_rise_by_no_more_than_the_rise_took():
    time, ppm = quiet(6, 100, noise=0.5)
    ppm[:, C2H4] += np.interp(time / DAY, [32, 52], [12, 68])
    assert 64 < time[judge(time, ppm).verdict == FAULT][-1] / DAY < 73


def test_a_severe_level_is_a_fault_while_it_lasts_but_never_below_the_fault_limit():
    time, ppm = quiet(8, 100, noise=0.3)
    ppm[:, C2H2] += 60
    assert (judge(time, ppm).verdict[1:] == FAULT).all()
    assert (judge(time, ppm, **parse_settings(["watch_c2h2=100", "fault_c2h2=200"])).verdict == NORMAL).all()
    ppm[:, C2H2] -= 50
    assert judge(time, ppm).verdict[-1] == WATCH
    assert judge(time, ppm, **parse_settings(["severe_c2h2=3"])).verdict[-1] == FAULT


def test_a_reason_gives_the_gain_that_is_true_now():
    time, ppm = quiet(4, 60, noise=0.1)
    ppm[:, C2H4] += np.maximum(time / DAY - 20, 0) * 3
    for day in (35, 45, 59):
        told = judge(time, ppm)[day * 6]
        assert (told.verdict, told.reason, told.reason_gas) == (FAULT, Reason.RISING, C2H4)
        assert told.reason_amount == pytest.approx(300 * (day - 20), abs=300)
        assert told.reason_days == pytest.approx(day - 20, abs=1)


@pytest.mark.parametrize(
    ("gas", "daily"), [(H2, 0.5), (CH4, 0.4), (C2H4, 0.2), (C2H4, 0.5), (C2H2, 0.01), (C2H2, 0.03)]
)
@pytest.mark.parametrize("hours", [8, 72])
def test_a_slow_climb_is_one_unbroken_fault_that_ends_on_a_plateau(gas, daily, hours):
    time, ppm = quiet(hours, 900, noise=0.2)
    ppm[:, gas] += daily * np.minimum(time / DAY, 700)
    fault = judge(time, ppm).verdict == FAULT
    assert len(turns_on(fault)) == 1 and fault[time <= 700 * DAY][-1] and not fault[-1]


@pytest.mark.parametrize(("gas", "daily"), [(H2, 0.2), (CH4, 0.15), (C2H4, 0.15), (C2H2, 0.005)])
@pytest.mark.parametrize("days", [1, 7, 30, 90])
def test_so_is_a_very_slow_climb_however_it_is_sampled(gas, daily, days):
    time, ppm = quiet(24 * days, 1700, noise=0.1)
    ppm[:, gas] += daily * np.minimum(time / DAY, 1400)
    fault = judge(time, ppm).verdict == FAULT
    assert len(turns_on(fault)) == 1 and fault[time <= 1400 * DAY][-1] and not fault[-1]


@pytest.mark.parametrize("noise", [0.05, 0.1])
def test_noise_does_not_keep_a_fault_alive_after_a_long_rise(noise):
    for seed in range(10):
        time, ppm = quiet(24, 400)
        ppm[:, C2H4] += np.interp(time / DAY, [20, 65], [0, 150])
        ppm *= np.random.default_rng(seed).normal(1, noise, ppm.shape)
        fault = judge(time, ppm).verdict == FAULT
        assert fault[65] and not fault[220:].any()


def test_a_gas_that_has_jumped_is_new_again_only_a_whole_step_above_its_new_level():
    time, ppm = quiet(6, 80, noise=0.05)
    ppm[:, C2H4] += np.interp(time / DAY, [10, 10.1, 40, 60], [0, 400, 400, 420])
    assert len(turns_on(judge(time, ppm).verdict == FAULT)) == 1


def test_degassing_ends_a_slow_climb_and_later_gas_is_counted_from_there():
    time, ppm = quiet(12, 760, noise=0.1)
    ppm[:, C2H4] += 0.2 * time / DAY
    ppm[time > 700 * DAY] *= 0.03
    answers = judge(time, ppm)
    assert answers.verdict[2 * 714] == FAULT and answers.verdict[2 * 722] == NORMAL
    ppm[time > 712 * DAY, C2H4] += 30
    assert words(judge(time, ppm)[2 * 716]).startswith("C2H4 up 30")


def test_the_rebound_after_degassing_is_no_fault_but_an_arc_during_it_is():
    time, ppm = quiet(6, 120, noise=0.2)
    ppm[:, :5] += 230, 185, 140, 310, 8
    day = time / DAY - 40
    ppm *= np.where(day < 0, 1, 0.4 - 0.3 * np.exp(-day / 20))[:, None]
    assert FAULT not in judge(time, ppm).verdict[day > 0]
    ppm[day > 20, C2H2] += 4
    assert judge(time, ppm).verdict[61 * 4] == FAULT


def test_a_paper_fault_is_not_scaled_away_where_gas_is_already_high():
    for seed in range(40):
        time, ppm = quiet(4, 60, noise=0.6, seed=seed)
        ppm[:, :5] += 230, 185, 140, 310, 8
        lay, allowed = LAID_FAULTS["oil and paper overheat in 10 days"]
        assert days_to_fault(lay, time, time / DAY - 40, ppm) <= allowed


def test_an_export_that_repeats_each_sample_every_hour_counts_it_once():
    time, ppm = quiet(6, 10, noise=0.5)
    ppm[20, C2H2], ppm[30:, C2H2] = 50, 9
    hourly = np.arange(6 * len(time)) * HOUR
    assert turns_on(judge(hourly, ppm.repeat(6, axis=0)).verdict == FAULT).tolist() == [6 * 32]


@pytest.mark.parametrize("gas", [CO, C2H6])
def test_ethane_or_carbon_monoxide_alone_is_rising_but_only_watch(gas):
    time, ppm = quiet(8, 150, noise=0.2)
    ppm[:, gas] += 500 * np.clip((time / DAY - 10) / 20, 0, 1)
    answers = judge(time, ppm)
    assert FAULT not in answers.verdict and words(answers[85]).startswith(f"{GASES[gas]} up ")
    assert answers.verdict[85] == WATCH and not answers.rising[-1]


@pytest.mark.parametrize("name", LAID_FAULTS)
def test_a_fault_is_caught_in_time(name):
    time, ppm = quiet(6, 100, noise=0.5)
    lay, allowed = LAID_FAULTS[name]
    assert days_to_fault(lay, time, time / DAY - 30, ppm) <= allowed


@pytest.mark.parametrize("name", ARTEFACTS)
@pytest.mark.parametrize("levels", [(20, 15, 10, 8, 0.3), (125, 110, 70, 200, 1.5)])
def test_an_artefact_gives_no_fault(name, levels):
    time, ppm = quiet(6, 100, noise=0.3)
    ppm[:, :5] += np.subtract(levels, HEALTHY[:5])
    assert days_to_fault(ARTEFACTS[name], time, time / DAY - 30, ppm) == np.inf


def test_new_gas_after_degassing_is_measured_from_the_new_level():
    time, ppm = quiet(6, 60, noise=0.3)
    ppm[:, C2H2] += 20
    ppm[time > 40 * DAY] *= 0.05
    ppm[time > 42 * DAY, C2H2] += 5
    answers = judge(time, ppm)
    assert answers.verdict[42 * 4] == WATCH and answers.verdict[43 * 4] == FAULT


@pytest.mark.parametrize("step", [-HOUR, -300 * DAY, HOUR, 300 * DAY])
def test_a_clock_that_steps_raises_nothing_and_hides_no_later_rise(step):
    time, ppm = quiet(4, 90, noise=1)
    ppm[:, C2H4] += np.maximum(time / DAY - 50, 0) * 2
    first = turns_on(judge(time + 400 * DAY + step * (time > 40 * DAY), ppm).verdict == FAULT)
    assert len(first) == 1 and 56 < time[first[0]] / DAY < 62


@pytest.mark.parametrize("hours", [1, 4, 8])
def test_a_history_that_starts_with_a_warm_up_has_no_fault(hours):
    time, ppm = quiet(hours, 10, noise=0.2)
    ppm[:, :C2H2] *= 3.5
    assert FAULT not in judge(time, ppm * np.minimum(time / (3 * DAY) + 0.003, 1)[:, None]).verdict


@pytest.mark.parametrize("days", [2, 10, 20])
def test_carbon_oxides_that_double_are_no_gain_while_some_gas_stays_behind(days):
    time, ppm = quiet(6, 60, noise=0.3)
    ppm[:, :5] += 100, 85, 50, 52, 1.2
    grown = np.clip((time / DAY - 30) / days, 0, 1)
    ppm[:, : CO2 + 1] += np.outer(grown, [30, 90, 30, 60, 0, 300, 3000])
    assert 0 < grown[turns_on(judge(time, ppm).verdict == FAULT)[0]] < 0.8


@pytest.mark.parametrize(("gas", "start", "days"), [(H2, 300, 1), (C2H4, 300, 1), (C2H4, 8, 30)])
def test_a_noisy_slow_climb_stays_a_fault(gas, start, days):
    time, ppm = quiet(24 * days, 730)
    ppm[:, gas] = start + 0.4 * time / DAY
    noisy = [ppm * np.random.default_rng(seed).normal(1, 0.05, ppm.shape) for seed in range(5)]
    assert np.mean([judge(time, each).verdict[time > 280 * DAY] == FAULT for each in noisy]) > 0.9


@pytest.mark.parametrize("days", [3, 5])
def test_a_monitor_that_reads_every_few_days_holds_a_fault_for_two_weeks_and_a_sample(days):
    time, ppm = quiet(24 * days, 100, noise=0.2)
    ppm[time > 40 * DAY, C2H2] += 8
    assert 14 <= days * (judge(time, ppm).verdict == FAULT).sum() <= 14 + 2 * days


@pytest.mark.parametrize("start", [[0.5, 0.8], [0.2, 0.5, 0.8, 0.95]])
def test_a_daily_monitor_after_laboratory_samples_may_warm_up_and_spike(start):
    time, ppm = quiet(24, 43, noise=0.3)
    ppm[:, :4] += 70, 85, 40, 32
    ppm[3 : 3 + len(start)] *= np.array(start)[:, None]
    ppm[8, C2H2] = 5
    assert FAULT not in judge(np.r_[0, 90, 180, 270 + time[:-3] // DAY] * DAY, ppm).verdict


def test_a_reading_far_over_its_level_and_above_its_watch_limit_is_watch_until_it_is_confirmed():
    time, ppm = quiet(24, 20, noise=0.3)
    ppm[-1, C2H4] = 200
    assert words(judge(time, ppm)[-1]) == "C2H4 above 50 ppm, not yet confirmed"


@pytest.mark.parametrize("hours", [6, 24])
@pytest.mark.parametrize("gain", [1.3, 1.5])
def test_a_step_of_gain_that_spares_the_hydrogen_sensor_is_no_fault(hours, gain):
    time, ppm = quiet(hours, 70, noise=0.3)
    ppm[:, :4] += 60, 75, 50, 62
    ppm[time > 40 * DAY, CH4:] *= gain
    assert FAULT not in judge(time, ppm).verdict


@pytest.mark.parametrize(("times", "days"), [(3, 4), (5, 10)])
def test_gases_that_all_treble_are_no_change_of_gain(times, days):
    time, ppm = quiet(4, 65, noise=0.2)
    ppm[:, : CO2 + 1] += 40, 55, 30, 37, 0, -150, -1500
    ppm *= 1 + (times - 1) * np.clip((time / DAY - 50) / days, 0, 1)[:, None]
    assert judge(time, ppm).verdict[time > (51 + days) * DAY][0] == FAULT


def test_gas_that_outruns_a_rebound_is_a_fault_at_its_limit():
    time, ppm = quiet(6, 120, noise=0.3)
    ppm[:, : CO2 + 1] += 120, 85, 30, 40, 0, 300, 2000
    ppm[time > 60 * DAY] *= 0.08
    ppm[:, [H2, CO, CO2]] += np.outer(np.clip(time / DAY - 60, 0, None), [3, 3, 25])
    assert judge(time, ppm).verdict[(time > 60 * DAY) & (ppm[:, H2] > 160)][0] == FAULT
