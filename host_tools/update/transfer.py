"""The requests that put an image into a device's spare slot, and those that steer its update."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from dgaforge.codegen.device.fields import join, split
from dgaforge.codegen.device.registers import REGISTERS, UNLOCK_KEY, seal
from dgaforge.codegen.device.update_registers import CHUNK_SIZE, CHUNK_UNIT, UPDATE_STATE, Command
from dgaforge.host_tools.link.bus import LineError, RefusedError
from dgaforge.host_tools.link.device import Device, Words
from dgaforge.host_tools.update.offer import Offer

_SMALLEST_CHUNK = 4 * CHUNK_UNIT  # below this, a shorter request gains less than its framing costs


@dataclass(frozen=True)
class Standing:
    """The device's `update_` registers."""

    phase: int
    outcome: int
    tag: int
    received: int
    room: int
    release: int


def read_standing(device: Device) -> Standing:
    values = device.read(*(register.name for register in UPDATE_STATE.registers))
    return Standing(**{name.removeprefix("update_"): value for name, value in values.items()})


def order(device: Device, command: Command, offer: Offer) -> None:
    """Give a command. Only the device's standing tells what came of it, since a restart may swallow the reply."""
    device.write(unlock=UNLOCK_KEY)
    with suppress(RefusedError):
        device.write(update_command=command, update_image=offer.tag, update_size=len(offer.data))
    if command not in (Command.INSTALL, Command.REJECT):  # after which it restarts, and so locks itself
        device.write(unlock=0)


def chunk_words(offer: Offer, offset: int, size: int) -> list[int]:
    """Return a write from `update_seal` on."""
    data = offer.data[offset : offset + size]
    words = [*split([offset]), *(int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2))]
    return [*split([seal([*split([offer.tag]), *words])]), *words]


def send(device: Device, offer: Offer, offset: int) -> Iterator[int]:
    """Send the image from `offset` on, and yield the bytes that the device holds. Chunks shrink on a bad line."""
    quality, size = device.bus.quality, CHUNK_SIZE
    while offset < len(offer.data):
        repeats = quality.repeats
        try:
            offset = _send_chunk(device, offer, offset, size)
        except LineError:
            if size == _SMALLEST_CHUNK:
                raise
        else:
            yield offset
        wanted = size + CHUNK_UNIT if quality.repeats == repeats else size * 3 // 4
        size = min(max(wanted - wanted % CHUNK_UNIT, _SMALLEST_CHUNK), CHUNK_SIZE)


def _send_chunk(device: Device, offer: Offer, offset: int, size: int) -> int:
    """The device says where it stands, which after a power cut is further back. A late reply says `offset`."""

    def moved(words: Words) -> bool:
        [held] = join(words)
        return held != offset and held <= len(offer.data) and held % CHUNK_UNIT == 0

    target, source = REGISTERS["update_seal"], REGISTERS["update_received"]
    words = chunk_words(offer, offset, size)
    return join(device.exchange_words(target, words, source, source.size, moved, once=size > _SMALLEST_CHUNK))[0]
