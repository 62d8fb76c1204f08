"""Sizes requests to suit the line: long ones are faster while it is good, and short ones get through noise."""

import math
from collections.abc import Callable
from typing import TypeVar

from dgaforge.host_tools.link.bus import Bus, LineError

Reply = TypeVar("Reply")

_FRAMING = 30  # bytes of a request and its reply, besides the items
_TURNAROUND = 40  # what the pauses and an adapter's delay cost, in bytes
_LONGEST = 0.5  # seconds on the wire, so that a cut cable shows soon at any baud rate
_MEMORY = 0.85  # the weight that the requests so far keep at each new one
_PATIENCE = 4  # losses in a row, after which one item is sent until it is answered or the line is given up


class Batches:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._answered, self._tries, self._bytes = 0.5, 1.0, 50.0  # a bad line, until it has shown itself good

    def send(self, item_size: int, most: int, ask: Callable[[int, bool], Reply]) -> Reply:
        """Return the reply of `ask(count, once)`, for up to `most` items of so many bytes.

        With `once`, it is not to repeat a lost request, since a shorter one may do better.
        """
        quality, lost = self._bus.quality, 0
        while True:
            count = 1 if lost == _PATIENCE else self._best(item_size, most)
            requests, repeats = quality.requests, quality.repeats
            try:
                return ask(count, count > 1)
            except LineError:
                if count == 1:
                    raise
                lost += 1
            finally:
                tries = max(quality.requests - requests, 1)
                self._answered = _MEMORY * self._answered + max(tries - (quality.repeats - repeats), 0)
                self._tries = _MEMORY * self._tries + tries
                self._bytes = _MEMORY * self._bytes + tries * (_FRAMING + count * item_size)

    def _best(self, item_size: int, most: int) -> int:
        """Return the count that gets the most items through in a given time."""
        if seconds := item_size * self._bus.port.character_time:
            most = max(min(most, int(_LONGEST / seconds)), 1)

        def rate(count: int) -> float:
            size = _FRAMING + count * item_size
            return (
                count * math.pow(self._answered / self._tries, size * self._tries / self._bytes) / (size + _TURNAROUND)
            )

        return max(range(1, most + 1), key=rate)
