"""What a monitor stores, and what it does when its flash is spent, lost or damaged."""

from dgaforge.codegen.device import monitor_registers as layout
from dgaforge.codegen.device.fields import join
from dgaforge.codegen.device.registers import REGISTERS, SELF_TEST_FAILED, Status
from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import DAY, HOUR, MINUTE, Verdict
from dgaforge.codegen.trials.actions import NO_GAS
from dgaforge.host_tools.proof.live_path.alarm_scenes import ARCING, require, varied
from dgaforge.host_tools.proof.live_path.kept import OWN_BUDGETS
from dgaforge.host_tools.proof.live_path.map_scenes import SAMPLE
from dgaforge.host_tools.proof.live_path.master import Wrong, expect
from dgaforge.host_tools.proof.live_path.site import Site
from dgaforge.host_tools.proof.live_path.twin import CLOCK_SLACK

_SLICE_TIME, _SLICE = 0.05, 256  # the self-test takes a step of so many bytes within so many seconds


def spent_budgets(site: Site) -> None:
    """When flash has been written too often, all but a fault waits for its turn, and idle power-ups leave no trace."""
    twin, healthy, high = site.twin, varied(SAMPLE), varied((*SAMPLE[:2], 7500, *SAMPLE[3:]))
    site.cut_power_and_alter(dict.fromkeys(OWN_BUDGETS, 0))
    site.wait(CLOCK_SLACK - 1 - twin.uptime)
    site.set_clock(twin.now + HOUR)
    for hours in range(rule.WINDOW):
        site.feed(next(high), twin.now + hours * HOUR, attended=hours == rule.WINDOW - 1)
    require(site, Verdict.WATCH)
    site.feed(NO_GAS)
    site.cut_power_and_alter({"watch": DAY})
    site.wait(CLOCK_SLACK - twin.uptime)
    site.set_clock(twin.now + DAY)
    site.feed(NO_GAS)
    site.feed(ARCING, whole=True)
    site.forget()
    while twin.kept.brief < layout.BRIEF_STARTS:
        site.cut_power()
        site.feed(next(healthy), attended=True)
    time = twin.now + DAY
    site.feed(next(healthy), time, attended=True)
    for attended in (True, False):
        site.cut_power()
        site.feed(next(healthy), time := time + MINUTE, idle=True, whole=True)
        site.feed(next(healthy), time := time + MINUTE, idle=True, attended=attended)
    site.wait_until(rule.SAMPLE_GAP)
    full, most = {name: layout.BUDGETS[name].seconds[1] for name in OWN_BUDGETS}, layout.MOST_REPEATS
    site.cut_power_and_alter(full, habit=layout.HABIT_SAMPLES, usual_repeats=most, repeats=most - 2)
    for _ in range(3):
        site.wait(rule.SAMPLE_GAP)
        site.feed(twin.kept.last_sent, whole=True)
    site.set_clock(time + DAY)


def log_download(site: Site) -> None:
    """The registers give every entry that lies in storage, and then the readings that wait for theirs."""
    master, size = site.master, layout.LOG_ENTRY_WORDS
    site.sense((1, *ARCING[1:]))
    position, found, total = 0, [], master.number("log_size")
    while position != layout.LOG_END:
        master.write(log_from=position)
        words = master.read_words(
            REGISTERS["log_from"].address, 6 + 2 * (layout.LOG_REPLY_WORDS - layout.LOG_REPLY_WORDS % size)
        )
        if isinstance(words, int):
            raise Wrong(f"a read of the log is refused with exception {words}")
        asked, following, _, *values = join(words)
        expect("that the log's download advances", asked == position < following and position < total, True)
        found += [tuple(values[at : at + size]) for at in range(0, len(values), size) if values[at]]
        position = following
    stored = site.stored_entries()
    expect("the number of entries in the log", len(found), len(stored) + bool(site.twin.readings))
    expect("that the log's registers hold what storage does", set(stored) <= set(found), True)


def lost_state(site: Site) -> None:
    """Without its stored state the device says so, and a pin that was high stays high."""
    site.cut_power(lose_state=True)
    site.sense(SAMPLE, whole=True)
    site.sense(ARCING)
    site.acknowledge()
    site.cut_power(lose_state=True)
    site.acknowledge()
    site.sense(ARCING)
    site.cut_power(lose_state=True)
    site.forget()
    site.configure(required_gases=site.twin.kept.monitor.settings["required_gases"])
    site.sense(SAMPLE, whole=True)


def decay(site: Site) -> None:
    """A flipped bit is found within one pass of the self-test and stops the diagnoses. Dead storage is reported."""
    board, master, twin = site.board, site.master, site.twin
    answer_size = 4 * (len(twin.model.gases) + len(twin.model.classes) // 2 + 1)
    symbols = {Status.IMAGE_DAMAGED: "dga_objects", Status.KNOWN_ANSWER_FAILED: "dga_answers"}
    for bit, symbol in (symbols | {Status.CONSTANTS_DAMAGED: "dga_constants"}).items():  # which ends known answers
        if (address := board.address_of(symbol)) is None:
            continue
        address += 3 + answer_size * (bit == Status.KNOWN_ANSWER_FAILED)  # the top of a word, and not the first answer
        board.flip_bit(address, 7)
        for _ in range(2 * board.build.footprint.flash // _SLICE):
            for _ in range(4):
                board.advance(_SLICE_TIME)
            if (status := master.number("status")) & bit:
                break
        expect(f"that damage to {symbol} is found", bool(status & bit), True)
        site.failures |= status & SELF_TEST_FAILED
        board.flip_bit(address, 7)
        site.catch_up()
        if twin.trusted:
            twin.distrust()
        site.look()
    site.sense(ARCING, whole=True)
    board.storage.broken = True
    site.order(force_minutes=1, force_verdict=0, force_health=0, force_gas=NO_GAS)  # which only the log stores
    expect("that dead storage is reported", bool(master.number("status") & Status.STORAGE_FAILED), True)
