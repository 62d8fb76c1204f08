"""The alarm on a device. `-m full` runs each mishap on every 32-bit virtual board too."""

import numpy as np
import pytest

from dgaforge.codegen.device.monitor_registers import UNCHANGED
from dgaforge.codegen.device.registers import REGISTERS, UNLOCK_KEY, Status
from dgaforge.codegen.monitor.history import ANSWERS
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import DAY, HOUR
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS
from dgaforge.host_tools.field.live import commissioning
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.trainer.gases import MISSING, to_units
from tests.codegen.monitor.rigs import ARCING, BLANK, DROP_OUT, EPOCH, HEALTHY, MONITORS, NAN, SPARKING, Bench, virtual
from tests.histories import quiet


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path / "flash") as bench:
        bench.set(clock=EPOCH)
        yield bench


@pytest.fixture(params=["bench", *(pytest.param(name, marks=pytest.mark.full) for name in MONITORS)])
def rig(request, tmp_path):
    with Bench(tmp_path / "flash") if request.param == "bench" else virtual(request.param) as rig:
        yield rig


def raise_fault(rig, *, own=False):
    rig.hourly(HEALTHY, 6, own=own)
    rig.hourly(SPARKING, 3, own=own)
    assert rig.pins == (1, 1)


def test_a_transformer_that_arcs_and_trips_raises_the_pin_for_good(rig):
    rig.hourly(HEALTHY, 6)
    rig.hourly(ARCING, 1)
    assert rig.pins == (1, 1)
    rig.wait(3 * DAY)
    assert rig.pins == (1, 0) and rig.verdict.rows()[1] == ("Standing alarm", "fault")
    rig.restart()
    assert rig.pins == (1, 0)


@pytest.mark.parametrize("own", [True, False])
def test_one_reading_for_each_power_up_alarms_on_time(rig, own):
    pins = []
    for ppm in [HEALTHY] * 6 + [SPARKING] * 3:
        rig.restart()
        (rig.sense if own else rig.send)(rig.vary(ppm))
        pins.append(rig.pins[0])
    assert pins == [0] * 8 + [1]


def test_no_date_and_no_clock_lowers_a_fault(rig):
    rig.set(clock=EPOCH)
    raise_fault(rig)
    for time in (EPOCH + 365 * DAY, EPOCH - 365 * DAY, *(EPOCH + day * 10 * DAY for day in range(20))):
        rig.send(rig.vary(HEALTHY), time)
    rig.restart()
    rig.set(clock=EPOCH + 900 * DAY)
    rig.hourly(HEALTHY, 6)
    assert rig.verdict.verdict == "fault" and rig.pins == (1, 1)


def test_a_frozen_gateway_clock_hides_no_rise(rig):
    for ppm in [HEALTHY] * 6 + [SPARKING] * 3:
        rig.wait(HOUR)
        rig.send(rig.vary(ppm), EPOCH)
    assert rig.pins == (1, 1)


def test_a_device_with_its_own_sensor_refuses_the_bus_until_it_is_allowed(rig):
    raise_fault(rig, own=True)
    rig.restart()
    with pytest.raises(RefusedError):
        rig.send(HEALTHY, EPOCH)
    with pytest.raises(RefusedError):
        rig.device.write(bus_readings=1)
    assert rig.get("live_count") == 0
    rig.set(bus_readings=1)
    rig.send(HEALTHY)
    assert rig.get("live_count") == 1 and rig.log("source")[0].text == "bus_readings set to yes"


def test_a_spike_counts_once_however_often_it_is_sent(rig):
    rig.hourly(HEALTHY, 6)
    rig.wait(HOUR)
    for count in range(4 * HOUR // 61):
        rig.send(SPARKING)
        rig.wait(61)
        if count % 10 == 3:
            rig.restart()
    assert rig.verdict.alarm != "fault" and rig.pins[0] == 0


@pytest.mark.parametrize("last", [SPARKING, HEALTHY], ids=["arc", "frozen"])
def test_a_master_that_repeats_each_sample_confirms_no_spike_and_hides_nothing(rig, last):
    def poll(ppm, hours):
        for _ in range(hours):
            rig.wait(HOUR)
            rig.send(ppm)

    for ppm in [HEALTHY] * 5 + [SPARKING] + [HEALTHY] * 4:
        poll(rig.vary(ppm), 4)
        assert rig.pins == (0, 1)
    poll(last, 8 if last == SPARKING else 54)
    assert rig.pins == (1, 1) if last == SPARKING else rig.verdict.sensor_trouble == "its values are frozen"


def test_a_master_that_repeats_every_ten_minutes_confirms_no_spike_and_shows_a_frozen_sensor(bench):
    severe = (*HEALTHY[:4], 50, *HEALTHY[5:])
    for ppm, hours in [(HEALTHY, 24)] * 5 + [(severe, 24), (HEALTHY, 50)]:
        ppm = bench.vary(ppm)
        for _ in range(6 * hours):
            bench.wait(600)
            bench.send(ppm)
    assert bench.pins == (0, 0) and bench.verdict.sensor_trouble == "its values are frozen"


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize("restart", [True, False])
def test_an_arc_with_equal_values_alarms_on_time(rig, own, restart):
    pins = []
    for ppm in [HEALTHY] * 9 + [SPARKING] * 3:
        rig.restart() if restart else rig.wait(HOUR)
        (rig.sense if own else rig.send)(ppm)
        pins.append(rig.pins[0])
    assert pins == [0] * 11 + [1]


@pytest.mark.parametrize("own", [True, False])
def test_frozen_values_are_not_normal(rig, own):
    for _ in range(14):
        rig.wait(6 * HOUR)
        (rig.sense if own else rig.send)(HEALTHY)
    assert rig.verdict.verdict == "no-data" and rig.pins == (0, 0) and "frozen" in rig.verdict.sensor_trouble
    rig.hourly(HEALTHY, 1, own=own)
    assert rig.verdict.verdict == "normal" and rig.pins == (0, 1)


def test_dead_channels_clear_no_fault(rig):
    raise_fault(rig)
    for _ in range(20):
        rig.wait(DAY)
        rig.send(rig.vary((0, 0, 0, 0, 0, 300, 3000, NAN, NAN)))
    assert rig.verdict.alarm == "fault" and rig.pins == (1, 0)


def test_a_hydrogen_sensor_may_read_zero(rig):
    rig.set(required_gases=1)
    rig.hourly((0, *[NAN] * 8), 3, own=True)
    assert rig.verdict.verdict == "normal" and rig.pins == (0, 1)


def test_the_required_gases_follow_the_model_until_they_are_set(bench, tmp_path):
    three = (NAN, 15, NAN, 8, 0.3, *[NAN] * 4)
    with Bench(tmp_path / "three", contents=bench.contents, gases=("CH4", "C2H4", "C2H2")) as retrained:
        retrained.hourly(three, 2)
        assert retrained.verdict.verdict == "normal" and retrained.pins == (0, 1)
        bench.set(required_gases=DEFAULTS["required_gases"])
        retrained.load(bench.contents)
        retrained.restart().hourly(three, 2)
        assert retrained.verdict.verdict == "no-data" and retrained.pins == (0, 0)


def test_a_master_cannot_lower_a_fault_or_fill_the_log_with_anything_that_it_sends(bench):
    raise_fault(bench)
    random, erases, events = np.random.default_rng(2), bench.erases, len(bench.log("verdict", "health"))
    for _ in range(150):
        ppm = random.choice([HEALTHY, SPARKING, ARCING, BLANK, DROP_OUT]) * random.choice([0.01, 0.1, 1, 3])
        time, step = random.choice([0, 1, EPOCH, 2**32 - 400 * DAY]), random.choice([0, 1, HOUR, 10 * DAY])
        for count in range(random.integers(1, 30)):
            bench.send(bench.vary(ppm), time and time + count * step)
            assert bench.pins[0] == 1
        bench.wait(random.integers(60))
    assert bench.verdict.alarm == "fault" and len(bench.log("verdict", "health")) <= events + 33
    assert bench.erases - erases < 650  # the first credit of a new device


def test_drop_outs_each_minute_push_no_history_out(rig):
    rig.set(clock=EPOCH)
    for _ in range(60):
        rig.wait(DAY)
        rig.send(rig.vary(HEALTHY))
    erases = rig.erases
    for minute in range(20 * 60 if isinstance(rig, Bench) else 200):
        rig.wait(60)
        rig.send(DROP_OUT if minute % 2 else rig.vary(HEALTHY))
    log = rig.log()
    assert sum(entry.event == "day" for entry in log) + 1 == 60 == sum(entry.event == "reading" for entry in log[:121])
    assert sum(entry.is_event for entry in log) < 40 and rig.erases - erases < 90


@pytest.mark.parametrize("times", [np.arange(200)[::-1] * HOUR, np.arange(200) + np.arange(200) % 2 * HOUR])
def test_readings_out_of_order_do_not_wear_the_flash(rig, times):
    erases = rig.erases
    for time in times:
        rig.send(rig.vary(HEALTHY), EPOCH + int(time))
    assert rig.erases - erases <= 8


@pytest.mark.parametrize("register", ["its own", "all_settings"])
def test_each_setting_has_its_own_limits(bench, register):
    def write(name, value):
        together = tuple(value if other == name else UNCHANGED for other in SETTINGS)
        bench.set(**({"all_settings": together} if register == "all_settings" else {name: value}))

    for name in reversed(SETTINGS):  # so each fault limit is at its highest before its watch limit is
        low, high = REGISTERS[name].limits
        for value in (low - 1, high + 1):
            with pytest.raises(RefusedError):
                write(name, value)
        write(name, high)
        assert bench.device.read(name) == {name: high}


def test_a_watch_limit_is_never_above_its_fault_limit(rig):
    together = dict.fromkeys(SETTINGS, UNCHANGED) | {"watch_h2": 90000, "fault_h2": 5000, "stale_hours": 3}
    for refused in ({"watch_h2": 90000}, {"all_settings": tuple(together.values())}, {"all_settings": (0,)}):
        with pytest.raises(RefusedError):
            rig.set(**refused)
    assert rig.device.read(*SETTINGS) == DEFAULTS
    rig.set(fault_h2=5000)
    assert [entry.text for entry in rig.log("setting")] == [
        "watch_h2 changed from 100 ppm to 50 ppm",
        "fault_h2 changed from 150 ppm to 50 ppm",
    ]


def test_acknowledging_drops_the_pin_until_there_is_more_gas(rig):
    rig.set(clock=EPOCH)
    raise_fault(rig)
    with pytest.raises(RefusedError):
        rig.device.write(acknowledge=1)
    assert rig.verdict.alarm_words.startswith("began 2030-03-17T09:00:0") and rig.verdict.unacknowledged
    rig.set(acknowledge=1)
    rig.restart()
    rig.hourly(SPARKING, 3)
    assert rig.pins == (0, 1) and rig.verdict.verdict == "fault" and rig.verdict.alarm_words.endswith("; acknowledged")
    rig.hourly(np.multiply(SPARKING, (1, 1, 1, 1, 2, 1, 1, 1, 1)), 5)
    assert rig.pins == (1, 1)
    events = [(entry.event, entry.alarm_pin) for entry in rig.log("verdict", "acknowledge") if entry.alarm == "fault"]
    assert events == [("verdict", 1), ("acknowledge", 0), ("verdict", 1)]


def test_a_fault_that_ended_unseen_shows_until_it_is_acknowledged(tmp_path):
    with Bench(tmp_path / "flash") as bench:
        raise_fault(bench)
        bench.hourly(HEALTHY, 30 * 24)
        assert bench.pins == (0, 1) and bench.restart().verdict.alarm_began is None
        assert bench.verdict.alarm_words.endswith("days ago (it has no date) has ended, and nobody has acknowledged it")
        bench.set(acknowledge=1)
        assert bench.verdict.alarm_words == ""


def test_staleness_is_a_setting_and_ignores_the_clock(bench):
    assert bench.pins == (0, 0) and Status.STALE in bench.status
    bench.set(stale_hours=2)
    bench.send(HEALTHY, EPOCH)
    bench.set(clock=EPOCH + 90 * DAY)
    bench.wait(2 * HOUR)
    bench.send(HEALTHY, EPOCH)  # a gateway that repeats its last reading keeps nothing fresh
    assert bench.verdict.verdict == "normal" and not bench.status
    bench.wait(1)
    assert bench.verdict.verdict == "no-data" and Status.STALE in bench.status
    bench.hourly(HEALTHY, 1)
    bench.hourly(BLANK, 1)
    assert [entry.text.partition(": ")[2] for entry in bench.log("health")] == [
        "the latest valid reading is too old",
        "",
        "no fault gas is measured",
    ]


def test_a_failed_self_test_stops_the_class_and_health_but_not_the_alarm(bench):
    bench.command("t")
    bench.hourly(ARCING, 1)
    assert bench.pins == (1, 0) and bench.get("live_class") == 255
    assert [entry.text for entry in bench.log("self-test")] == ["self-test failed"]


@pytest.mark.parametrize("restart", [False, True])
def test_setting_the_clock_confirms_no_spike(bench, restart):
    bench.hourly(HEALTHY, 9)
    if restart:
        bench.restart()
    bench.set(clock=EPOCH + 900 * DAY)
    bench.hourly(SPARKING, 1)
    assert bench.verdict.alarm == "normal"
    assert bench.log("clock")[-1].text == f"clock set; it read {'no date' if restart else '2030-03-17T09:00:00+00:00'}"


def test_a_history_with_restarts_gives_the_reference_verdicts(bench):
    time, ppm = quiet(4, 150, noise=1)
    ppm[:, 3] += np.clip(time / DAY - 30, 0, 40) * 2
    reference, verdicts = Monitor(), set()
    reference.power_up()
    for index in range(len(time)):
        bench.wait(4 * HOUR)
        bench.send(ppm[index], EPOCH + time[index])
        reference.elapse(4 * HOUR)
        expected = reference.step(EPOCH + int(time[index]), to_units(ppm[index]).tolist())
        assert tuple(bench.device.read(*ANSWERS[:8]).values()) == expected, index
        verdicts.add(expected.verdict)
        if index % 7 == 0:
            reference.power_up()
            assert bench.restart().pins == (reference.pin, 0)
    assert verdicts == {1, 2, 3}


def test_the_makers_code_reads_sets_acknowledges_and_reports(bench):
    bench.hourly(HEALTHY, 6, own=True)
    assert bench.maker("sensor_fault", 1) == [0, bench.get("live_gas")[0], 0, 0]
    assert Status.SENSOR_FAULT in bench.status and bench.verdict.sensor_trouble == "its driver reports a fault"
    bench.hourly((5000, *SPARKING[1:]), 3, own=True)
    assert bench.verdict.verdict == "fault" and bench.verdict.reason.startswith("C2H2") and bench.pins == (1, 0)
    assert "H2" not in bench.log("reading")[-1].ppm
    bench.maker("sensor_fault", 0)
    bench.hourly(SPARKING, 1, own=True)
    assert bench.maker("acknowledge")[2:] == [0, 1] and bench.pins == (0, 1)
    for minute in range(100):
        bench.maker("set_clock", EPOCH + 50 * DAY + minute * 62)
        bench.wait(60)
    assert len(bench.log("clock")) == 2 and bench.get("clock") == EPOCH + 50 * DAY + 99 * 62 + 60


def test_commissioning_shows_times_out_and_leaves_no_trace_in_the_state(bench):
    bench.hourly(HEALTHY, 9)
    bench.set(**commissioning("fault", 5, healthy=False, gases=["H2=500"]))
    assert bench.pins == (1, 0) and bench.status == Status.COMMISSIONING
    assert bench.get("live_gas")[:2] == (50000, MISSING) and "forced" in bench.verdict.reason
    bench.wait(299)
    assert bench.get("force_minutes") == 1
    bench.wait(1)
    assert bench.pins == (0, 1) and bench.verdict.verdict == "normal" and not bench.status
    assert [entry.text for entry in bench.log("commissioning")] == [
        "commissioning for 5 min: fault, health pin off",
        "commissioning ended",
    ]
    bench.device.write(unlock=UNLOCK_KEY)
    for part in ({"force_minutes": 5}, {"force_health": 1}):
        with pytest.raises(RefusedError) as refusal:
            bench.device.write(**part)
        assert refusal.value.code == 2


def test_commissioning_never_hides_a_real_fault(bench):
    bench.set(**commissioning("normal", 600))
    bench.hourly(ARCING, 1)
    assert bench.pins == (1, 1) and bench.verdict.verdict == "fault"


def test_forgetting_clears_alarms_for_good_and_keeps_settings(bench):
    bench.set(watch_h2=7000)
    bench.hourly(ARCING, 3)
    bench.set(forget=1)
    assert bench.pins == (0, 0)
    assert bench.restart().device.read("alarm", "watch_h2") == {"alarm": 1, "watch_h2": 7000}


def test_frozen_values_show_on_a_device_that_has_no_clock_and_starts_for_each_reading(bench):
    for _ in range(125):
        bench.restart().sense(HEALTHY)
    assert bench.verdict.sensor_trouble == "its values are frozen" and bench.pins == (0, 0)
