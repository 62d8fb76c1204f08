"""The established flashing tools: how each is called so that it checks the chip, verifies, and spares storage."""

import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device.boards import Board
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX
from dgaforge.host_tools.install.chip_marks import all_marks, chip_marks, core_mark
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import InputError


@dataclass(frozen=True)
class Route:
    """How the board is attached. `probe` is a probe's serial number, and `interface` its name in OpenOCD."""

    connection: Connection | None = None
    gdb: str | None = None
    probe: str | None = None
    interface: str | None = None

    def __post_init__(self) -> None:
        if self.connection is not None:  # which may be a port's name, as in every other function
            object.__setattr__(self, "connection", Connection.of(self.connection))


@dataclass(frozen=True)
class Step:
    """One run of a tool, in a folder that holds the images and `scripts`.

    What it prints must hold `chip`, or it met another, and `proof`, or it did not read the image back.
    """

    arguments: tuple[str, ...]
    scripts: Mapping[str, str] = field(default_factory=dict)
    chip: str = ""
    proof: str = ""


@dataclass(frozen=True)
class Tool:
    program: str
    install: str
    steps: Callable[[Board, int, Route], list[Step]]
    serial: bool = False  # it talks to a boot loader on the Modbus port
    options: tuple[str, ...] = ()  # which of the route's `probe` and `interface` it heeds

    def find(self, board: Board) -> str | None:
        """Where there is no gdb for every core, as on Windows, the one in the core's toolchain will do."""
        own = f"{CORES[board.cpu].family.tools}gdb"
        path = shutil.which(self.program) or (shutil.which(own) if "gdb" in self.program else None)
        return path and str(Path(path).absolute())


# What the tools print when the board holds another chip, and when flash differs from the image.
WRONG_CHIP = re.compile(
    r"another chip|not compatible with reported target|Expected signature for|UNEXPECTED idcode|UNEXPECTED: 0x"
)
WRONG_CONTENTS = re.compile(r"MIS-MATCHED|[Vv]erif\w+ (Failed|error|mismatch)|Failed to verify")

_OPENOCD = {"nrf51": ("cmsis-dap", "nrf51"), "stm32f405": ("stlink", "stm32f4x"), "stm32g0b1": ("stlink", "stm32g0x")}
_ST_PRODUCTS = {"stm32f405": "0x0413", "stm32g0b1": "0x0467"}
# An STM32G0 that was blank at power-on starts ST's boot loader after each reset, until this bit is cleared.
_FLASH_ACR, _EMPTY = "0x40022000", "0x10000"

_READ_BACK = "read back whole"
_PYOCD_SCRIPT = """\
checked = []

def did_connect():
    if {differs}:
        target.resume()
        raise exceptions.Error("another chip")
    checked.append(True)

def will_disconnect():
    if checked:
        with open("{image}", "rb") as file:
            image = file.read()
        if bytes(target.read_memory_block8({origin:#x}, len(image))) == image:
            target.reset()
            print("{whole}")
        else:
            print("MIS-MATCHED")
"""


def _word(option: str, text: str, pattern: str, example: str) -> str:
    """These go into the tools' own command languages, where other characters would be commands."""
    if not re.fullmatch(pattern, text, re.ASCII):
        raise InputError(f"{option} {text!r} cannot be used. Write it like {example}.")
    return text


def _probe(route: Route, *option: str) -> list[str]:
    serial = route.probe and _word("--probe", route.probe, r"\w[\w.:-]*", "066DFF485550")
    return [word.format(serial) for word in option] if serial else []


def _boot_loader_port(tool: str, route: Route) -> Connection:
    if route.connection is None:
        raise InputError(f"{tool} talks to the boot loader on the serial port. Give --port.")
    if route.connection.port.lower().startswith("tcp://"):
        raise InputError(f"{tool} talks to a boot loader, which knows no Modbus TCP. Give the board's serial port.")
    # The tool runs in another folder, where a relative path to the port would mean nothing.
    port = Path(route.connection.port)
    return replace(route.connection, port=str(port.absolute())) if port.is_symlink() else route.connection


def _pyocd(board: Board, size: int, route: Route) -> list[Step]:
    """pyOCD neither checks the chip nor reads back, so a script does both."""
    differs = " or ".join(mark.differs("target.read32({})", "and") for mark in all_marks(board))
    script = _PYOCD_SCRIPT.format(differs=differs, image=BIN, origin=board.flash.origin, whole=_READ_BACK)
    options = ("--no-wait", "-t", "nrf51", "--erase", "sector", "--no-reset", "--script", "checks.py")
    return [Step(("flash", *options, *_probe(route, "-u", "{}"), HEX), {"checks.py": script}, proof=_READ_BACK)]


def _openocd(board: Board, size: int, route: Route) -> list[Step]:
    # These come first, since a board's file may open the probe.
    start = ["-c", "gdb_port disabled; tcl_port disabled; telnet_port disabled"]
    start += _probe(route, "-c", "adapter serial {}")
    if board.chip == "fe310":
        if route.interface:
            raise InputError("The HiFive1 has its own probe, so --interface does not apply. For another, use --gdb.")
        program = f"program {HEX} verify; resume {board.flash.origin:#x}; exit"
        return [Step((*start, "-f", "board/sifive-hifive1.cfg", "-c", program))]
    default, target = _OPENOCD[str(board.chip)]
    interface = _word("--interface", route.interface or default, r"\w[\w/-]*", "jlink")
    transport = [] if interface.startswith("stlink") else ["-c", "transport select swd"]
    setup = ["-f", f"interface/{interface}.cfg", *transport, "-f", f"target/{target}.cfg", "-f", "mem_helper.tcl"]
    differs = " || ".join(mark.differs("[mrw {}]") for mark in all_marks(board))
    commands = ["init", "halt", f"if {{{differs}}} {{resume; error {{another chip}}}}"]
    commands += [f"mmw {_FLASH_ACR} 0 {_EMPTY}"] if board.chip == "stm32g0b1" else []
    return [Step((*start, *setup, "-c", "; ".join([*commands, f"program {HEX} verify reset exit"])))]


def _stm32flash(board: Board, size: int, route: Route) -> list[Step]:
    connection = _boot_loader_port("stm32flash", route)
    if "://" in connection.port:
        raise InputError("stm32flash needs a serial port on this computer, and cannot use a gateway.")
    line = ("-b", "115200", "-m", "8n1" if connection.virtual else "8e1")
    origin = f"{board.flash.origin:#x}"
    # Without -S it erases the whole chip.
    write = ("-w", BIN, "-v", "-S", f"{origin}:{size}", "-g", origin)
    return [Step((*line, connection.port), chip=_ST_PRODUCTS[str(board.chip)]), Step((*line, *write, connection.port))]


def _avrdude(board: Board, size: int, route: Route) -> list[Step]:
    port = _boot_loader_port("avrdude", route).port.replace("socket://", "net:")
    return [Step(("-c", "arduino", "-p", "m328p", "-P", port, "-b", "115200", "-D", "-U", f"flash:w:{HEX}:i"))]


def _gdb(board: Board, size: int, route: Route) -> list[Step]:
    if route.gdb is None:
        raise InputError("gdb needs the address of a gdb server. Give --gdb HOST:PORT.")
    server = _word("--gdb", route.gdb, r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])?:\d{1,5}", "localhost:3333")
    read = "*(unsigned *) {}"
    load = ["set tcp connect-timeout 5", "set remotetimeout 10", f"target remote {server}"]
    load += ["set mem inaccessible-by-default off"]
    refuse = [r"echo another chip\n", "detach", "quit 1", "end"]
    if core := core_mark(board):
        load += [f"if {core.differs(read)}", *refuse]
    if marks := chip_marks(board):
        # An emulator has a core but no chip number, and reads 0 there.
        load += [f"if {read.format(f'{marks[0].address:#x}')} != 0"]
        load += [line for mark in marks for line in (f"if {mark.differs(read)}", *refuse)]
        load += [f"set {read.format(_FLASH_ACR)} &= ~{_EMPTY}"] if board.chip == "stm32g0b1" else []
        load += ["end"]
    load += ["load", "compare-sections", "set $loaded = 1"]
    scripts = {"load.gdb": "\n".join(load) + "\n", "stop.gdb": "if $_isvoid($loaded)\nquit 1\nend\n"}
    # All goes over one connection, since some servers end with their first client. An error ends only its own script
    # or command. Servers differ in their word for a reset, and gdb carries on after the one that is refused.
    restart = ("-ex", "monitor system_reset", "-ex", "monitor reset", "-ex", "detach")
    return [Step(("-nx", "-batch", ELF, "-x", "load.gdb", "-x", "stop.gdb", *restart), scripts)]


_APT = "On Debian or Ubuntu: sudo apt install"
TOOLS = {
    "pyocd": Tool("pyocd", "Install it with: pip install pyocd", _pyocd, options=("probe",)),
    "openocd": Tool("openocd", f"{_APT} openocd", _openocd, options=("probe", "interface")),
    "stm32flash": Tool("stm32flash", f"{_APT} stm32flash", _stm32flash, serial=True),
    "avrdude": Tool("avrdude", f"{_APT} avrdude", _avrdude, serial=True),
    "gdb": Tool("gdb-multiarch", f"{_APT} gdb-multiarch", _gdb),
}
# The first is the default. For the nRF51, OpenOCD stands in if pyOCD is not installed.
CHIP_TOOLS = {
    "nrf51": ("pyocd", "openocd", "gdb"),
    "stm32f405": ("openocd", "stm32flash", "gdb"),
    "fe310": ("openocd", "gdb"),
    "atmega328p": ("avrdude",),
    "stm32g0b1": ("openocd", "stm32flash", "gdb"),
    None: ("gdb",),
}
