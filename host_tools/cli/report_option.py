"""The `--report` option."""

from collections.abc import Iterator
from functools import wraps
from os.path import realpath
from pathlib import Path
from typing import Any

import click

from dgaforge.host_tools.cli.common import FILE
from dgaforge.host_tools.cli.reading_options import Command
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.errors import InputError


def report_option(command: Command) -> Command:
    """Hand the command `report_path`, once it is sure to take the place of no other file that the command names."""

    @wraps(command)
    def run(*args: object, report_path: Path | None, **values: Any) -> object:
        if report_path:
            if report_path.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"A report is a web page, which a browser prints. Name it {report_path.stem}.html.")
            others = list(_paths(tuple(values.values())))
            if any(realpath(report_path) == realpath(path) for path in others):
                raise InputError(f"{report_path} is named twice in this command. Give the report another name.")
            refuse_overwrite(report_path, *others)
        return command(*args, report_path=report_path, **values)

    option = click.option("--report", "report_path", type=FILE, metavar="FILE.html", help="Write a report as one page.")
    return option(run)


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, str | Path):
        yield Path(value)
    elif isinstance(value, tuple):
        for each in value:
            yield from _paths(each)
