"""A build's bill of materials, in CycloneDX: what is in the image, and what made it."""

import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from dgaforge.codegen.device.boards import Board
from dgaforge.codegen.library import MODEL_FILE
from dgaforge.codegen.model import Model
from dgaforge.host_tools.cores.compilers import Compiler
from dgaforge.host_tools.firmware.c_library import linked_library
from dgaforge.host_tools.firmware.keyed import BOOT_ELF
from dgaforge.host_tools.firmware.manifest import BIN

Component = dict[str, Any]

_GCC_RUNTIME = "GPL-3.0-or-later WITH GCC-exception-3.1"


def bill_of_materials(board: Board, model: Model, files: Mapping[str, bytes], compiler: Compiler | None) -> str:
    """`compiler` is None for sources alone. The same build gives the same bytes."""
    ours, zig = version("dgaforge"), version("ziglang")
    tools = [_component("application", "dgaforge", ours, purl=f"pkg:pypi/dgaforge@{ours}")]
    parts = [
        _component("library", "dgaforge runtime", ours, description="Classifier, monitor and Modbus registers"),
        _component("machine-learning-model", "model", model.identity, **_hashed(files[MODEL_FILE])),
    ]
    gcc = compiler if compiler and compiler.name != "zig" else None
    if compiler:
        parts.append(_component("device-driver", f"port for {board.name}", board.release))
    if gcc:
        release = "".join(re.findall(r" (\d+\.\d+\.\d+)", gcc.version())[:1])
        tools.append(_component("application", gcc.name, release))
        parts.append(_library("libgcc", release, _GCC_RUNTIME, "GCC's support routines"))
        if library := linked_library(gcc, board):
            parts.append(_component("library", *library, description="The C library"))
    if (compiler and not gcc) or BOOT_ELF in files:  # zig always builds the boot loader
        tools.append(_component("application", "zig", zig))
        parts.append(_library("compiler_rt", zig, "MIT", "Zig's support routines"))
    if BOOT_ELF in files:
        parts.append(_component("firmware", "dgaforge boot loader", ours, **_hashed(files[BOOT_ELF])))
        parts.append(_library("Zig standard library", zig, "MIT", "Ed25519 and SHA-2, in the boot loader"))
    product = _component("firmware", board.product, board.release, supplier={"name": board.vendor})
    product |= {"bom-ref": "product"} | (_hashed(files[BIN]) if BIN in files else {})
    contents = {
        "metadata": {"tools": {"components": tools}, "component": product},
        "components": parts,
        "dependencies": [{"ref": "product", "dependsOn": [part["bom-ref"] for part in parts]}],
    }
    serial = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(contents))
    head = {"bomFormat": "CycloneDX", "specVersion": "1.6", "serialNumber": serial.urn, "version": 1}
    return json.dumps(head | contents, indent=2) + "\n"


def _component(kind: str, name: str, release: str, **more: object) -> Component:
    return {"type": kind, "bom-ref": name, "name": name, "version": release, **more}


def _library(name: str, release: str, licence: str, description: str) -> Component:
    return _component("library", name, release, description=description, licenses=[{"expression": licence}])


def _hashed(content: bytes) -> Component:
    return {"hashes": [{"alg": "SHA-256", "content": hashlib.sha256(content).hexdigest()}]}
