"""Runs a build on its virtual board: first `verify`, and then all that `verify` must leave alone on a real device."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from shutil import copytree

from dgaforge.codegen.library import MODEL_FILE
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.firmware.build import compile_sources
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX, MANIFEST, Build
from dgaforge.host_tools.firmware.seal import read_seal
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.live_path.rehearsal import rehearse
from dgaforge.host_tools.proof.verification import Check, Verification
from dgaforge.host_tools.proof.verify import COUNT, verify
from dgaforge.host_tools.system.shell import command_line
from dgaforge.trainer.errors import CheckError, InputError, UnavailableError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.wording import listed


def check_firmware(
    build: Build,
    *,
    count: int | None = None,
    seed: int = 0,
    saved: Path | None = None,
    history: int | None = None,
    progress: Progress = silent,
) -> Verification:
    """Firmware that crashes, or an emulator that is missing, is part of the record too."""
    count, start = COUNT if count is None else count, time.perf_counter()
    result, altered = Verification(build.identity, Connection(""), count), build.altered()
    with _as_it_stands(build, altered) as tested:
        try:
            with VirtualBoard(tested.folder, scripted=True) as board:
                result = verify(
                    tested, board.port, count=count, seed=seed, saved=saved, history=history, progress=progress
                )
            if result.passed and history is None:
                result.not_checked = [left for left in result.not_checked if left.name not in ("pins", "sensor")]
                found = rehearse(tested)
                result.checks += [finding for finding in found if isinstance(finding, Check)]
                result.not_checked += [finding for finding in found if not isinstance(finding, Check)]
        except CheckError as error:
            result.checks.insert(0, Check("emulation", False, str(error)))
        except UnavailableError as error:
            result.interruption = str(error)
    vectors = ["--vectors", saved] if saved else ["--count", count] * (count != COUNT) + ["--seed", seed] * bool(seed)
    _repeat_by_check(result, build.folder, *vectors)
    if images := [name for name in altered if name in (ELF, HEX, BIN)]:
        result.checks.append(Check("files", False, f"{listed(images)} changed since the build. Build it again."))
    elif tested is not build:
        result.notices.append("The edited sources were compiled for this check. The folder's images lack the edits.")
    result.seconds = round(time.perf_counter() - start, 3)
    return result


def _repeat_by_check(result: Verification, *words: object) -> None:
    """The commands of `verify` name a port that has gone with the virtual board."""
    result.mismatches = [replace(wrong, command=command_line("check", *words)) for wrong in result.mismatches]
    if step := result.wrong_step:
        result.wrong_step = replace(step, command=command_line("check", *words, "--history", step.history))


@contextmanager
def _as_it_stands(build: Build, altered: list[str]) -> Iterator[Build]:
    """Yield the build, or if only its sources were edited, a copy in which they are compiled again."""
    names = [name for name in build.sha256 if name.endswith((".c", ".h", ".S", ".ld")) and not name.startswith("boot")]
    if not build.elf.is_file():
        raise InputError(f"{build.elf} is missing. Copy the whole build folder, or run dgaforge build again.")
    if ELF in altered or not set(altered) & set(names):
        yield build
        return
    if gone := [name for name in names if not (build.folder / name).is_file()]:
        raise InputError(f"{build.folder / gone[0]} is missing. Restore it, or run dgaforge build again.")
    board = build.board
    if build.update or read_seal(build.elf.read_bytes(), board.cpu) is None:
        raise InputError(
            f"The sources in {build.folder} were edited, and check cannot compile those of a signed build or of "
            "dgaforge 0.1.0. Restore them, or run dgaforge build again."
        )
    sources = {name: (build.folder / name).read_text(encoding="utf-8-sig", errors="replace") for name in names}
    elf = compile_sources(
        sources, board, find_compiler(board.cpu, "zig" if build.compiler.startswith("zig") else "gcc")
    )
    with tempfile.TemporaryDirectory(prefix="dgaforge-") as scratch:
        copy = replace(build, folder=Path(scratch))
        copytree(build.folder / "board", copy.folder / "board")
        for name in (MANIFEST, MODEL_FILE):
            (copy.folder / name).write_bytes((build.folder / name).read_bytes())
        copy.elf.write_bytes(elf)
        yield copy
