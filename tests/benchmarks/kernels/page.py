"""The tables of docs/kernel-cost.md, in the order in which they stand there."""

from tests.benchmarks.kernels.figures import CMSIS, OPTIMISED
from tests.benchmarks.kernels.models import MODELS

M0, M4 = "cortex-m0", "cortex-m4"


def page_tables(rows):
    def cell(name, cpu, code, figure="mean"):
        return f"{rows[f'{name} {cpu} {code}'][figure]:,}"

    def builds(name, cpu):
        return " / ".join(cell(name, cpu, code) for code in ("gcc", OPTIMISED, "zig"))

    def beside_cmsis(name):
        ours = [*(cell(name, cpu, code) for cpu in (M0, M4) for code in ("gcc", OPTIMISED))]
        theirs = [f"{CMSIS[name][figure]:,}" for figure in (M0, M4, "cycles", "flash")]
        cycles, flash = (cell(name, M0, "gcc", figure) for figure in ("cycles", "flash"))
        yield [name, "dgaforge, `-O2` / `-O3`", " / ".join(ours[:2]), " / ".join(ours[2:]), cycles, flash]
        yield ["", "CMSIS 5 q15, at its best", *theirs]

    def speed_up(name, cpu):
        floats = [rows[key]["mean"] for code in ("emlearn", "float C") if (key := f"{name} {cpu} {code}") in rows]
        return f"{floats[0] / rows[f'{name} {cpu} gcc']['mean']:.1f}"

    def others(name):
        return [cell(name, "rv32", "gcc"), cell(name, "avr", "gcc")]

    def memory(name):
        return [f"{cell(name, cpu, 'gcc', 'flash')} / {cell(name, cpu, 'gcc', 'stack')}" for cpu in cores]

    def cycles(name):
        return [cell(name, M0, "gcc", figure) for figure in ("cycles", "most_cycles", "bound")]

    cores, titles = (M0, M4, "rv32", "avr"), ["Cortex-M0", "Cortex-M4", "RV32", "AVR"]
    floats = {name: "emlearn" if f"{name} {M0} emlearn" in rows else "float C" for name in MODELS}
    return [
        _table(
            ["Model", "Code", "M0 instructions", "M4 instructions", "M0 cycles", "M0 flash"],
            [row for name in CMSIS for row in beside_cmsis(name)],
            words=2,
        ),
        _table(["Model", *titles], [[name, builds(name, M0), builds(name, M4), *others(name)] for name in MODELS]),
        _table(
            ["Model", "Against", *titles],
            [[name, floats[name], *(speed_up(name, cpu) for cpu in cores)] for name in MODELS],
            words=2,
        ),
        _table(["Model", "Mean", "Most seen", "Bound"], [[name, *cycles(name)] for name in MODELS]),
        _table(["Model", *titles], [[name, *memory(name)] for name in MODELS]),
    ]


def _table(head, body, words=1):
    rule = ["---"] * words + ["--:"] * (len(head) - words)
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))
