"""Has a device classify test readings. This traffic touches nothing live."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from dgaforge.codegen.device.fields import join, split
from dgaforge.codegen.device.registers import REGISTERS, readings_per_request, seal
from dgaforge.codegen.integer.reference import Result
from dgaforge.host_tools.link.bus import LineError
from dgaforge.host_tools.link.device import Device, Words
from dgaforge.host_tools.link.health import reset_cause
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.gases import Units

_REQUEST, _REPLY = REGISTERS["test_tag"], REGISTERS["test_seal"]
_HEAD = REGISTERS["test_answer"].address - _REPLY.address  # the seal and the count
# A request carries one more reading for every so many in a row that needed no repeat.
_GROWTH = 3
_LONGEST = 0.5  # seconds on the wire, so that a cut cable shows soon at any baud rate


class Tester:
    def __init__(self, device: Device, class_count: int) -> None:
        self._device = device
        self._width = 1 + class_count
        self._tags = count()
        self._tests: int = device.read("test_count")["test_count"]
        self._counted_at = device.bus.quality.requests  # later requests may be missing from that count

    def classify(self, gas: Units) -> Iterator[Result]:
        """Yield the answers a few at a time: many on a good line, where they are faster, and one on a bad line."""
        most = readings_per_request(gas.shape[1], self._width - 1)
        if seconds := (4 * gas.shape[1] + 2 * self._width) * self._device.bus.port.character_time:
            most = max(min(most, int(_LONGEST / seconds)), 1)
        quality, done, clean = self._device.bus.quality, 0, 0
        while done < len(gas):
            batch, repeats = gas[done : done + min(1 + clean // _GROWTH, most)], quality.repeats
            try:
                answers = self._ask(batch)
            except LineError:
                if len(batch) == 1:
                    raise
            else:
                done += len(batch)
                yield answers
            clean = clean + 1 if quality.repeats == repeats else 0

    def _ask(self, gas: Units) -> Result:
        sent = [next(self._tags) & 0xFFFF, *split(gas.ravel().tolist())]

        def sealed(words: Words) -> bool:
            return join(words[:2]) == [seal([*sent, *words[_HEAD:]])]

        size, requests = _HEAD + len(gas) * self._width, self._device.bus.quality.requests
        words = self._device.exchange_words(_REQUEST, sent, _REPLY, size, sealed, once=len(gas) > 1)
        self._tests, self._counted_at = self._checked(words[_HEAD - 1]), requests
        table = np.array(words[_HEAD:], dtype=np.uint16).reshape(len(gas), self._width)
        return Result(table[:, 1:], (table[:, 0] >> 8).astype(np.uint8), table[:, 0].astype(np.uint8))

    def _checked(self, tests: int) -> int:
        """The device counts test requests from its start, so a count that goes back reveals a restart."""
        if not self._follows(tests):  # the count is outside the seal, so ask again before believing it
            values = self._device.read("test_count", "reset_cause")
            tests = values["test_count"]
            if not self._follows(tests):
                raise UnavailableError(
                    f"The device at {self._device.connection} restarted during the run "
                    f"(cause: {reset_cause(values['reset_cause'])}). Check its power supply, then run again."
                )
        return tests

    def _follows(self, tests: int) -> bool:
        return 0 < (tests - self._tests) & 0xFFFF <= self._device.bus.quality.requests - self._counted_at
