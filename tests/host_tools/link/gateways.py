"""A gateway that converts Modbus TCP to RTU, written apart from the code under test."""

import socket
import struct
import threading
import time
from contextlib import suppress

import serial

from tests.host_tools.link.lines import framed, intact


class TcpGateway:
    """Serves one request at a time on the loopback interface, to a virtual board at address 1 and to `slaves`.

    `on_silence` is the exception that it reports when no device answers, or None to say nothing. With `forgetful`, it
    closes the connection after each reply. Each request takes `delay` seconds, and its time on a line of `baud`, and
    one that no device answers takes `timeout` more. Replies leave in pieces of `piece` bytes. It passes on only
    `functions`, if given, and answers the others with the exception `on_other`, or not at all.
    """

    delay, baud, timeout, piece, functions, on_other = 0.0, None, 0.0, 512, None, 1

    def __init__(self, board=None, slaves=(), on_silence=11, forgetful=False, **habits):
        self.slaves, self.on_silence, self.forgetful = slaves, on_silence, forgetful
        vars(self).update(habits)
        self.requests, self._open = [], True
        self._board = board and serial.serial_for_url(board, timeout=1)
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.05)
        self.port = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._open = False
        self._thread.join()
        self._server.close()
        if self._board:
            self._board.close()

    def _serve(self):
        while self._open:
            with suppress(OSError), self._server.accept()[0] as client, client.makefile("rb") as stream:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while len(header := stream.read(6)) == 6:
                    transaction, protocol, size = struct.unpack(">HHH", header)
                    assert protocol == 0
                    if reply := self._forward(stream.read(size)):
                        reply = struct.pack(">HHH", transaction, 0, len(reply)) + reply
                        for at in range(0, len(reply), self.piece):
                            time.sleep(0.002 if at else 0)
                            client.sendall(reply[at : at + self.piece])
                    if self.forgetful:
                        break

    def _forward(self, request):
        self.requests.append(request)
        if self.functions and request[1] not in self.functions:
            return self.on_other and bytes([request[0], request[1] | 0x80, self.on_other])
        reply = b"".join(slave.answer(framed(request)) for slave in self.slaves)
        if self._board and request[0] == 1:
            self._board.reset_input_buffer()
            self._board.write(framed(request))
            while not intact(reply) and (byte := self._board.read(1)):
                reply += byte + self._board.read(self._board.in_waiting)
        time.sleep(self.delay + (11 * (len(request) + 2 + len(reply)) / self.baud if self.baud else 0))
        if intact(reply):
            return reply[:-2]
        time.sleep(self.timeout)
        return self.on_silence and bytes([request[0], request[1] | 0x80, self.on_silence])
