"""Calls a companion's hooks, and notes what they were given and what went wrong.

Invariant: nothing that a hook does escapes as an exception, and a Reducer is its whole state, so
a copy of one is a checkpoint.
"""

import math
from collections.abc import Iterator
from operator import length_hint
from typing import Any

from engine.authoring.companion import Block, Capture, Companion, Record
from engine.authoring.loading import overrides
from engine.execution.watchdog import PARSE_GRACE, Watch, attempt
from engine.result.data import plain_data
from engine.result.fault import Fault
from engine.result.scope import Scope

_RECORD_GRACE = 0.3  # time to finish the records in hand when the deadline passes


class _FreshRecord(Record):
    """A Record that is filled in by hand: a Python `__init__` would double its cost."""

    __slots__ = ()
    __init__: Any = object.__init__


class Reducer:
    def __init__(self, companion: Companion, scope: Scope, deadline: float = math.inf) -> None:
        self.companion = companion
        self.hook = next(
            (h for h in ("on_record", "on_block") if overrides(type(companion), h)), ""
        )
        self.streams = tuple(companion.streams) if self.hook else ()
        self.records = 0
        self.lost_records = 0
        self.shortened_records = 0
        assert scope.remarks
        self.remarks = scope.remarks
        self.fault: Fault | None = None
        self.error: BaseException | None = None  # behind the fault; a debugger reads its frames
        self.shortens = companion.long_records == "shorten"
        self.scope = scope
        self._deadline = deadline
        self._watch = Watch(deadline, _RECORD_GRACE, self._position)
        self._waiting: Iterator[str] = iter(())  # the current block's records not yet given

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.scope.adopt(self.companion)

    @property
    def unrecognized_count(self) -> int:
        return self.remarks.unrecognized_count

    def take(self, block: Block) -> None:
        if block.stream not in self.streams:
            return
        if block.clipped:
            self.shortened_records += self.shortens
            self.lost_records += not self.shortens
        if self.fault:
            return
        give = self._give_records if self.hook == "on_record" else self._give_block
        _, error = attempt(self.scope, self._watch, give, block)
        if error is not None:
            self.records = self._position()
            known = self.hook == "on_record" or block.count == 1
            self.fault = Fault.of(error, self.hook, self.records if known else None)
            self.error = error
        self._waiting = iter(())

    def parse(self, capture: Capture) -> Any:
        """The data, or None if a hook has raised. It is called even after one ran out of time."""
        if self.fault and not self.fault.interrupted:
            return None
        watch = Watch(self._deadline, PARSE_GRACE)
        data, error = attempt(self.scope, watch, lambda: plain_data(self.companion.parse(capture)))
        if error is not None and not self.fault:
            self.fault, self.error = Fault.of(error, "parse"), error
        return data

    def _give_records(self, block: Block) -> None:
        """The hot loop. Even the count of records is kept out of it: see `_position`."""
        on_record, stream, clipped = self.companion.on_record, block.stream, block.clipped
        texts = block.texts()
        self._waiting = waiting = iter(texts)
        self.records += len(texts)
        for text in waiting:
            record = _FreshRecord()
            record.stream = stream
            record.text = text
            record.clipped = clipped
            on_record(record)

    def _give_block(self, block: Block) -> None:
        self.records += block.count
        self.companion.on_block(block)

    def _position(self) -> int:
        return self.records - length_hint(self._waiting)
