"""A recording as text that diffs well and holds any bytes exactly: one JSON object a line.

    {"ms":3}                              what follows arrived 3 ms into the run
    {"out":"one line\\n"}                  stdout; "err" is stderr
    {"out":["caf",233,"\\n"]}              a number is a byte that is not UTF-8
    {"end":"exited","exit_code":0,"ms":5}

Times stand on lines of their own, so that recording the same output again leaves it unchanged.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from engine.execution.events import READ_SIZE, STDERR, STDOUT, Chunk, Ending, Event, How
from engine.result.errors import FixtureError

_KEYS = {STDOUT: "out", STDERR: "err"}
_STREAMS = {key: stream for stream, key in _KEYS.items()}
_PLAIN_OPENINGS = {b'{"out":"': "out", b'{"err":"': "err"}
_OPENING = itemgetter(slice(8))
_BATCH_BYTES = READ_SIZE // 4


def recording_lines(events: Iterable[Event]) -> Iterator[bytes]:
    now = 0
    for event in events:
        if isinstance(event, Ending):
            extras = {
                "signal": event.signal,
                "message": event.message and _text(event.message),
                "left_children": event.left_children,
            }
            known = {name: value for name, value in extras.items() if value}
            yield _line(
                {"end": event.how, "exit_code": event.exit_code, "ms": event.at_ms, **known}
            )
            return
        if event.at_ms != now:
            yield _line({"ms": (now := event.at_ms)})
        text = event.data.decode("utf-8", "surrogateescape")
        for piece in re.findall(r"[^\n\0]*+[\n\0]|[^\n\0]++", text):
            yield _line({_KEYS[event.stream]: _text(piece)})


def read_recording(path: Path) -> Iterator[Event]:
    """Neighbouring lines of one stream and time are joined into reads of the usual size."""
    stream, now, pending = STDOUT, 0, bytearray()
    for entry in _entries(path):
        joins = isinstance(entry, Chunk) and entry.stream == stream and len(pending) < READ_SIZE
        if pending and not joins:
            yield Chunk(stream, bytes(pending), now)
            pending.clear()
        if isinstance(entry, Chunk):
            stream = entry.stream
            pending += entry.data
        elif isinstance(entry, int):
            now = entry
        else:
            yield entry
            return


def _entries(path: Path) -> Iterator[Event | int]:
    """The Ending is held back until it is known to be the last line."""
    number, ending = 0, None
    try:
        with path.open("rb") as file:
            while lines := file.readlines(_BATCH_BYTES):
                for opening, group in groupby(lines, _OPENING):
                    run = list(group)
                    if not ending and (chunk := _plain_run(opening, run)):
                        number += len(run)
                        yield chunk
                        continue
                    for line in run:
                        number += 1
                        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                            continue
                        if ending:
                            raise ValueError("it comes after the end")
                        if isinstance(entry := _entry(orjson.loads(line)), Ending):
                            ending = entry
                        else:
                            yield entry
    except OSError as error:
        raise FixtureError(f"Cannot read {path.name}: {error.strerror}.") from None
    except (ValueError, TypeError) as error:
        cause = "it is not JSON in UTF-8" if isinstance(error, orjson.JSONDecodeError) else error
        raise FixtureError(
            f"Line {number} of {path.name} is damaged: {cause}. Restore it, or record it again."
        ) from None
    if not ending:
        raise FixtureError(
            f"{path.name} stops before its end line. Restore it, or record it again."
        )
    yield ending


def _plain_run(opening: bytes, lines: list[bytes]) -> Chunk | None:
    """Lines of ordinary text from one stream, parsed in one call: nearly all of a long recording.

    None sends them the slow way, which also says what is wrong with them.
    """
    if key := _PLAIN_OPENINGS.get(opening):
        with suppress(ValueError, TypeError, KeyError):
            entries = orjson.loads(b"[" + b",".join(lines) + b"]")
            if len(entries) == len(lines) == sum(map(len, entries)):
                return Chunk(_STREAMS[key], "".join(map(itemgetter(key), entries)).encode())
    return None


def _entry(entry: Any) -> Event | int:
    if isinstance(entry, dict) and "end" in entry:
        if entry["end"] not in list(How):
            raise ValueError(f'"end" should be one of {", ".join(How)}')
        return Ending(
            How(entry["end"]),
            _number(entry["exit_code"]) if entry.get("exit_code") is not None else None,
            _number(entry.get("ms", 0)),
            _number(entry["signal"], below=128) if "signal" in entry else None,
            _bytes(entry.get("message", "")).decode("utf-8", "surrogateescape"),
            entry.get("left_children") is True,
        )
    if isinstance(entry, dict) and len(entry) == 1:
        ((key, value),) = entry.items()
        if key in _STREAMS:
            return Chunk(_STREAMS[key], _bytes(value))
        if key == "ms":
            return _number(value)
    raise ValueError('it should hold one of "out", "err", "ms" and "end"')


def _number(value: object, below: int = 2**32) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise ValueError(f"{value!r:.40} is not a whole number below {below:,}")
    return value


def _text(text: str) -> str | list[str | int]:
    parts = [text] if text.isascii() else re.split("([\udc80-\udcff])", text)
    if len(parts) == 1:
        return text
    return [ord(part) - 0xDC00 if index % 2 else part for index, part in enumerate(parts) if part]


def _bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, list):
        raise ValueError("output should be a string, or a list of strings and bytes")
    return b"".join(
        part.encode() if isinstance(part, str) else bytes([_number(part, below=256)])
        for part in value
    )


def _line(entry: dict[str, Any]) -> bytes:
    return orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)
