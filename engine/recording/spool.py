"""Records a live run to disk, where another process can read it while it grows.

The file has no name, so only its owner's processes can read it, and nothing is left to clean up
however they end. Its layout is private: fixtures are the format that is kept.
"""

import enum
import marshal
import os
import struct
import tempfile
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, NamedTuple

from engine.execution.context import live_context, live_source
from engine.execution.events import STREAMS, Chunk, Ending, Event, How, Launch, Output
from engine.execution.request import Request
from engine.execution.runner import execute
from engine.recording.recording import Events, RecordedRun, Recording
from engine.redaction.secrets import environment_secrets
from engine.result.errors import InvalidRequest
from engine.result.limits import MIB
from engine.result.result import Result

SPOOL_LIMIT = 1024 * MIB

_HEADER = struct.Struct("<BQI")  # kind, time in ms, length


class _Kind(enum.IntEnum):
    STDOUT = 0
    STDERR = 1
    BEGIN = 2
    END = 3


def spool_file() -> IO[bytes]:
    return tempfile.TemporaryFile(prefix="workbench-")


class Spool:
    """Iterating gives the recordings in order.

    At the end of what is written so far a reader calls `wait`, which returns whether there may
    be more to read now.
    """

    def __init__(
        self, descriptor: int, wait: Callable[[], bool] = lambda: False, limit: int = SPOOL_LIMIT
    ) -> None:
        self.full = False
        self._descriptor = descriptor
        self._wait = wait
        self._limit = limit
        self._size = 0

    def begin(self, launch: Launch, encoding: str) -> Events:
        self._write(_Kind.BEGIN, marshal.dumps((encoding, launch.step, launch.args)))
        return Events(self._events, self._size)

    def append(self, event: Event) -> bool:
        """Whether there was room. Once there is not, nothing more is written."""
        if isinstance(event, Chunk):
            self._write(STREAMS.index(event.stream), event.data, event.at_ms)
        else:
            self._write(_Kind.END, marshal.dumps((event.how.value, *event[1:])))
        return not self.full

    def __iter__(self) -> Iterator[Recording]:
        for kind, _, payload, offset in self._frames(0):
            if kind == _Kind.BEGIN:
                yield Recording(Events(self._events, offset), *marshal.loads(payload))

    def _write(self, kind: int, payload: bytes, at_ms: int = 0) -> None:
        frame = _HEADER.pack(kind, at_ms, len(payload)) + payload
        self.full = self.full or self._size + len(frame) > self._limit
        try:
            self.full = self.full or os.pwrite(self._descriptor, frame, self._size) < len(frame)
        except OSError:  # a full disk is a lower limit, and no reason to lose the analysis
            self.full = True
        self._size += len(frame)

    def _events(self, start: int) -> Iterator[Event]:
        last_ms = 0
        for kind, at_ms, payload, _ in self._frames(start):
            if kind == _Kind.END:
                how, *details = marshal.loads(payload)
                yield Ending(How(how), *details)
                return
            yield Chunk(STREAMS[kind], payload, last_ms := at_ms)
        yield Ending(How.CANCELLED, at_ms=last_ms)  # the recording stops short of the run's end

    def _frames(self, offset: int) -> Iterator[tuple[int, int, bytes, int]]:
        while True:
            header = os.pread(self._descriptor, _HEADER.size, offset)
            if len(header) == _HEADER.size:
                kind, at_ms, length = _HEADER.unpack(header)
                payload = os.pread(self._descriptor, length, offset + _HEADER.size)
                if len(payload) == length:
                    offset += _HEADER.size + length
                    yield kind, at_ms, payload, offset
                    continue
            if not self._wait():
                return


class Recorded(NamedTuple):
    run: RecordedRun
    result: Result | None  # None where recording did not need the companion's hooks


class _NothingLeftToRecord(BaseException):
    pass


def record(request: Request, spool: Spool) -> Recorded:
    """Run the request, writing each command's whole output to the spool before any hook sees it.

    So no fault in a hook can cost the recording. Hooks run here only where they must: in a task,
    whose next step depends on them, and once the spool is full, so that the analysis goes on.
    """
    secrets: set[str] = set()

    def source(launch: Launch) -> Output:
        secrets.update(environment_secrets(launch.env))
        output = live_source(launch)
        live = iter(output.events)
        if spool.full:
            return output
        spooled = spool.begin(launch, output.encoding)
        try:
            for event in live:
                if not spool.append(event):
                    so_far = (each for each in spooled if isinstance(each, Chunk))
                    return output._replace(events=chain(so_far, [event], live))
        except InvalidRequest as error:  # a task goes on, so this recording must have an end
            spool.append(Ending(How.REFUSED, message=str(error)))
            raise
        if not launch.step:
            raise _NothingLeftToRecord
        return output._replace(events=spooled)

    context = live_context(source)
    try:
        result = execute(request, context)
    except _NothingLeftToRecord:
        result = None
    return Recorded(RecordedRun(request, spool, context.secrets | secrets), result)
