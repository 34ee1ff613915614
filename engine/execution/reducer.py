"""Calls a companion's hooks and keeps the score: what it was given, and what went wrong.

Invariant: nothing that a hook does escapes as an exception, and a Reducer is its whole state, so
a copy of one is a checkpoint.
"""

import math
from collections.abc import Iterator
from operator import length_hint
from typing import Any

from engine.authoring.companion import Block, Capture, Companion, Record
from engine.authoring.loading import overrides
from engine.execution import watchdog
from engine.execution.watchdog import Watch
from engine.result import codes, scope
from engine.result.data import Data, plain_data
from engine.result.fault import Fault

PARSE_GRACE = 1.0
_RECORD_GRACE = 0.3  # time to finish the records in hand when the deadline passes
_MOST_NOTES = 16


class _FreshRecord(Record):
    """A Record that is filled in by hand: a Python `__init__` would double its cost."""

    __slots__ = ()
    __init__: Any = object.__init__


class Reducer:
    def __init__(self, companion: Companion, max_items: int, deadline: float = math.inf) -> None:
        self.companion = companion
        self.hook = next(
            (h for h in ("on_record", "on_block") if overrides(type(companion), h)), ""
        )
        self.streams = tuple(companion.streams) if self.hook else ()
        self.records = 0
        self.lost_records = 0
        self.unrecognized_count = 0
        self.first_unrecognized = ""
        self.notes: dict[str, None] = {}
        self.fault: Fault | None = None
        self._max_items = max_items
        self._deadline = deadline
        self._watch = Watch(deadline, _RECORD_GRACE, self._position)
        self._waiting: Iterator[str] = iter(())  # the current block's records not yet given

    def take(self, block: Block) -> None:
        if block.stream not in self.streams:
            return
        self.lost_records += block.clipped
        if self.fault:
            return
        try:
            give = self._give_records if self.hook == "on_record" else self._give_block
            self._call(self._watch, give, block)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.records = self._position()
            known = self.hook == "on_record" or block.count == 1
            self.fault = Fault.of(error, self.hook, self.records if known else None)
        self._waiting = iter(())

    def parse(self, capture: Capture) -> Data:
        """The data, or none if a hook has raised. One that ran out of time still gets its say."""
        if self.fault and not self.fault.interrupted:
            return Data(None)
        try:
            data: Data = self._call(
                Watch(self._deadline, PARSE_GRACE),
                lambda: plain_data(self.companion.parse(capture)),
            )
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.fault = self.fault or Fault.of(error, "parse")
            return Data(None)
        return data

    def unrecognized(self, what: object) -> None:
        if not self.unrecognized_count:
            is_bytes = isinstance(what, bytes)
            self.first_unrecognized = plain_data(what).value if is_bytes else str(what)
        self.unrecognized_count += 1

    def note(self, reason: str) -> None:
        fits = len(self.notes) < _MOST_NOTES or reason in self.notes
        self.notes[str(reason) if fits else codes.FIELD_LIMIT] = None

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

    def _call(self, watch: Watch, function: Any, *args: object) -> Any:
        listening, limiting = scope.listener.set(self), scope.max_items.set(self._max_items)
        try:
            return watchdog.call(watch, function, *args)
        finally:
            scope.listener.reset(listening)
            scope.max_items.reset(limiting)
