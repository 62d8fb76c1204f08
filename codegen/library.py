"""The generated folder: the C sources, and what build systems, people and `check` need beside them."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version

import numpy as np

from dgaforge.codegen.c.kernel import render_kernel
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.integer.reference import Result
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor import render_monitor
from dgaforge.codegen.notices import with_notice
from dgaforge.codegen.templates import render
from dgaforge.codegen.trials.c_trials import render_trial
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, Units, to_units
from dgaforge.trainer.outputs import digest

FORMAT = "dgaforge-library"
VERSION = 1
MANIFEST = "dgaforge.json"
MODEL_FILE = "model.json"
MAX_NAME = 24

# Names that would clash, in any case of letters. NAME.h hides a header of that name, or is hidden by it.
_TAKEN = {
    "a header of the C library": (
        r"std(alg|align|arg|atomic|bit|bool|ckdint|def|fix|int|io|lib|noreturn)|alloca|arm_acle|assert|complex|ctype"
        r"|endian|errno|fcntl|features|fenv|float|ieeefp|inttypes|iso646|limits|locale|malloc|math|memory|newlib"
        r"|picolibc|pthread|reent|sched|setjmp|signal|strings?|tgmath|threads|time|uchar|unistd|wchar|wctype"
    ),
    "a header of Arduino": (
        r"arduino(api)?|binary|canmsg|client|common|compat|eeprom|hardware(can|i2c|serial(_private)?|spi)|hid|interrupts"
        r"|ipaddress|itoa|new|pgmspace|pins_arduino|pluggableusb|print(able)?|ringbuffer|serial|server|softwareserial"
        r"|spi|stream|twi|uart|udp|usb(api|core|desc)|variant|w(character|interrupts|ire|math|program|string)"
        r"|wiring(_\w+)?"
    ),
    "CMake": r"all|clean|debug|general|help|install|optimized|package|preinstall|test|(edit|rebuild)_cache",
    "a device of Windows": r"aux|con|nul|prn|(com|lpt)\d",
}
_EXAMPLE_PPM = dict(zip(GASES, (120, 95, 30, 210, 4.5, 400, 3500, 9000, 55000), strict=True))


def check_prefix(name: str) -> None:
    """Refuse a prefix that cannot start identifiers and file names. It never stands alone, so a keyword will do."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) or len(name) > MAX_NAME:
        raise InputError(
            f"The name {name!r} cannot be a prefix in C or Verilog. Use up to {MAX_NAME} ASCII letters and digits, "
            "a letter first, with single underscores between words."
        )


def check_name(name: str) -> None:
    """Refuse a name for a new C library, also if its header would hide another."""
    check_prefix(name)
    for owner, pattern in _TAKEN.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            raise InputError(f"The name {name!r} is taken by {owner}. Try dga_{name.lower()}.")


def render_sources(model: Model, cpu: str = "portable", name: str = "dga") -> dict[str, str]:
    """Return the classifier's and the monitor's C by file name: all that a firmware build needs."""
    check_name(name)
    return render_kernel(model, cpu, name) | render_monitor(model, name) | render_trial(model, name)


def render_library(model: Model, cpu: str = "portable", name: str = "dga", notice: str = "") -> dict[str, str]:
    """Return the text of each file by its relative path. The sources are under `src/`."""
    sources = {f"src/{path}": text for path, text in render_sources(model, cpu, name).items()}
    gas = to_units([[_EXAMPLE_PPM[gas] for gas in model.gases]])
    context = {
        "name": name,
        "title": CORES[cpu].title,
        "model": model,
        "release": f"1.0.0+{model.identity}",
        "units": [path for path in sources if path.endswith(".c")],
        "example": [(label, _EXAMPLE_PPM[label], units) for label, units in zip(model.gases, gas[0], strict=True)],
    }
    templates = {
        "CMakeLists.txt": "CMakeLists.txt.j2",
        "README.md": "README.md.j2",
        "library.json": "library.json.j2",
        "library.properties": "library.properties.j2",
        "examples/classify.c": "classify.c.j2",
        "examples/Classify/Classify.ino": "Classify.ino.j2",
    }
    extras = {path: render(f"library/{template}", name, **context) for path, template in templates.items()}
    return with_manifest(with_notice(sources | extras, notice), model, "c", cpu, name)


def with_manifest(files: Mapping[str, str], model: Model, language: str, cpu: str | None, name: str) -> dict[str, str]:
    """Add the model and a manifest, so that the folder can be checked with nothing else at hand."""
    listed = {**files, MODEL_FILE: model.to_json()}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "generator": f"dgaforge {version('dgaforge')}",
        "language": language,
        "cpu": cpu,
        "name": name,
        "model": model.identity,
        "sha256": {path: digest(text) for path, text in sorted(listed.items())},
    }
    return listed | {MANIFEST: json.dumps(manifest, indent=2) + "\n"}


def render_vectors(model: Model, gas: Units, expected: Result, name: str, *, header: bool) -> str:
    """Return a C file, or a header, that holds test vectors and a function that runs them."""
    check_prefix(name)
    readings, probabilities = ", ".join(["%du"] * len(model.gases)), ", ".join(["%du"] * len(model.classes))
    form = "{{" + readings + "}, {{" + probabilities + "}, %d, %d}}"
    table = np.column_stack([gas, expected.probability, expected.class_index, expected.flags])
    rows = (form % tuple(row.tolist()) for row in table)
    return render("library/vectors.c.j2", name, identity=model.identity, count=len(gas), rows=rows, header=header)
