"""Instructions (cycles on AVR), flash, RAM and stack of `dga_classify`, beside emlearn and plain float C.

\b
python -m tests.benchmarks.kernels                         everything
python -m tests.benchmarks.kernels -m mlp-9-24 -c m4 -k gcc
python -m tests.benchmarks.kernels --record                accept today's figures
"""

import json
import re

import click

from dgaforge.host_tools.cores.compilers import families
from dgaforge.trainer.outputs import write_file
from tests.benchmarks.kernels.figures import CORES, RECORD, compiler_version, measure, misses, recorded
from tests.benchmarks.kernels.models import MODELS, benchmark_model
from tests.benchmarks.kernels.rivals import rivals
from tests.support import ROOT

PAGE = ROOT / "docs" / "kernel-cost.md"
FIGURES = ("mean", "worst", "flash", "ram", "stack")


@click.command(help=__doc__)
@click.option("-m", "--model", "models", multiple=True, help=f"Part of a name: {', '.join(MODELS)}.")
@click.option("-c", "--core", "cores", multiple=True, help=f"Part of a name: {', '.join(CORES)}.")
@click.option("-k", "--code", "codes", multiple=True, help="gcc or zig for our kernel; emlearn; float.")
@click.option("-O", "level", default="2", type=click.Choice(["0", "1", "2", "3", "s"]), help="Optimisation level.")
@click.option("--record", is_flag=True, help="Save the rows as the figures that the tests hold, and update the docs.")
def main(models, cores, codes, level, record):
    if record and level != "2":
        raise click.UsageError("The recorded figures are for -O2.")
    saved = recorded()
    rows, missed = saved["rows"], 0
    print(f"{'model':15}{'core':11}{'code':8}" + "".join(f"{figure:>10}" for figure in FIGURES))
    for name in _matching(MODELS, models):
        for cpu in _matching(CORES, cores):
            for code in _matching([*rivals(benchmark_model(name)), *families(cpu)], codes):
                row, key, notes = measure(name, cpu, code, f"-O{level}"), f"{name} {cpu} {code}", []
                if code in families(cpu) and level == "2":
                    before = rows.get(key, row)
                    notes = [f"{f} {row[f] / before[f] - 1:+.1%}" for f in ("mean", "flash") if row[f] != before[f]]
                    over = misses(name, cpu, code, row, rows.get(f"{name} {cpu} emlearn", {}).get("mean"))
                    notes += [f"MISSES {target}" for target in over]
                    missed += len(over)
                    saved["compilers"][f"{cpu} {code}"] = compiler_version(cpu, code)
                rows[key] = row
                numbers = "".join(f"{row[figure]:10,}" for figure in FIGURES)
                print(f"{name:15}{cpu:11}{code:8}{numbers}  {', '.join(notes)}".rstrip(), flush=True)
    if record:
        _record(saved)
    if missed:
        raise click.ClickException(f"{missed} targets missed.")


def _matching(names, parts):
    return [name for name in names if not parts or any(part in name for part in parts)]


def _record(saved):
    text = json.dumps(saved, indent=1, sort_keys=True)
    write_file(RECORD, re.sub(r'\{\s+"flash"[^}]+\}', lambda row: " ".join(row[0].split()), text) + "\n")
    tables = "".join(_table(saved, cpu) for cpu in CORES)
    write_file(PAGE, PAGE.read_text(encoding="utf-8").partition("## Figures\n")[0] + "## Figures\n" + tables)


def _table(saved, cpu):
    versions = [f"`{saved['compilers'].get(f'{cpu} {code}')}`" for code in reversed(families(cpu))]
    lines = ["", f"### {cpu}", "", f"Compilers: {' and '.join(versions)}.", ""]
    lines += ["| Model | Code | Mean | Worst | Flash | RAM | Stack |", "|---|---|--:|--:|--:|--:|--:|"]
    labels = {"gcc": "**dgaforge**, GCC", "zig": "**dgaforge**, zig", "emlearn": "emlearn", "float C": "float C"}
    for name in MODELS:
        for code, label in labels.items():
            if row := saved["rows"].get(f"{name} {cpu} {code}"):
                lines.append(f"| {name} | {label} | " + " | ".join(f"{row[figure]:,}" for figure in FIGURES) + " |")
    return "\n".join(lines) + "\n"


main()
