"""A trained model, float and integer together, and the JSON file that holds it."""

import hashlib
import json
import re
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dgaforge.codegen.about import check_about
from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.agreement import Agreement
from dgaforge.codegen.integer.proof import prove
from dgaforge.codegen.integer.reference import Interpreter, Result
from dgaforge.trainer.classes import class_codes
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import Floats, to_units
from dgaforge.trainer.likely import likely_text
from dgaforge.trainer.network import DenseLayer, Network, RadialLayer, Stage
from dgaforge.trainer.outputs import write_file

FORMAT = "dgaforge-model"
VERSION = 2  # the newest; a file states the oldest that has all of its operations, so that more releases open it
MAX_BYTES = 64 << 20

# The file names these types and their fields, so a change to either needs a new VERSION and a migration.
_FLOAT_TYPES = (Network, Features, Feature, Stage, DenseLayer, RadialLayer, Agreement)
_INTEGER_TYPES = (ir.Program, ir.Tables, ir.Log2, ir.Layer, *get_args(ir.Sums), *get_args(ir.Finish))
_TYPES: dict[str, Any] = {kind.__name__: kind for kind in _FLOAT_TYPES + _INTEGER_TYPES}


@dataclass(frozen=True, eq=False)
class Model:
    """Every prediction comes from the integer program, so it is the one that a device makes."""

    network: Network
    program: ir.Program
    agreement: Agreement
    about: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Model {self.identity}: {', '.join(self.gases)} -> {', '.join(self.classes)}>"

    @property
    def gases(self) -> tuple[str, ...]:
        return self.program.gases

    @property
    def classes(self) -> tuple[str, ...]:
        return self.program.classes

    @property
    def classes_(self) -> NDArray[np.str_]:
        return np.array(self.classes)

    @cached_property
    def codes(self) -> tuple[int, ...]:
        """Each class's code. Unlike its index, it is the same in every model that has the class."""
        return class_codes(self.classes)

    @cached_property
    def identity(self) -> str:
        """The first 64 bits of the SHA-256 of the integer program, in hexadecimal."""
        return _digest(self.program)

    @cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.program)

    def classify(self, units: ArrayLike) -> Result:
        """Classify readings in 0.01 ppm exactly as `dga_classify` does."""
        return self.interpreter.classify(units)

    def predict_proba(self, ppm: ArrayLike) -> Floats:
        """Return each class's probability, or NaN for a reading with a missing gas or with every gas zero."""
        result = self._classify_ppm(ppm)
        return np.where((result.class_index == ir.NO_CLASS)[:, None], np.nan, result.probability / ir.CERTAIN)

    def predict(self, ppm: ArrayLike) -> NDArray[np.str_]:
        """Return each reading's class, or "" where it has none."""
        return np.array([*self.classes, ""]).take(self._classify_ppm(ppm).class_index, mode="clip")

    def likely(self, ppm: ArrayLike) -> NDArray[np.str_]:
        """Return each reading's likely classes, such as "D1 or D2", or "" where it has no class."""
        result = self._classify_ppm(ppm)
        return likely_text(self.classes, result.probability, result.class_index)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. A different file at `path` is kept beside it."""
        write_file(path, self.to_json(), derived=False)

    def to_json(self) -> str:
        try:
            about = check_about(self.about)
        except InputError as error:
            raise InputError(f"The model cannot be saved: {error}.") from None
        parts = (self.network, self.program, self.agreement)
        version = self.program.version
        document = {"format": FORMAT, "version": version, "identity": self.identity, "checksum": _digest(parts)}
        content = {"about": about, "agreement": self.agreement, "network": self.network, "program": self.program}
        text = json.dumps(document | content, default=_encode, indent=1, allow_nan=False)
        # One line for each list of numbers. Strings hold no line break, so this matches nothing inside one.
        return re.sub(r"\[\n[-+.,e\d\s]+\]", lambda match: "".join(match[0].split()), text) + "\n"

    def _classify_ppm(self, ppm: Any) -> Result:
        if hasattr(ppm, "columns"):  # a data frame's gases are found by name, never by position
            if absent := [gas for gas in self.gases if gas not in ppm.columns]:
                raise InputError(f"The data frame has no column {absent[0]}. `read_table` accepts other names.")
            ppm = ppm[list(self.gases)].to_numpy()
        return self.classify(to_units(ppm))


ModelSource = Model | str | PathLike[str] | None


def load_model(path: ModelSource = None) -> Model:
    """Load a model file, or the built-in model; a `Model` passes through. A program is proved, never remade."""
    if isinstance(path, Model):
        return path
    source = files("dgaforge.codegen") / "builtin.json" if path is None else Path(path)
    try:
        with source.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the model {source}: {error.strerror or error}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is over {MAX_BYTES >> 20} MB, so it is not a model file.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is damaged or not a model file: it is not valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a dgaforge model file. `dgaforge train` writes one.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{source} has format version {version}, which is newer than {VERSION}. Upgrade dgaforge.")
    try:
        parts = tuple(_decode(document[name]) for name in ("network", "program", "agreement"))
        stated = [version, document["checksum"], document["identity"]]
        if stated != [parts[1].version, _digest(parts), _digest(parts[1])]:
            raise ValueError("its contents do not match its checksum")
        prove(parts[1])
        return Model(parts[0], parts[1], parts[2], check_about(document["about"]))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "a part is missing or malformed"
        raise InputError(f"{source} is damaged: {cause}. Restore it from a copy, or train again.") from None


def _encode(item: Any) -> Any:
    if is_dataclass(item):
        content = {field.name: getattr(item, field.name) for field in fields(item)}
        for field in fields(item):
            if field.type in (float, Floats):  # so that 1 and 1.0 have one checksum
                content[field.name] = np.asarray(content[field.name], dtype=np.float64) + 0.0
        return {"type": type(item).__name__} | content
    return item.tolist()


def _decode(item: Any) -> Any:
    if isinstance(item, list):
        return tuple(map(_decode, item))
    if not isinstance(item, dict):
        return item
    kind = _TYPES[item["type"]]
    return kind(
        *(np.array(item[f.name], dtype=np.float64) if f.type == Floats else _decode(item[f.name]) for f in fields(kind))
    )


def _digest(item: object) -> str:
    return hashlib.sha256(json.dumps(item, default=_encode, separators=(",", ":")).encode()).hexdigest()[:16]
