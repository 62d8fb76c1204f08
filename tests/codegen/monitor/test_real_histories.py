"""The default settings on real monitors, a real fleet, and faults that were confirmed by inspection."""

import numpy as np
import polars as pl
import pytest

from dgaforge.codegen.monitor.rule import DAY, READ_GASES, Judgement, Verdict
from dgaforge.codegen.monitor.single import single_judgements
from tests.alarms import ARTEFACTS, LAID_FAULTS, MONITORS, days_to_fault, fleet, onsets, quiet_stretches
from tests.histories import judge, real
from tests.support import dgaforge, real_data


def test_the_monitors_have_no_false_onset_and_the_one_sharp_rise_is_caught():
    (found, false), (none, _) = map(onsets, MONITORS)
    assert not len(false) and not len(none)
    assert np.datetime64("2012-12-14") < found[0] < np.datetime64("2012-12-24")


@pytest.mark.parametrize("every", [400, pytest.param(45, marks=pytest.mark.full)])
def test_faults_laid_on_them_are_caught_and_artefacts_are_not(every):
    stretches = [stretch for name in MONITORS for stretch in quiet_stretches(name, every)]
    caught = [days_to_fault(lay, *stretch) <= days for lay, days in LAID_FAULTS.values() for stretch in stretches]
    false = [days_to_fault(lay, *stretch) < np.inf for lay in ARTEFACTS.values() for stretch in stretches]
    assert len(stretches) >= 5 and np.mean(caught) >= 0.95 and np.mean(false) <= 0.05


@pytest.mark.parametrize("seeds", [range(7), pytest.param(range(7, 40), marks=pytest.mark.full)])
def test_noisy_acetylene_does_not_make_the_verdict_flap(seeds):
    _, time, ppm = real("monitor-u5a.csv")
    for seed in seeds:
        noisy = ppm.copy()
        noisy[:, 4] = np.random.default_rng(seed).normal(1.5, 0.5, len(ppm)).clip(0)
        verdict = judge(time, noisy).verdict
        changes = time[1:][np.diff(verdict) != 0]
        assert Verdict.FAULT not in verdict
        assert np.bincount(changes // (365 * DAY), minlength=1).max() <= 10


def test_a_fleets_jumps_are_faults_and_its_flat_samples_are_not():
    fault, flat, jump, _ = fleet()
    assert flat.sum() > 1000 and fault[flat].mean() <= 0.02
    assert jump.sum() > 40 and fault[jump].mean() >= 0.97


def test_confirmed_faults_are_faults():
    table = pl.read_csv(real_data("tc10.csv"), infer_schema_length=None)
    judged = Judgement(*single_judgements({gas: table[gas].to_numpy() for gas in READ_GASES}).T)
    assert (judged.verdict == Verdict.FAULT).sum() >= 113


def test_invented_histories_get_the_verdicts_that_they_list(tmp_path):
    source = real_data("../cases/alarm.csv")
    dgaforge("replay", source, "-o", tmp_path / "verdicts.csv")
    verdicts, expected = pl.read_csv(tmp_path / "verdicts.csv").sort("row")["verdict"], pl.read_csv(source)["expected"]
    pairs = enumerate(zip(verdicts, expected, strict=True))
    assert [row for row, (verdict, allowed) in pairs if allowed and verdict not in allowed.split("|")] == []
