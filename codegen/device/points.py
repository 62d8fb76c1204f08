"""The point list for a SCADA integrator: one row for each value that a master reads or sets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from dgaforge.codegen.device.fields import Register
from dgaforge.codegen.model import Model

# These serve dgaforge's own commands, in exchanges of several steps, and hold nothing to poll.
_EXCHANGES = ("test_", "replay_", "trial_", "log_", "update_", "all_settings")


def points_csv(model: Model, registers: Iterable[Register], base: int) -> bytes:
    """No cell begins with a user's text, so none can be a formula. Excel needs the mark for text beyond ASCII."""
    points, file = _points(model, registers, base), io.StringIO()
    writer = csv.DictWriter(file, list(points[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(points)
    return file.getvalue().encode("ascii" if file.getvalue().isascii() else "utf-8-sig")


def _points(model: Model, registers: Iterable[Register], base: int) -> list[dict[str, object]]:
    """Addresses are those on the wire, from 0. A value is the register's number times `scale`."""
    return [
        {
            "name": name,
            "address": base + address,
            "type": register.kind,
            "words": words,
            "access": "/".join(["read", *(str(flag.name).lower() for flag in register.access)]),
            "scale": None if register.kind == "text" else f"{register.unit.scale:.15f}".rstrip("0").rstrip("."),
            "unit": register.unit.name,
            "missing": register.missing,
            "codes": "; ".join(f"{code}={meaning}" for code, meaning in _codes(register, model)),
            "description": register.meaning.replace("`", ""),
        }
        for register in registers
        if not register.name.startswith(_EXCHANGES)
        for name, address, words in _elements(register, model.classes)
    ]


def _elements(register: Register, classes: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    if register.kind == "text" or register.count == 1:
        yield register.name, register.address, register.size
        return
    labels = classes if register.by_class else register.labels
    for index, label in enumerate(labels):
        yield f"{register.name}_{label}", register.address + index * register.width, register.width


def _codes(register: Register, model: Model) -> Iterable[tuple[object, str]]:
    if register.name == "live_class":
        return enumerate(model.classes)
    if register.name == "live_class_code":
        return zip(model.codes, model.classes, strict=True)
    return register.codes
