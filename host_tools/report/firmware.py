"""The reports of `verify` and `make`: the record of a device or a build."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from dgaforge.codegen.library import MODEL_FILE
from dgaforge.codegen.model import Model
from dgaforge.host_tools.firmware.manifest import BIN, ELF, HEX, Build
from dgaforge.host_tools.proof.made import Made
from dgaforge.host_tools.proof.verification import Verification
from dgaforge.host_tools.report.model_facts import model_cautions, model_section
from dgaforge.host_tools.report.page import Block, Cell, Listing, Page, Section, Table, badge
from dgaforge.host_tools.report.summaries import check_rows, footprint_rows, model_rows
from dgaforge.trainer.wording import counted, listed

MAX_MISMATCHES = 5

_OUTCOMES = {"passed": ("Passed", "normal"), "failed": ("Failed", "fault"), "interrupted": ("Not verified", "no-data")}
_TONES = {"not checked": "no-data"}
_TONES |= {"ok": "normal", "good": "normal", "fair": "watch", "poor": "watch", "FAULT": "watch", "FAILED": "fault"}
_METHOD = (
    "Each test vector is a set of gas readings. The device classifies it over Modbus, and every probability, the class"
    " and the flags must equal those of the Python reference. This proves the arithmetic, not the diagnosis."
)


def verification_page(result: Verification, model: Model, build: Build | None = None) -> Page:
    """With the `build` that the device should hold, the record has its hashes and its cost on the chip."""
    word, tone = _OUTCOMES[result.outcome]
    cautions = [*result.notices, *model_cautions(model)]
    if result.identity and (result.connection.virtual or _is_loopback(result.connection.port)):
        cautions.insert(0, "The device is probably an emulator: its port is a pseudo-terminal or a local socket.")
    if build and (altered := build.altered()):
        cautions.append(f"Changed or missing since the build: {listed(altered)}. The hashes are those of the build.")
    form = Table([("Serial number", "Tested by", "Date and signature")], style="form")
    return Page(
        "Verification record",
        result.identity.hardware if result.identity else "No device answered",
        tone,
        word,
        [result.conclusion],
        [*_evidence(result, build), Section("Sign-off", [form])],
        cautions=cautions,
    )


def make_page(made: Made, files: Sequence[Path] = ()) -> Page:
    """`files` are those that the model was trained on."""
    result, size = made.verification, made.build.footprint
    word, tone = _OUTCOMES[result.outcome]
    tiles = [(f"{size.flash:,}", "bytes of flash", ""), (f"{size.ram + size.stack:,}", "bytes of RAM", "")]
    if size.mean is not None:
        tiles.append((f"{size.mean:,}", f"{size.unit} a diagnosis, emulated", ""))
    design = model_rows(made.training)[1:] if made.training else []
    page = Page(
        "Firmware report",
        f"Model {made.model.identity} for {made.build.board_name}",
        tone,
        f"{word} on a virtual {made.build.board_name}",
        [result.conclusion, "The device is an emulator. To prove a real one, flash it and run dgaforge verify."],
        [*_evidence(result, made.build), model_section(made.model, design)],
        tiles,
        model_cautions(made.model),
    )
    if made.training is None:
        return page
    from dgaforge.host_tools.report.evaluation import evaluation_page  # only this part needs matplotlib

    scores = evaluation_page(made.training.evaluation, files)
    return replace(
        page,
        findings=[*page.findings, f"{scores.conclusion}. {' '.join(scores.findings)}"],
        sections=[*page.sections, *scores.sections],
        cautions=scores.cautions,
    )


def _is_loopback(port: str) -> bool:
    return port.lower().startswith("socket://") and urlsplit(port).hostname in ("127.0.0.1", "::1", "localhost")


def _evidence(result: Verification, build: Build | None) -> list[Section]:
    rows = [
        (name, word and badge(word, _TONES[word]), detail or "See the conclusion.")
        for name, word, detail in check_rows(result)
    ]
    checks: list[Block] = [_METHOD, Table(rows, ("Check", "Result", "Evidence"))] if rows else []
    if shown := result.mismatches[:MAX_MISMATCHES]:
        checks.append(f"Shown here: the first {len(shown)} of {counted(result.wrong, 'wrong answer')}.")
        checks += [Listing(str(wrong.mismatch)) for wrong in shown]
    cost = [Table(footprint_rows(build.footprint))] if build else []
    limits = [Table(list(result.limits.items()), ("Setting", "Value"))] if result.limits else []
    sections: dict[str, Sequence[Block]] = {
        "Verification": checks,
        "Cost on the chip": cost,
        "The device's limits": limits,
    }
    return [*(Section(title, [*blocks]) for title, blocks in sections.items()), _record(result, build)]


def _record(result: Verification, build: Build | None) -> Section:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("dgaforge", "numpy", "pymodbus", "pyserial"))
    rows: list[tuple[str, object]] = [
        ("Started", f"{result.started[:19].replace('T', ' ')} UTC, and took {result.seconds:.1f} s"),
        (
            "Compared",
            f"{result.compared:,} of {result.planned:,} vectors of model {result.model}; {result.wrong:,} wrong",
        ),
        ("Verified with", f"{libraries}, Python {platform.python_version()} on {platform.system()}"),
    ]
    if build is None:
        return Section("Record", [Table(rows)])
    rows.append(("Built with", f"{build.generator}, {build.compiler}, for {build.board_name}"))
    rows += [(f"SHA-256 of {name}", Cell(build.sha256[name], "hash")) for name in (HEX, BIN, ELF, MODEL_FILE)]
    limit = "The hashes are of the build's files: the image check ties the device to them."
    return Section("Record", [Table(rows, caption=limit)])
