"""The options of every command that talks to a device."""

from collections.abc import Callable
from functools import wraps

import click

Command = Callable[..., None]

PORT_HELP = "COM3 or /dev/ttyUSB0; tcp://HOST:PORT for Modbus TCP; or a pyserial URL, such as socket://HOST:PORT."
ADDRESS = click.IntRange(1, 247)
BAUD = click.IntRange(300, 4_000_000)


class _Parity(click.Choice[str]):
    """Takes the word, or the letter as in 8E1."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> str:
        words = {word[0]: word for word in self.choices}
        return super().convert(words.get(str(value).lower(), value), param, ctx)


PARITY = _Parity(["none", "even", "odd"], case_sensitive=False)


def base_address(text: str) -> int:
    from dgaforge.codegen.device.registers import REGISTERS

    highest = 0x10000 - REGISTERS["log_entries"].end  # the last register that firmware of every release has
    base = int(text, 16 if text.lower().startswith("0x") else 10)
    if not 0 <= base <= highest:
        raise ValueError(f"the base address must be from 0 to {highest}")
    return base


base_option = click.option(
    "--base", type=base_address, metavar="N", help="Address of the first register.  [default: 0, else any round number]"
)
rts_option = click.option("--rts", is_flag=True, help="Raise RTS while sending, for a converter that needs it.")


def _connection_options(*, required: bool) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @click.option("--port", required=required, metavar="PORT", help=PORT_HELP)
        @click.option("--address", type=ADDRESS, metavar="N", default=1, show_default=True, help="Modbus address.")
        @click.option("--baud", type=BAUD, metavar="N", default=19200, show_default=True, help="Bits per second.")
        @click.option("--parity", type=PARITY, default="even", help="[default: even; none on a pseudo-terminal]")
        @base_option
        @rts_option
        @wraps(command)
        def with_connection(
            port: str | None, address: int, baud: int, parity: str, base: int | None, rts: bool, **others: object
        ) -> None:
            from dgaforge.host_tools.link.port import Connection

            command(connection=None if port is None else Connection(port, address, baud, parity, base, rts), **others)

        return with_connection

    return decorate


# Each hands the command one argument, `connection`. With the second it is None unless --port is given.
port_options = _connection_options(required=True)
optional_port_options = _connection_options(required=False)
