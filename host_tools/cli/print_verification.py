"""Prints a verification, for each command that ends in one."""

from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import print_table
from dgaforge.host_tools.report.summaries import check_rows

if TYPE_CHECKING:
    from dgaforge.host_tools.proof.verification import Verification

SHOWN_MISMATCHES = 3


def print_verification(result: "Verification") -> None:
    """Print the evidence. The conclusion of a run that did not pass is left to `result.require()`."""
    if result.identity is None:
        return
    print_table(check_rows(result))
    for notice in result.notices:
        click.echo(notice)
    for wrong in result.mismatches[:SHOWN_MISMATCHES]:
        click.echo(f"\n{wrong}")
    if result.wrong_step:
        click.echo(f"\n{result.wrong_step}")
    if result.passed:
        click.echo(f"Verified in {result.seconds:.1f} s. {result.conclusion}")
