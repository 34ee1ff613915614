"""One companion's run, open to questions about any record in it.

    with TimeTravel(load_fixture(path).run) as travel:
        travel.replay()
        travel.timelines[0].moment(1203).attributes

Records are indexed from 0 across both streams, in arrival order, whether or not the hooks get them.
Invariant: questions are answered on copies, so they never disturb the run in progress, and a record
on which a hook failed is never given to it again.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from engine.authoring.companion import Block, Capture, Companion, Record
from engine.debugger.growth import GrowthMeter
from engine.debugger.record_store import RecordStore, Rewinder, Scratch
from engine.debugger.state import (
    Attribute,
    Locals,
    MemberPath,
    attributes,
    compare,
    fingerprint,
    fingerprints,
    has_changed,
    local_variables,
    pictures,
    weight,
)
from engine.execution.companion_run import conclude
from engine.execution.context import instantiate, prepare
from engine.execution.events import STDERR, STDOUT, Ending, Event, How, Launch
from engine.execution.framing import STDERR_TAIL, Received
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.execution.request import Request
from engine.recording.recording import RecordedRun
from engine.result.fault import Fault, Frame
from engine.result.limits import MAX_ITEMS
from engine.result.result import Result

_MEANINGLESS = "x" * 24
_HEAVIEST_COMPARED = 32_768  # bytes; keeps a screenful of rows within a frame
LINES_AROUND = 100  # on each side of the record


class RecordRow(NamedTuple):
    position: int
    record: Record
    given: bool  # to a hook
    changed: bool | None  # None: the state is too large to compare after every record
    unrecognized: bool
    raised: bool

    @property
    def is_problem(self) -> bool:
        return self.raised or self.unrecognized or self.record.clipped


class Moment(NamedTuple):
    """The state after one record or, from the record that raised onwards, just before that one."""

    position: int
    attributes: list[Attribute]
    before_fault: bool


class EarlyFault(NamedTuple):
    """An exception that the run did not raise, but would have, had it ended at this record."""

    position: int
    fault: Fault
    variables: dict[Frame, Locals]


class Trial(NamedTuple):
    data: object
    understood: bool  # no hook raised, and no record was unrecognized


class Timeline:
    def __init__(
        self, launch: Launch, invocation: Invocation, reducer: Reducer, scratch: Scratch
    ) -> None:
        self.step = launch.step
        self.argv = launch.argv
        self.streams = reducer.streams
        self.changes_form = launch.changes_form
        self.store = RecordStore(scratch, reducer.companion.delimiter)
        self.meter = GrowthMeter(reducer.companion)
        self.fault_at: int | None = None
        self.early_fault: EarlyFault | None = None  # the first that a question has come upon
        self.troubled_pieces: set[int] = set()
        self.result: Result | None = None
        self._launch = launch
        self._invocation = invocation
        self._reducer = reducer
        self._rewinder = Rewinder(self.store, scratch, self._fresh_reducer)

    def __len__(self) -> int:
        return len(self.store)

    @property
    def companion(self) -> Companion:
        return self._reducer.companion

    @property
    def fault(self) -> Fault | None:
        return self._reducer.fault

    @cached_property
    def fault_locals(self) -> dict[Frame, Locals]:
        """Ask only once there is a fault."""
        return local_variables(self._reducer.error, self.fault, self._invocation.secrets)

    @cached_property
    def lists_any_line(self) -> bool:
        """Whether even a meaningless line comes out in the data."""
        records = [Record(stream, _MEANINGLESS) for stream in self.streams]
        return _MEANINGLESS in repr(self.trial(records).data)

    @cached_property
    def _bookkeeping(self) -> set[str]:
        """The counters and private attributes that any line changes, whatever it says."""
        if self.fault or self.lists_any_line:
            return set()
        companion = (reducer := self._fresh_reducer()).companion
        before = fingerprints(companion)
        _give(reducer, [Record(stream, _MEANINGLESS) for stream in self.streams])
        return {
            name
            for name, value in attributes(companion).items()
            if fingerprint(value) != before.get(name)
            and (name.startswith("_") or value == reducer.records)
        }

    def take(self, block: Block, at_ms: int, pause: Callable[[], None]) -> None:
        """Carry the run forward, calling `pause` whenever it is safe to ask questions."""
        reducer = self._reducer
        for piece in self.store.add(block, at_ms):
            given, unrecognized = reducer.records, reducer.unrecognized_count
            healthy = not self.fault
            started = time.perf_counter()
            reducer.take(piece)
            if not self.fault:
                self._rewinder.offer(len(self), reducer, time.perf_counter() - started)
                self.meter.offer(len(self))
            elif healthy:
                self.fault_at = self._locate(len(self) - piece.count, reducer.records - given)
            raised = healthy and self.fault
            if raised or piece.clipped or reducer.unrecognized_count > unrecognized:
                self.troubled_pieces.add(self.store.piece_count - 1)
            pause()

    def finish(self, result: Result) -> None:
        self.result = result
        self.meter.sample(len(self))

    def record(self, index: int) -> Record:
        return _as_record(next(self.store.blocks(index, index + 1)))

    def records(self, start: int, stop: int) -> list[Record]:
        blocks = self.store.blocks(max(start, 0), min(stop, len(self)))
        return [Record(each.stream, text, each.clipped) for each in blocks for text in each.texts()]

    def arrival_ms(self, index: int) -> int:
        return self.store.piece(self.store.piece_number(index)).at_ms

    def rows(self, start: int, stop: int, compare_states: bool = True) -> list[RecordRow]:
        """The records, with what each did."""
        start, stop = max(start, 0), min(stop, len(self))
        rows = []
        before: dict[str, object] = {}
        unrecognized = 0
        for index, block, reducer in self._walk(start, stop):
            after = fingerprints(reducer.companion, self._bookkeeping) if compare_states else None
            if after and weight(after) > _HEAVIEST_COMPARED:
                after, compare_states = None, False
            if block:
                changed = None if after is None else has_changed(before, after, reducer.companion)
                is_unrecognized = reducer.unrecognized_count > unrecognized
                given = block.stream in self.streams
                rows.append(
                    RecordRow(index, _as_record(block), given, changed, is_unrecognized, False)
                )
            before, unrecognized = after or {}, reducer.unrecognized_count
        unreduced = max(start, self._healthy(stop))
        for index, block in enumerate(self.store.singles(unreduced, stop), unreduced):
            raised = index == self.fault_at
            rows.append(RecordRow(index, _as_record(block), raised, False, False, raised))
        return rows

    def moment(self, index: int, opened: Collection[MemberPath] = ()) -> Moment:
        """Index -1 is the state before any record."""
        start = self._healthy(max(index, 0))
        walk = self._walk(start, min(index, start) + 1, even_if_empty=True)
        seen = [pictures(reducer.companion, opened) for _, _, reducer in walk]
        before_fault = self.fault_at is not None and index >= self.fault_at
        return Moment(index, list(compare(seen[0], seen[-1])), before_fault)

    def changes(self, attribute: str | None, start: int, stop: int) -> list[int]:
        """The records in a range that changed `attribute`, or with None, anything."""
        if attribute is None:
            return [row.position for row in self.rows(start, stop) if row.changed is not False]
        found = []
        before: object = None
        for index, block, reducer in self._walk(start, stop):
            after = fingerprint(attributes(reducer.companion).get(attribute))
            if block and after != before:
                found.append(index)
            before = after
        return found

    def result_at(self, index: int) -> Result:
        """The result, had the run been stopped right after this record."""
        at_ms = self.arrival_ms(index) if index >= 0 else 0
        return self._concluded(index + 1, Ending(How.CANCELLED, at_ms=at_ms))

    def result_after(self, count: int) -> Result:
        """The result, had the command printed only `count` records and then exited as it did."""
        return self._concluded(count, Ending(How.EXITED, self._exit_code))

    def trial(self, records: Sequence[Record]) -> Trial:
        """Give a new instance these records alone, with room in its previews for them all."""
        reducer = self._fresh_reducer(MAX_ITEMS.highest)
        texts = _give(reducer, records)
        stdout = "" if reducer.hook else texts[STDOUT]
        capture = Capture(exit_code=self._exit_code, stdout=stdout, stderr=texts[STDERR])
        return Trial(reducer.parse(capture), not (reducer.fault or reducer.unrecognized_count))

    def settle(self, lines: set[str]) -> Iterator[None]:
        """Remove from `lines`, which are plain and stripped, those that the companion ignores.

        It reduces the whole run again, and yields after each block.
        """
        reducer = self._fresh_reducer()
        reducer.remarks.unsettled = lines
        for block in self.store.blocks(0, len(self)):
            if not lines:
                return
            reducer.take(block)
            yield
        ending = Ending(How.EXITED, self._exit_code)
        conclude(self._invocation, reducer, self._received(len(self)), ending)

    @property
    def _exit_code(self) -> int | None:
        return self.result.execution["ExitCode"] if self.result else None

    def _concluded(self, count: int, ending: Ending) -> Result:
        reducer = self._rewinder.seek(self._healthy(count))
        if self.fault_at is not None and count > self.fault_at:
            reducer.fault, reducer.records = self.fault, reducer.records + 1
        result = conclude(self._invocation, reducer, self._received(count), ending)
        fault = reducer.fault
        if count and fault and not (fault.unsupported or self.fault or self.early_fault):
            variables = local_variables(reducer.error, fault, self._invocation.secrets)
            self.early_fault = EarlyFault(count - 1, fault, variables)
        return result

    def _walk(
        self, start: int, stop: int, even_if_empty: bool = False
    ) -> Iterator[tuple[int, Block | None, Reducer]]:
        """The reducer before `start`, with no block, then after each record, one a block."""
        stop = self._healthy(stop)
        if start >= stop and not even_if_empty:
            return
        reducer = self._rewinder.seek(start)
        yield start - 1, None, reducer
        for index, block in enumerate(self.store.singles(start, stop), start):
            reducer.take(block)
            yield index, block, reducer
        self._rewinder.give_back(max(start, stop), reducer)

    def _healthy(self, count: int) -> int:
        """As many of `count` records as were reduced without a fault."""
        return count if self.fault_at is None else min(count, self.fault_at)

    def _locate(self, first: int, given: int) -> int:
        """The record that raised, in the piece that starts at `first`."""
        if self._reducer.hook == "on_record" or given == 1:
            return first + given - 1
        reducer = self._rewinder.seek(first)
        for index, block in enumerate(self.store.singles(first, len(self)), first):
            reducer.take(block)
            if reducer.fault:
                return index
        return first  # it fails only on a block of several records

    def _received(self, count: int) -> Received:
        if not count:
            return Received()
        number = self.store.piece_number(count - 1)
        piece = self.store.piece(number)
        sizes = {STDOUT: piece.stdout_bytes, STDERR: piece.stderr_bytes}
        sizes[piece.stream] += sum(len(b.data) for b in self.store.blocks(piece.first, count))
        is_document = not self._reducer.hook
        too_long = is_document and sizes[STDOUT] > self._invocation.options.capture_limit
        # A streaming run needs only the end of stderr, and looks no further back than is quick.
        first = 0 if is_document and not too_long else self.store.piece(max(number - 16, 0)).first
        texts = {STDOUT: bytearray(), STDERR: bytearray()}
        for block in self.store.blocks(first, count):
            if block.stream == STDERR or (is_document and not too_long):
                texts[block.stream] += block.data
        stdout = texts[STDOUT].decode("utf-8", "surrogateescape")
        stderr = texts[STDERR][-STDERR_TAIL:].decode("utf-8", "surrogateescape")
        return Received(sizes[STDOUT], sizes[STDERR], stdout, stderr, too_long)

    def _fresh_reducer(self, max_items: int | None = None) -> Reducer:
        scope = self._invocation.scope()
        scope = scope._replace(max_items=max_items or scope.max_items)
        companion = instantiate(type(self._reducer.companion), self._invocation, scope)
        prepare(self._invocation, scope, "argv", lambda: companion.argv(list(self._launch.args)))
        return Reducer(companion, scope)


def _give(reducer: Reducer, records: Sequence[Record]) -> dict[str, str]:
    """Returns the text of each stream."""
    delimiters = {STDOUT: reducer.companion.delimiter, STDERR: "\n"}
    texts = dict.fromkeys(delimiters, "")
    for stream, group in groupby(records, lambda record: record.stream):
        text = "".join(record.text + delimiters[stream] for record in group)
        texts[stream] += text
        data = text.encode("utf-8", "surrogateescape")
        reducer.take(Block(stream, data, False, delimiters[stream].encode()))
    return texts


def _as_record(block: Block) -> Record:
    return Record(block.stream, block.texts()[0], block.clipped)


def makes_a_difference(
    timeline: Timeline,
    before: Sequence[Record],
    record: Record,
    after: Sequence[Record],
    twice: bool = False,
    view: Callable[[object], object] = lambda data: data,
) -> bool:
    """Whether the data would be otherwise both without the record and with a meaningless one.

    So it is not enough that it was counted as a line. Each trial gives a new instance only the
    records near it, so that a full preview cannot hide what the companion does with it. `twice`
    repeats the record at the end, which flushes what a companion had gathered. `view` picks the
    part of the data that is compared.
    """

    def data_with(*middle: Record) -> object:
        again = middle if twice else ()
        return view(timeline.trial([*before, *middle, *after, *again]).data)

    data = data_with(record)
    meaningless = Record(record.stream, "x" * len(record.text))
    return data != data_with() and data != data_with(meaningless)


class _IdleCompanion(Companion):
    """Has the records framed, and does nothing with them."""

    def on_block(self, block: Block) -> None:
        pass


class TimeTravel:
    """Replays a run into a Timeline for each command that it started.

    `pause` is called often during the replay, at moments when the timelines can be used.
    """

    def __init__(self, run: RecordedRun, pause: Callable[[], None] = lambda: None) -> None:
        self.timelines: list[Timeline] = []
        self.body_locals: dict[Frame, Locals] = {}  # where the body of a task raised
        self._run = run
        self._pause = pause
        self._scratch = Scratch()
        self._now_ms = 0
        self._browsed_step: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def replay(self) -> Result:
        timed = (each._replace(events=self._timed(each.events)) for each in self._run.recordings)
        return self._run._replace(recordings=timed).replay(self, self._body_raised)

    def browse(self) -> None:
        """Make the timelines without the companion, for when its code cannot be run."""
        for recording in self._run.recordings:
            self._browsed_step = recording.step
            alone = recording._replace(events=self._timed(recording.events), step=())
            RecordedRun(Request(_IdleCompanion), [alone]).replay(self)

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        launch = launch._replace(step=launch.step or self._browsed_step)
        timeline = Timeline(launch, invocation, reducer, self._scratch)
        self.timelines.append(timeline)
        return lambda block: timeline.take(block, self._now_ms, self._pause)

    def end(self, result: Result) -> None:
        self.timelines[-1].finish(result)

    def _body_raised(self, error: BaseException) -> None:
        self.body_locals = local_variables(error, Fault.of(error, "body"), self._run.secrets)

    def _timed(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self._now_ms = event.at_ms
            yield event
