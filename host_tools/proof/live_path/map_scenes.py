"""What every board must do, with or without a monitor: its identity, its map, its lock and its line."""

from collections.abc import Iterator
from importlib.metadata import version

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device import registers as regs
from dgaforge.codegen.device.fields import Access, Block, Value, split
from dgaforge.codegen.device.registers import REGISTERS, Feature, ResetCause, Status
from dgaforge.codegen.device.update_registers import UPDATE_BLOCKS
from dgaforge.codegen.trials.actions import NO_GAS
from dgaforge.host_tools.proof.live_path.master import ADDRESS, FAILED, MAX_READ, VALUE, Master, expect
from dgaforge.host_tools.proof.live_path.twin import diagnosis_registers
from dgaforge.trainer.gases import GASES, MISSING

SAMPLE = (2011, 1507, 1003, 801, 29, 30_017, 300_019, 900_023, 5_000_029)  # healthy, and no two gases alike


def blocks(master: Master) -> Iterator[Block]:
    build = master.board.build
    for block in regs.BLOCKS if build.board.monitor else regs.CORE_BLOCKS:
        if build.update or block not in UPDATE_BLOCKS:
            yield block


def identity(master: Master) -> None:
    build = master.board.build
    model, board = build.model, build.board
    features = Feature.LINE | Feature.MAKER | Feature.IMAGE | Feature.UPDATE * bool(build.update)
    features |= (Feature.MONITOR | Feature.ACKNOWLEDGEMENT | Feature.TRIALS) * board.monitor
    wanted: dict[str, Value] = {
        "map_version": regs.MAP_VERSION,
        "features": features,
        "gas_count": len(model.gases),
        "gas_mask": sum(1 << GASES.index(gas) for gas in model.gases),
        "class_count": len(model.classes),
        "cpu": CORES[board.cpu].code,
        "reset_cause": ResetCause.POWER_ON,
        "board": board.name,
        "firmware_version": version("dgaforge"),
        "class_codes": (*model.codes, *[0] * (regs.MAX_CLASSES - len(model.codes))),
        "reading_time": MISSING,
        "reading_gas": NO_GAS,
    }
    master.compare(wanted)
    used = master.number("stack_used")
    expect(f"that the stack's {used} bytes fit", 0 < used < master.number("stack_size"), True)
    frames, refused = master.number("bus_messages"), master.number("exceptions")
    master.write(ADDRESS, map_version=1)
    master.compare({"bus_messages": frames + 3, "slave_messages": frames + 3, "exceptions": refused + 1})
    master.compare({"bus_errors": 0, "unanswered": 0, "overruns": 0})


def whole_map(master: Master) -> None:
    """Every register can be read, nothing beside one can, and a write needs the right, the key and a whole value."""
    registers = [register for block in blocks(master) for register in block.registers]
    starts = {register.address for register in registers}
    for block in blocks(master):
        first, end = block.registers[0].address, block.registers[-1].end
        expect(
            f"that {block.title} can be read",
            isinstance(master.read_words(first, min(end - first, MAX_READ)), list),
            True,
        )
        if end not in starts:
            expect(f"the exception for a read past {block.title}", master.read_words(end - 1, 2), ADDRESS)
        last = block.registers[-1]
        code = FAILED if Access.LOCKED in last.access else ADDRESS
        if Access.LOCKED in last.access or not last.access:
            master.write_into(last.name, 0, [1] * last.width, code)
    master.unlock()
    master.write_into("baud", 0, [0], ADDRESS)
    master.write_into("baud", 1, [9600, 0], ADDRESS)
    master.write_into("address", 0, [1, 0], ADDRESS)
    master.write_into("parity", 0, [0, 0], ADDRESS)
    master.write(unlock=0)


def classifier_requests(master: Master) -> None:
    model = master.board.build.model
    reading = split([SAMPLE[GASES.index(gas)] for gas in model.gases])
    most = regs.readings_per_request(len(model.gases), len(model.classes))
    master.write_into("test_tag", 0, [7, *reading * most])
    master.write_into("test_tag", 0, [8, *reading])
    for refused in ([9, 0, 0] * (len(reading) > 2), [9, *reading * (most + 1)]):
        if 0 < len(refused) <= 1 + REGISTERS["test_gas"].size:
            master.write_into("test_tag", 0, refused, VALUE)
    master.write_into("test_gas", 0, reading, ADDRESS)
    master.compare({"test_tag": 8, "test_count": 2})
    spare = master.read_words(REGISTERS["test_answer"].address + len(model.classes) + 1, 1)
    expect("the word after a test's answers", spare, [0xFFFF])
    expect("test_gas", master.read_words(REGISTERS["test_gas"].address, 2), split([MISSING]))
    master.write_words(REGISTERS["test_tag"].address, [10], broadcast=True)
    master.write_words(REGISTERS["unlock"].address, [regs.UNLOCK_KEY], broadcast=True)
    master.compare({"test_tag": 10, "test_count": 3, "unlock": 0, "unanswered": 2})


def refused_line_settings(master: Master) -> None:
    board, line = master.board.build.board, master.read("address", "baud", "parity")
    master.write(VALUE, unlock=regs.UNLOCK_KEY + 1)
    master.write(VALUE, unlock=1)
    master.write(FAILED, address=0)
    master.write(FAILED, address=2)
    master.unlock()
    for address in (0, 248):
        master.write(VALUE, address=address)
    master.write(VALUE, unlock=0, address=2, baud=regs.DEFAULT_BAUD + 1)
    master.write(VALUE, address=0, baud=regs.DEFAULT_BAUD, parity=0)
    master.write(VALUE, parity=len(regs.PARITIES))
    for code, letter in enumerate(regs.PARITIES):
        if letter not in board.parities:
            master.write(VALUE, parity=code)
    master.write(0, **line)
    master.compare(line)
    expect("that it is unlocked", bool(master.number("status") & Status.UNLOCKED), True)
    master.write(unlock=0)
    expect("that it is unlocked", bool(master.number("status") & Status.UNLOCKED), False)


def move(master: Master, address: int) -> dict[str, int]:
    """Give the device another address, and the slowest or the fastest line that it has. Return the settings."""
    board, fast = master.board.build.board, address == regs.DEFAULT_ADDRESS
    rates = [baud for baud in regs.BAUD_RATES if baud <= board.max_baud]
    parity = regs.PARITIES.index(board.parities[-fast])
    line = {"address": address, "baud": rates[-fast], "parity": parity}
    master.unlock()
    master.write(0, **line)
    master.address = address
    master.compare(line)
    return line


def refused_readings(master: Master) -> None:
    words = split([0, *SAMPLE])
    master.write_into("reading_time", 0, words[:-2], ADDRESS)
    master.write_into("reading_gas", 0, words[2:], ADDRESS)
    master.write_into("reading_time", 1, words[1:], ADDRESS)


def plain_readings(master: Master) -> None:
    """A board with no monitor classifies what its sensor or a master gives it, and keeps its line settings."""
    board, model = master.board, master.board.build.model
    master.write(reading_time=1234, reading_gas=SAMPLE)
    master.compare({"live_count": 1, "live_time": 1234} | diagnosis_registers(model, SAMPLE))
    board.sense_units(SAMPLE[::-1])
    master.compare({"live_count": 2} | diagnosis_registers(model, SAMPLE[::-1]))
    for address in (247, regs.DEFAULT_ADDRESS):
        line = move(master, address)
        board.reset()
        master.compare({"live_count": 0, "live_gas": NO_GAS, "live_class_code": 0, "status": 0, **line})
