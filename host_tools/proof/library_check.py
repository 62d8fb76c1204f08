"""Compiles a generated C library as it stands on disk, runs it, and compares every output with what is expected."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dgaforge.codegen.monitor.rule import RULE_VERSION
from dgaforge.host_tools.cores.classifier import Cost, measure_kernel, run_kernel
from dgaforge.host_tools.cores.compilers import Compiler, find_compiler
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.runner import HostProgram, link, link_on_host, run
from dgaforge.host_tools.cores.stack import StackBound, bound_call
from dgaforge.host_tools.generated.folder import Library
from dgaforge.host_tools.proof.probe import ANSWER_WORDS, Probe, Words, probe_source
from dgaforge.host_tools.system.shell import command_line, scratch_folder
from dgaforge.host_tools.vectors.mismatches import Mismatch, WrongStep, wrong_rows
from dgaforge.host_tools.vectors.standard import Standard, choose_standard
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.wording import counted

_SHOWN = 3


def default_count(compiler: Compiler) -> int:
    """A slip in one rounding may show in one reading of 20,000. This computer has time for that, an emulator not."""
    return 100_000 if compiler.cpu == "portable" else 2000


@dataclass(frozen=True)
class MonitorCheck:
    """`not_checked` says why, if it was not. `wrong` counts histories, and `upgrade` is of stored states."""

    histories: int = 0
    steps: int = 0
    wrong: int = 0
    first_wrong: WrongStep | None = None
    upgrade: bool = True
    not_checked: str = ""

    def __str__(self) -> str:
        if self.not_checked:
            return f"not checked: {self.not_checked}"
        return (
            f"{self.histories - self.wrong:,} of {self.histories:,} histories match, in {counted(self.steps, 'step')}"
        )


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
    monitor: MonitorCheck
    flash: int | None
    ram: int | None
    cost: Cost | None
    stack: StackBound | None  # of the whole library's deepest function

    @property
    def faults(self) -> list[str]:
        return [str(fault) for fault in (*self.first_mismatches, self.monitor.first_wrong) if fault]

    @property
    def cause(self) -> str:
        """Why it failed, if the classifier's answers are right."""
        if wrong := self.monitor.first_wrong:
            return f"its monitor is wrong in {self.monitor.wrong} of the histories: {wrong.difference}"
        if not self.monitor.upgrade:
            return "its monitor takes over a stored state of 0.1.0 wrongly"
        if not self.checksum:
            return "its checksum function does not compute the CRC-32 of the constants"
        return "its own test did not pass"


def check_library(
    library: Library,
    compiler: Compiler | None = None,
    choose: Callable[[], Standard] | None = None,
    progress: Progress | None = None,
    *,
    options: Sequence[object] = (),
) -> LibraryCheck:
    """By default, compile with -O2 for the library's own core, and compare with the reference.

    `choose` works out what to expect while the compiler runs. `options` name the compiler on a command line.
    """
    if library.cpu is None:
        raise InputError(f"{library.folder} holds Verilog, not C.")
    model, name = library.model, library.name
    compiler = compiler or find_compiler(library.cpu).with_flags("-O2")
    sources, not_checked = _sources(library), _why_not_the_monitor(library)
    classifier = {file: text for file, text in sources.items() if file == f"{name}.c" or file.endswith(".h")}
    sources["check-probe.c"] = probe_source(name, monitor=not not_checked)
    headers = "\n".join(text for file, text in sources.items() if file.endswith(".h"))
    declared = re.findall(rf"^\w+ ({name}_\w+)\(", headers, re.MULTILINE)
    with scratch_folder({}) as folder, ThreadPoolExecutor() as pool:
        kernel = pool.submit(_compile, compiler, folder, classifier, f"{name}_classify")
        whole = pool.submit(_compile, compiler, folder, sources, f"{name}_probe", *declared)
        standard = choose() if choose else choose_standard(model, count=default_count(compiler))
        vectors, probe = standard.vectors, Probe([] if not_checked else standard.trials)
        questions, alone = probe.questions, kernel.result()
        image = alone if isinstance(alone, Image) else None
        cost = measure_kernel(image, model, name) if image else None
        # The probe goes first, since its short run shows an endless loop sooner.
        answers = run(whole.result(), f"{name}_probe", questions, 4 * ANSWER_WORDS).output.view("<u4")
        actual = run_kernel(alone, model, vectors.gas, name, progress)
    words = [library.folder, *options, *standard.words]
    monitor = MonitorCheck(not_checked=not_checked) if not_checked else _judge(probe, answers, words)
    wrong = wrong_rows(vectors.expected, actual).tolist()
    healthy, checksum = probe.self_tests_passed(answers), probe.checksum_is_right(answers)
    return LibraryCheck(
        passed=healthy and checksum and monitor.upgrade and not monitor.wrong and not wrong,
        cpu=compiler.cpu,
        compiler=f"zig, {compiler.version()}" if compiler.name == "zig" else compiler.version(),
        flags=compiler.flags,
        self_test=healthy,
        checksum=checksum,
        vectors=len(vectors.gas),
        mismatches=len(wrong),
        first_mismatches=[Mismatch.at(row, model.gases, vectors, vectors.expected, actual) for row in wrong[:_SHOWN]],
        monitor=monitor,
        flash=image.flash if image else None,
        ram=image.ram if image else None,
        cost=cost,
        stack=_bound_stack(whole.result(), declared),
    )


def _compile(compiler: Compiler, folder: Path, sources: dict[str, str], entry: str, *kept: str) -> Image | HostProgram:
    if compiler.cpu == "portable":
        return link_on_host(compiler, sources, entry, folder)
    return link(compiler, sources, entry, *kept)


def _bound_stack(code: Image | HostProgram, functions: list[str]) -> StackBound | None:
    return bound_call(code, *(name for name in functions if name in code.symbols)) if isinstance(code, Image) else None


def _judge(probe: Probe, answers: Words, words: list[object]) -> MonitorCheck:
    wrong = sorted(probe.wrong_steps(answers), key=lambda found: found[1])  # the shortest is the easiest to follow
    first = [WrongStep.at(*found, command_line("check", *words, "--history", found[0].number)) for found in wrong[:1]]
    steps = sum(len(trial.actions) for trial in probe.trials)
    return MonitorCheck(len(probe.trials), steps, len(wrong), next(iter(first), None), probe.upgrade_is_right(answers))


def _why_not_the_monitor(library: Library) -> str:
    """An edit cannot excuse a monitor: only a header as it was generated is believed."""
    header = f"src/{library.name}_monitor.h"
    if f"src/{library.name}_trial.c" not in library.sha256:
        return "it has the alarm rule of dgaforge 0.1.0; generate the library again for today's"
    found = None if header in library.edited() else re.search(r"_RULE_VERSION (\d+)", library.read(header))
    if found and int(found[1]) != RULE_VERSION:
        return f"it has version {found[1]} of the alarm rule, and this dgaforge has version {RULE_VERSION}"
    return ""


def _sources(library: Library) -> dict[str, str]:
    """The generated C, and any header beside it that an edit may have come to need."""
    folder = library.folder / "src"
    generated = {path.removeprefix("src/") for path in library.sha256 if path.startswith("src/")}
    present = {path.name for path in folder.glob("*.[ch]")}
    if gone := sorted(generated - present):
        raise InputError(f"{folder / gone[0]} is missing. Restore it, or run `dgaforge generate` again.")
    return {file: library.read(f"src/{file}") for file in sorted(present) if file in generated or file.endswith(".h")}
