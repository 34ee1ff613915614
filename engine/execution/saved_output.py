"""Yields output that was saved earlier, as if a command were printing it."""

import codecs
import os
import re
from collections.abc import Iterator

from engine import system
from engine.execution import watchdog
from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How, Launch
from engine.result.errors import InvalidRequest


def saved_events(path: str, launch: Launch) -> Iterator[Event]:
    """`path` is a file, or "-" for standard input. No time is reported: nothing ran."""
    try:
        descriptor = os.dup(0) if path == "-" else system.open_to_read(path)
        try:
            yield from _read(descriptor, path, launch)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InvalidRequest(f"Cannot read the input {path}: {error.strerror}.") from None


def refuse_unannounced_utf16(start: bytes, name: str, encoding: str) -> None:
    """PowerShell's `>` writes UTF-16. Read as UTF-8, it would match nothing and look clean."""
    if codecs.lookup(encoding).name == "utf-8" and (likely := _utf16_variant(start)):
        raise InvalidRequest(f"{name} looks like UTF-16, not UTF-8. Add --encoding {likely}.")


def _utf16_variant(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in start[:256]:
        return "utf-16"
    # A `-z` list of one-letter names also alternates with NULs, but has no spaces or line breaks.
    if re.match(rb"(?:[^\0]\0){3}", start) and re.search(rb'[\n "]\0', start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){3}", start) else None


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
            name = "The input" if path == "-" else path
            refuse_unannounced_utf16(data, name, launch.options.encoding)
            first = False
        yield Chunk(launch.input_stream, data)
    yield stop
