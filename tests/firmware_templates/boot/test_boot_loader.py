"""The boot loader and the firmware's side of an update, with no host checks in the way."""

import random
import struct
import subprocess
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from dgaforge.codegen.device.registers import REGISTERS, UNLOCK_KEY, Status
from dgaforge.codegen.device.slots import HEADER_SIZE
from dgaforge.codegen.device.update_registers import LONGEST_TRIAL_SECONDS, TRIAL_SECONDS, Command, Outcome, Phase
from dgaforge.host_tools.field.log import read_log
from dgaforge.host_tools.firmware.mcuboot import Key
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.host_tools.proof.monitor_tester import trial_request
from dgaforge.host_tools.update.offer import Offer
from dgaforge.host_tools.update.transfer import chunk_words, order, read_standing, send
from tests.firmware_templates.boot.chip import HERE, Chip, Down, crypto, image, slots_of, sources_of
from tests.keys import UPDATABLE, key
from tests.toolchains import toolchain

NRF51 = slots_of("nrf51")
GOOD = image(NRF51, 3000)
DAY = 86400


@pytest.fixture
def chip():
    with Chip("nrf51") as running:
        running.power_on()
        yield running


def deliver(chip, data):
    """Send an image and have it installed. The chip is then down."""
    offer = Offer.of(data)
    order(chip, Command.BEGIN, offer)
    list(send(chip, offer, read_standing(chip).received))
    with pytest.raises(Down, match="reset"):
        order(chip, Command.INSTALL, offer)
    return offer


def on_trial(chip, data=GOOD):
    offer = deliver(chip, data)
    chip.power_on()
    assert chip.runs(data)
    assert chip.read("status")["status"] & Status.ON_TRIAL
    return offer


def feed(chip, acetylene, days):
    chip.write(unlock=UNLOCK_KEY)
    for day in days:
        gas = (2000, 900, 500, 400, acetylene * 100 + day, 20000, 200000, 500000, 5000000)
        chip.write(reading_time=1_800_000_000 + day * DAY, reading_gas=gas)
    chip.write(unlock=0)


def raise_alarm(chip):
    feed(chip, 0, range(5))
    feed(chip, 500, range(5, 12))
    assert chip.world.alarm


def updates_logged(chip):
    return [entry.text for entry in read_log(chip).entries if entry.event == "update"]


def patched(data, offset, form, value):
    return data[:offset] + struct.pack(form, value) + data[offset + struct.calcsize(form) :]


def for_board(**changes):
    return image(replace(NRF51, board=replace(NRF51.board, **changes)), 3000)


BAD_IMAGES = {
    "unsigned": (image(NRF51, 3000, signer=Key(key().public)), Outcome.UNSIGNED, "unsigned"),
    "another key": (image(NRF51, 3000, signer=key("rival")), Outcome.OTHER_KEY, "another key"),
    "a damaged signature": (GOOD[:-1] + bytes([GOOD[-1] ^ 1]), Outcome.OTHER_KEY, "signature is damaged"),
    "damaged firmware": (patched(GOOD, 2000, "B", GOOD[2000] ^ 4), Outcome.DAMAGED, "damaged"),
    "a raised release": (patched(GOOD, 20, "B", 9), Outcome.DAMAGED, "damaged"),
    "cut short": (GOOD[:2500], Outcome.MALFORMED, "cut short"),
    "bare firmware": (GOOD[HEADER_SIZE:], Outcome.MALFORMED, "not an MCUboot image"),
    "empty": (b"", Outcome.MALFORMED, "not an MCUboot image"),
    "encrypted": (patched(GOOD, 16, "<I", 4), Outcome.MALFORMED, "of the kind"),
    "another board": (for_board(name="other"), Outcome.OTHER_BOARD, "another board"),
    "other storage": (for_board(storage=NRF51.boot), Outcome.OTHER_BOARD, "another board"),
    "another product": (for_board(product="other"), Outcome.OTHER_PRODUCT, "another product"),
    "another vendor": (for_board(vendor="other"), Outcome.OTHER_PRODUCT, "another product"),
    "an older revision": (image(NRF51, 3000, release=0x01020002), Outcome.OLDER_RELEASE, "1.2.2"),
    "an older minor": (image(NRF51, 3000, release=0x0101FFFF), Outcome.OLDER_RELEASE, "1.1.65535"),
    "an older major": (image(NRF51, 3000, release=0x00FF0003), Outcome.OLDER_RELEASE, "0.255.3"),
}


@pytest.mark.parametrize("kind", BAD_IMAGES)
def test_the_device_refuses_and_logs(chip, kind):
    data, outcome, words = BAD_IMAGES[kind]
    deliver(chip, data)
    chip.power_on()
    assert chip.runs(chip.old)
    assert (read_standing(chip).phase, read_standing(chip).outcome) == (Phase.IDLE, outcome)
    chip.power_on()
    [text] = updates_logged(chip)
    assert "refused" in text and words in text


def test_an_image_may_fill_the_slot_and_no_more(chip):
    size = NRF51.run.size - len(image(NRF51, 0))
    order(chip, Command.BEGIN, Offer.of(image(NRF51, size + 1)))
    assert read_standing(chip).outcome == Outcome.TOO_LARGE
    assert "too large" in updates_logged(chip)[0]
    on_trial(chip, image(NRF51, size))


@pytest.mark.parametrize("release", [0x01020003, 0x01020004, 0x01030000, 0x02000000])
def test_an_equal_or_newer_release_stays_once_confirmed(chip, release):
    data = image(NRF51, 3000, release=release)
    offer = on_trial(chip, data)
    for _ in range(2):  # as when the reply is lost
        order(chip, Command.CONFIRM, offer)
    chip.wait(2 * TRIAL_SECONDS)
    chip.power_on()
    assert chip.runs(data) and not chip.world.boot_began
    assert (read_standing(chip).outcome, read_standing(chip).release) == (Outcome.INSTALLED, release)
    assert [text.split(") ")[1] for text in updates_logged(chip)] == ["started on trial", "was installed"]


def keep_testing(chip, _):
    for seconds in range(0, 2 * LONGEST_TRIAL_SECONDS, TRIAL_SECONDS - 1):
        at, check, *data = trial_request(0, [seconds])
        trial = {"trial_at": at, "trial_check": check, "trial_data": tuple(data)}
        chip.write(**({"test_tag": 1} if seconds < LONGEST_TRIAL_SECONDS / 2 else trial))
        try:
            chip.wait(TRIAL_SECONDS - 1)
        except Down:
            assert 0 < LONGEST_TRIAL_SECONDS - seconds < TRIAL_SECONDS
            raise


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (lambda chip, _: chip.wait(TRIAL_SECONDS), Outcome.DEADLINE_MISSED),
        (keep_testing, Outcome.DEADLINE_MISSED),
        (lambda chip, offer: order(chip, Command.REJECT, offer), Outcome.REJECTED),
        (None, Outcome.RESTARTED),
    ],
)
def test_an_alarm_and_a_setting_from_the_trial_survive_a_roll_back(chip, ending, outcome):
    offer = on_trial(chip)
    assert not chip.world.boot_alarm
    raise_alarm(chip)
    chip.write(unlock=UNLOCK_KEY)
    chip.write(watch_h2=12300)
    if ending:
        with pytest.raises(Down, match="reset"):
            ending(chip, offer)
    chip.power_on()
    assert chip.runs(chip.old) and read_standing(chip).outcome == outcome
    assert chip.world.boot_alarm and chip.world.alarm
    assert chip.read("watch_h2") == {"watch_h2": 12300}
    assert "rolled back" in updates_logged(chip)[-1]


def garble_states(chip):
    """Make every stored state unreadable, or readable again. Return where they are."""
    board = chip.slots.board
    start = board.storage.origin - chip.slots.boot.origin
    tag = bytes(chip.flash[start : start + 4])
    assert tag.endswith(b"S")
    places = [at + 12 for at in range(start, start + board.storage.size, 4) if chip.flash.startswith(tag, at)]
    for at in places:
        chip.flash[at] ^= 1
    return places


def test_an_image_that_cannot_read_the_state_gives_way_and_leaves_it_alone(chip):
    raise_alarm(chip)
    chip.write(unlock=UNLOCK_KEY)
    chip.write(watch_h2=12300)
    deliver(chip, GOOD)
    places = garble_states(chip)
    with pytest.raises(Down, match="reset"):
        chip.power_on()
    assert garble_states(chip) == places
    chip.power_on()
    assert chip.runs(chip.old) and read_standing(chip).outcome == Outcome.STATE_UNREADABLE
    assert chip.world.boot_alarm and chip.world.alarm and chip.read("watch_h2") == {"watch_h2": 12300}
    assert not chip.read("status")["status"] & Status.STATE_LOST


def test_a_state_that_was_lost_before_does_not_bar_an_update(chip):
    raise_alarm(chip)
    garble_states(chip)
    chip.power_on()
    assert chip.read("status")["status"] & Status.STATE_LOST
    order(chip, Command.CONFIRM, on_trial(chip))
    assert read_standing(chip).outcome == Outcome.INSTALLED


def test_commands_need_unlocking_and_their_own_image(chip):
    offer, other = Offer.of(GOOD), Offer.of(chip.old)
    with pytest.raises(RefusedError):
        chip.write(update_command=Command.BEGIN, update_image=offer.tag, update_size=len(offer.data))
    with pytest.raises(RefusedError):
        list(send(chip, offer, 0))
    order(chip, Command.BEGIN, offer)
    order(chip, Command.INSTALL, offer)  # before it is all there
    assert read_standing(chip).phase == Phase.RECEIVING
    on_trial(chip)
    for command in Command:
        order(chip, command, other)
    order(chip, Command.BEGIN, offer)  # which would overwrite the old firmware's copy
    assert read_standing(chip).phase == Phase.TRIAL


def test_only_the_next_chunk_with_a_true_seal_is_taken(chip):
    offer, at = Offer.of(GOOD), REGISTERS["update_seal"].address
    order(chip, Command.BEGIN, offer)
    first = chunk_words(offer, 0, 64)
    spoiled = [*first[:-1], first[-1] ^ 1]
    foreign = chunk_words(Offer.of(chip.old), 0, 64)
    for words, held in [(spoiled, 0), (foreign, 0), (chunk_words(offer, 64, 64), 0), (first, 64), (first, 64)]:
        chip._write(at, words)
        assert read_standing(chip).received == held


def test_whole_pages_outlast_a_power_cut(chip):
    offer = Offer.of(GOOD)
    order(chip, Command.BEGIN, offer)
    next(held for held in send(chip, offer, 0) if held > 2100)
    chip.power_on()
    order(chip, Command.BEGIN, offer)
    assert read_standing(chip).received == 2048
    on_trial(chip)


def test_random_requests_stay_inside_the_spare_slot(chip):
    chance, most = random.Random(1), 0
    offer = Offer(chance.randbytes(2 * NRF51.run.size), 0)
    chip.write(unlock=UNLOCK_KEY)
    chip.write(update_command=Command.BEGIN, update_image=offer.tag, update_size=8)  # and then it sends far more
    for _ in range(6000):
        held = read_standing(chip).received
        most = max(most, held)
        words = chunk_words(offer, held + chance.choice([0, 0, 0, 8, -held]), chance.randrange(0, 240, 2))
        with suppress(RefusedError):
            chip._write(REGISTERS["update_seal"].address + chance.choice([0, 0, 0, 1, 2, 5]), words)
    assert NRF51.run.size - 64 < most <= NRF51.run.size
    assert chip.runs(chip.old)


@pytest.mark.parametrize("page", [NRF51.spare, NRF51.spare + 2048, NRF51.state, NRF51.state + 1024])
def test_a_page_that_fails_leaves_the_old_firmware(chip, page):
    large = image(NRF51, 20_000)
    deliver(chip, large)
    chip.world.dead_page = page
    for _ in range(2):
        chip.power_on()
        assert chip.runs(chip.old)
        assert (read_standing(chip).phase, read_standing(chip).outcome) == (Phase.IDLE, Outcome.FLASH_FAILED)


@pytest.mark.parametrize("page", range(3))
def test_a_run_slot_that_is_write_protected_keeps_its_firmware(chip, page):
    deliver(chip, GOOD)
    chip.world.protected_page = NRF51.run.origin + 1024 * page
    chip.power_on()
    assert chip.runs(chip.old) and read_standing(chip).outcome == Outcome.FLASH_FAILED


@pytest.mark.parametrize("records", range(21))  # as many as a page holds
def test_the_state_may_stop_taking_records_at_any_step(chip, records):
    """The old firmware then comes back, whenever the power fails, and stays without restarts or wear."""
    offer, world = Offer.of(GOOD), chip.world
    world.dead_page = NRF51.state + 1024
    for tag in range(records):
        order(chip, Command.BEGIN, Offer(bytes(8 * tag + 8), 0))
    with suppress(Down, RefusedError):
        push(chip, offer, Command.REJECT)
    memory = bytes(chip.flash), bytes(chip.units)
    for cut in range(0, 5000, 130):  # twice for each page that is copied
        chip.flash[:], chip.units[:] = memory
        world.cut_at = world.operations + cut
        for _ in range(3):
            with suppress(Down):
                chip.power_on()
        world.cut_at = 0
        chip.power_on()
        erases = world.run_slot_erases
        chip.wait(2 * TRIAL_SECONDS)
        chip.power_on()
        assert chip.runs(chip.old) and read_standing(chip).phase in (Phase.IDLE, Phase.RECEIVING)
        assert world.run_slot_erases == erases


def test_the_alarm_pin_does_not_wait_for_the_self_test(chip):
    """That grows with the firmware, to well over a second."""
    raise_alarm(chip)
    chip.power_on()
    assert chip.world.alarm and chip.world.tests_at_alarm == 0


def test_a_supply_too_weak_for_the_check_does_not_keep_the_monitor_down(chip):
    deliver(chip, GOOD)
    for _ in range(20):
        chip.world.cut_at = chip.world.operations + 14  # just after one record of 12 words
        with suppress(Down):
            chip.power_on()
        if chip.world.cut_phase != Phase.INSTALLING:
            break
    chip.world.cut_at = 0
    chip.power_on()
    assert chip.runs(chip.old) and read_standing(chip).outcome == Outcome.CHECK_INTERRUPTED


def push(chip, offer, verdict):
    """Go on with an update from wherever the device stands, and end its trial with `verdict`."""
    standing = read_standing(chip)
    if standing.phase == Phase.TRIAL:
        order(chip, verdict, offer)
    elif standing.tag != offer.tag or standing.phase == Phase.RECEIVING:
        order(chip, Command.BEGIN, offer)
        list(send(chip, offer, read_standing(chip).received))
        order(chip, Command.INSTALL, offer)


def run_update(chip, offer, verdict, on_cut=lambda: None):
    while True:
        try:
            chip.power_on()
            assert chip.runs(chip.old) or chip.runs(offer.data)
            assert chip.world.alarm and (chip.world.boot_alarm or not chip.world.boot_began)
            return push(chip, offer, verdict)
        except Down as down:
            if str(down) == "cut":
                on_cut()


@pytest.mark.parametrize("cuts", [40, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize("board", UPDATABLE)
def test_power_cuts_leave_the_old_or_the_new_and_all_that_was_stored(board, cuts):
    """Half the cuts fall among all flash operations, and half among erases and records. A third strike twice."""
    chance, phases, outcomes = random.Random(cuts), Counter(), Counter()
    with Chip(board) as chip:
        chip.power_on()
        chip.write(unlock=UNLOCK_KEY)
        chip.write(watch_h2=12300)
        raise_alarm(chip)
        stored = ("watch_h2", "alarm", "rising")
        settings, log, memory = chip.read(*stored), read_log(chip).entries, (bytes(chip.flash), bytes(chip.units))
        offers, world, lengths = [Offer.of(image(chip.slots, size, size)) for size in (9000, 32_000)], chip.world, {}

        def start():
            chip.flash[:], chip.units[:] = memory
            world.operations = world.rare_operations = world.cut_at = world.rare_cut_at = 0

        def on_cut():
            phases[Phase(world.cut_phase)] += 1
            if chance.random() < 1 / 3:
                world.cut_at = world.operations + chance.choice([chance.randint(1, 30), chance.randint(1, 3000)])

        for plan in [(offer, verdict) for offer in offers for verdict in (Command.CONFIRM, Command.REJECT)]:
            start()
            run_update(chip, *plan)
            lengths[plan] = world.operations, world.rare_operations
        for number in range(cuts):
            offer, verdict = plan = chance.choice(list(lengths))
            start()
            world.seed, before = number, phases.total()
            setattr(world, ("cut_at", "rare_cut_at")[number % 2], chance.randint(1, lengths[plan][number % 2]))
            run_update(chip, offer, verdict, on_cut)
            assert phases.total() > before
            world.cut_at = 0
            chip.power_on()
            standing = read_standing(chip)
            outcomes[Outcome(standing.outcome)] += 1
            assert chip.runs(offer.data if standing.outcome == Outcome.INSTALLED else chip.old)
            assert chip.read(*stored) == settings
            assert not chip.read("status")["status"] & (Status.STORAGE_FAILED | Status.STATE_LOST | Status.ON_TRIAL)
            entries = read_log(chip).entries
            assert entries[: len(log)] == log
            last = [entry.text for entry in entries if entry.event == "update"][-1]
            assert ("installed" if standing.outcome == Outcome.INSTALLED else "rolled back") in last
    print(board, dict(phases), dict(outcomes))
    assert outcomes.keys() <= {Outcome.INSTALLED, Outcome.REJECTED, Outcome.RESTARTED}
    assert phases.keys() >= ({Phase.RECEIVING, Phase.INSTALLING, Phase.RESTORING} if cuts < 1000 else set(Phase))


@pytest.mark.parametrize("rounds", [50_000, pytest.param(3_000_000, marks=pytest.mark.full)])
def test_the_fuzzed_parser_stays_in_bounds_and_accepts_no_change(tmp_path, rounds):
    folder = sources_of("nrf51")
    (tmp_path / "image").write_bytes(image(NRF51, 100))
    checks = ["-O1", "-D_GNU_SOURCE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    units = [HERE / "fuzz.c", folder / "dga_mcuboot.c", folder / "dga_boot_key.c", crypto(), "-Wl,--wrap=dga_sha256"]
    toolchain("portable", "gcc").link(*checks, "-I", folder, *units, "-o", tmp_path / "fuzz")
    done = subprocess.run([tmp_path / "fuzz", tmp_path / "image", str(rounds)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    seen = {Outcome(int(line.split()[0])) for line in done.stdout.splitlines()}
    assert seen == {Outcome.NONE, Outcome.MALFORMED, Outcome.DAMAGED, Outcome.UNSIGNED, Outcome.OTHER_KEY}
