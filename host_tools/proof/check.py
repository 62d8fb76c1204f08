"""Tests a generated folder of any kind against the reference, with no device."""

from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgaforge.codegen.library import MANIFEST as LIBRARY_MANIFEST
from dgaforge.host_tools.cores.compilers import CompileError, own_compiler
from dgaforge.host_tools.firmware.manifest import MANIFEST, load_build
from dgaforge.host_tools.generated.folder import Library, open_library
from dgaforge.host_tools.proof.library_check import LibraryCheck, check_library, default_count
from dgaforge.host_tools.proof.verification import Verification
from dgaforge.host_tools.vectors.expected import check_draw
from dgaforge.host_tools.vectors.standard import choose_standard
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.wording import listed

if TYPE_CHECKING:
    from dgaforge.host_tools.fpga import CoreCheck


@dataclass(frozen=True)
class Checked:
    """`edited` lists the files that differ from what was generated, and `standard` says whose answers were expected."""

    folder: Path
    model: str
    edited: list[str]
    standard: str
    result: "LibraryCheck | CoreCheck | Verification"

    @property
    def passed(self) -> bool:
        return self.result.passed

    @property
    def conclusion(self) -> str:
        result = self.result
        if isinstance(result, Verification):
            return result.conclusion
        if result.passed:
            return f"{self.folder} matches {self.standard} on {result.vectors:,} vectors."
        if result.mismatches:
            cause = f"{result.mismatches:,} of {result.vectors:,} vectors differ from {self.standard}"
        else:
            cause = result.cause if isinstance(result, LibraryCheck) else "its own test did not pass"
        return f"{self.folder} failed: {cause}."

    def require(self) -> None:
        """Raise unless the folder passed."""
        if isinstance(self.result, Verification):
            self.result.require()
        elif not self.passed:
            raise CheckError(self.conclusion)

    def to_json(self) -> dict[str, Any]:
        details = self.result.to_json() if isinstance(self.result, Verification) else asdict(self.result)
        return {
            "model": self.model,
            "edited": self.edited,
            "passed": self.passed,
            "conclusion": self.conclusion,
        } | details


def check(
    folder: str | PathLike[str],
    *,
    cc: str | None = None,
    cflags: str | None = None,
    cpu: str | None = None,
    simulator: str | None = None,
    netlist: bool = False,
    saved: str | PathLike[str] | None = None,
    count: int | None = None,
    seed: int | None = None,
    history: int | None = None,
    progress: Progress = silent,
) -> Checked:
    """Check a C library, a Verilog core or a firmware build. The options are those of `dgaforge check`.

    A wrong answer is recorded in the result, whose `require` raises it.
    """
    folder, saved = Path(folder), None if saved is None else Path(saved)
    if saved and (count, seed) != (None, None):
        raise InputError("--count and --seed make new vectors, so they cannot go with --vectors.")
    standard, for_c, for_verilog = str(saved or "the reference"), (cc, cflags, cpu) != (None,) * 3, simulator or netlist
    if (folder / MANIFEST).is_file() and not (folder / LIBRARY_MANIFEST).is_file():
        from dgaforge.host_tools.proof.firmware_check import check_firmware

        if for_c or for_verilog:
            raise InputError(f"{folder} holds firmware, which runs as it was built. Give only the vectors' options.")
        build = load_build(folder)
        proof = check_firmware(build, count=count, seed=seed or 0, saved=saved, history=history, progress=progress)
        return Checked(folder, build.identity, build.altered(), standard, proof)

    library = open_library(folder)
    result: LibraryCheck | CoreCheck
    if library.cpu is None:
        if for_c or history is not None:
            raise InputError(f"{folder} holds Verilog; --cc, --cflags, --cpu and --history are for C.")
        result = _check_verilog(library, saved, count, seed or 0, simulator, netlist)
    else:
        if for_verilog:
            raise InputError(f"{folder} holds C; --simulator and --netlist are for Verilog.")
        compiler = own_compiler(cpu or library.cpu, cc, "-O2" if cflags is None else cflags)
        count = default_count(compiler) if count is None else count
        check_draw(count, seed or 0)  # before the compiler takes its time
        choose = partial(choose_standard, library.model, count=count, seed=seed or 0, saved=saved, history=history)
        named = {"--cc": cc, "--cflags": cflags, "--cpu": cpu}
        options = [f"{name}={value}" for name, value in named.items() if value is not None]
        try:
            result = check_library(library, compiler, choose, progress, options=options)
        except CompileError as error:
            if edited := library.edited():
                raise InputError(f"{folder} does not build with the edits to {listed(edited)}. {error}") from None
            raise
        if history is not None and result.monitor.not_checked:
            raise InputError(f"History {history} cannot be run in {folder}, because {result.monitor.not_checked}.")
    return Checked(folder, library.model.identity, library.edited(), standard, result)


def _check_verilog(
    library: Library, saved: Path | None, count: int | None, seed: int, simulator: str | None, netlist: bool
) -> "CoreCheck":
    from dgaforge.host_tools.fpga import check_core
    from dgaforge.host_tools.vectors.saved import read_vectors

    given = read_vectors(saved, library.model) if saved else None
    return check_core(library.folder, library.model, library.name, count, seed, simulator, netlist, vectors=given)
