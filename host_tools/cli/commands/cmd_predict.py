"""`dgaforge predict`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, model_option, print_json, print_table
from dgaforge.host_tools.cli.reading_options import print_notes, reading_options
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.report.summaries import NORMAL_CAUTION
from dgaforge.host_tools.system.files import refuse_overwrite

if TYPE_CHECKING:
    from dgaforge.host_tools.predict import Prediction
    from dgaforge.trainer.reading import ReadOptions

SHOWN = 30


@click.command()
@click.argument("data", nargs=-1, required=True, metavar="DATA")
@model_option
@click.option("-o", "--output", type=FILE, help="CSV file for every reading's answers.")
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A verdict's limit: watch_h2=120.")
@report_option
@json_option
@reading_options
def predict(
    data: tuple[str, ...],
    model_path: Path | None,
    output: Path | None,
    assignments: tuple[str, ...],
    report_path: Path | None,
    as_json: bool,
    reading: "ReadOptions",
) -> None:
    """Diagnose the readings in a file, or one typed reading.

    \b
    dgaforge predict lab.xlsx -o answers.csv
    dgaforge predict H2=290 CH4=80 C2H6=20 C2H4=140 C2H2=480
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.codegen.monitor.settings import DEFAULTS, parse_settings
    from dgaforge.host_tools import predict as diagnosis

    path = Path(data[0])
    typed = bool({*"=<>≤≥"} & {*" ".join(data[:2])}) and not path.suffix[1:].isalpha() and not path.exists()
    if len(data) > 1 and not typed:
        raise click.UsageError("Give one file, or one reading as H2=290 CH4=80 ... Quote a name with spaces.")
    refuse_overwrite(output, path, model_path)
    model, settings = load_model(model_path), {**DEFAULTS, **parse_settings(assignments)}
    if typed:
        result = diagnosis.predict_typed(" ".join(data), model, reading, settings)
    else:
        result = diagnosis.predict(path, model, reading, settings)
    if output:
        result.write_csv(output)
    if report_path:
        from dgaforge.host_tools.report.prediction import prediction_page

        prediction_page(result).write(report_path)
    if as_json:
        print_json(_as_json(result, output))
        return
    if typed:
        _print_one(result)
    else:
        print_notes(result.notes)
        _print_many(result, output)
    for written in filter(None, (output, report_path)):
        click.echo(f"Wrote {written}.")
    if not typed and not report_path:
        click.echo("--report FILE.html ranks the readings by concern, and draws them.")


def _as_json(result: "Prediction", output: Path | None) -> dict[str, object]:
    fleet = result.fleet()
    return {
        "model": result.model.identity,
        "readings": len(result.readings),
        "notes": result.notes,
        "verdicts": result.verdicts(),
        "transformers": None if fleet is None else fleet.to_dicts(),
        "output": output and str(output),
        "rows": None
        if output
        else [
            {"row": row, **answers}
            for row, answers in zip(result.readings.rows.tolist(), result.answers.iter_rows(named=True), strict=True)
        ],
    }


def _print_one(result: "Prediction") -> None:
    from dgaforge.trainer.classes import describe
    from dgaforge.trainer.classical import TITLES

    answers = result.answers.row(0, named=True)
    name = answers["class"]
    rows = [
        ("Reading, ppm", ", ".join(f"{gas} {ppm[0]:g}" for gas, ppm in result.readings.ppm.items())),
        ("Verdict", answers["verdict"]),
        ("Class", name and ": ".join(dict.fromkeys([name, describe(name)]))),
        ("Probabilities", name and ", ".join(f"{each} {answers[f'p_{each}']:.3f}" for each in result.model.classes)),
        ("Remark", answers["remark"]),
        *((title, answers[method]) for method, title in TITLES.items()),
    ]
    print_table(row for row in rows if row[1])
    _print_caution(result)


def _print_many(result: "Prediction", output: Path | None) -> None:
    from dgaforge.trainer.wording import printable

    readings, fleet = result.readings, result.fleet()
    if not output:
        rows = []
        for index, answers in enumerate(result.answers.head(SHOWN).iter_rows(named=True)):
            name = answers["class"]
            gases = (f"{readings.ppm[gas][index]:g}".replace("nan", "-") for gas in result.model.gases)
            methods = (answers[key] or "" for key in ("duval_triangle_1", "iec_60599", "remark"))
            probability = f"{answers[f'p_{name}']:.2f}" if name else ""
            rows.append((readings.rows[index], *gases, answers["verdict"], name or "", probability, *methods))
        click.echo()
        print_table(rows, (readings.noun, *result.model.gases, "verdict", "class", "p", "Duval", "IEC", "remark"))
        if len(readings) > SHOWN:
            click.echo(f"... and {len(readings) - SHOWN:,} more. -o FILE.csv writes them all.")
    if fleet is not None and 1 < len(fleet) < len(readings):
        click.echo()
        groups = fleet.head(SHOWN).iter_rows()
        print_table(
            ((printable(unit) or "(no name)", *counts, ", ".join(names)) for unit, *counts, names in groups),
            fleet.columns,
        )
        if len(fleet) > SHOWN:
            click.echo(f"... and {len(fleet) - SHOWN:,} more transformers. --json lists them all.")
    click.echo(
        "\nVerdicts: " + ", ".join(f"{count:,} {name}" for name, count in result.verdicts().items() if count) + "."
    )
    _print_caution(result)


def _print_caution(result: "Prediction") -> None:
    if result.verdicts()["normal"]:
        click.echo(NORMAL_CAUTION)
