"""Instructions (cycles on AVR), flash, RAM and stack of `dga_classify`, beside emlearn and plain float C.

\b
python -m tests.benchmarks.kernels                         everything
python -m tests.benchmarks.kernels -m mlp-9-24 -c m4 -k gcc
python -m tests.benchmarks.kernels --record                accept today's figures
"""

import json
import re

import click

from tests.benchmarks.kernels.figures import CORES, RECORD, codes, compiler_version, measure, misses, recorded
from tests.benchmarks.kernels.models import MODELS, benchmark_model
from tests.benchmarks.kernels.page import page_tables
from tests.benchmarks.kernels.rivals import rivals
from tests.support import ROOT

PAGE = ROOT / "docs" / "kernel-cost.md"
FIGURES = ("mean", "worst", "flash", "ram", "stack", "cycles", "bound")


@click.command(help=__doc__)
@click.option("-m", "--model", "models", multiple=True, help=f"Part of a name: {', '.join(MODELS)}.")
@click.option("-c", "--core", "cores", multiple=True, help=f"Part of a name: {', '.join(CORES)}.")
@click.option("-k", "--code", "wanted", multiple=True, help="gcc or zig for our kernel; emlearn; float.")
@click.option("--record", is_flag=True, help="Save the rows as the figures that the tests hold, and update the docs.")
def main(models, cores, wanted, record):
    saved = recorded()
    rows, missed = saved["rows"], 0
    print(f"{'model':15}{'core':11}{'code':8}" + "".join(f"{figure:>10}" for figure in FIGURES))
    for name in _matching(MODELS, models):
        for cpu in _matching(CORES, cores):
            for code in _matching([*rivals(benchmark_model(name)), *codes(cpu)], wanted):
                row, key, notes = measure(name, cpu, code), f"{name} {cpu} {code}", []
                if code in codes(cpu):
                    before = rows.get(key, row)
                    notes = [f"{f} {row[f] / before[f] - 1:+.1%}" for f in ("mean", "flash") if row[f] != before[f]]
                    over = misses(name, cpu, code, row, rows)
                    notes += [f"OVER: {limit}" for limit in over]
                    missed += len(over)
                    saved["compilers"][f"{cpu} {code}"] = compiler_version(cpu, code)
                rows[key] = row
                numbers = "".join(f"{row[figure]:10,}" if figure in row else " " * 10 for figure in FIGURES)
                print(f"{name:15}{cpu:11}{code:8}{numbers}  {', '.join(notes)}".rstrip(), flush=True)
    if record:
        _record(saved)
    if missed:
        raise click.ClickException(f"{missed} figures are over their limits.")


def _matching(names, parts):
    return [name for name in names if not parts or any(part in name for part in parts)]


def _record(saved):
    text = json.dumps(saved, indent=1, sort_keys=True)
    RECORD.write_text(re.sub(r'\{\s+"(bound|flash)"[^}]+\}', lambda row: " ".join(row[0].split()), text) + "\n")
    tables = iter(page_tables(saved["rows"]))
    head, mark, rest = PAGE.read_text(encoding="utf-8").partition("## Method\n")
    PAGE.write_text(re.sub(r"(^\|.*\n)+", lambda _: next(tables), head, flags=re.M) + mark + rest, encoding="utf-8")


main()
