"""The one protocol between processes: frames of a kind, a length and a pickle, over two pipes."""

import os
import pickle
import struct
from collections.abc import Iterator
from typing import Any

from engine import system

HEARTBEAT, MESSAGE, RETURNED, RAISED = b".", b"+", b"=", b"!"

_HEADER = struct.Struct("<cQ")


def frame(kind: bytes, value: object) -> bytes:
    return framed(kind, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def framed(kind: bytes, payload: bytes) -> bytes:
    return _HEADER.pack(kind, len(payload)) + payload


def take_frames(unread: bytearray) -> Iterator[tuple[bytes, bytes]]:
    """Removes each whole frame from the start of `unread`, and gives its kind and payload."""
    while len(unread) >= _HEADER.size:
        kind, size = _HEADER.unpack_from(unread)
        if len(unread) < (end := _HEADER.size + size):
            return
        payload = bytes(unread[_HEADER.size : end])
        del unread[:end]
        yield kind, payload


class Channel:
    """The child's end. It blocks, and raises EOFError once the caller has gone."""

    def __init__(self, reader: int, writer: int) -> None:
        self._reader = reader
        self._writer = writer

    def send(self, message: object) -> None:
        self.write(frame(MESSAGE, message))

    def ready(self, seconds: float | None = 0) -> bool:
        return system.is_readable(self._reader, seconds)

    def receive(self) -> Any:
        _, size = _HEADER.unpack(self._read(_HEADER.size))
        return pickle.loads(self._read(size))

    def write(self, frames: bytes) -> None:
        # A heartbeat is written by a signal handler, and must not land inside another frame.
        release_ticks = system.hold_signals([system.TICK_SIGNAL])
        try:
            system.write_all(self._writer, frames)
        except BrokenPipeError:
            raise EOFError from None
        finally:
            release_ticks()

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            self.ready(None)  # on Windows, a read that waits would hold up the heartbeat
            if not (more := os.read(self._reader, size - len(data))):
                raise EOFError
            data += more
        return data
