"""Has a device classify test readings. This traffic touches nothing live."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from dgaforge.codegen.device.fields import join, split
from dgaforge.codegen.device.registers import REGISTERS, readings_per_request, seal
from dgaforge.codegen.integer.reference import Result
from dgaforge.host_tools.link.device import Device, Words
from dgaforge.host_tools.link.health import reset_cause
from dgaforge.host_tools.proof.batches import Batches
from dgaforge.trainer.errors import UnavailableError
from dgaforge.trainer.gases import Ints, Units

_REQUEST, _REPLY = REGISTERS["test_tag"], REGISTERS["test_seal"]
_HEAD = REGISTERS["test_answer"].address - _REPLY.address  # the seal and the count
_SPELLED_OUT = 32  # vectors whose answers are read in full, which proves the registers that hold them


class Tester:
    """The seal is a hash of the question and of every output. Where it is the expected one, so are the outputs, and
    reading them would only double the time. From the first other seal on, each answer is read.
    """

    def __init__(self, device: Device, batches: Batches) -> None:
        self._device = device
        self._batches = batches
        self._tags = count()
        self._seals: set[int] = set()  # of earlier requests, by which a late reply is known
        self._suspect = False
        self._tests: int = device.read("test_count")["test_count"]
        self._counted_at = device.bus.quality.requests  # later requests may be missing from that count

    def classify(self, gas: Units, expected: Result) -> Iterator[Result]:
        """Yield the device's answers a few at a time."""
        words = np.column_stack([expected.class_index.astype(np.int64) << 8 | expected.flags, expected.probability])
        most, done = readings_per_request(gas.shape[1], expected.probability.shape[1]), 0
        while done < len(gas):
            whole = self._suspect or done < _SPELLED_OUT
            size = 4 * gas.shape[1] + 2 * words.shape[1] * whole
            ask = partial(self._ask, gas[done:], words[done:], whole)
            table = np.array(self._batches.send(size, min(most, len(gas) - done), ask), dtype=np.uint16)
            table = table.reshape(-1, words.shape[1])
            done += len(table)
            yield Result(table[:, 1:], (table[:, 0] >> 8).astype(np.uint8), table[:, 0].astype(np.uint8))

    def _ask(self, gas: Units, expected: Ints, whole: bool, readings: int, once: bool) -> Words:
        device, right = self._device, expected[:readings].ravel().tolist()
        sent = [next(self._tags) & 0xFFFF, *split(gas[:readings].ravel().tolist())]
        wanted, requests = seal([*sent, *right]), device.bus.quality.requests
        self._seals.add(wanted)

        def sealed(words: Words) -> bool:
            return join(words[:2]) == [seal([*sent, *words[_HEAD:]])]

        def not_late(words: Words) -> bool:
            return (given := join(words[:2])[0]) == wanted or given not in self._seals

        words: Words = ()
        if not whole:
            head = device.exchange_words(_REQUEST, sent, _REPLY, _HEAD, not_late, once=once)
            words = [*head, *right]
            if not sealed(words):  # a wrong answer, or damage that passed the CRC. Only the answers can tell which
                given = device.read("test_seal", "test_count", "test_answer")
                words = [*split([given["test_seal"]]), given["test_count"], *given["test_answer"][: len(right)]]
                device.bus.quality.damaged += not sealed(words) or words[_HEAD:] == right
        if whole or not sealed(words):
            words = device.exchange_words(_REQUEST, sent, _REPLY, _HEAD + len(right), sealed, once=once)
        self._tests, self._counted_at = self._checked(words[_HEAD - 1]), requests
        self._suspect |= list(words[_HEAD:]) != right
        return words[_HEAD:]

    def _checked(self, tests: int) -> int:
        """The device counts test requests from its start, so a count that goes back reveals a restart."""
        if not self._follows(tests):  # the count is outside the seal, so ask again before believing it
            tests = self._device.read("test_count")["test_count"]
            if not self._follows(tests):
                raise restarted(self._device)
            self._device.bus.quality.damaged += 1
        return tests

    def _follows(self, tests: int) -> bool:
        return 0 < (tests - self._tests) & 0xFFFF <= self._device.bus.quality.requests - self._counted_at


def restarted(device: Device) -> UnavailableError:
    cause = reset_cause(device.read("reset_cause")["reset_cause"])
    return UnavailableError(
        f"The device at {device.connection} restarted during the run (cause: {cause}). "
        "Check its power supply, then run again."
    )
