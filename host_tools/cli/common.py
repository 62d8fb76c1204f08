"""Options and terminal output that the commands share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from dgaforge.host_tools.system.shell import command_line
from dgaforge.trainer.progress import Progress

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

model_option = click.option("-m", "--model", "model_path", type=FILE, help="Model file.  [default: the built-in model]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print aligned columns. Cells are plain text, never markup, and wrap between words but are never cut."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    for width in (console.width, 1000) if console.is_terminal else (1000,):
        console.width = width
        with console.capture() as capture:
            console.print(table)
        if "…" not in capture.get():
            break
    for line in capture.get().splitlines():
        click.echo(line.rstrip())


def print_next(*words: object) -> None:
    """Suggest the command to run next."""
    click.echo(f"Next: {command_line(*words)}")


@contextmanager
def progress(description: str) -> Iterator[Progress]:
    """Yield a `report(done, total)` callback that draws a bar while standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
