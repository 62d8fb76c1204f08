"""`verify`: prove that a device computes what the reference does."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, model_option, print_json, progress
from dgaforge.host_tools.cli.port_options import port_options
from dgaforge.host_tools.cli.print_verification import print_verification
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import write_file

if TYPE_CHECKING:
    from dgaforge.host_tools.link.port import Connection


@click.command()
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
@model_option
@port_options
@click.option("-n", "--count", type=int, metavar="N", help="How many vectors to send.  [default: 1000]")
@click.option("--seed", type=int, metavar="N", help="Another seed gives other vectors.  [default: 0]")
@click.option("--vectors", "saved", type=FILE, help="Send the vectors of a CSV file from `dgaforge vectors` instead.")
@click.option("--only", type=int, metavar="N", help="Send only vector N, to repeat a mismatch.")
@click.option("--history", type=int, metavar="N", help="Give the monitor only history N, to repeat a mismatch.")
@click.option("--no-storage", is_flag=True, help="Leave storage unchecked, for an emulator that cannot write flash.")
@click.option("--junit", type=FILE, help="Write the result to this file as JUnit XML.")
@report_option
@json_option
def verify(
    folder: Path | None,
    model_path: Path | None,
    connection: "Connection",
    count: int | None,
    seed: int | None,
    saved: Path | None,
    only: int | None,
    history: int | None,
    no_storage: bool,
    junit: Path | None,
    report_path: Path | None,
    as_json: bool,
) -> None:
    """Compare every output of a device with the reference. DIR is a folder from `build` or `make`.

    It checks the image, the storage, the classifier and the monitor, and touches nothing live.
    Exit status: 0 the device is right, 1 it is wrong, 3 the port or the line failed.
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.proof import verify as verifying

    if folder and model_path:
        raise InputError("Give DIR or -m, not both.")
    if saved and (count, seed) != (None, None):
        raise InputError("--count and --seed make new vectors, so they cannot go with --vectors.")
    refuse_overwrite(junit, model_path, saved)
    build = None
    if folder:
        from dgaforge.host_tools.firmware.manifest import MANIFEST, load_build

        build = load_build(folder)
        refuse_overwrite(junit, *(folder / name for name in (MANIFEST, *build.sha256)))
    model = build.model if build else load_model(model_path)
    with progress("Verifying") as report:
        result = verifying.verify(
            build or model,
            connection,
            count=verifying.COUNT if count is None else count,
            seed=seed or 0,
            saved=saved,
            only=only,
            history=history,
            storage=not no_storage,
            source=["-m", model_path] if model_path else [],
            progress=report,
        )
    if as_json:
        print_json(result.to_json())
    else:
        print_verification(result)
    if junit:
        write_file(junit, result.to_junit())
    if report_path:
        from dgaforge.host_tools.report.firmware import verification_page

        verification_page(result, model, build).write(report_path)
        if not as_json:
            click.echo(f"Wrote {report_path}.")
    result.require()
