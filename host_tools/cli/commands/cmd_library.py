"""`generate`, `vectors` and `check`: the model as source code for someone else's build."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.cli.common import (
    FILE,
    FOLDER,
    json_option,
    model_option,
    print_json,
    print_next,
    print_table,
    progress,
)
from dgaforge.host_tools.cli.print_verification import print_verification
from dgaforge.host_tools.system.files import refuse_overwrite

if TYPE_CHECKING:
    from dgaforge.host_tools.fpga import CoreCheck
    from dgaforge.host_tools.proof.library_check import LibraryCheck

CPU = click.Choice(list(CORES), case_sensitive=False)
SEED = click.IntRange(min=0)

name_option = click.option(
    "--name", default="dga", show_default=True, help="Prefix of the library's symbols and files."
)


@click.command()
@model_option
@click.option("-o", "--output", type=FOLDER, required=True, help="Folder to write.")
@click.option("--cpu", type=CPU, default="portable", show_default=True, help="Core to tune the C for.")
@click.option("--lang", type=click.Choice(["c", "verilog"], case_sensitive=False), default="c", show_default=True)
@name_option
@click.option("--notice", default="", metavar="TEXT", help="Put this, such as a copyright, at the head of each source.")
@json_option
def generate(model_path: Path | None, output: Path, cpu: str, lang: str, name: str, notice: str, as_json: bool) -> None:
    """Write a model as a C library or a Verilog core."""
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.generated import folder as library

    made = library.generate(load_model(model_path), output, cpu, lang, name, notice)
    model, files = made.model, list(made.sha256)
    if as_json:
        about = {"folder": str(output), "model": model.identity, "language": lang, "cpu": made.cpu, "name": name}
        print_json(about | {"gases": model.gases, "classes": model.classes, "files": files})
        return
    click.echo(
        f"Wrote a {f'C library ({cpu})' if made.cpu else 'Verilog core'} to {output}. Its README.md says how to use it."
    )
    sources = [path for path in files if path.startswith("src/") or path.endswith("_core.v")]
    rows = {"Model": [model.identity], "Gases": model.gases, "Classes": model.classes, "Sources": sources}
    print_table((title, " ".join(words)) for title, words in rows.items())
    print_next("check", output)


@click.command()
@model_option
@click.option("-o", "--output", type=FILE, required=True, help="File to write: NAME.csv, NAME.c or NAME.h.")
@click.option("--monitor", is_flag=True, help="Write histories for the monitor, and not readings for the classifier.")
@click.option("-n", "--count", type=int, metavar="N", help="How many.  [default: 1000 readings, or those of check]")
@click.option("--seed", type=SEED, default=0, show_default=True, metavar="N", help="Another seed gives other vectors.")
@name_option
@json_option
def vectors(
    model_path: Path | None, output: Path, monitor: bool, count: int | None, seed: int, name: str, as_json: bool
) -> None:
    """Write inputs and expected outputs, for regression tests.

    `check` and `verify` replay the CSV form with --vectors. The C form has a function that runs them on a target.
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.vectors.saved import write_vectors
    from dgaforge.host_tools.vectors.trial_files import write_monitor_vectors

    refuse_overwrite(output, model_path)
    model = load_model(model_path)
    if monitor:
        trials = write_monitor_vectors(output, model, count, seed, name)
        count, kinds = len(trials), Counter(steps=sum(len(trial.actions) for trial in trials))
    else:
        count = 1000 if count is None else count
        kinds = Counter(write_vectors(output, model, count, seed, name).kind.tolist())
    if as_json:
        print_json({"file": str(output), "model": model.identity, "vectors": count, "seed": seed, "kinds": kinds})
        return
    shares = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
    what, function = ("histories", "check_monitor_vectors") if monitor else ("vectors", "check_vectors")
    click.echo(f"Wrote {count:,} {what} for model {model.identity} to {output}: {shares}.")
    if output.suffix.lower() == ".csv":
        print_next("check", "DIR", "--vectors", output)
    else:
        click.echo(f"Next: build it with the library, and call {name}_{function}(), which returns 0 if all are right.")
    if not monitor:
        click.echo("These test the classifier. For the alarm's, add --monitor.")


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--cc", help="C: zig, gcc (the core's own GCC), or the command of any GCC or Clang.  [default: zig]")
@click.option("--cflags", help="C: the compiler's flags, in quotes. They may select the core.  [default: -O2]")
@click.option("--cpu", type=CPU, help="C: core to run on; portable is this computer.  [default: the library's]")
@click.option("--simulator", type=click.Choice(["verilator", "icarus"]), help="Verilog: the simulator to use.")
@click.option("--netlist", is_flag=True, help="Verilog: synthesise with Yosys, and simulate the netlist.")
@click.option("--vectors", "saved", type=FILE, help="Expect the outputs in this CSV file, from `dgaforge vectors`.")
@click.option("-n", "--count", type=int, metavar="N", help="Number of new vectors.  [default: 2000 for C]")
@click.option("--seed", type=SEED, metavar="N", help="Seed of the new vectors.  [default: 0]")
@click.option("--history", type=int, metavar="N", help="Give the monitor only history N, to repeat a mismatch.")
@json_option
def check(
    folder: Path,
    cc: str | None,
    cflags: str | None,
    cpu: str | None,
    simulator: str | None,
    netlist: bool,
    saved: Path | None,
    count: int | None,
    seed: int | None,
    history: int | None,
    as_json: bool,
) -> None:
    """Test generated C, Verilog or a firmware build against the reference, with no device.

    C is compiled as it stands in DIR, and runs on an emulated core. Verilog runs in a simulator. Firmware runs on a
    virtual board, which is verified and then driven as a site would drive it.
    """
    from dgaforge.host_tools.proof import check as checking
    from dgaforge.host_tools.proof.library_check import LibraryCheck
    from dgaforge.host_tools.proof.verification import Verification

    with progress("Checking") as report:
        checked = checking.check(
            folder,
            cc=cc,
            cflags=cflags,
            cpu=cpu,
            simulator=simulator,
            netlist=netlist,
            saved=saved,
            count=count,
            seed=seed,
            history=history,
            progress=report,
        )
    result = checked.result
    if as_json:
        print_json(checked.to_json())
    elif isinstance(result, Verification):
        if checked.edited:
            print_table([("Edited", " ".join(checked.edited))])
        print_verification(result)
    else:
        rows = {"Model": checked.model, "Edited": " ".join(checked.edited)}
        rows |= _library_rows(result, cflags) if isinstance(result, LibraryCheck) else _core_rows(result)
        rows["Vectors"] = (
            f"{result.vectors - result.mismatches:,} of {result.vectors:,} match {checked.standard} in every output"
        )
        print_table(row for row in rows.items() if row[1])
        for line in ["Passed."] if checked.passed else result.faults:
            click.echo(line)
    checked.require()


def _library_rows(result: "LibraryCheck", cflags: str | None) -> dict[str, str]:
    from dgaforge.host_tools.report.summaries import cycles_text

    rows = {
        "Core": f"{result.cpu}, emulated" if result.cost else "this computer",
        "Compiler": result.compiler,
        "Flags": "-O2" if cflags is None else cflags,
    }
    if cost := result.cost:
        rows["Memory"] = f"{result.flash:,} bytes of flash, {result.ram:,} of static RAM"
        most = "" if cost.stack_bound is None else f", and at most {cost.stack_bound:,} for any input"
        rows["Stack"] = f"{cost.stack:,} bytes seen{most}"
        rows["One call"] = f"{cost.mean:,} {cost.unit} on average, {cost.worst:,} at worst"
        if cost.cycles:
            rows["Cycles"] = cycles_text(cost.cycles.mean, cost.cycles.bound)
        unbounded = list(cost.unbounded)
        if result.stack and result.stack.unbounded:
            unbounded.append(result.stack.sentence)
        elif result.stack:
            rows["Stack"] += f"; at most {result.stack.size:,} with the monitor and the self-tests"
        if unbounded:
            rows["No bound"] = " ".join(dict.fromkeys(unbounded))
    return rows | {
        "Self-test": "passed" if result.self_test else "FAILED",
        "Checksum": "right" if result.checksum else "WRONG",
        "Monitor": str(result.monitor),
    }


def _core_rows(result: "CoreCheck") -> dict[str, str]:
    return {
        "Simulator": result.simulator + (", on the synthesised netlist" if result.netlist else ""),
        "Latency": f"{result.longest:,} cycles at worst, within a bound of {result.bound:,}",
        "Resets": f"{result.resets:,}, at random moments",
    }
