"""The `dgaforge` command: finds the sub-commands, and turns failures into a message and an exit status."""

import atexit
import gc
import io
import pkgutil
import signal
import sys
import threading
from importlib import import_module

import click

from dgaforge.host_tools.cli import commands
from dgaforge.trainer.errors import DgaError, InputError

# The commands as --help lists them: by job, and in the order of use.
_JOBS = {
    "The whole job": "make",
    "Readings and models": "predict replay train import evaluate paper sample",
    "Code for your own firmware or FPGA": "generate check vectors bitstream",
    "Firmware": "build emulate flash update verify",
    "Devices in the field": "scan status watch log config feed",
}


class _Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, names in _JOBS.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names.split()]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):  # users' names may not fit the terminal's encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        if threading.current_thread() is threading.main_thread():  # end as for Ctrl-C, and so remove scratch files
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        atexit.register(gc.freeze)  # a last search for garbage would hold up the exit by as much as 0.3 s
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe leaves
        except DgaError as error:
            message, status = str(error), error.exit_status
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            status = InputError.exit_status
        click.echo(f"Error: {message}", err=True)
        sys.exit(status)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dgaforge")
def main() -> None:
    """Train dissolved-gas classifiers, generate fixed-point firmware, and prove that it matches Python.

    Start with `dgaforge make`. Exit status: 0 success, 1 a check failed, 2 bad input, 3 no device or tool.
    """


for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for _member in vars(import_module(_module.name)).values():
        if isinstance(_member, click.Command):
            main.add_command(_member)
