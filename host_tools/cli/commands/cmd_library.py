"""`generate`, `vectors` and `check`: the model as source code for someone else's build."""

from collections import Counter
from dataclasses import asdict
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
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.errors import CheckError, InputError

if TYPE_CHECKING:
    from dgaforge.host_tools.fpga import CoreCheck
    from dgaforge.host_tools.proof.check import LibraryCheck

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
@json_option
def generate(model_path: Path | None, output: Path, cpu: str, lang: str, name: str, as_json: bool) -> None:
    """Write a model as a C library or a Verilog core."""
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.generated import folder as library

    made = library.generate(load_model(model_path), output, cpu, lang, name)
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
@click.option("-n", "--count", type=int, default=1000, show_default=True, metavar="N", help="Number of vectors.")
@click.option("--seed", type=SEED, default=0, show_default=True, metavar="N", help="Another seed gives other vectors.")
@name_option
@json_option
def vectors(model_path: Path | None, output: Path, count: int, seed: int, name: str, as_json: bool) -> None:
    """Write inputs and expected outputs, for regression tests.

    `check` and `verify` replay the CSV form with --vectors. The C form has a function that runs them on a target.
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.vectors.saved import write_vectors

    refuse_overwrite(output, model_path)
    model = load_model(model_path)
    kinds = Counter(write_vectors(output, model, count, seed, name).kind.tolist())
    if as_json:
        print_json({"file": str(output), "model": model.identity, "vectors": count, "seed": seed, "kinds": kinds})
        return
    shares = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
    click.echo(f"Wrote {count:,} vectors for model {model.identity} to {output}: {shares}.")
    if output.suffix.lower() == ".csv":
        print_next("check", "DIR", "--vectors", output)
    else:
        click.echo(
            f"Next: build it with the library, and call {name}_check_vectors(), which returns 0 if all are right."
        )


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
    as_json: bool,
) -> None:
    """Test generated C or Verilog against the reference, with no device.

    C is compiled as it stands in DIR, and runs on an emulated core. Verilog runs in a simulator.
    """
    from dgaforge.host_tools.cores.compilers import own_compiler
    from dgaforge.host_tools.generated.folder import open_library
    from dgaforge.host_tools.proof.check import DEFAULT_COUNT, check_library
    from dgaforge.host_tools.vectors.saved import read_vectors, reference_vectors

    if saved and (count, seed) != (None, None):
        raise InputError("--count and --seed make new vectors, so they cannot go with --vectors.")
    library = open_library(folder)
    given = read_vectors(saved, library.model) if saved else None
    result: LibraryCheck | CoreCheck
    if library.cpu is None:
        from dgaforge.host_tools.fpga import check_core

        if (cc, cflags, cpu) != (None, None, None):
            raise InputError(f"{folder} holds Verilog; --cc, --cflags and --cpu are for C.")
        result = check_core(folder, library.model, library.name, count, seed or 0, simulator, netlist, vectors=given)
        rows, faults = _core_rows(result), list(result.faults)
    else:
        if simulator or netlist:
            raise InputError(f"{folder} holds C; --simulator and --netlist are for Verilog.")
        cflags = "-O2" if cflags is None else cflags
        compiler = own_compiler(cpu or library.cpu, cc, cflags)
        given = given or reference_vectors(library.model, DEFAULT_COUNT if count is None else count, seed or 0)
        with progress("Checking") as report:
            result = check_library(library, compiler, given, report)
        rows, faults = _library_rows(result, cflags), list(map(str, result.first_mismatches))
    edited, standard = library.edited(), saved or "the reference"
    if as_json:
        print_json({"model": library.model.identity, "edited": edited} | asdict(result))
    else:
        matches = f"{result.vectors - result.mismatches:,} of {result.vectors:,} match {standard} in every output"
        rows = {"Model": library.model.identity, "Edited": " ".join(edited)} | rows | {"Vectors": matches}
        print_table(row for row in rows.items() if row[1])
        for line in ["Passed."] if result.passed else faults:
            click.echo(line)
    if not result.passed:
        cause = f"{result.mismatches:,} of {result.vectors:,} vectors differ from {standard}"
        raise CheckError(f"{folder} failed: {cause if result.mismatches else 'its own test did not pass'}.")


def _library_rows(result: "LibraryCheck", cflags: str) -> dict[str, str]:
    rows = {
        "Core": f"{result.cpu}, emulated" if result.cost else "this computer",
        "Compiler": result.compiler,
        "Flags": cflags,
    }
    if cost := result.cost:
        rows["Memory"] = f"{result.flash:,} bytes of flash, {result.ram:,} of static RAM, {cost.stack:,} of stack"
        rows["One call"] = f"{cost.mean:,} {cost.unit} on average, {cost.worst:,} at worst"
    return rows | {"Self-test": "passed" if result.self_test else "FAILED"}


def _core_rows(result: "CoreCheck") -> dict[str, str]:
    return {
        "Simulator": result.simulator + (", on the synthesised netlist" if result.netlist else ""),
        "Latency": f"{result.longest:,} cycles at worst, within a bound of {result.bound:,}",
        "Resets": f"{result.resets:,}, at random moments",
    }
