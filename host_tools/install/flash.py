"""Puts a build on a board with the board's established tool, and then verifies it over the serial line."""

import shlex
import shutil
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pymodbus.pdu.data_message import PDUreadHoldingRegisters

from dgaforge.codegen.device.registers import REGISTERS, SIGNATURE
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX, Build, load_build
from dgaforge.host_tools.install.programmers import CHIP_TOOLS, TOOLS, WRONG_CHIP, WRONG_CONTENTS, Route, Step
from dgaforge.host_tools.link.bus import Bus, LineError, RefusedError
from dgaforge.host_tools.link.port import Connection, Port
from dgaforge.host_tools.proof.verification import Verification
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.system.shell import run_tool
from dgaforge.trainer.errors import CheckError, InputError, UnavailableError
from dgaforge.trainer.progress import Progress, silent

TOOL_TIMEOUT = 180  # seconds
_MESSAGE_LINES = 8
_DIRECT_LINE = " The boot loader does not work the RS-485 direction pin, so connect to TX and RX directly."


@dataclass(frozen=True)
class Flashing:
    """`verification` is None if no port was given. Its `require` raises whatever it found."""

    build: Build
    tool: str
    commands: list[str]
    written: bool
    verification: Verification | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "board": self.build.board_name,
            "model": self.build.identity,
            "tool": self.tool,
            "commands": self.commands,
            "written": self.written,
            "verification": self.verification and self.verification.to_json(),
        }


def flash(
    folder: str | PathLike[str],
    route: Route | None = None,
    *,
    tool: str | None = None,
    board: str | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Flashing:
    """Write the image, and leave settings and history as they are. `board` names the board that is attached."""
    build, route = load_build(Path(folder)), route or Route()
    if altered := build.altered():
        raise InputError(
            f"{Path(folder, altered[0])} is missing, or differs from the build's manifest. Run dgaforge build again."
        )
    if board is not None and board != build.board_name:
        raise _other_board(build, f"--board says {board}")
    _, size = build.model, len(build.flash_contents())  # each refuses what does not belong to this build
    name = _choose_tool(build, route, tool)
    chosen = TOOLS[name]
    steps = chosen.steps(build.board, size, route)
    commands = [shlex.join([chosen.program, *step.arguments]) for step in steps]
    if dry_run:
        return Flashing(build, name, commands, written=False)
    program = chosen.find(build.board)
    if program is None:
        raise UnavailableError(f"{chosen.program} is not installed, or not on PATH. {chosen.install}")

    connection = route.connection and route.connection.suited(build.board.parities, build.base)
    # A boot loader would take a Modbus request for a command.
    if connection and not chosen.serial and (present := _board_at(connection)) not in (None, build.board_name):
        raise _other_board(build, f"the device at {connection} is {present!r}")
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as scratch:
        # Under plain names, so that no path of the user's passes through a tool's command language.
        for image in (ELF, HEX, BIN):
            shutil.copyfile(build.folder / image, Path(scratch, image))
        for step in steps:
            _run(name, program, step, Path(scratch), build)
    verification = verify(build, connection, progress=progress) if connection else None
    return Flashing(build, name, commands, written=True, verification=verification)


def _choose_tool(build: Build, route: Route, tool: str | None) -> str:
    names = CHIP_TOOLS[build.board.chip]
    if route.gdb and tool not in (None, "gdb"):
        raise InputError(f"--gdb is for gdb, and not for {tool}.")
    name = tool or ("gdb" if route.gdb else names[0])
    if name not in names:
        raise InputError(f"{name} cannot flash the {build.board_name}. Its tools are: {', '.join(names)}.")
    if not tool and name == "pyocd":
        stands_in = not TOOLS[name].find(build.board) and TOOLS["openocd"].find(build.board)
        name = "openocd" if route.interface or stands_in else name
    for option, given in (("probe", route.probe), ("interface", route.interface)):
        if given and option not in TOOLS[name].options:
            raise InputError(f"{name} takes no --{option}, and might write to another board than the one you mean.")
    return name


def _board_at(connection: Connection) -> str | None:
    """Ask once, and briefly, because a blank board is silent."""
    signature, board = REGISTERS["signature"], REGISTERS["board"]
    request = PDUreadHoldingRegisters(True, connection.address, address=connection.base or 0, count=board.end)
    with closing(Port(connection)) as port, suppress(LineError, RefusedError):
        words = Bus(port).ask(request, 5 + 2 * board.end, lambda r: len(r.registers) == board.end, once=True).registers
        if signature.decode(words[: signature.end]) == SIGNATURE:
            return str(board.decode(words[board.address :]))
    return None


def _other_board(build: Build, evidence: str) -> InputError:
    return InputError(f"{build.folder} holds an image for the {build.board_name}, but {evidence}. Nothing was written.")


def _run(name: str, program: str, step: Step, folder: Path, build: Build) -> None:
    for file, script in step.scripts.items():
        (folder / file).write_text(script, encoding="utf-8")
    done = run_tool(name, [program, *step.arguments], folder, TOOL_TIMEOUT)
    said = "\n".join([line for line in done.stdout.splitlines() if line.strip()][-_MESSAGE_LINES:])
    if WRONG_CHIP.search(done.stdout) if done.returncode else step.chip not in done.stdout:
        raise _other_board(build, f"{name} found another chip, or one with too little flash")
    if WRONG_CONTENTS.search(done.stdout):
        raise CheckError(f"After writing, the board's flash differs from the image. {name} said:\n{said}")
    if done.returncode or step.proof not in done.stdout:
        advice = _DIRECT_LINE if TOOLS[name].serial else ""
        raise UnavailableError(
            f"{name} could not flash the board. Check the cable and the power.{advice} It said:\n{said}"
        )
