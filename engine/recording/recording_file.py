"""A recording as text that diffs well and holds any bytes exactly: one JSON object a line.

    {"ms":3}                              what follows arrived 3 ms into the run
    {"out":"one line\\n"}                  stdout; "err" is stderr
    {"out":["caf",233,"\\n"]}              a number is a byte that is not UTF-8
    {"report":"out/junit.xml"}            a report file, whose lines follow as "text"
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
from engine.recording.recording import LARGEST_NUMBER, joined_reads
from engine.result.errors import FixtureError

_KEYS = {STDOUT: "out", STDERR: "err"}
_STREAMS = {key: stream for stream, key in _KEYS.items()}
_PLAIN_OPENINGS = {b'{"out":"': "out", b'{"err":"': "err"}
_OPENING = itemgetter(slice(8))
_BATCH_BYTES = READ_SIZE // 4
# The fields of an Ending that the end line has under their own names, unless they are the default.
_DETAILS = [name for name in Ending._fields if name not in ("how", "exit_code", "at_ms", "reports")]


def recording_lines(events: Iterable[Event]) -> Iterator[bytes]:
    now = 0
    for event in events:
        if isinstance(event, Ending):
            yield from _ending_lines(event)
            return
        if event.at_ms != now:
            yield _line({"ms": (now := event.at_ms)})
        text = event.data.decode("utf-8", "surrogateescape")
        yield from _text_lines(_KEYS[event.stream], text)


def _text_lines(key: str, text: str) -> Iterator[bytes]:
    for piece in re.findall(r"[^\n\0]*+[\n\0]|[^\n\0]++", text):
        yield _line({key: _text(piece)})


def _ending_lines(ending: Ending) -> Iterator[bytes]:
    for path, text in ending.reports.items():
        yield _line({"report": _text(path)})
        yield from _text_lines("text", text)
    details = {
        name: _text(value) if isinstance(value, str) else value
        for name in _DETAILS
        if (value := getattr(ending, name)) != Ending._field_defaults[name]
    }
    yield _line({"end": ending.how, "exit_code": ending.exit_code, "ms": ending.at_ms, **details})


def read_recording(path: Path) -> Iterator[Event]:
    """Neighbouring lines of one stream and time are joined into reads of the usual size."""
    return joined_reads(_events_in(path))


def _events_in(path: Path) -> Iterator[Event]:
    """The Ending is held back until it is known to be the last line."""
    number, now, ending = 0, 0, None
    reports: dict[str, list[str]] = {}
    try:
        with path.open("rb") as file:
            while lines := file.readlines(_BATCH_BYTES):
                for opening, group in groupby(lines, _OPENING):
                    run = list(group)
                    if not ending and (chunk := _plain_run(opening, run, now)):
                        number += len(run)
                        yield chunk
                        continue
                    for line in run:
                        number += 1
                        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                            continue
                        if ending:
                            raise ValueError("it comes after the end")
                        if isinstance(entry := _entry(orjson.loads(line), reports, now), int):
                            now = entry
                        elif isinstance(entry, Ending):
                            ending = entry
                        elif entry:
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


def _plain_run(opening: bytes, lines: list[bytes], at_ms: int) -> Chunk | None:
    """Lines of ordinary text from one stream, parsed in one call: nearly all of a long recording.

    None sends them the slow way, which also says what is wrong with them.
    """
    if key := _PLAIN_OPENINGS.get(opening):
        with suppress(ValueError, TypeError, KeyError):
            entries = orjson.loads(b"[" + b",".join(lines) + b"]")
            if len(entries) == len(lines) == sum(map(len, entries)):
                return Chunk(_STREAMS[key], "".join(map(itemgetter(key), entries)).encode(), at_ms)
    return None


def _entry(entry: Any, reports: dict[str, list[str]], at_ms: int) -> Event | int | None:
    """A number for a time. None for a line of a report file, which is added to `reports`."""
    if isinstance(entry, dict) and "end" in entry:
        texts = {path: "".join(lines) for path, lines in reports.items()}
        return _ending(entry)._replace(reports=texts)
    if isinstance(entry, dict) and len(entry) == 1:
        ((key, value),) = entry.items()
        if key in _STREAMS:
            return Chunk(_STREAMS[key], _bytes(value), at_ms)
        if key == "ms":
            return _number(value)
        if key == "report":
            reports[_string(value)] = []
            return None
        if key == "text" and reports:
            next(reversed(reports.values())).append(_string(value))
            return None
    raise ValueError('it should hold one of "out", "err", "ms" and "end"')


def _ending(entry: dict[str, Any]) -> Ending:
    if entry["end"] not in list(How):
        raise ValueError(f'"end" should be one of {", ".join(How)}')
    details: dict[str, Any] = {}
    for name in entry.keys() & _DETAILS:
        value, default = entry[name], Ending._field_defaults[name]
        if isinstance(default, bool):
            details[name] = value is True
        elif isinstance(default, str):
            details[name] = _string(value)
        else:
            details[name] = _number(value, below=128) if name == "signal" else _number(value)
    exit_code = None if entry.get("exit_code") is None else _number(entry["exit_code"])
    return Ending(How(entry["end"]), exit_code, _number(entry.get("ms", 0)), **details)


def _string(value: object) -> str:
    return _bytes(value).decode("utf-8", "surrogateescape")


def _number(value: object, below: int = LARGEST_NUMBER + 1) -> int:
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
