"""Takes a device's monitor through trials, on its scratch state. This traffic touches nothing live."""

from functools import partial
from itertools import accumulate
from typing import NamedTuple

from dgaforge.codegen.device.fields import join
from dgaforge.codegen.device.registers import REGISTERS, Feature, seal
from dgaforge.codegen.monitor.rule import RULE_VERSION
from dgaforge.codegen.trials.answers import FIELDS, Trial
from dgaforge.host_tools.link.bus import LineError
from dgaforge.host_tools.link.device import Device, Words
from dgaforge.host_tools.proof.batches import Batches
from dgaforge.host_tools.proof.findings import features
from dgaforge.host_tools.proof.tester import restarted
from dgaforge.host_tools.vectors.mismatches import WrongStep

_REQUEST, _REPLY = REGISTERS["trial_at"], REGISTERS["trial_done"]
_NAMES = ("trial_done", "trial_heard", "trial_digest")
_MOST = REGISTERS["trial_data"].count
_GROUP = 4  # words to an item of a batch
_ATTEMPTS = 20  # at a trial whose start is lost, or whose scratch state another master takes


class _Progress(NamedTuple):
    done: int
    heard: int
    digest: int


def why_not_the_monitor(device: Device) -> str:
    """Return why the reference cannot speak for this device's monitor, or else nothing."""
    has = features(device)
    if Feature.MONITOR not in has:
        return "this board's firmware has none"
    if Feature.TRIALS not in has:
        return "the device has the alarm rule of dgaforge 0.1.0; build and flash it again for today's"
    if (version := device.read("rule_version")["rule_version"]) != RULE_VERSION:
        return f"the device has version {version} of the alarm rule, and this dgaforge has version {RULE_VERSION}"
    return ""


def trial_request(at: int, words: list[int]) -> list[int]:
    """Return what to write from `trial_at` on."""
    return [at, seal(words, at) & 0xFFFF, *words]


class MonitorTester:
    """The device hashes the words that it heard apart from its answers, so a line fault is never a wrong answer."""

    def __init__(self, device: Device, batches: Batches) -> None:
        self._device = device
        self._batches = batches

    def matches(self, trial: Trial) -> bool:
        words = [word for action in trial.words for word in action]
        return self._feed(words, 0, trial.digests[-1]) == trial.digests[-1]

    def find_wrong_step(self, trial: Trial, command: str) -> WrongStep | None:
        """Go through the trial again, one step at a time."""
        words: list[int] = []
        for row, (action, digest) in enumerate(zip(trial.words, trial.digests, strict=True)):
            start, words = len(words), words + action
            if self._feed(words, start, digest) != digest:
                answers = join(self._device.read("trial_data")["trial_data"][: 2 * len(FIELDS)])
                return WrongStep.at(trial, row, answers, command)
        return None

    def _feed(self, words: list[int], at: int, wanted: int) -> int:
        """Send the words from `at` on, and return the device's digest after the last."""
        heard = list(accumulate(words, lambda so_far, word: seal([word], so_far), initial=seal([])))
        attempts = 0
        while attempts < _ATTEMPTS:
            most = -(-min(_MOST, len(words) - at) // _GROUP)
            reply = self._batches.send(2 * _GROUP, most, partial(self._send, words, at))
            last = reply.done == len(words)
            if not self._fits(reply, heard) or reply.done <= at or (last and reply.digest != wanted):
                doubted, reply = reply, _Progress(*self._device.read(*_NAMES).values())
                self._device.bus.quality.damaged += reply != doubted  # or it was late
            if at and not reply.done and not reply.heard:
                raise restarted(self._device)
            if not self._fits(reply, heard):
                self._device.bus.quality.damaged += 1
                at, attempts = 0, attempts + 1
            elif reply.done == len(words):
                return reply.digest
            else:  # this goes back, if a late reply to a longer start had put `at` ahead of the device
                at, attempts = reply.done, attempts + (reply.done <= at)
        raise LineError(f"The device at {self._device.connection} does not hear the monitor's test as it was sent.")

    @staticmethod
    def _fits(reply: _Progress, heard: list[int]) -> bool:
        return reply.done < len(heard) and reply.heard == heard[reply.done]

    def _send(self, words: list[int], at: int, groups: int, once: bool) -> _Progress:
        def current(reply: Words) -> bool:
            return not 0 < reply[0] == at

        size = REGISTERS[_NAMES[-1]].end - _REPLY.address
        sent = trial_request(at, words[at : at + min(groups * _GROUP, _MOST)])
        done, *rest = self._device.exchange_words(_REQUEST, sent, _REPLY, size, current, once=once)
        return _Progress(done, *join(rest))
