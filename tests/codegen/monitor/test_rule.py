"""The verdict rule on synthetic histories."""

import numpy as np
import pytest

from dgaforge.codegen.monitor import single_verdicts
from dgaforge.codegen.monitor.history import Steps, answer_steps
from dgaforge.codegen.monitor.rule import DAY, HOUR, ZONES, Judgement, Paper, Reason, Replay, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, gas_limits, parse_settings
from dgaforge.codegen.monitor.words import REASON_WORDS, reason_words
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, to_ppm
from tests.histories import FAULTS, HEALTHY, judge, quiet, ramp, turmoil, turns_on
from tests.models import example
from tests.support import ROOT

NO_DATA, NORMAL, WATCH, FAULT = Verdict
H2, CH4, C2H6, C2H4, C2H2, CO, CO2 = range(7)
CADENCES = [0.25, 1, 4, 8, 24, 72]


def words(answer):
    return reason_words(Judgement(*answer.tolist()[: len(Judgement._fields)]))


def one(**ppm):
    return judge([0], [[ppm.get(gas, healthy) for gas, healthy in zip(GASES, HEALTHY, strict=True)]])[0]


def test_a_reading_alone_gets_the_verdict_of_predict():
    gas = turmoil(4000, seed=1).gas
    steps = Steps(np.full(len(gas), Replay.FIRST | Replay.ALONE), np.zeros(len(gas), dtype=np.int64), gas)
    for settings in (DEFAULTS, {**DEFAULTS, **parse_settings(["required_gases=H2,C2H2", "fault_h2=60"])}):
        verdicts = single_verdicts(dict(zip(GASES, to_ppm(gas).T, strict=True)), settings)
        assert (verdicts == answer_steps(example(), steps, settings)[:, 0]).all()
        assert set(verdicts) == set(Verdict)


@pytest.mark.parametrize(
    ("ppm", "verdict", "reason"),
    [
        ({"H2": 100}, NORMAL, ""),
        ({"H2": 100.01}, WATCH, "H2 above 100 ppm"),
        ({"C2H2": 3}, WATCH, "C2H2 above 2 ppm"),
        ({"C2H2": 3.01, "H2": np.nan}, FAULT, "C2H2 above 3 ppm"),
        ({"C2H6": np.nan}, NO_DATA, "C2H6 was not measured"),
        ({"CO": 5000, "CO2": 50000}, NORMAL, ""),
        (dict.fromkeys(GASES[:5], 0), NORMAL, ""),
        (dict.fromkeys(GASES[:7], 0) | {"O2": 9000}, NO_DATA, "drop-out: every gas reads zero"),
        (dict.fromkeys(GASES[:5], np.nan), NO_DATA, "no fault gas was measured"),
    ],
)
def test_levels_and_their_reasons(ppm, verdict, reason):
    answer = one(**ppm)
    assert (answer.verdict, words(answer)) == (verdict, reason)


def test_the_paper_rule_needs_fault_gases_for_a_low_ratio():
    assert one(CO=1200, CO2=3000).paper == Paper.NONE
    assert one(CO=1200, CO2=3000, CH4=200).paper == Paper.INVOLVED
    assert one(CO=900, CO2=12000).paper == Paper.AGEING
    assert one(CO=np.nan, CH4=200).paper == Paper.NOT_MEASURED


def test_codes_that_devices_have_stored_keep_their_meaning():
    assert ZONES == ("", "PD", "D1", "D2", "T1", "T2", "T3", "DT")
    assert list(REASON_WORDS) == list(Reason)
    assert list(DEFAULTS)[::5] == ["watch_h2", "fault_h2", "rise_h2", "creep_h2", "lab_rise_h2", "required_gases"]


@pytest.mark.parametrize("hours", CADENCES)
def test_spikes_raise_no_fault_and_no_rise(hours):
    time, ppm = quiet(hours, 25 * hours, noise=1)
    for count, row in enumerate(range(0, len(time), 17)):
        ppm[row, count % 5] = 5000
    answers = judge(time, ppm)
    assert not answers.rising.any() and (answers.alarm == NORMAL).all()
    assert (np.flatnonzero(answers.verdict != NORMAL) % 17 == 0).all()
    assert words(answers[17]) == "CH4 above 130 ppm, not yet confirmed"


@pytest.mark.parametrize(("hours", "noise"), [*((hours, 1) for hours in CADENCES), (0.25, 3), (1, 3), (4, 3), (24, 3)])
def test_noise_alone_raises_nothing(hours, noise):
    time, ppm = quiet(hours, min(2000, 150 * hours), noise, seed=noise)
    answers = judge(time, ppm)
    assert not answers.rising.any() and (answers.alarm == NORMAL).all()


def test_a_level_is_confirmed_by_three_readings_and_cleared_by_twenty():
    time, ppm = quiet(1, 3)
    ppm[10:13, H2] = 170
    answers = judge(time, ppm, rise_h2=10**6)
    assert answers.verdict[9:].tolist() == [NORMAL, WATCH, WATCH] + [FAULT] * 20 + [NORMAL] * 40
    assert words(answers[13]) == "H2 back within 150 ppm, and clearing"


def test_a_gas_that_hovers_on_the_fault_limit_is_confirmed_but_scattered_spikes_are_not():
    time, ppm = quiet(1, 9)
    ppm[:, H2] = np.resize([147, 149.5], len(time))
    ppm[[200, 202, 204], H2] = 151
    assert not (judge(time, ppm).verdict[:204] == FAULT).any()
    ppm[[201, 203], H2] = 149
    assert judge(time, ppm).verdict[204] == FAULT
    ppm[[201, 203], H2] = 140
    assert FAULT not in judge(time, ppm).verdict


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


@pytest.mark.parametrize("step", [-HOUR, -300 * DAY, HOUR, 300 * DAY])
def test_a_clock_that_steps_raises_nothing_and_hides_no_later_rise(step):
    time, ppm = quiet(4, 90, noise=1)
    ppm[:, C2H4] += np.maximum(time / DAY - 50, 0)
    first = turns_on(judge(time + 400 * DAY + step * (time > 40 * DAY), ppm).rising)
    assert len(first) == 1 and 55 < time[first[0]] / DAY < 61


@pytest.mark.parametrize("hours", [1, 8, 24])
def test_degassing_restarts_the_trend(hours):
    time, ppm = quiet(hours, 90, noise=0.5)
    ppm[time < 40 * DAY, C2H4] += 35
    assert not judge(time, ppm).rising.any()
    ppm[:, C2H4] += np.maximum(time / DAY - 40, 0) * 1.5  # below its old level for 23 days
    assert 40 < time[turns_on(judge(time, ppm).rising)[0]] / DAY < 54


def test_recovery_from_a_dip_or_from_warming_up_is_no_rise():
    time, ppm = quiet(2, 90)
    ppm[:, H2] = 80
    ppm[(time > 20 * DAY) & (time < 22 * DAY), H2] = 5
    keep = (time < 40 * DAY) | (time >= 60 * DAY)
    ppm[time == 60 * DAY, H2] = 5
    assert not judge(time[keep], ppm[keep]).rising.any()


@pytest.mark.parametrize(("days", "gain"), [(7, 31), (200, 70)])
def test_a_rise_is_told_in_words_and_ends_on_a_plateau(days, gain):
    time, ppm = quiet(4, 80 + days)
    ppm[:, CH4] += np.clip((time / DAY - 30) / days, 0, 1) * gain
    answers = judge(time, ppm)
    told = answers[np.searchsorted(time, (31 + days) * DAY)]
    assert told.reason_amount == pytest.approx(100 * gain, rel=0.2) and words(told).startswith("CH4 up ")
    assert told.reason_days == pytest.approx(days, rel=0.25, abs=3)
    assert len(turns_on(answers.rising)) == 1 and answers.verdict[-1] == NORMAL


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("hours", [2, 8, 24])
def test_faults_are_caught_at_any_speed(fault, hours):
    for days in (1, 10, 45, 150):
        delay, warning = ramp(*quiet(hours, 400, noise=0.5), fault, 40, days)
        assert delay <= 3
        assert days < 10 or warning > 0


@pytest.mark.parametrize("fault", ["PD", "T1"])
def test_a_fault_that_takes_a_year_is_rising_first(fault):
    delay, warning = ramp(*quiet(24, 450, noise=0.3), fault, 40, 365)
    assert delay <= 3 and warning > 60


def test_a_small_climb_near_the_fault_limit_is_rising_but_no_fault():
    time, ppm = quiet(8, 200)
    ppm[:, H2] = 112 + np.clip(time / DAY - 30, 0, 100) * 0.35
    answers = judge(time, ppm)
    assert len(turns_on(answers.rising)) == 1 and not answers.rising[-1] and (answers.verdict == WATCH).all()
    ppm[:, H2] -= 60
    assert not judge(time, ppm).rising.any()


def test_each_mix_lies_in_its_duval_zone():
    assert [ZONES[one(**dict(zip(GASES, mix, strict=False))).zone] for mix in FAULTS.values()] == list(FAULTS)


def lab(days, **series):
    ppm = np.tile(HEALTHY, (len(days), 1))
    for gas, values in series.items():
        ppm[:, GASES.index(gas)] = values
    return judge(np.array(days) * DAY, ppm)


def test_laboratory_samples_need_no_confirming():
    assert lab([0, 90, 180, 270], C2H2=[9, 0, 2.5, 0]).alarm.tolist() == [FAULT, NORMAL, FAULT, NORMAL]
    assert lab([0, 8, 16], H2=[120, 120, 160]).verdict.tolist() == [WATCH, WATCH, FAULT]
    assert lab([0, 7, 14], H2=160).verdict.tolist() == [WATCH, WATCH, FAULT]


def test_laboratory_samples_get_trends():
    answers = lab([0, 120, 240, 360, 720, 1100], C2H4=[5, 9, 41, 44, 44, 43])
    assert answers.rising.tolist() == [0, 0, 1, 1, 1, 0]
    assert words(answers[2]) == "C2H4 up 32 ppm in 120 days"
    assert not lab(np.arange(10) * 365, H2=np.linspace(10, 95, 10)).rising.any()
    assert not lab(np.arange(8) * 90, H2=[70, 85, 62, 80, 90, 66, 75, 88]).rising.any()


def test_scattered_laboratory_samples_need_a_larger_gain():
    days, scattered = np.arange(7) * 90, [120, 85, 115, 80, 75, 78]
    assert lab(days, H2=[80] * 6 + [130]).verdict[-1] == FAULT
    assert lab(days, H2=[*scattered, 130]).verdict[-1] == WATCH
    assert lab(days, C2H4=[*scattered, 170]).verdict[-1] == FAULT


def test_a_slow_climb_goes_on_through_an_outage():
    time, ppm = quiet(8, 400)
    keep = (time < 120 * DAY) | (time > 130 * DAY)
    assert ramp(time[keep], ppm[keep], "PD", 40, 180)[1] > 50


@pytest.mark.parametrize("hours", [1, 24, 72])
def test_a_monitor_back_from_an_outage_confirms_but_a_lone_sample_after_it_need_not(hours):
    time, ppm = quiet(hours, 20 * hours)
    time[20:] += 30 * DAY
    ppm[20, C2H2] = 50
    answers = judge(time, ppm)
    assert answers.verdict[20] == WATCH and (answers.alarm == NORMAL).all()
    assert judge(time[:21], ppm[:21]).verdict[20] == FAULT
    ppm[20:, C2H2] = 50
    assert judge(time, ppm).verdict[20:23].tolist() == [WATCH, WATCH, FAULT]


def test_one_low_reading_after_an_outage_clears_no_alarm():
    time, ppm = quiet(1, 2)
    time[20:] += 30 * DAY
    ppm[:, C2H2], ppm[20, C2H2] = 50, 0.1
    assert (judge(time, ppm).verdict[2:] == FAULT).all()


def test_a_gain_during_an_outage_is_spread_over_it():
    time, ppm = quiet(4, 40)
    ppm[120:, C2H4] += 12
    assert judge(time + 10 * DAY * (time >= time[120]), ppm).rising.any()
    assert not judge(time + 200 * DAY * (time >= time[120]), ppm).rising.any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("watch_h3=5", "watch_h2"),
        ("watch_h2", "0.01 ppm to 1000000 ppm"),
        ("watch_h2=0", "takes"),
        ("watch_h2=nan", "takes"),
        ("fault_c2h2=2,5", "takes"),
        ("rise_h2=10001", "10000 ppm"),
        ("stale_hours=1.5", "steps of 1 hour"),
        ("required_gases=CO", "out of H2"),
    ],
)
def test_bad_settings_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings([text])


def test_settings_as_users_type_them():
    typed = ["Watch-H2 = 120 ppm", "fault_c2h2=1.15", "required_gases=H2, c2h2"]
    assert parse_settings(typed) == {"watch_h2": 12000, "fault_c2h2": 115, "required_gases": 0b10001}


def test_the_manual_gives_the_defaults():
    manual = (ROOT / "docs" / "monitor.md").read_text(encoding="utf-8")
    for kind in ("watch", "fault", "rise", "creep", "lab_rise"):
        assert " | ".join([f"`{kind}_`", *(f"{limit / 100:g}" for limit in gas_limits(DEFAULTS, kind))]) in manual
