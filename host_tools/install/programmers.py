"""The established flashing tools: how each is called so that it checks the chip, verifies, and spares storage."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device.boards import Board
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import InputError


@dataclass(frozen=True)
class Route:
    """How the board is attached. `probe` is a probe's serial number, and `interface` its name in OpenOCD."""

    connection: Connection | None = None
    gdb: str | None = None
    probe: str | None = None
    interface: str | None = None


@dataclass(frozen=True)
class Step:
    """One run of a tool, in a folder that holds the images and `script`. `chip` must appear in what it prints."""

    arguments: tuple[str, ...]
    script: str = ""
    chip: str = ""


@dataclass(frozen=True)
class Tool:
    program: str
    install: str
    steps: Callable[[Board, int, Route], list[Step]]
    serial: bool = False  # it talks to a boot loader on the Modbus port

    def find(self, board: Board) -> str | None:
        """Where there is no gdb for every core, as on Windows, the one in the core's toolchain will do."""
        own = f"{CORES[board.cpu].family.tools}gdb"
        path = shutil.which(self.program) or (shutil.which(own) if "gdb" in self.program else None)
        return path and str(Path(path).absolute())


SCRIPT = "commands.gdb"
# What the tools print when the board holds another chip, and when flash differs from the image.
WRONG_CHIP = re.compile(
    r"another chip|not compatible with reported target|Expected signature for|UNEXPECTED idcode|UNEXPECTED: 0x"
)
WRONG_CONTENTS = re.compile(r"MIS-MATCHED|[Vv]erif\w+ (Failed|error|mismatch)|Failed to verify")

_OPENOCD = {"nrf51": ("cmsis-dap", "nrf51"), "stm32f405": ("stlink", "stm32f4x")}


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
    # The tool runs in another folder, where a relative path to the port would mean nothing.
    port = Path(route.connection.port)
    return replace(route.connection, port=str(port.absolute())) if port.is_symlink() else route.connection


def _pyocd(board: Board, size: int, route: Route) -> list[Step]:
    return [Step(("flash", "--no-wait", "-t", "nrf51", "--erase", "sector", *_probe(route, "-u", "{}"), HEX))]


def _openocd(board: Board, size: int, route: Route) -> list[Step]:
    if board.chip == "fe310":
        setup = ["-f", "board/sifive-hifive1.cfg"]
        program = f"program {HEX} verify; resume {board.flash.origin:#x}; exit"
    else:
        default, target = _OPENOCD[str(board.chip)]
        interface = _word("--interface", route.interface or default, r"\w[\w/-]*", "jlink")
        transport = [] if interface.startswith("stlink") else ["-c", "transport select swd"]
        setup = ["-f", f"interface/{interface}.cfg", *transport, "-f", f"target/{target}.cfg"]
        program = f"program {HEX} verify reset exit"
    servers = "gdb_port disabled; tcl_port disabled; telnet_port disabled"
    return [Step(("-c", servers, *setup[:2], *_probe(route, "-c", "adapter serial {}"), *setup[2:], "-c", program))]


def _stm32flash(board: Board, size: int, route: Route) -> list[Step]:
    connection = _boot_loader_port("stm32flash", route)
    if "://" in connection.port:
        raise InputError("stm32flash needs a serial port on this computer, and cannot use a gateway.")
    line = ("-b", "115200", "-m", "8n1" if connection.virtual else "8e1")
    origin = f"{board.flash.origin:#x}"
    # Without -S it erases the whole chip.
    write = ("-w", BIN, "-v", "-S", f"{origin}:{size}", "-g", origin)
    return [Step((*line, connection.port), chip="0x0413"), Step((*line, *write, connection.port))]


def _avrdude(board: Board, size: int, route: Route) -> list[Step]:
    port = _boot_loader_port("avrdude", route).port.replace("socket://", "net:")
    return [Step(("-c", "arduino", "-p", "m328p", "-P", port, "-b", "115200", "-D", "-U", f"flash:w:{HEX}:i"))]


def _gdb(board: Board, size: int, route: Route) -> list[Step]:
    if route.gdb is None:
        raise InputError("gdb needs the address of a gdb server. Give --gdb HOST:PORT.")
    server = _word("--gdb", route.gdb, r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])?:\d{1,5}", "localhost:3333")
    connect = ["set tcp connect-timeout 5", "set remotetimeout 10", f"target remote {server}"]
    load = [*connect, "set mem inaccessible-by-default off"]
    if parts := CORES[board.cpu].parts:
        other = " && ".join(f"(*(unsigned *) 0xE000ED00 >> 4 & 0xFFF) != {part:#x}" for part in parts)
        load += [f"if {other}", r"echo another chip\n"]
        load += ["disconnect", "quit 1", "end"]
    load += ["load", "compare-sections", "disconnect"]
    # Servers differ in their word for a reset, and gdb carries on after the one that is refused.
    restart = [
        word for command in (*connect, "monitor system_reset", "monitor reset", "detach") for word in ("-ex", command)
    ]
    return [Step(("-nx", "-batch", ELF, "-x", SCRIPT), "\n".join(load) + "\n"), Step(("-nx", "-batch", ELF, *restart))]


_APT = "On Debian or Ubuntu: sudo apt install"
TOOLS = {
    "pyocd": Tool("pyocd", "Install it with: pip install pyocd", _pyocd),
    "openocd": Tool("openocd", f"{_APT} openocd", _openocd),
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
    "stm32g0b1": ("gdb",),
    None: ("gdb",),
}
