"""The tables of docs/register-map.md. `python -m tests.register_tables` brings that page up to date."""

from dgaforge.codegen.device.fields import Access
from dgaforge.codegen.device.registers import BLOCKS, CORE_BLOCKS
from dgaforge.codegen.device.update_registers import UPDATE_BLOCKS
from dgaforge.trainer.classes import CODES, OWN_CODES, describe
from tests.support import ROOT

PAGE = ROOT / "docs" / "register-map.md"
MARK = "<!-- The rest is generated: python -m tests.register_tables -->\n"
_ACCESS = {Access.WRITE: "write", Access.BROADCAST: "broadcast", Access.LOCKED: "locked"}


def _table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _row(register):
    kind = register.kind + (f" × {register.count}" if register.count > 1 else "")
    limits = " ({:,} to {:,})".format(*register.limits) if len(set(register.limits or ())) > 1 else ""
    access = ", ".join(_ACCESS[flag] for flag in register.access)
    unit = register.unit
    details = [
        register.meaning + limits,
        register.labels and f"In order: {', '.join(register.labels)}",
        unit.name and f"In {'' if unit.scale == 1 else f'{unit.scale:g} '}{unit.name}",
        not unit.name and unit.scale != 1 and f"{1 / unit.scale:.0f} is 1",
        register.missing is not None and (f"0x{register.missing:X}" if register.missing else "0") + " is none",
        register.codes and f"Codes: {', '.join(' '.join(code) for code in register.codes)}",
    ]
    return register.address, f"`{register.name}`", kind, access, ". ".join(filter(None, details))


def page():
    text = PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK
    for block in BLOCKS:
        only = "builds with a key" if block in UPDATE_BLOCKS else "monitor"
        title = block.title + ("" if block in CORE_BLOCKS else f" ({only} only)")
        text += _table(title, ["Address", "Name", "Type", "Access", "Meaning"], map(_row, block.registers))
    rows = [(code, f"{name}, {describe(name)}") for name, code in CODES.items()]
    rows += [(f"{OWN_CODES[0]} to {OWN_CODES[-1]}", "a class of your own, by its name")]
    return text + _table("What each class code means", ["Value", "Meaning"], rows)


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
