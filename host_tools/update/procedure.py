"""Updates a device over its line: sends the image, verifies it while it is on trial, and only then confirms it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from dgaforge.codegen.device.registers import UNLOCK_KEY, Feature, Status
from dgaforge.codegen.device.update_registers import (
    REASONS,
    TRIAL_SECONDS,
    Command,
    Outcome,
    Phase,
    event_words,
    release_text,
)
from dgaforge.host_tools.firmware.manifest import Build, load_build
from dgaforge.host_tools.link.bus import RefusedError
from dgaforge.host_tools.link.device import Device, ForeignDeviceError, connect
from dgaforge.host_tools.link.identity import printable
from dgaforge.host_tools.link.port import Connection, ConnectionSource
from dgaforge.host_tools.proof.verification import Verification
from dgaforge.host_tools.proof.verify import COUNT, verify
from dgaforge.host_tools.update.offer import Offer, load_offer
from dgaforge.host_tools.update.transfer import Standing, order, read_standing, send
from dgaforge.trainer.errors import CheckError, InputError, UnavailableError
from dgaforge.trainer.progress import Progress, silent

PATIENCE = 40.0  # seconds without headway; enough to install an image, let it hang, and restore the old one
_PAUSE = 0.2  # seconds before the next try
_ANSWERS_TO_BEGIN = (Outcome.NONE, Outcome.TOO_LARGE, Outcome.FLASH_FAILED)
_VERIFICATIONS = 3  # the most that a bad line may cut short


@dataclass
class Update:
    """What became of an image. `seconds` ends where `verification` begins, which is None if the image never ran."""

    build: Build
    connection: Connection
    tag: int
    size: int
    release: int
    old_release: int | None = None  # not known if the new image was already on trial
    resumed_at: int = 0  # bytes that the device already held
    outcome: int = Outcome.NONE
    seconds: float = 0.0
    verification: Verification | None = None

    @property
    def installed(self) -> bool:
        return self.outcome == Outcome.INSTALLED

    @property
    def passed(self) -> bool:
        return self.installed

    @property
    def conclusion(self) -> str:
        words = f"On the device at {self.connection}, {event_words(self.outcome, self.release, self.tag)}."
        if self.installed:
            return f"{words} It runs model {self.build.identity}."
        why = f" {self.verification.conclusion}" if self.verification and self.outcome == Outcome.REJECTED else ""
        return f"{words}{why} The device runs the firmware that it had."

    def require(self) -> None:
        """Raise unless the new firmware is there to stay."""
        if not self.installed:
            raise CheckError(self.conclusion)

    def to_json(self) -> dict[str, Any]:
        return {
            "installed": self.installed,
            "outcome": {code.value: code.name.lower() for code in Outcome}.get(self.outcome, str(self.outcome)),
            "conclusion": self.conclusion,
            "board": self.build.board_name,
            "model": self.build.identity,
            "image": f"{self.tag:08x}",
            "bytes": self.size,
            "resumed_at": self.resumed_at,
            "release": release_text(self.release),
            "old_release": None if self.old_release is None else release_text(self.old_release),
            "seconds": self.seconds,
            "verification": self.verification and self.verification.to_json(),
        }


def update(
    folder: str | PathLike[str],
    connection: ConnectionSource,
    *,
    image: str | PathLike[str] | None = None,
    checked: bool = True,
    count: int = COUNT,
    progress: Progress = silent,
) -> Update:
    """Send the folder's `update.bin`, or `image`, and keep it if it verifies on `count` vectors.

    After a break, the same call goes on from where the device stands. Unless `checked`, the image is sent whatever it
    holds, and the device alone judges it. The result records a refusal or a roll-back, and its `require` raises it.
    """
    if count < 1:
        raise InputError(f"An update needs at least one vector to verify with, not {count}.")
    build = load_build(Path(folder))
    offer = load_offer(build, None if image is None else Path(image), checked=checked)
    _ = build.model  # a folder that cannot be verified is refused before the device is touched
    connection = Connection.of(connection)
    return _Run(build, offer, connection, count, progress).finish(checked)


class _Run:
    """Each step starts from what the device says, so any of them may be cut short and tried again."""

    def __init__(self, build: Build, offer: Offer, connection: Connection, count: int, progress: Progress) -> None:
        self._build, self._offer, self._count, self._progress = build, offer, count, progress
        self._connection = connection.suited(build.board.parities, build.base)
        self._bases = dict.fromkeys([self._connection.base, build.base, None])  # the old firmware's may differ
        self._result = Update(build, connection, offer.tag, len(offer.data), offer.release)
        self._began = self._headway = time.monotonic()
        self._furthest = self._verifications = 0
        self._offered = False
        self._clock_lead: float | None = None  # of the device's clock over `time.monotonic`, if it is set

    def finish(self, checked: bool) -> Update:
        with self._reach() as device:
            self._survey(device, checked)
        while self._result.outcome == Outcome.NONE:
            trouble = "The device does not follow its commands."
            try:
                with self._reach() as device:
                    untested = self._advance(device)
                if untested:
                    self._verify()
            except (UnavailableError, RefusedError) as error:
                trouble = str(error)
                time.sleep(_PAUSE)
            if self._result.outcome == Outcome.NONE and time.monotonic() - self._headway > PATIENCE:
                raise self._interrupted(trouble)
        return self._result

    @contextmanager
    def _reach(self) -> Iterator[Device]:
        with ExitStack() as stack:
            for base in self._bases:
                try:
                    device = stack.enter_context(connect(replace(self._connection, base=base)))
                    break
                except ForeignDeviceError:
                    if base is None:
                        raise
            self._result.connection = device.connection
            yield device

    def _survey(self, device: Device, checked: bool) -> None:
        """Spare the device a restart for an image that it is sure to refuse."""
        where, offer, values = device.connection, self._offer, device.read("features", "status", "board")
        if not values["features"] & Feature.UPDATE:
            raise InputError(
                f"The device at {where} has no boot loader, so it takes no updates. "
                "Put a build with --key on it once, with dgaforge flash."
            )
        standing = read_standing(device)
        if standing.phase == Phase.TRIAL and standing.tag != offer.tag:
            raise UnavailableError(
                f"The device at {where} has another image on trial. Finish that update, "
                f"or wait {TRIAL_SECONDS} s for the old firmware to return."
            )
        board, running = printable(values["board"]), release_text(standing.release)
        objections = {
            f"{REASONS[Outcome.OTHER_BOARD]}. The device is a {board}": board != self._build.board_name,
            f"{REASONS[Outcome.OLDER_RELEASE]} than the device's {running}": offer.release < standing.release,
            f"{REASONS[Outcome.TOO_LARGE]} for the device's {standing.room:,} bytes": len(offer.data) > standing.room,
        }
        for objection, holds in objections.items():
            if holds and checked:
                raise InputError(f"The image of {self._build.folder} was not sent to {where}: {objection}.")
        under_way = standing.phase in (Phase.RECEIVING, Phase.TRIAL) and standing.received <= len(offer.data)
        if standing.tag == offer.tag and under_way:
            self._offered = True
            self._result.resumed_at = standing.received if standing.phase == Phase.RECEIVING else len(offer.data)
        self._result.old_release = None if standing.phase == Phase.TRIAL else standing.release
        if not values["status"] & Status.CLOCK_NOT_SET:
            self._clock_lead = device.read("clock")["clock"] + 0.5 - time.monotonic()

    def _advance(self, device: Device) -> bool:
        """Take the next step. Return whether that is to verify, which needs the port for itself."""
        result, standing = self._result, read_standing(device)
        self._restore_clock(device)
        if not self._offered:
            order(device, Command.BEGIN, self._offer)
            standing = read_standing(device)
            self._offered = standing.tag == self._offer.tag and standing.outcome in _ANSWERS_TO_BEGIN
            if not self._offered:
                return False
        if standing.tag != self._offer.tag:
            raise CheckError(f"Another master has started an update of its own on the device at {device.connection}.")
        if standing.phase == Phase.RECEIVING:
            self._send(device, standing)
        elif standing.phase == Phase.TRIAL:
            if not result.verification or result.verification.outcome == "interrupted":
                return True
            order(device, Command.CONFIRM if result.verification.passed else Command.REJECT, self._offer)
        elif standing.phase == Phase.IDLE:
            result.outcome = standing.outcome
            result.seconds = result.seconds or self._elapsed()
        return False

    def _send(self, device: Device, standing: Standing) -> None:
        for held in send(device, self._offer, standing.received):
            self._progress(held, len(self._offer.data) + self._count)
            if held > self._furthest:
                self._furthest, self._headway = held, time.monotonic()
            elif time.monotonic() - self._headway > PATIENCE:
                return
        order(device, Command.INSTALL, self._offer)

    def _verify(self) -> None:
        result, size = self._result, len(self._offer.data)
        if result.verification and self._verifications == _VERIFICATIONS:
            self._headway = -PATIENCE
            raise UnavailableError(result.verification.conclusion)
        self._verifications += 1
        result.seconds = result.seconds or self._elapsed()
        result.verification = verify(
            self._build,
            result.connection,
            count=self._count,
            progress=lambda done, total: self._progress(size + done * self._count // total, size + self._count),
        )
        self._headway = time.monotonic()

    def _restore_clock(self, device: Device) -> None:
        """A restart stops the device's clock."""
        if self._clock_lead is not None and device.read("status")["status"] & Status.CLOCK_NOT_SET:
            device.write(unlock=UNLOCK_KEY)
            device.write(clock=int(self._clock_lead + time.monotonic()))
            device.write(unlock=0)

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def _interrupted(self, trouble: str) -> UnavailableError:
        size = len(self._offer.data)
        held = max(self._furthest, self._result.resumed_at)
        if held < size:
            where = f"The device holds {held:,} of {size:,} bytes, and keeps its old firmware."
        else:
            where = f"Unless the image was confirmed, the old firmware returns within {TRIAL_SECONDS} s."
        return UnavailableError(f"{trouble} The update broke off. {where} Run the same command again to go on.")
