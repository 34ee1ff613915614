"""Yields output that was saved earlier, as if a command were printing it."""

import codecs
import os
import re
import select
from collections.abc import Iterator

from engine.errors import InvalidRequest
from engine.execution import watchdog
from engine.execution.events import READ_SIZE, STDOUT, Chunk, Ending, Event, How, Launch


def saved_events(path: str, launch: Launch) -> Iterator[Event]:
    """`path` is a file, or "-" for standard input. No time is reported: nothing ran."""
    try:
        # Without O_NONBLOCK, opening a pipe that nobody writes to would outlast any deadline.
        descriptor = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            yield from _read(descriptor, path, launch)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InvalidRequest(f"Cannot read the input {path}: {error.strerror}.") from None


def refuse_unannounced_utf16(start: bytes, name: str, encoding: str) -> None:
    """PowerShell's `>` writes UTF-16. Read as UTF-8, it would match nothing and look clean."""
    has_bom = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    likely = {
        "utf-16": has_bom and b"\0" in start[:256],
        # Every other byte is a NUL. So it is in a `-z` list of one-letter names, but for these.
        "utf-16-le": re.match(rb"(?:[^\0]\0){3}", start) and re.search(rb'[\n "]\0', start),
        "utf-16-be": re.match(rb"(?:\0[^\0]){3}", start),
    }
    for guess in filter(likely.get, likely):
        if codecs.lookup(encoding).name == "utf-8":
            raise InvalidRequest(f"{name} looks like UTF-16, not UTF-8. Add --encoding {guess}.")


def _read(descriptor: int, path: str, launch: Launch) -> Iterator[Event]:
    poll = select.poll()  # unlike `select`, it takes the high descriptors of a busy host program
    poll.register(descriptor, select.POLLIN)
    first = True
    while not (stop := watchdog.early_ending(launch.deadline)):
        if not poll.poll(watchdog.TICK * 1000):
            continue
        data = os.read(descriptor, READ_SIZE)
        if not data:
            yield Ending(How.EXITED, launch.options.exit_code)
            return
        if first:
            name = "The input" if path == "-" else path
            refuse_unannounced_utf16(data, name, launch.options.encoding)
            first = False
        yield Chunk(STDOUT, data)
    yield stop
