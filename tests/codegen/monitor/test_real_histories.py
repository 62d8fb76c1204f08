"""The default settings on the exports of two real monitors."""

import numpy as np
import pytest

from dgaforge.codegen.monitor.rule import DAY, Verdict
from tests.histories import FAULTS, judge, ramp, real, turns_on


def test_the_uk_monitor_is_quiet_but_sees_its_one_sharp_rise():
    start, time, ppm = real("monitor-uk.csv")
    answers = judge(time, ppm)
    low = answers.verdict[(answers.verdict != Verdict.NO_DATA) & (ppm[:, :5] <= [150, 130, 90, 280, 2]).all(axis=1)]
    assert len(low) > 7800
    assert (low == Verdict.FAULT).mean() <= 0.03 and (low == Verdict.NORMAL).mean() >= 0.8
    onsets = (start + time[turns_on(answers.rising)]).astype("datetime64[D]").astype(str)
    assert len(onsets) <= 6 and any("2012-12-14" <= day <= "2012-12-24" for day in onsets)


def test_the_healthy_monitor_is_normal():
    answers = judge(*real("monitor-u5a.csv")[1:])
    assert Verdict.FAULT not in answers.verdict and (answers.verdict == Verdict.NORMAL).mean() >= 0.95
    assert len(turns_on(answers.rising)) <= 2


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 200), marks=pytest.mark.full)])
def test_noisy_acetylene_does_not_make_the_verdict_flap(seeds):
    _, time, ppm = real("monitor-u5a.csv")
    for seed in seeds:
        noisy = ppm.copy()
        noisy[:, 4] = np.random.default_rng(seed).normal(1.5, 0.5, len(ppm)).clip(0)
        verdict = judge(time, noisy).verdict
        changes = time[1:][np.diff(verdict) != 0]
        assert Verdict.FAULT not in verdict
        assert np.bincount(changes // (365 * DAY), minlength=1).max() <= 10


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["monitor-uk.csv", "monitor-u5a.csv"])
def test_faults_ramped_into_them_are_caught(name, fault):
    for days in (1, 7, 30, 90, 180):
        delay, warning = ramp(*real(name)[1:], fault, 420, days)
        assert delay <= 3
        assert days < 7 or warning > 0
