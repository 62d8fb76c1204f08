"""How the alarm is measured: false onsets, faults and artefacts laid on quiet histories, and a fleet's samples."""

import csv

import numpy as np
import polars as pl

from dgaforge.codegen.monitor.rule import C2H2, C2H4, C2H6, CH4, CO, CO2, DAY, H2, READ_GASES, Verdict
from tests.histories import judge, real, turns_on
from tests.support import real_data

MONITORS = ("monitor-uk.csv", "monitor-u5a.csv")


def _grown(gains, days):
    def lay(day, ppm):
        ppm[:, list(gains)] += np.outer(np.clip(day / days, 0, 1), list(gains.values()))

    return lay


def _paper(co, co2, days):
    def lay(day, ppm):
        _grown({H2: 30, CH4: 90, C2H6: 30, C2H4: 60}, days)(day, ppm)
        ppm[:, [CO, CO2]] *= 1 + np.outer(np.clip(day / days, 0, 1), [co - 1, co2 - 1])

    return lay


def _scaled(factor, days=np.inf, gases=slice(None)):
    def lay(day, ppm):
        ppm[:, gases] *= np.where((day >= 0) & (day < days), factor, 1)[:, None]

    return lay


def _spikes(count, gas, height):
    def lay(day, ppm):
        ppm[np.flatnonzero(day >= 0)[:count], gas] += height

    return lay


def _recovering(floor, ceiling, days):
    def lay(day, ppm):
        ppm *= np.where(day < 0, 1, floor + (ceiling - floor) * np.clip(day / days, 0, 1))[:, None]

    return lay


def _without_carbon_oxides(other):
    def lay(day, ppm):
        other(day, ppm)
        ppm[:, [CO, CO2]] = np.nan

    return lay


# Each changes the ppm in place, given each reading's days since the start. A fault comes with the days allowed.
LAID_FAULTS = {
    "C2H2 up 4 ppm at once": (_grown({C2H2: 4}, 1e-6), 1.5),
    "H2 up 200 ppm in 7 days": (_grown({H2: 200}, 7), 10),
    "C2H4 up 40 ppm in 14 days": (_grown({C2H4: 40}, 14), 21),
    "CH4 up 150 ppm in 90 days": (_grown({CH4: 150}, 90), 60),
    "oil and paper overheat in 10 days": (_paper(3, 1.9, 10), 14),
    "the same in 2 days": (_paper(3, 1.9, 2), 4),
    "the same, with CO and CO2 both doubled": (_paper(2, 2, 2), 4),
    "C2H4 up 40 ppm in 60 days": (_grown({C2H4: 40}, 60), 60),
}
ARTEFACTS = {
    "one spike of C2H2": _spikes(1, C2H2, 60),
    "two spikes of C2H2": _spikes(2, C2H2, 10),
    "three spikes of H2": _spikes(3, H2, 400),
    "every gas times 1.2": _scaled(1.2),
    "every gas times 1.5": _scaled(1.5),
    "every gas at a tenth for 2 days": _scaled(0.1, 2),
    "every gas at a tenth for 7 days": _scaled(0.1, 7),
    "every gas at a tenth for 20 days": _scaled(0.1, 20),
    "the same, with no CO or CO2 measured": _without_carbon_oxides(_scaled(0.1, 20)),
    "CO and CO2 at a third for 7 days": _scaled(1 / 3, 7, [CO, CO2]),
    "H2 dead for 7 days": _scaled(0, 7, [H2]),
    "C2H4 dead for 7 days": _scaled(0, 7, [C2H4]),
    "a warm-up from zero in 3 days": _recovering(0, 1, 3),
    "degassing, and a rebound in 30 days": _recovering(0.05, 0.3, 30),
}


def episodes(name):
    """Return the days since the first reading on which each gassing or unclear episode starts and ends."""
    with real_data("monitor-episodes.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["history"] == name and row["kind"] != "artefact"]
    days = np.array([(row["start"], row["end"]) for row in rows], dtype="datetime64[s]").reshape(-1, 2)
    return (days - real(name)[0]).astype(np.int64) / DAY


def onsets(name):
    """Return the dates on which a real history's alarm turns to `fault`, and those of them that are false."""
    start, time, ppm = real(name)
    at = time[turns_on(judge(time, ppm).alarm == Verdict.FAULT)]
    true = np.array([any(first <= day <= last + 30 for first, last in episodes(name)) for day in at / DAY], dtype=bool)
    return start + at, start + at[~true]


def quiet_stretches(name, every):
    """Yield seconds, days since a start, and ppm, from 40 days before it to 60 after, clear of episodes and gaps."""
    _, time, ppm = real(name)
    valid = np.nansum(ppm[:, :5], axis=1) > 0
    time, ppm = time[valid], ppm[valid]
    for start in np.arange(40.01, time[-1] / DAY - 60, every):
        day = time / DAY - start
        keep = (day > -40) & (day <= 60)
        clear = not any(first - 60 < start < last + 70 for first, last in episodes(name))
        if clear and np.diff([-40, *day[keep], 60]).max() < 5:
            yield time[keep], day[keep], ppm[keep]


def days_to_fault(lay, time, day, ppm):
    """Return the days from the start to the first `fault`, or infinity."""
    ppm = ppm.copy()
    lay(day, ppm)
    return day[(judge(time, ppm.round(1)).verdict == Verdict.FAULT) & (day >= 0)].min(initial=np.inf)


def fleet():
    """Return, for each sample of the Thai fleet, whether it is `fault`, flat, a jump, and noted as a field event."""
    table = pl.read_parquet(real_data("as-saved/thai-fleet.parquet")).drop_nulls("Sample Day").sort("Sample Day")
    parts = []
    for unit in table.partition_by("CODETX"):
        time = unit["Sample Day"].dt.epoch("s").to_numpy()
        ppm = np.pad(unit.select(READ_GASES).to_numpy(), ((0, 0), (0, 2)), constant_values=np.nan)
        five = ppm[:, :5]
        last = np.vstack([np.full(5, np.nan), five[:-1]])
        record = np.fmax.accumulate(last)
        flat = (np.diff(time, prepend=time[0]) > 60 * DAY) & (five <= [725, 400, 900, 800, 35]).all(axis=1)
        flat &= (five <= 1.1 * last + [5, 5, 5, 2, 0.5]).all(axis=1)
        jump = ((five >= 2 * record) & (five > record + np.array([100, 100, np.inf, 50, 5]))).any(axis=1)
        fault = judge(time - time[0], ppm).verdict == Verdict.FAULT
        parts.append(np.column_stack([fault, flat, jump, unit["fault_note"].fill_null(False).to_numpy()]))
    return np.concatenate(parts).T
