"""A simulated RS-485 line between the host and a virtual board, and other makers' slaves to share it with."""

import queue
import random
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import suppress

import serial
from serial import rfc2217


def framed(body):
    """Append the CRC, computed apart from the code under test."""
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return bytes(body) + crc.to_bytes(2, "little")


def intact(frame):
    return len(frame) >= 4 and framed(frame[:-2]) == frame


def register_reply(address, function, words):
    return framed(struct.pack(f">BBB{len(words)}H", address, function, 2 * len(words), *words))


class Slave:
    """Another maker's device. With `chatter`, it also sends replies that look like ours but for the address."""

    def __init__(self, address, registers=None, name=(), chatter=0.0, setting=None):
        self.address, self.name, self.chatter, self.setting = address, name, chatter, setting
        self.registers = dict.fromkeys(range(10), 7) if registers is None else registers
        self.random = random.Random(address)

    def answer(self, frame):
        address, function = frame[:2]
        if address != self.address:
            if function in (3, 23) and self.random.random() < self.chatter:
                return register_reply(self.address, function, [self.random.getrandbits(16) for _ in range(frame[5])])
            return b""
        if function in (3, 4):
            first, count = struct.unpack(">HH", frame[2:6])
            if all(at in self.registers for at in range(first, first + count)):
                return register_reply(address, function, [self.registers[first + at] for at in range(count)])
            return framed([address, function | 0x80, 2])
        if function == 43 and self.name:
            objects = b"".join(bytes([index, len(text)]) + text for index, text in enumerate(self.name))
            return framed(bytes([address, 43, 14, 1, 1, 0, 0, len(self.name)]) + objects)
        return framed([address, function | 0x80, 1])


class Line:
    """Serves `port` on the loopback interface, as a serial-to-Ethernet gateway does.

    `noise` is the share of bytes that are dropped, flipped or delayed, in each direction. `on_request` and `on_reply`
    may replace a whole frame. `baud` paces the bytes, and `latency` adds a USB adapter's delay to each reply.
    With `setting`, a pair of baud rate and parity letter, the gateway speaks RFC 2217 and the board hears only at that.
    """

    def __init__(self, board=None, slaves=(), noise=0.0, echo=False, seed=0, baud=None, latency=0.0, setting=None):
        self.slaves, self.noise, self.echo, self.latency, self.setting = slaves, noise, echo, latency, setting
        self.character_time = 11 / baud if baud else 0
        self.on_request = self.on_reply = lambda frame: frame
        self.requests, self.faults = [], Counter()
        self.cut = False
        self._seed, self._client, self._telnet, self._open = seed, None, None, True
        self._uart = serial.serial_for_url("loop://")  # only holds the settings that the host asks for
        self._board = board and serial.serial_for_url(board, timeout=0.02)
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.05)
        self.port = f"{'rfc2217' if setting else 'socket'}://127.0.0.1:{self._server.getsockname()[1]}"
        self._to_host, self._to_board = queue.Queue(), queue.Queue()
        self._threads = [
            threading.Thread(target=target, args=arguments, daemon=True)
            for target, *arguments in [
                (self._serve,),
                (self._carry, self._to_host, self._write_host, 1),
                *([(self._hear_board,), (self._carry, self._to_board, self._board.write, 2)] if board else []),
            ]
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._open = False
        self.hang_up()
        self._to_host.put(None)
        self._to_board.put(None)
        for thread in self._threads:
            thread.join()
        self._server.close()
        if self._board:
            self._board.close()

    def say(self, data):
        """Put bytes on the line, for the host and the board alike."""
        self._to_host.put(data)
        self._to_board.put(data)

    def hang_up(self):
        with suppress(OSError, AttributeError):
            self._client.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        while self._open:
            with suppress(OSError), self._server.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._client, heard = client, b""
                if self.setting:
                    self._telnet = rfc2217.PortManager(self._uart, client.makefile("wb", buffering=0))
                while self._open and (data := client.recv(4096)):
                    heard += b"".join(self._telnet.filter(data)) if self._telnet else data
                    frames, heard = _split(heard, _request_size)
                    for frame in frames:
                        self._hear_host(frame)

    def _hear_host(self, frame):
        self.requests.append(frame)
        if self.echo:
            self._to_host.put(frame)
        if self.cut or not (frame := self.on_request(frame)):
            return
        setting = (self._uart.baudrate, self._uart.parity)
        if self.setting in (None, setting):
            self._to_board.put(frame)
        for slave in self.slaves:
            if slave.setting in (None, setting) and (reply := slave.answer(frame)):
                self._to_host.put(reply)

    def _hear_board(self):
        heard = b""
        with suppress(OSError):
            while self._open:
                frames, heard = _split(heard + self._board.read(max(self._board.in_waiting, 1)), _reply_size)
                for frame in frames:
                    time.sleep(self.latency + (len(frame) + 3.5) * self.character_time)
                    self._to_host.put(self.on_reply(frame))

    def _write_host(self, data):
        if self._client:
            self._client.sendall(b"".join(self._telnet.escape(data)) if self._telnet else data)

    def _carry(self, source, write, direction):
        """Pass frames on in order, with the faults of a bad line."""
        chance = random.Random(self._seed * 3 + direction)
        while (frame := source.get()) is not None:
            with suppress(OSError):
                if source is self._to_board:
                    time.sleep(len(frame) * self.character_time)
                pending = bytearray()
                for byte in frame:
                    fault = chance.choice(["dropped", "flipped", "delayed"]) if chance.random() < self.noise else None
                    self.faults[fault] += 1
                    if fault == "delayed":  # now and then for longer than the host waits
                        write(pending)
                        pending = bytearray()
                        time.sleep(chance.uniform(0.05, 0.15) if chance.random() < 0.02 else chance.uniform(0, 0.01))
                    if fault != "dropped":
                        pending.append(byte ^ (1 << chance.randrange(8) if fault == "flipped" else 0))
                write(pending)


def _request_size(data):
    return {16: 9 + data[6], 23: 13 + data[min(10, len(data) - 1)], 43: 7}.get(data[1], 8) if len(data) >= 7 else 7


def _reply_size(data):
    if data[1] == 43:
        return next((size for size in range(10, len(data) + 1) if intact(data[:size])), len(data) + 1)
    return 5 if data[1] & 0x80 else 8 if data[1] in (6, 8, 16) else 5 + data[2]


def _split(data, size_of):
    frames = []
    while len(data) >= 5 and len(data) >= (size := size_of(data)):
        frames.append(data[:size])
        data = data[size:]
    return frames, data
