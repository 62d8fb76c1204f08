"""Failures that a user can act on. Each carries the exit status of the command line."""


class DgaError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    exit_status: int


class CheckError(DgaError):
    """A check ran and failed."""

    exit_status = 1


class InputError(DgaError, ValueError):
    """A file, an option or a model cannot be used."""

    exit_status = 2


class UnavailableError(DgaError):
    """A device or an external tool is absent, busy or silent."""

    exit_status = 3
