"""Writes a generated folder, and opens one again."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from dgaforge.codegen import library
from dgaforge.codegen.cores import CORES
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.codegen.notices import with_notice
from dgaforge.host_tools.firmware.manifest import ELF
from dgaforge.host_tools.system.files import altered, recorded, write_folder
from dgaforge.trainer.errors import InputError

_DAMAGED = "is damaged. Restore it, or run `dgaforge generate` again."


@dataclass(frozen=True)
class Library:
    """A generated folder. `sha256` has the hash that each file had when it was written; Verilog has no `cpu`."""

    folder: Path
    model: Model
    language: str
    cpu: str | None
    name: str
    sha256: dict[str, str]

    def read(self, path: str) -> str:
        return (self.folder / path).read_text(encoding="utf-8-sig", errors="replace")

    def edited(self) -> list[str]:
        """Return the files that are gone, or that differ in more than their line endings."""
        return altered(self.folder, self.sha256)


def generate(
    model: ModelSource,
    folder: str | PathLike[str],
    cpu: str = "portable",
    language: str = "c",
    name: str = "dga",
    notice: str = "",
) -> Library:
    """Write the model as a C library or a Verilog core, in place of what an earlier run left in `folder`."""
    model, folder = load_model(model), Path(folder)
    if language == "c":
        files = library.render_library(model, cpu, name, notice)
    elif language != "verilog":
        raise InputError(f"There is no language {language!r}. Choose c or verilog.")
    elif cpu != "portable":
        raise InputError(f"A Verilog core runs on no processor, so it cannot be tuned for {cpu}. Leave out --cpu.")
    else:
        from dgaforge.codegen.verilog import render_verilog

        library.check_prefix(name)
        files = library.with_manifest(with_notice(render_verilog(model, name), notice), model, language, None, name)
    _refuse_other_work(folder, name)
    write_folder(folder, files)
    return Library(folder, model, **_parse_manifest(files[library.MANIFEST])[1])


def open_library(folder: Path) -> Library:
    path = folder / library.MANIFEST
    if not path.is_file():
        cause = f"has no {library.MANIFEST}" if folder.is_dir() else "does not exist"
        raise InputError(f"{folder} {cause}. Give the folder that `dgaforge generate` wrote; `verify` tests firmware.")
    try:
        identity, fields = _parse_manifest(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    model = load_model(folder / library.MODEL_FILE)
    if model.identity != identity:
        raise InputError(
            f"{folder / library.MODEL_FILE} is model {model.identity}, but the sources are of model {identity}. "
            "Run `dgaforge generate` again."
        )
    return Library(folder, model, **fields)


def _parse_manifest(content: str | bytes) -> tuple[str, dict[str, Any]]:
    """Return the model's identity, and the fields of a `Library` that the manifest holds."""
    try:
        manifest = json.loads(content)
        if manifest["format"] == library.FORMAT and manifest["version"] > library.VERSION:
            cause = f"has format version {manifest['version']}, which is too new. Upgrade dgaforge."
        else:
            fields = {key: manifest[key] for key in ("language", "cpu", "name", "sha256")}
            library.check_prefix(fields["name"])
            known = fields["cpu"] in {"c": CORES, "verilog": [None]}[fields["language"]]
            if manifest["format"] == library.FORMAT and known and isinstance(fields["sha256"], dict):
                return manifest["model"], fields
            cause = _DAMAGED
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = _DAMAGED
    raise InputError(cause)


def _refuse_other_work(folder: Path, name: str) -> None:
    if ELF in recorded(folder):
        raise InputError(f"{folder} holds a firmware build. Give the library a folder of its own with -o.")
    try:
        _, earlier = _parse_manifest((folder / library.MANIFEST).read_bytes())
    except (OSError, InputError):
        return  # no whole library is here, and `write_folder` guards every file of the user's
    if earlier["name"] != name:
        raise InputError(f"{folder} holds the library {earlier['name']!r}. Give {name!r} a folder of its own with -o.")
