"""Yields output that was saved earlier, as if a command were printing it."""

import codecs
import os
from collections.abc import Iterator

from engine import system
from engine.execution import watchdog
from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How, Launch
from engine.execution.framing import utf16_variant
from engine.result.errors import InvalidRequest


def saved_events(path: str, launch: Launch) -> Iterator[Event]:
    """`path` is a file, or "-" for standard input. No time is reported: nothing ran."""
    try:
        descriptor = os.dup(0) if path == "-" else os.open(path, system.READING)
        try:
            yield from _read(descriptor, path, launch)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InvalidRequest(f"Cannot read the input {path}: {error.strerror}.") from None


def _refuse_unannounced_utf16(start: bytes, path: str, encoding: str) -> None:
    """PowerShell's `>` writes UTF-16. Read as UTF-8, it would match nothing and look clean."""
    if codecs.lookup(encoding).name == "utf-8" and (likely := utf16_variant(start)):
        name = "The input" if path == "-" else path
        likely = "utf-16" if start.startswith("\ufeff".encode(likely)) else likely
        raise InvalidRequest(f"{name} looks like UTF-16, not UTF-8. Add --encoding {likely}.")


def _read(descriptor: int, path: str, launch: Launch) -> Iterator[Event]:
    first = True
    while not (stop := watchdog.early_ending(launch.deadline)):
        if not system.is_readable(descriptor, watchdog.TICK):
            continue
        data = os.read(descriptor, READ_SIZE)
        if not data:
            yield Ending(How.EXITED, launch.options.exit_code)
            return
        if first:
            _refuse_unannounced_utf16(data, path, launch.options.encoding)
            first = False
        yield Chunk(launch.input_stream, data)
    yield stop
