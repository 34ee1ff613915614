"""The records of a run, and the reducer as it stood after any of them, both kept on disk.

Memory holds a few numbers for each piece of up to a few hundred records, never the records.
"""

import tempfile
import time
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.debugger.state import freeze, thaw
from engine.execution.events import STDERR, STDOUT
from engine.execution.reducer import Reducer
from engine.system import pread, write_at

_PIECE_RECORDS = 256
_LONGEST_REPLAY = 0.002  # seconds of reducing between checkpoints
_COST_RATIO = 5  # or this many times what the last one cost, when the state is large
_NEAR = 64  # records


class Scratch:
    """A nameless file that hands back what was put in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="workbench-")  # noqa: SIM115 - see close
        self._size = 0

    def put(self, data: bytes) -> tuple[int, int]:
        write_at(self._file.fileno(), self._size, data)
        self._size += len(data)
        return self._size - len(data), len(data)

    def get(self, offset: int, length: int) -> bytes:
        return pread(self._file.fileno(), length, offset)

    def close(self) -> None:
        self._file.close()


class Piece(NamedTuple):
    first: int  # the index of its first record
    stop: int
    stream: str
    clipped: bool
    at_ms: int
    stdout_bytes: int  # before it
    stderr_bytes: int
    offset: int
    length: int


class RecordStore:
    def __init__(self, scratch: Scratch, delimiter: str) -> None:
        self._scratch = scratch
        self._delimiters = {STDOUT: delimiter.encode(), STDERR: b"\n"}
        self._firsts = array("q")
        self._fields = array("q")  # the rest of each piece, flat: tuples are ten times the size
        self._count = 0
        self.sizes = {STDOUT: 0, STDERR: 0}

    def __len__(self) -> int:
        return self._count

    @property
    def piece_count(self) -> int:
        return len(self._firsts)

    def add(self, block: Block, at_ms: int) -> Iterator[Block]:
        """Store `block` a piece at a time, yielding each."""
        data, start = block.data, 0
        average = len(data) / block.count
        while start < len(data):
            # Pieces start small, so that a short run has as many points on its plot as a long one.
            records = min(_PIECE_RECORDS, self._count // 16 + 1)
            reach = min(start + int(average * (records - 0.5)), len(data) - 1)
            end = data.index(block.delimiter, reach) + 1
            piece = Block(block.stream, data[start:end], block.clipped, block.delimiter)
            self._firsts.append(self._count)
            self._count += piece.count
            self._fields.extend((self._count, block.stream == STDERR, block.clipped, at_ms))
            self._fields.extend((*self.sizes.values(), *self._scratch.put(piece.data)))
            self.sizes[block.stream] += end - start
            start = end
            yield piece

    def piece(self, number: int) -> Piece:
        width = len(Piece._fields) - 1
        stop, is_stderr, clipped, *rest = self._fields[number * width : (number + 1) * width]
        stream = STDERR if is_stderr else STDOUT
        return Piece(self._firsts[number], stop, stream, bool(clipped), *rest)

    def piece_number(self, index: int) -> int:
        return bisect_right(self._firsts, index) - 1

    def blocks(self, start: int, stop: int) -> Iterator[Block]:
        """The records from `start` up to `stop`, in as few blocks as they are stored in."""
        if start >= stop:
            return
        for number in range(self.piece_number(start), self.piece_number(stop - 1) + 1):
            piece = self.piece(number)
            data = self._scratch.get(piece.offset, piece.length)
            delimiter = self._delimiters[piece.stream]
            if start > piece.first or stop < piece.stop:
                wanted = slice(max(start - piece.first, 0), stop - piece.first)
                data = delimiter.join([*data.split(delimiter)[:-1][wanted], b""])
            yield Block(piece.stream, data, piece.clipped, delimiter)

    def singles(self, start: int, stop: int) -> Iterator[Block]:
        """The same, one record a block."""
        for block in self.blocks(start, stop):
            for record in block.data.split(block.delimiter)[:-1]:
                yield Block(block.stream, record + block.delimiter, block.clipped, block.delimiter)


class Rewinder:
    """Copying a state costs about a hundred times what reducing a record does, so checkpoints are
    sparse, and a seek replays forward from the nearest one. A state that cannot be copied has none.
    One step in the app is several seeks to nearly the same place, so a long seek leaves one more
    checkpoint just short of its goal.
    """

    def __init__(self, store: RecordStore, scratch: Scratch, fresh: Callable[[], Reducer]) -> None:
        self._store = store
        self._scratch = scratch
        self._fresh = fresh
        self._counts: list[int] = []
        self._places: list[tuple[int, int]] = []
        self._credit = 0.0
        self._spare: tuple[int, Reducer] | None = None
        self._recent: tuple[int, bytes] | None = None

    def offer(self, count: int, reducer: Reducer, seconds: float) -> None:
        """`reducer` has taken `count` records, the last of them in `seconds`."""
        self._credit += seconds
        if self._credit < 0:
            return
        started = time.perf_counter()
        if frozen := freeze(reducer):
            self._counts.append(count)
            self._places.append(self._scratch.put(frozen))
        self._credit = -max(_LONGEST_REPLAY, _COST_RATIO * (time.perf_counter() - started))

    def seek(self, count: int) -> Reducer:
        """A reducer that has taken `count` records, and is the caller's to use up."""
        reached, reducer = self._nearest(count)
        if count - reached > 2 * _NEAR:
            self._replay(reducer, reached, count - _NEAR)
            reached = count - _NEAR
            if frozen := freeze(reducer):
                self._recent = reached, frozen
        self._replay(reducer, reached, count)
        return reducer

    def give_back(self, count: int, reducer: Reducer) -> None:
        """Keep a reducer that has taken `count` records: the next seek is usually just ahead."""
        self._spare = count, reducer

    def _nearest(self, count: int) -> tuple[int, Reducer]:
        """The reducer to be had that has taken the most records, up to `count`."""
        index = bisect_right(self._counts, count) - 1
        reached, frozen = self._counts[index] if index >= 0 else 0, None
        if self._recent and reached <= self._recent[0] <= count:
            reached, frozen = self._recent
        if self._spare and reached <= self._spare[0] <= count:
            spare, self._spare = self._spare, None
            return spare
        if frozen is None and index >= 0:
            frozen = self._scratch.get(*self._places[index])
        reducer = frozen and thaw(frozen)
        return (reached, reducer) if reducer else (0, self._fresh())

    def _replay(self, reducer: Reducer, start: int, stop: int) -> None:
        for block in self._store.blocks(start, stop):
            reducer.take(block)
