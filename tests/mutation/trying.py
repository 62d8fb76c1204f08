"""Gives mutants to `check` and `make`, and compiles only what each one changes."""

import hashlib
import re
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dgaforge.codegen.library import render_sources
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.cores.compilers import CompileError, Compiler, find_compiler, own_compiler
from dgaforge.host_tools.firmware.build import build, compile_sources
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.generated.folder import generate
from dgaforge.host_tools.proof.library_check import check_library, default_count
from dgaforge.host_tools.proof.live_path.rehearsal import rehearse
from dgaforge.host_tools.proof.probe import Probe
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.vectors.standard import choose_standard
from dgaforge.trainer.errors import CheckError, InputError
from tests.models import example
from tests.mutation.mutants import explained, mutants
from tests.mutation.screening import Screen, classifier_rows, probe_rows

CAUGHT, MISSED, NO_EFFECT, INVALID = "caught", "missed", "no effect", "does not compile"
_COMPILING = threading.Lock()


@dataclass(frozen=True)
class Remembering(Compiler):
    """Keeps the object of each source. No mutant changes a header."""

    cache: Path = Path()

    def run(self, *arguments, cwd=None):
        words = [str(word) for word in arguments]
        units = [word for word in words if word.endswith(".c")]
        options = [word for word in words if re.match("-[IOf]", word)]
        objects = {unit: self._object(Path(cwd or "", unit), options, cwd) for unit in units}
        if "-c" in words:
            shutil.copy(objects[units[0]], Path(cwd or "", words[words.index("-o") + 1]))
            return ""
        return super().run(*(objects.get(word, word) for word in words), cwd=cwd)

    def _object(self, unit, options, cwd):
        path = self.cache / f"{hashlib.sha256(unit.read_bytes()).hexdigest()}.o"
        with _COMPILING:  # `check` compiles the classifier in two threads, and neither may see half an object
            if not path.exists():
                super().run(*options, "-c", unit.relative_to(cwd) if cwd else unit, "-o", path, cwd=cwd)
        return path


def remembering(compiler, cache):
    cache.mkdir()
    return Remembering(**vars(compiler), cache=cache)


def verify_virtually(firmware):
    with VirtualBoard(firmware.folder, scripted=True) as board:
        return verify(firmware, board.port)


class Subject:
    files, known = (), explained()

    def mutants(self, *, held_out=False):
        return [mutant for file in self.files for mutant in mutants(self.sources, file, held_out=held_out)]

    def outcome(self, mutant):
        try:
            outcome = self.attempt(mutant.apply(self.sources), mutant.file)
        except CompileError:
            return INVALID
        except (CheckError, InputError):  # a crash, an endless loop, or an image that never asks its sensor
            return CAUGHT
        return NO_EFFECT if outcome == MISSED and str(mutant) in self.known else outcome


class InLibrary(Subject):
    """The built-in model's library, or an example's classifier, under the default compiler and vectors of `check`."""

    files = ("dga.c", "dga_monitor.c")

    def __init__(self, folder, kind=None):
        model, compiler = example(kind) if kind else load_model(), own_compiler("portable")
        if kind:  # all models have the same monitor
            self.files, self.known = ["dga.c"], self.known | explained(f"no_effect_{kind}.txt")
        self.library, self.sources = generate(model, folder / "library"), render_sources(model)
        self.standard = choose_standard(model, count=default_count(compiler))
        self.compiler = remembering(compiler, folder / "objects")
        assert self.attempt(self.sources, None) == MISSED
        self.optimised = {file: self._optimised(file) for file in self.files}

    def attempt(self, sources, file):
        for name in self.files:
            (self.library.folder / "src" / name).write_text(sources[name], encoding="utf-8")
        if not check_library(self.library, self.compiler, lambda: self.standard).passed:
            return CAUGHT
        return NO_EFFECT if file and self._optimised(file) == self.optimised[file] else MISSED

    def _optimised(self, file):
        return find_compiler("portable", "gcc").run("-O2", "-w", "-S", file, "-o", "-", cwd=self.library.folder / "src")


class Screened(InLibrary):
    """The same, but `check` itself gets only the mutants whose fate may depend on the compiler."""

    def __init__(self, folder, kind=None):
        super().__init__(folder, kind)
        probe = Probe(self.standard.trials)
        asked = probe_rows(self.sources, probe)
        rows = {"dga.c": np.concatenate([classifier_rows(self.standard.vectors), asked]), "dga_monitor.c": asked}
        self.screens = {file: Screen(folder / file, self.sources, file, probe, rows[file]) for file in self.files}

    def outcome(self, mutant):
        caught = self.screens[mutant.file].surely_catches(mutant.apply(self.sources)[mutant.file])
        return CAUGHT if caught else NO_EFFECT if str(mutant) in self.known else super().outcome(mutant)


class InFirmware(Subject):
    """The default firmware, which is sealed anew with each change, as if dgaforge had generated it so."""

    files = tuple(f"src/dga_{part}.c" for part in ("device", "crc", "proof", "replay", "live", "live_registers"))

    def __init__(self, folder):
        self.build = build(load_model(), "nrf51", folder / "firmware")
        names = [name for name in self.build.sha256 if name.endswith((".c", ".h", ".ld"))]
        self.sources = {name: (self.build.folder / name).read_text(encoding="utf-8") for name in names}
        self.compiler = remembering(find_compiler(self.build.board.cpu), folder / "firmware-objects")
        self.image = self._link(self.sources).flash_contents()
        assert rehearse(self.build)[0].passed and verify_virtually(self.build).passed

    def attempt(self, sources, file):
        changed = self._link(sources)
        if changed.flash_contents() == self.image:
            return NO_EFFECT
        # `make` needs both to pass. The rehearsal stops at the first fault, so it goes first here.
        return MISSED if rehearse(changed)[0].passed and verify_virtually(changed).passed else CAUGHT

    def _link(self, sources):
        self.build.elf.write_bytes(compile_sources(sources, self.build.board, self.compiler))
        return self.build
