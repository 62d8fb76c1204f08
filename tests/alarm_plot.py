"""Draws the worked example of docs/alarm.md from synthetic readings: `python -m tests.alarm_plot`."""

import numpy as np
from matplotlib.figure import Figure

from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import C2H4, DAY, VERDICTS, Verdict
from dgaforge.codegen.monitor.words import reason_words
from dgaforge.trainer.gases import UNITS_PER_PPM, to_units
from tests.histories import quiet
from tests.support import ROOT

COLOURS = {Verdict.WATCH: "#fbe7b2", Verdict.FAULT: "#f6c6c0"}
NOTES = {"a spike": (15, 62), "a fault starts": (32, 20), "it stops": (52, 76), "new gas": (110, 103)}


def main():
    time, ppm = quiet(6, 150, noise=0.5)
    day = time / DAY
    ppm[:, C2H4] += np.interp(day, [32, 52, 108, 112], [12, 68, 68, 100])
    ppm[60, C2H4] = 62
    monitor, rows, verdict = Monitor(), [], Verdict.NORMAL
    for at, gas in zip(time.tolist(), to_units(ppm).tolist(), strict=True):
        answer, track = monitor.step(at, gas), monitor.tracks[C2H4]
        if answer.verdict != verdict:
            verdict = answer.verdict
            print(f"day {at / DAY:.0f}: {VERDICTS[verdict]}, {reason_words(answer)}")
        rows.append((verdict, track.level, track.fast.value, track.fast.value + track.step_of(False)))
    verdicts, *lines = np.array(rows[2:]).T
    level, baseline, step = np.array(lines) / UNITS_PER_PPM

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    for code, colour in COLOURS.items():
        axes.fill_between(day[2:], 0, 135, verdicts == code, color=colour, linewidth=0, label=VERDICTS[code])
    axes.plot(day, ppm[:, C2H4], ".", color="#777777", markersize=2.5, label="readings")
    axes.plot(day[2:], level, color="black", linewidth=1, label="level")
    axes.plot(day[2:], baseline, color="#1f62b5", linewidth=1.2, label="baseline")
    axes.plot(day[2:], step, ":", color="#1f62b5", linewidth=1.2, label="baseline + one step")
    axes.axhline(50, color="#8a6500", linestyle="--", linewidth=0.8, label="watch limit")
    for text, (x, y) in NOTES.items():
        axes.annotate(text, (x, y), (x - 9, y + 20), ha="center", arrowprops={"arrowstyle": "->"})
    axes.set(xlabel="Days", ylabel="C2H4, ppm", xlim=(0, 150), ylim=(0, 135))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(ROOT / "docs" / "alarm.png", dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
