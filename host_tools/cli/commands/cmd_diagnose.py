"""`scan`, `status` and `watch`, which never write to a device."""

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from dgaforge.host_tools.cli.common import json_option, print_json, print_next, print_table, progress
from dgaforge.host_tools.cli.port_options import ADDRESS, BAUD, PARITY, PORT_HELP, base_option, port_options, rts_option
from dgaforge.trainer.errors import CheckError

if TYPE_CHECKING:
    from dgaforge.host_tools.field.status import DeviceStatus, Snapshot
    from dgaforge.host_tools.link.port import Connection


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:  # unlike click's range, this refuses nan
        raise ValueError("give more than 0 seconds, and at most 3600")
    return float(text)


@click.command()
@click.option("--port", required=True, metavar="PORT", help=PORT_HELP)
@click.option("--address", type=ADDRESS, metavar="N", help="Try only this address.")
@click.option("--baud", type=BAUD, metavar="N", help="Try only this baud rate.")
@click.option("--parity", type=PARITY, help="Try only this parity.")
@base_option
@rts_option
@click.option("--all", "every_setting", is_flag=True, help="Go on to the other baud rates and parities after a find.")
@click.option(
    "--listen", type=_seconds, metavar="S", default=2.0, show_default=True, help="Seconds to listen for another master."
)
@click.option(
    "--wait", type=_seconds, metavar="S", default=0.05, show_default=True, help="Seconds to wait for each address."
)
@json_option
def scan(as_json: bool, **options: Any) -> None:
    """Find the devices on a bus, with their line settings, names and verdicts."""
    from dgaforge.host_tools.field import scan as scanning

    with progress("Scanning") as report:
        found = scanning.scan(**options, progress=report)
    if as_json:
        print_json({"devices": [asdict(device) for device in found]})
        return
    rows = []
    for device in found:
        where = device.connection
        line = (where.baud, where.parity) if where.adjustable else "--"
        verdict = ", ".join([device.verdict.verdict if device.verdict else "-", *device.remarks])
        rows.append((where.address, *line, verdict, device.description))
    print_table(rows, ("Address", "Baud", "Parity", "Verdict", "Device"))
    if ours := next((device for device in found if device.identity), None):
        print_next("status", *ours.connection.options())


@click.command()
@port_options
@json_option
def status(connection: "Connection", as_json: bool) -> None:
    """Show a device's identity, health, verdict, counters and line quality.

    The exit status is 1 if the device itself is faulty, whatever its verdict on the transformer.
    """
    from dgaforge.host_tools.field.status import read_status
    from dgaforge.host_tools.link.device import connect

    with connect(connection) as device:
        result = read_status(device)
    if as_json:
        print_json(result.to_json())
    else:
        print_table(_status_rows(result))
    if problems := result.now.health.problems:
        raise CheckError(" ".join(problems))


@click.command()
@port_options
@click.option("--interval", type=_seconds, metavar="S", default=1.0, show_default=True, help="Seconds between polls.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many polls.  [default: at Ctrl-C]")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each change.")
def watch(connection: "Connection", interval: float, count: int | None, as_json: bool) -> None:
    """Show each new reading, with its verdict and reason, as it arrives."""
    from dgaforge.host_tools.field import status as statuses
    from dgaforge.host_tools.link.device import connect

    said: list[str] = []
    with suppress(KeyboardInterrupt), connect(connection) as device:
        for now, restarted in statuses.watch(device, interval, count):
            seen = datetime.now().astimezone()
            if as_json:
                head = {"seen": seen.isoformat(timespec="seconds"), "restarted": restarted}
                click.echo(json.dumps(head | now.to_json()))
                continue
            notes = now.health.problems + now.health.notices
            lines = [f"The device restarted (cause: {now.health.reset_cause})."] * restarted
            for line in [*lines, *(note for note in notes if note not in said), _watch_line(now)]:
                click.echo(f"{seen:%H:%M:%S}  {line}")
            said = notes


def _watch_line(now: "Snapshot") -> str:
    parts = [now.verdict.rows()[0][1]] if now.verdict else []
    parts += [now.reading.gas_words(), f"class {now.reading.class_words()}"] if now.reading else ["no reading yet"]
    return "FORCED " * now.health.commissioning + " | ".join(parts)


def _status_rows(result: "DeviceStatus") -> list[tuple[str, str]]:
    from dgaforge.host_tools.link.health import COUNTERS

    identity, health = result.identity, result.now.health
    rows = [
        ("Device", f"{identity.hardware}, at {result.connection}"),
        ("Model", f"{identity.model}: {', '.join(identity.gases)} to {', '.join(identity.classes)}"),
        *(("Health", text) for text in health.problems or ["healthy: the self-test passes"]),
        *(("Note", text) for text in health.notices),
        *result.now.rows(),
    ]
    if result.clock:
        rows.append(("Clock", result.clock))
    rows.append(("Uptime", f"{timedelta(seconds=health.uptime)}; cause of the last start: {health.reset_cause}"))
    if health.stack_size:
        rows.append(("Stack", f"{health.stack_used:,} of {health.stack_size:,} bytes at the deepest"))
    if identity.has_line_settings:
        rows.append(("Counters", ", ".join(f"{health.counters[name]:,} {words}" for name, words in COUNTERS.items())))
    return [*rows, ("Line", f"{result.line.grade}: {result.line}")]
