"""Learns how long to wait for a reply."""

from collections import deque

FIRST_DELAY = 0.1  # seconds; assumed of a device until it has been timed, and for as long as nothing is lost
MAX_DELAY = 0.5
_MARGIN = 0.01
_BACK_OFF, _STEADY_WAIT = 1.6, 0.2
_HEAVY_LOSS = 0.25


class Timing:
    """A reply takes its time on the wire, and a delay in the device, the adapter and this computer."""

    def __init__(self) -> None:
        self.pace = 1.0  # of the wire's nominal time; a gateway or an emulator can be faster than its baud rate says
        self._delays: deque[float] = deque(maxlen=32)

    def allowance(self, loss: float, misses: int = 0) -> float:
        """Return the delay to allow for. The more requests are lost, the less it pays to wait for a straggler.

        Each miss lengthens it, so as not to flood a gateway that stalls, but only so far that noise leaves many tries.
        """
        delays = sorted([FIRST_DELAY, *self._delays], reverse=True)
        haste = min(loss / _HEAVY_LOSS, 1)  # from twice the slowest delay, to a little over the upper quartile
        usual = _MARGIN + (2 - 0.75 * haste) * delays[int(haste * len(delays) / 4)]
        return min(usual * _BACK_OFF**misses, max(_STEADY_WAIT, 3 * usual), 2 * MAX_DELAY)

    def note(self, seconds: float, wire: float, *, repeated: bool) -> None:
        """Time a reply. After a repeat it may answer an earlier try, so it says nothing of the wire."""
        if seconds < self.pace * wire and not repeated:
            self.pace = seconds / wire
        self._delays.append(min(max(seconds - self.pace * wire, 0), MAX_DELAY))

    def note_late(self, loss: float) -> None:
        """A reply that came after its request was settled took longer than the allowance."""
        self._delays.append(min(self.allowance(loss), MAX_DELAY))
