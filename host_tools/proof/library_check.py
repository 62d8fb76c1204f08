"""Compiles a generated C library as it stands on disk, runs it, and compares every output with what is expected."""

from dataclasses import dataclass

from dgaforge.host_tools.cores.classifier import Cost, measure_kernel, run_kernel, run_kernel_on_host
from dgaforge.host_tools.cores.compilers import Compiler, find_compiler
from dgaforge.host_tools.cores.runner import link, run, run_on_host
from dgaforge.host_tools.generated.folder import Library
from dgaforge.host_tools.proof import probe
from dgaforge.host_tools.vectors.mismatches import Mismatch, wrong_rows
from dgaforge.host_tools.vectors.saved import SavedVectors, reference_vectors
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.progress import Progress

DEFAULT_COUNT = 2000
_SHOWN = 3


@dataclass(frozen=True)
class LibraryCheck:
    """`flash`, `ram` and `cost` are those of the classifier alone, and None when it ran on this computer."""

    passed: bool
    cpu: str
    compiler: str
    flags: tuple[str, ...]
    self_test: bool
    checksum: bool
    vectors: int
    mismatches: int
    first_mismatches: list[Mismatch]
    flash: int | None
    ram: int | None
    cost: Cost | None

    @property
    def faults(self) -> list[str]:
        return list(map(str, self.first_mismatches))

    @property
    def cause(self) -> str:
        """Why it failed, if the classifier's answers are right."""
        if not self.checksum:
            return "its checksum function does not compute the CRC-32 of the constants"
        return "its own test did not pass"


def check_library(
    library: Library,
    compiler: Compiler | None = None,
    vectors: SavedVectors | None = None,
    progress: Progress | None = None,
) -> LibraryCheck:
    """By default, compile with -O2 for the library's own core, and compare with the reference."""
    if library.cpu is None:
        raise InputError(f"{library.folder} holds Verilog, not C.")
    model, name = library.model, library.name
    compiler = compiler or find_compiler(library.cpu).with_flags("-O2")
    vectors = vectors or reference_vectors(model, DEFAULT_COUNT)
    sources = _sources(library)
    classifier = {file: text for file, text in sources.items() if file == f"{name}.c" or file.endswith(".h")}
    if compiler.cpu == "portable":
        image = cost = None
        actual = run_kernel_on_host(compiler, classifier, model, vectors.gas, name)
    else:
        image = link(compiler, classifier, f"{name}_classify")
        actual = run_kernel(image, model, vectors.gas, name, progress)
        cost = measure_kernel(image, model, name)
    answers = _ask(compiler, sources, name, probe.own_questions())
    wrong = wrong_rows(vectors.expected, actual).tolist()
    healthy, checksum = probe.self_test_passed(answers), probe.checksum_is_right(answers)
    return LibraryCheck(
        passed=healthy and checksum and not wrong,
        cpu=compiler.cpu,
        compiler=f"zig, {compiler.version()}" if compiler.name == "zig" else compiler.version(),
        flags=compiler.flags,
        self_test=healthy,
        checksum=checksum,
        vectors=len(vectors.gas),
        mismatches=len(wrong),
        first_mismatches=[Mismatch.at(row, model.gases, vectors, vectors.expected, actual) for row in wrong[:_SHOWN]],
        flash=image.flash if image else None,
        ram=image.ram if image else None,
        cost=cost,
    )


def _ask(compiler: Compiler, sources: dict[str, str], name: str, questions: probe.Words) -> probe.Words:
    sources, function = sources | {"check-probe.c": probe.probe_source(name)}, f"{name}_probe"
    if compiler.cpu == "portable":
        calls = run_on_host(compiler, sources, function, questions, 4 * probe.ANSWER_WORDS)
    else:
        calls = run(link(compiler, sources, function), function, questions, 4 * probe.ANSWER_WORDS)
    return calls.output.view("<u4")


def _sources(library: Library) -> dict[str, str]:
    """The generated C, and any header beside it that an edit may have come to need."""
    folder = library.folder / "src"
    generated = {path.removeprefix("src/") for path in library.sha256 if path.startswith("src/")}
    present = {path.name for path in folder.glob("*.[ch]")}
    if gone := sorted(generated - present):
        raise InputError(f"{folder / gone[0]} is missing. Restore it, or run `dgaforge generate` again.")
    return {file: library.read(f"src/{file}") for file in sorted(present) if file in generated or file.endswith(".h")}
