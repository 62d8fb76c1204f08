"""States that the library of release 0.1.0 really made, taken over by the reference and by the C; and `settle`."""

import numpy as np
import pytest

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.monitor.rule import C2H2, DAY, HOUR, Verdict
from dgaforge.codegen.monitor.settings import DEFAULTS, settle
from dgaforge.codegen.monitor.upgrade import WORDS, upgrade
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import to_units
from tests.codegen.monitor.test_c import creep, joined, run_c
from tests.histories import FAULTS, quiet, steps_of, turmoil
from tests.models import example
from tests.released.frozen import unpack

HEAD = '#include <string.h>\n#include "dga.h"\nuint8_t step(const void *input, void *output)\n'
OLD_STEP = """{
    static dga_monitor_t state;
    const uint32_t *in = input;
    uint32_t *out = output;
    dga_monitor_result_t result;
    if (in[0] & 1) {
        dga_monitor_init(&state, false);
        state.setting[DGA_SETTING_WATCH_H2] = 12000;
    }
    dga_monitor_judge(&state, in[1], &in[2], &result);
    out[0] = result.alarm;
    memcpy(&out[1], &state, sizeof state);
    return sizeof state / 4;
}
"""
UPGRADE = "{ dga_monitor_t state; dga_monitor_upgrade(&state, input); memcpy(output, &state, sizeof state); return 0; }"
SETTLE = """{
    const uint32_t *in = input;
    uint32_t *out = output;
    memcpy(&out[1], &in[DGA_SETTING_COUNT], 4 * DGA_SETTING_COUNT);
    return out[0] = dga_monitor_settle(in, &out[1]);
}
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A function from steps to the alarm and the state of release 0.1.0 after each."""
    folder = unpack(tmp_path_factory.mktemp("released")) / "library" / "src"
    sources = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()} | {"step.c": HEAD + OLD_STEP}

    def run(steps):
        output = run_c(sources, np.column_stack([steps.mode, steps.time, steps.gas]).astype(np.uint32), 4 + 4 * WORDS)
        return output[:, 0], np.ascontiguousarray(output[:, 1:])

    return run


def test_settings_and_alarms_are_kept_alike_in_python_and_c(old):
    alarms, states = old(joined(turmoil(2000, seed=5), *map(creep, FAULTS)))
    monitors = [upgrade(state.tobytes()) for state in states]
    assert all(monitor.settings == {**DEFAULTS, "watch_h2": 12000} for monitor in monitors)
    assert [monitor.pin for monitor in monitors] == (alarms == Verdict.FAULT).tolist()
    kept = np.array([monitor.standing()[0] for monitor in monitors])
    assert ((kept == Verdict.FAULT) == (alarms == Verdict.FAULT)).all() and (kept == alarms).mean() > 0.98
    assert set(alarms) == {Verdict.NORMAL, Verdict.WATCH, Verdict.FAULT}

    garbage = np.random.default_rng(0).integers(1, 2**32, (200, WORDS), dtype=np.uint32)
    expected = [monitor.to_bytes() for monitor in (*monitors, *(upgrade(state.tobytes()) for state in garbage))]
    sources = render_sources(example()) | {"step.c": HEAD + UPGRADE}
    output = run_c(sources, np.concatenate([states, garbage]), len(expected[0]))
    assert [state.tobytes() for state in output] == expected


@pytest.mark.parametrize(("level", "verdicts"), [(0, (Verdict.NORMAL,) * 2), (9, (Verdict.FAULT, Verdict.WATCH))])
def test_an_upgraded_monitor_goes_on(old, level, verdicts):
    time, ppm = quiet(4, 40, noise=0.3)
    ppm[30:, C2H2] += level
    monitor = upgrade(old(steps_of(time[:120], ppm[:120]))[1][-1].tobytes())
    found = [
        monitor.step(at, gas).verdict for at, gas in zip(time[120:].tolist(), to_units(ppm[120:]).tolist(), strict=True)
    ]
    assert set(found[: 13 * DAY // (4 * HOUR)]) == {verdicts[0]} and found[-1] == verdicts[1]


def test_a_state_of_another_size_is_refused():
    with pytest.raises(InputError, match="660 bytes, not 680"):
        upgrade(bytes(680))


def test_settle_agrees_in_python_and_c():
    random = np.random.default_rng(0)
    current = random.integers(1, 4, (500, len(DEFAULTS)))
    wanted = np.where(random.random(current.shape) < 0.2, random.integers(1, 4, current.shape), current)
    expected = []
    for rows in zip(current.tolist(), wanted.tolist(), strict=True):
        before, after = (dict(zip(DEFAULTS, row, strict=True)) for row in rows)
        expected.append([settle(before, after), *after.values()])
    sources = render_sources(example()) | {"step.c": HEAD + SETTLE}
    output = run_c(sources, np.hstack([current, wanted]).astype(np.uint32), 4 + 4 * len(DEFAULTS))
    np.testing.assert_array_equal(output, expected)
    assert set(output[:, 0]) == {0, 1} and (output[:, 1:] != wanted).any()


def test_a_channel_that_is_blank_after_the_upgrade_is_still_the_monitors(old):
    time, ppm = quiet(4, 40, noise=0.3)
    monitor = upgrade(old(steps_of(time[:120], ppm[:120]))[1][-1].tobytes())
    ppm[120:200, C2H2], ppm[200, C2H2] = np.nan, 9
    for at, gas in zip(time[120:].tolist(), to_units(ppm[120:]).tolist(), strict=True):
        assert monitor.step(at, gas).alarm == Verdict.NORMAL
