"""The options of every command that reads gas data. Each decorator hands the command `reading`, a `ReadOptions`."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Read KEY=VALUE, repeated or joined by commas."""
    pairs = {}
    for value in values:
        parts = value.split(",")
        for part in parts if all("=" in part for part in parts) else [value]:
            key, equals, target = part.partition("=") if option.name == "columns" else part.rpartition("=")
            if not equals and option.name != "units":
                raise click.BadParameter(f"write {option.metavar}, not {part!r}.")
            pairs[key.strip() if option.name == "labels" else _key(key)] = target.strip()
    return pairs


def _key(text: str) -> str:
    """Gases are in capitals, and the longer names of roles in small letters."""
    text = text.strip()
    return text.lower() if text.isalpha() and len(text) > 2 else text.upper()


def _gases(context: click.Context, option: click.Parameter, value: str | None) -> tuple[str, ...]:
    return tuple(map(_key, value.split(","))) if value else ()


_TABLE = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the one with gases]"),
    click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="Such as cp1252 or utf-16."),
    click.option("--header-row", type=click.IntRange(1), metavar="N", help="The header's row.  [default: found]"),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_pairs,
        metavar="WHAT=NAME",
        help="The column (name, number, or nothing for none) of a gas, or of time, transformer, site, label, source,"
        " sample, value, age, built, fluid or compartment.",
    ),
    click.option(
        "--unit",
        "units",
        multiple=True,
        callback=_pairs,
        metavar="[GAS=]UNIT",
        help="ppm, ppb, %, ml/l, or a factor that gives ppm.",
    ),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help='The decimal mark, which settles "1,234".'),
)
_DATES = click.option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order of day, month and year.")
_LABELS = (
    click.option(
        "--label",
        "labels",
        multiple=True,
        callback=_pairs,
        metavar="LABEL=CLASS",
        help="What a label means, as in 1=PD.",
    ),
    click.option("--keep-labels", is_flag=True, help="Take labels as class names, numbers and known words too."),
)
_TRAINING = (
    click.option(
        "--gases", callback=_gases, metavar="H2,CH4,...", help="The gases to train on.  [default: the file's]"
    ),
    click.option(
        "--gaps",
        type=click.Choice(["drop-gas", "drop-rows"]),
        help="What goes when a gas has empty cells.  [default: the rows if they are few, else the gas]",
    ),
)
_GAS_ORDER = click.option(
    "--gases", required=True, callback=_gases, metavar="H2,CH4,...", help="The gases, in the network's order."
)


def _with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*args: object, **values: Any) -> object:
            from dgaforge.trainer.reading import ReadOptions

            given = {field.name: values.pop(field.name) for field in fields(ReadOptions) if field.name in values}
            return command(*args, reading=ReadOptions(**given), **values)

        decorated: Command = run
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


history_options = _with_options(*_TABLE, _DATES)
labelled_options = _with_options(*_TABLE, *_LABELS, *_TRAINING)
importing_options = _with_options(_GAS_ORDER, *_TABLE, *_LABELS)


def print_notes(notes: Iterable[str]) -> None:
    """Say what was read."""
    for note in notes:
        click.echo(note)
