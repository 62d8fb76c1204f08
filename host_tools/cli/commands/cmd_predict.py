"""`dgaforge predict`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, model_option, print_table
from dgaforge.host_tools.cli.fleet_options import limits_option, print_fleet, print_parts, set_option
from dgaforge.host_tools.cli.reading_options import history_options, print_notes
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.system.files import refuse_overwrite

if TYPE_CHECKING:
    from dgaforge.host_tools.predict import Prediction
    from dgaforge.trainer.reading import ReadOptions


@click.command()
@click.argument("data", nargs=-1, required=True, metavar="DATA")
@model_option
@click.option("-o", "--output", type=FILE, help="CSV file for every reading's answers.")
@set_option
@limits_option
@report_option
@json_option
@history_options
def predict(
    data: tuple[str, ...],
    model_path: Path | None,
    output: Path | None,
    settings: dict[str, str],
    limits: Path | None,
    report_path: Path | None,
    as_json: bool,
    reading: "ReadOptions",
) -> None:
    """Diagnose the readings in a file and rank its transformers, or diagnose one typed reading.

    \b
    dgaforge predict lab.xlsx -o answers.csv
    dgaforge predict H2=290 CH4=80 C2H6=20 C2H4=140 C2H2=480
    """
    from dgaforge.host_tools.predict import predict as run
    from dgaforge.trainer.reading import read_typed

    path = Path(data[0])
    typed = bool({*"=<>≤≥"} & {*" ".join(data[:2])}) and not path.suffix[1:].isalpha() and not path.exists()
    if len(data) > 1 and not typed:
        raise click.UsageError("Give one file, or one reading as H2=290 CH4=80 ... Quote a name with spaces.")
    refuse_overwrite(output, path, model_path, limits)
    result = run(read_typed(" ".join(data), reading) if typed else path, model_path, reading, settings, limits=limits)
    if output:
        result.write_csv(output)
    if report_path:
        from dgaforge.host_tools.report.prediction import prediction_page

        prediction_page(result).write(report_path)
    if as_json:
        print_parts(result.parts() | ({"output": str(output), "rows": None} if output else {"output": None}))
        return
    if typed:
        _print_one(result)
    else:
        print_notes(result.notes)
        print_fleet(result)
    for written in filter(None, (output, report_path)):
        click.echo(f"Wrote {written}.")
    if not typed and not (output or report_path):
        click.echo("-o FILE.csv writes every reading's answers, and --report FILE.html draws them.")


def _print_one(result: "Prediction") -> None:
    from dgaforge.host_tools.report.summaries import diagnosis_rows, ieee_text

    row, bounded = result.unnamed.row(0, named=True), result.readings.at_least
    gases = (f"{gas} {'>' * (gas in bounded)}{ppm[0]:.10g}" for gas, ppm in result.readings.ppm.items())
    rows = [
        ("Reading, ppm", ", ".join(gases)),
        *((name.capitalize(), row[name]) for name in ("verdict", "reason", "action")),
        ("IEEE C57.104", ieee_text(row)),
        *diagnosis_rows(result, row),
    ]
    print_table(row for row in rows if row[1])
