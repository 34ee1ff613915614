"""The files of one kept run: how they are written, found and read.

    facts        JSON lines, a later one adding to the earlier: what the list of runs says
    output.N     the recording's frames, in segments of 4 MiB each before compression
    unfinished   the lines that have begun, while the run goes on
    answer, call, findings    as `Recorder.finish` was given them

Past 64 MiB the segments in the middle are removed, so the start and the end remain even after a
kill. Each segment opens by saying how much came before it, which keeps line numbers true.

A run may have been forged, damaged or cut short. It is plain data, checked as it is read, and it
gives either true information or an InvalidRequest that says what to do.
"""

import os
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from engine.recording import frames
from engine.recording.frames import Frame, fields_in, json_line, number_field, text_field
from engine.recording.store import (
    MOST_DAYS,
    Folder,
    Place,
    RunName,
    RunStore,
    command_hash,
    could_be_id,
    run_names,
    size_of,
    time_rank,
)
from engine.redaction.arguments import redacted_arguments
from engine.redaction.secrets import environment_secrets
from engine.redaction.stream import redacted_word
from engine.result.errors import InvalidRequest
from engine.result.limits import MIB

LAST = "last"
RUNNING, FINISHED, KILLED = "running", "finished", "killed"
COMPANION, LOG, WHOLE = "companion", "log", "whole"  # which answer the agent got

RUN_LIMIT = 64 * MIB
FACTS, ANSWER, CALL, FINDINGS = "facts", "answer", "call", "findings"

_SEGMENT, _UNFINISHED = "output.", "unfinished"
FIRST_SEGMENT = f"{_SEGMENT}0"
_SEGMENTS = 16
_LONGEST_PAYLOAD = MIB
_LONGEST_FILE = 16 * MIB
_LONGEST_FACTS = 64 * 1024
_LEAST_COST = 32  # a shorter frame counts as this long, which bounds the frames in a segment
_MOST_ASKED, _LONGEST_ASKED = 20, 200

_FASTEST = 1
_UNPACKED_AT_ONCE = 16_384  # bytes; damage within them loses them all
# zlib copies what it cannot shorten, such as one short line of Japanese, and grep would find that
# copy. So every bit of its output is inverted.
_INVERTED = bytes(range(255, -1, -1))


class SegmentWriter:
    """Writes a run's frames. Each can be read at once, and after a kill. Raises OSError.

    No file stays open: on Windows the command could then not delete its folder.
    """

    def __init__(self, run: Folder, request: Frame) -> None:
        self._run, self._request = run, request
        self._has_unfinished = False
        self._segments = self._cost = self._lines = self._raw_bytes = 0
        self._open_lines: set[bytes] = set()  # the kinds whose last frame stopped within a line
        self._write(request)

    def write(self, frame: Frame) -> None:
        kind, at_ms, payload = frame
        if kind in (frames.BEGIN, frames.REPORT, frames.END):
            self._write(frame)
            if kind == frames.END:
                self._lines += len(self._open_lines)
                self._open_lines.clear()
            return
        for start in range(0, len(payload), _LONGEST_PAYLOAD):
            piece = payload[start : start + _LONGEST_PAYLOAD]
            self._write((kind, at_ms, piece))
            if kind in frames.STREAM_OF:
                self._raw_bytes += len(piece)
            if kind in frames.SHOWN:
                self._lines += piece.count(b"\n")
                if piece.endswith(b"\n"):
                    self._open_lines.discard(kind)
                else:
                    self._open_lines.add(kind)

    def set_unfinished(self, lines: Iterable[Frame]) -> None:
        """The starts of lines, which stand after the last frame until they are replaced."""
        if self._has_unfinished:
            self._run.call(os.unlink, _UNFINISHED)
        data = b"".join(map(frames.encoded, lines))
        self._has_unfinished = bool(data)
        if data:
            append_file(self._run, _UNFINISHED, data)

    def erased(self) -> "SegmentWriter":
        """Remove all that was written, and return a writer that starts again."""
        for number in _segment_numbers(self._run):
            self._run.call(os.unlink, f"{_SEGMENT}{number}")
        return SegmentWriter(self._run, self._request)

    def _write(self, frame: Frame) -> None:
        data = frames.encoded(frame)
        is_full = self._cost >= self._segments * (RUN_LIMIT // _SEGMENTS)
        is_new = not self._segments or (is_full and frame[0] != frames.END)
        if is_new:
            still_open = b"".join(self._open_lines).decode()
            position = {"lines": self._lines, "bytes": self._raw_bytes, "open": still_open}
            data = frames.encoded((frames.POSITION, 0, json_line(position))) + data
            if self._segments >= _SEGMENTS:  # the oldest of those that hold the end
                self._run.call(os.unlink, f"{_SEGMENT}{self._segments - _SEGMENTS // 2}")
            self._segments += 1
            self._compressor = zlib.compressobj(_FASTEST)
        self._cost += max(len(frame[2]), _LEAST_COST)
        packed = self._compressor.compress(data) + self._compressor.flush(zlib.Z_SYNC_FLUSH)
        self._run.append(f"{_SEGMENT}{self._segments - 1}", packed.translate(_INVERTED), is_new)


def append_file(run: Folder, name: str, data: bytes) -> None:
    run.append(name, _packed(data))


def replace_file(run: Folder, name: str, data: bytes) -> None:
    run.replace(name, _packed(data))


def checksums(run: Folder) -> dict[str, int]:
    """Of each file that never changes once the run is over."""
    names = (name for name in run.names() if name != FACTS)
    return {name: zlib.crc32(run.read(name, _LONGEST_FILE)) for name in names}


def _packed(data: bytes) -> bytes:
    # Setting up the usual tables takes longer than compressing a few lines.
    window_bits, memory = (10, 2) if len(data) < 4096 else (zlib.MAX_WBITS, zlib.DEF_MEM_LEVEL)
    compressor = zlib.compressobj(_FASTEST, zlib.DEFLATED, window_bits, memory)
    return (compressor.compress(data) + compressor.flush()).translate(_INVERTED)


def _unpacked(run: Folder, name: str, limit: int = _LONGEST_FILE) -> bytes:
    """At most `limit` bytes of what was written, up to where the file stops or is damaged."""
    packed = run.read(name, limit).translate(_INVERTED)
    parts, offset, decompressor = [], 0, zlib.decompressobj()
    while offset < len(packed) and limit > 0:
        piece = packed[offset : offset + _UNPACKED_AT_ONCE]
        try:
            parts.append(decompressor.decompress(piece, limit))
        except zlib.error:
            break
        limit -= len(parts[-1]) or _LEAST_COST  # a forged file may be a series of empty streams
        offset += len(piece) - len(decompressor.unused_data)
        if decompressor.eof:  # each append is a stream of its own
            decompressor = zlib.decompressobj()
    return b"".join(parts)


def _segment_numbers(run: Folder) -> list[int]:
    endings = (name.removeprefix(_SEGMENT) for name in run.names() if name.startswith(_SEGMENT))
    return sorted(int(each) for each in endings if each.isdecimal())[:_SEGMENTS]


def _frames_of_segments(run: Folder, numbers: list[int]) -> Iterator[Frame]:
    """No more is read than a writer could have written, so a forged run cannot keep us busy."""
    allowance = RUN_LIMIT + 16 * MIB  # for the arguments, and the frame that overfills a segment
    previous, raw_bytes = -1, 0
    for number in numbers:
        try:
            data = _unpacked(run, f"{_SEGMENT}{number}")
        except OSError:  # such as one that a run which goes on has just removed
            continue
        for frame in frames.decoded(data):
            kind, _, payload = frame
            if kind == frames.POSITION:
                before = number_field(fields_in(payload), "bytes") or 0
                if (number, before) != (previous + 1, raw_bytes):
                    yield frames.GAP, 0, b""
                previous, raw_bytes = number, before
            elif kind in frames.STREAM_OF:
                raw_bytes += len(payload)
            allowance -= max(len(payload), _LEAST_COST)
            if allowance < 0:
                return
            yield frame


class Reader(NamedTuple):
    """A companion, and the lines of a run's output that it read."""

    companion: str
    first_line: int
    last_line: int


class KeptRun(NamedTuple):
    """What the list of runs says of one. The rest stays on disk until it is asked for.

    Its methods raise InvalidRequest if the run has been removed.
    """

    place: Place
    name: RunName
    state: str
    command: str
    companion: str  # the one that was asked for, or routed to
    readers: tuple[Reader, ...]
    through: str  # "exec" or "run"
    format: str
    budget: int
    namespace: str
    exit_code: int | None
    bytes_in: int
    bytes_out: int | None
    shown: str  # COMPANION, LOG or WHOLE; empty if there was no answer
    failure: str  # how a companion failed, if one did
    asked: tuple[str, ...]  # the commands with which more was asked for
    stopped: bool  # by a signal, its deadline, or a reader that left
    lacks_middle: bool

    @property
    def id(self) -> str:
        return self.name.id

    @property
    def started_ms(self) -> int:
        return int(self.name.start)

    @property
    def is_format_1(self) -> bool:
        return not self.name.command

    @property
    def companions(self) -> tuple[str, ...]:
        """The names of those that read it."""
        return tuple(dict.fromkeys(each.companion for each in self.readers)) or (self.companion,)

    @property
    def gave_way(self) -> bool:
        """Whether the agent got log's lines, though another companion was routed."""
        return self.shown == LOG and self.companion != LOG

    def frames(self, only_the_end: bool = False) -> Generator[Frame, None, None]:
        """The recording, with a GAP wherever a part was not kept or cannot be read."""
        with self._opened() as run:
            numbers = _segment_numbers(run)
            yield from _frames_of_segments(run, numbers[-2:] if only_the_end else numbers)
            with suppress(OSError):  # as a rule, no line is unfinished
                yield from frames.decoded(_unpacked(run, _UNFINISHED, MIB))

    def lines(self, only_the_end: bool = False) -> Iterator[tuple[int, str]]:
        """Each line of the output with its number, as `show` prints it."""
        from engine.recording.lines import numbered_lines  # most runs compare with no other

        return numbered_lines(self.frames(only_the_end))

    def answer(self) -> str | None:
        """What the agent was told. None if that is not known."""
        answer = None if self.bytes_out is None else self._file(ANSWER)
        return None if answer is None else answer.decode("utf-8", "backslashreplace")

    def call(self) -> dict[str, Any]:
        return fields_in(self._file(CALL) or b"")

    def findings(self) -> bytes | None:
        """None if the run was given none, or their file is damaged."""
        return self._file(FINDINGS)

    def is_damaged(self) -> bool:
        """Whether a file has been cut, changed or removed since the end. It reads them all."""
        with self._opened() as run, suppress(OSError):
            noted = _facts(run).get("checksums", {})
            is_unchanged = isinstance(noted, dict) and noted.items() <= checksums(run).items()
            return not is_unchanged or size_of(run) < int(self.name.size or 0)
        return bool(self.name.size)

    def note_asked(self, command: str) -> None:
        """Record that more was asked for, if the store can be written."""
        # Facts that were cut must stay short, for `is_damaged` to see it.
        if len(self.asked) < _MOST_ASKED and (self.state != FINISHED or self.bytes_out is not None):
            clean = redacted_word(command, environment_secrets(os.environ))[:_LONGEST_ASKED]
            with suppress(OSError, InvalidRequest), self._opened() as run:
                append_file(run, FACTS, json_line({"asked": clean}))

    def _file(self, name: str) -> bytes | None:
        with self._opened() as run, suppress(OSError):
            noted = _facts(run).get("checksums")
            found = zlib.crc32(run.read(name, _LONGEST_FILE))
            if not isinstance(noted, dict) or noted.get(name) == found:
                return _unpacked(run, name, MIB if name == ANSWER else _LONGEST_FILE)
        return None

    @contextmanager
    def _opened(self) -> Iterator[Folder]:
        with self.place.opened() as runs:
            found = runs and _open_run(runs, self.name)
        if not found:
            raise InvalidRequest(f"Run {self.id} has been removed.")
        with found[1] as run:
            yield run


def list_runs(store: RunStore) -> list[KeptRun]:
    """The project's runs, newest first. Raises InvalidRequest if the store cannot be read."""
    return RunLister(store).runs()


class RunLister:
    """Lists a store again and again, reading only the runs that have changed."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._known: dict[tuple[str, int], KeptRun | None] = {}

    def runs(self) -> list[KeptRun]:
        known, self._known = self._known, {}
        for place, runs in self._store.opened():
            for name in filter(place.lists, run_names(runs)):
                key = name.text, _size_of_facts(runs, name)  # all that a run can gain once over
                is_known = key in known and name.size
                self._known[key] = known[key] if is_known else _read_run(place, runs, name)
        found = filter(None, self._known.values())
        return sorted(found, key=lambda run: time_rank(run.name.start), reverse=True)


def find_run(store: RunStore, wanted: str) -> KeptRun:
    """The run with an id, whichever project's it is, or this project's `last`.

    What was typed is only ever compared with names, never opened. Raises InvalidRequest.
    """
    run_id = wanted.strip().lower()
    if run := _find_in(store, run_id):
        return run
    if could_be_id(run_id) and (run := _find_in(store.nearby(), run_id)):
        return run
    if run_id == LAST:
        raise InvalidRequest("No run is kept here. `workbench exec -- COMMAND` keeps one.")
    raise InvalidRequest(
        f"There is no run {wanted!r:.40} in {' or '.join(place.home for place in store.places)}. "
        f"It may have expired: runs go after {MOST_DAYS} days, or to make room. "
        "See `workbench runs`."
    )


def _find_in(store: RunStore, run_id: str) -> KeptRun | None:
    for place, name in _newest_first(store, "" if run_id == LAST else run_id):
        if name.id == run_id or (run_id == LAST and place.lists(name)):
            with place.opened() as runs, suppress(OSError):
                if runs and (run := _read_run(place, runs, name)):
                    return run
                if runs and name.size and not name.has_expired(runs):
                    raise InvalidRequest(
                        f"Run {name.id} cannot be read: its files are damaged. Run it again."
                    )
    return None


def earlier_runs(
    store: RunStore, typed: Sequence[str], folder: str, secrets: frozenset[str] | None = None
) -> Iterator[KeptRun]:
    """The finished runs of the same words in the same folder, newest first. It never raises.

    `secrets` are those that the Recorder is given, by default those of our environment.
    """
    known = environment_secrets(os.environ) if secrets is None else secrets
    with suppress(OSError, InvalidRequest):
        wanted = command_hash(redacted_arguments(typed, known), folder)
        for place, name in _newest_first(store, f".{wanted}-"):
            with place.opened() as runs:
                run = runs and _read_run(place, runs, name)
            if run and run.state == FINISHED:
                yield run


def _newest_first(store: RunStore, holding: str) -> list[tuple[Place, RunName]]:
    found = [(place, name) for place, runs in store.opened() for name in run_names(runs, holding)]
    return sorted(found, key=lambda pair: time_rank(pair[1].start), reverse=True)


def _open_run(runs: Folder, name: RunName) -> tuple[RunName, Folder] | None:
    """With its present name: a run is renamed when it ends, perhaps since it was listed."""
    with suppress(OSError):
        return name, Folder(name.text, runs)
    for renamed in run_names(runs, f"{name.start}-{name.id}"):
        with suppress(OSError):
            return renamed, Folder(renamed.text, runs)
    return None


def _read_run(place: Place, runs: Folder, listed: RunName) -> KeptRun | None:
    """None if it has expired, has not begun, or is no run."""
    if not (found := _open_run(runs, listed)):
        return None
    name, run = found
    with run, suppress(OSError):
        goes_on = not name.size and run.is_locked()
        with suppress(FileNotFoundError):  # it has just been renamed, so it is new
            if not goes_on and name.has_expired(runs):
                return None
        return _kept_run(place, name, run, goes_on)
    return None


def _facts(run: Folder) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    asked: list[str] = []
    for line in _unpacked(run, FACTS, _LONGEST_FACTS).splitlines()[: 10 * _MOST_ASKED]:
        fields = fields_in(line)
        facts |= fields
        asked += filter(None, [text_field(fields, "asked")])
    return facts | {"asked": tuple(asked)}


def _kept_run(place: Place, name: RunName, run: Folder, goes_on: bool) -> KeptRun | None:
    facts = _facts(run)
    if not text_field(facts, "companion"):
        return None
    # With a full disk, the answer's file may be all that could still be written.
    answered = "status" in facts or run.call(os.access, ANSWER, os.F_OK)
    exit_code, bytes_in = number_field(facts, "exit_code"), number_field(facts, "bytes_in")
    return KeptRun(
        place=place,
        name=name,
        state=FINISHED if answered else RUNNING if goes_on else KILLED,
        command=text_field(facts, "command"),
        companion=text_field(facts, "companion"),
        readers=_readers(facts.get("readers")),
        through=text_field(facts, "through"),
        format=text_field(facts, "format"),
        budget=number_field(facts, "budget") or 0,
        namespace=text_field(facts, "namespace"),
        exit_code=number_field(facts, "status") if exit_code is None else exit_code,
        bytes_in=_bytes_so_far(run) if bytes_in is None else bytes_in,
        bytes_out=number_field(facts, "bytes_out"),
        shown=text_field(facts, "shown"),
        failure=text_field(facts, "failure"),
        asked=facts["asked"],
        stopped=facts.get("stopped") is True,
        lacks_middle=max(_segment_numbers(run), default=0) >= _SEGMENTS,
    )


def _readers(stored: object) -> tuple[Reader, ...]:
    rows = [row for row in stored if isinstance(row, list)] if isinstance(stored, list) else []
    return tuple(Reader(*row) for row in rows if list(map(type, row)) == [str, int, int])


def _size_of_facts(runs: Folder, name: RunName) -> int:
    with suppress(OSError), Folder(name.text, runs) as run:
        return run.call(os.lstat, FACTS).st_size
    return 0


def _bytes_so_far(run: Folder) -> int:
    size = 0
    for kind, _, payload in _frames_of_segments(run, _segment_numbers(run)[-1:]):
        if kind == frames.POSITION:
            size = number_field(fields_in(payload), "bytes") or 0
        elif kind in frames.STREAM_OF:
            size += len(payload)
    return size
