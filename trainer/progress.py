"""How long work reports its progress: it calls `progress(done, total)`."""

from collections.abc import Callable

Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    """Report to nobody."""
