"""Messages between the app and a worker: pickles, each after its length, over a socket pair."""

import pickle
import select
import socket
import struct
from contextlib import suppress
from typing import Any

LENGTH = struct.Struct("<Q")


def encode(message: object) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(payload)) + payload


class Channel:
    """The worker's end. It blocks, and raises EOFError once the app has gone."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)

    def send(self, message: object) -> None:
        try:
            self._socket.sendall(encode(message))
        except ConnectionError:
            raise EOFError from None

    def ready(self, seconds: float | None = 0) -> bool:
        return bool(select.select([self._socket], [], [], seconds)[0])

    def receive(self) -> Any:
        (length,) = LENGTH.unpack(self._read(LENGTH.size))
        return pickle.loads(self._read(length))

    def hang_up(self) -> None:
        """Say no more, but listen until the app leaves: a write that failed there would close its
        end, with our last message unread."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(65_536):
                pass

    def _read(self, length: int) -> bytearray:
        data = bytearray()
        while len(data) < length:
            try:
                more = self._socket.recv(length - len(data))
            except ConnectionError:
                more = b""
            if not more:
                raise EOFError
            data += more
        return data
