"""The binary form of a recording, and the spool that holds one in that form.

A recording is a series of frames, each a kind, a time in milliseconds and a payload. A command is
a BEGIN, its output, its report files and an END. Kept runs store the same frames, so a kind keeps
its byte for good, and what a frame holds is checked as it is read.
"""

import json
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from engine.execution.events import STDERR, STDOUT, Chunk, Ending, Event, How, Launch
from engine.recording.recording import LARGEST_NUMBER, Events, Recording
from engine.result.limits import MIB
from engine.system import pread, write_at

Frame = tuple[bytes, int, bytes]  # kind, time in ms, payload

# These kinds hold a JSON object.
BEGIN, END = b"B", b"E"
REPORT = b"F"  # the path of a report file
REQUEST = b"R"  # in a kept run: once, before the first command
POSITION = b"P"  # in a kept run: how much output came before this segment
# These hold bytes. "The output", which `show` numbers, is the frames of the first three kinds.
STDOUT_SHOWN, STDERR_SHOWN, FOR_PEOPLE = SHOWN = b"1", b"2", b"3"
STDOUT_UNSHOWN, STDERR_UNSHOWN = b"4", b"5"  # where a companion changes the tool's form
REPORT_TEXT = b"6"
GAP = b"G"  # never written: a reader is given it where frames are missing

STREAM_OF = {
    STDOUT_SHOWN: STDOUT,
    STDERR_SHOWN: STDERR,
    STDOUT_UNSHOWN: STDOUT,
    STDERR_UNSHOWN: STDERR,
}
UNSHOWN = {STDOUT_SHOWN: STDOUT_UNSHOWN, STDERR_SHOWN: STDERR_UNSHOWN}
KIND_OF = {STDOUT: STDOUT_SHOWN, STDERR: STDERR_SHOWN}

SPOOL_LIMIT = 1024 * MIB

_HEADER = struct.Struct("<cQI")  # kind, time in ms, length of the payload
_USUAL_MEMORY, _MOST_MEMORY = MIB, 64 * MIB  # the second, where no file can be written


def encoded(frame: Frame) -> bytes:
    kind, at_ms, payload = frame
    return _HEADER.pack(kind, at_ms, len(payload)) + payload


def decoded(data: bytes) -> Iterator[Frame]:
    """The whole frames at the start of `data`."""
    offset = 0
    while frame := _frame_at(lambda start, size: data[start : start + size], offset):
        offset += _HEADER.size + len(frame[2])
        yield frame


def _frame_at(read: Callable[[int, int], bytes], offset: int) -> Frame | None:
    header = read(offset, _HEADER.size)
    if len(header) < _HEADER.size:
        return None
    kind, at_ms, length = _HEADER.unpack(header)
    payload = read(offset + _HEADER.size, length)
    return (kind, at_ms, payload) if len(payload) == length else None


def begin_frame(step: Sequence[str], args: Sequence[str], encoding: str = "utf-8") -> Frame:
    return BEGIN, 0, json_line({"step": step, "args": args, "encoding": encoding})


def frames_of(event: Event) -> Iterator[Frame]:
    if isinstance(event, Chunk):
        yield KIND_OF[event.stream], event.at_ms, event.data
        return
    fields = event._asdict()
    for path, text in fields.pop("reports").items():
        yield REPORT, 0, json_line({"path": path})
        yield REPORT_TEXT, 0, text.encode("utf-8", "surrogateescape")
    yield END, 0, json_line(fields)


def events_in(frames: Iterable[Frame]) -> Iterator[Event]:
    """The events of one command. If its frames stop short, it ends as cancelled."""
    last_ms, report = 0, bytearray()
    reports: dict[str, bytearray] = {}
    for kind, at_ms, payload in frames:
        if kind in STREAM_OF:
            yield Chunk(STREAM_OF[kind], payload, last_ms := min(at_ms, LARGEST_NUMBER))
        elif kind == REPORT:
            reports[text_field(fields_in(payload), "path")] = report = bytearray()
        elif kind == REPORT_TEXT:
            report += payload
        elif kind == END:
            texts = {
                path: data.decode("utf-8", "surrogateescape") for path, data in reports.items()
            }
            yield ending_in(payload)._replace(reports=texts)
            return
    yield Ending(How.CANCELLED, at_ms=last_ms)


def ending_in(payload: bytes) -> Ending:
    """From an END frame. A field that is absent, or of the wrong type, has its default."""
    fields = fields_in(payload)
    details: dict[str, Any] = {}
    for name, default in Ending._field_defaults.items():
        value = fields.get(name)
        if isinstance(default, bool | str):
            is_right = type(value) is type(default)
        else:
            most = 127 if name == "signal" else LARGEST_NUMBER
            is_right = name != "reports" and number_field(fields, name, most) is not None
        details[name] = value if is_right else default
    how = text_field(fields, "how")
    return Ending(How(how) if how in list(How) else How.CANCELLED, **details)


def json_line(fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def fields_in(payload: bytes) -> dict[str, Any]:
    """Empty unless it is a JSON object."""
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def text_field(fields: dict[str, Any], name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""


def number_field(fields: dict[str, Any], name: str, most: int = 2**53) -> int | None:
    value = fields.get(name)
    return value if type(value) is int and 0 <= value <= most else None


def words_field(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name)
    return tuple(each for each in value if isinstance(each, str)) if isinstance(value, list) else ()


def spool_file() -> IO[bytes]:
    """It has no name, so only its owner's processes can read it, and none has to remove it."""
    import tempfile  # slow to import, and a short output needs no file

    return tempfile.TemporaryFile(prefix="workbench-")


class Spool:
    """Holds the recordings of one run. Iterating gives them in order, any number of times.

    Given the `descriptor` of a `spool_file`, it writes each frame there at once, for another
    process to follow. At the end of what is written so far a reader calls `wait`, which returns
    whether there may be more now. With no descriptor, it opens a file only for a long output.
    """

    def __init__(
        self,
        descriptor: int | None = None,
        wait: Callable[[], bool] = lambda: False,
        limit: int = SPOOL_LIMIT,
    ) -> None:
        self.full = False  # once it is, nothing more is written
        self._descriptor = descriptor
        self._is_shared = descriptor is not None
        self._wait = wait
        self._limit = limit
        self._written = 0  # bytes in the file
        self._held = bytearray()  # the frames after those
        self._room = _USUAL_MEMORY

    def begin(self, launch: Launch, encoding: str) -> Events:
        """Start a command's recording, and give its events, which `append` adds to."""
        self.write(begin_frame(launch.step, launch.args, encoding))
        return Events(self._events, self._written + len(self._held))

    def append(self, event: Event) -> bool:
        """Return whether there was room."""
        for frame in frames_of(event):
            self.write(frame)
        return not self.full

    def write(self, frame: Frame) -> None:
        size = len(self._held) + _HEADER.size + len(frame[2])
        self.full = self.full or self._written + size > self._limit
        if self.full:
            return
        self._held += encoded(frame)
        if self._is_shared or size > self._room:
            try:
                self._move_to_file()
            except OSError:  # a full disk is a lower limit, and no reason to lose the analysis
                self.full, self._room = self._is_shared or size > _MOST_MEMORY, _MOST_MEMORY
            if self._is_shared:
                self._held.clear()

    def frames(self, offset: int = 0) -> Iterator[Frame]:
        while (frame := _frame_at(self._read, offset)) or self._wait():
            if frame:
                offset += _HEADER.size + len(frame[2])
                yield frame

    def __iter__(self) -> Iterator[Recording]:
        offset = 0
        for kind, _, payload in self.frames():
            offset += _HEADER.size + len(payload)
            if kind == BEGIN:
                begun = fields_in(payload)
                step, args = words_field(begun, "step"), words_field(begun, "args")
                yield Recording(Events(self._events, offset), begun["encoding"], step, args)

    def _events(self, offset: int) -> Iterator[Event]:
        return events_in(self.frames(offset))

    def _read(self, offset: int, size: int) -> bytes:
        if self._descriptor is not None and (self._is_shared or offset < self._written):
            return pread(self._descriptor, size, offset)
        start = offset - self._written
        return bytes(self._held[start : start + size])

    def _move_to_file(self) -> None:
        if self._descriptor is None:
            import weakref

            with spool_file() as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        write_at(self._descriptor, self._written, self._held)
        self._written += len(self._held)
        self._held.clear()
