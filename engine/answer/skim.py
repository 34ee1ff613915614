"""One pass over the output: it is held while it could be printed whole, and `log` reads it.

Invariants: memory is bounded; and apart from escapes and overdrawn frames, the whole output has
the recording's own bytes.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from engine.causes.printed import visible
from engine.execution.events import STREAMS, Chunk, Ending, Event, How
from engine.execution.framing import line_intake
from engine.result.limits import LARGEST_BUDGET

if TYPE_CHECKING:
    from engine.causes.finder import CauseFinder


class Skim:
    """Give it a recording's events, in UTF-8: all at once, or one at a time as they arrive."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.ending = Ending(How.CANCELLED)
        self.sizes = dict.fromkeys(STREAMS, 0)
        self._whole: bytearray | None = bytearray()  # None once no budget could hold it
        self._unread: list[Chunk] = []  # most commands are short, succeed, and need no `log`
        self._intake = line_intake("utf-8", is_redacted=True)
        self._finder: CauseFinder | None = None
        for event in events:
            self.feed(event)

    def feed(self, event: Event) -> None:
        if isinstance(event, Ending):
            self.ending = event
            return
        self.sizes[event.stream] += len(event.data)
        self._hold(event.data)
        self._unread.append(event)
        if self.size > LARGEST_BUDGET:
            self._read_on()

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    def whole(self) -> bytes | None:
        """The output as a person would have seen it. None if it is too long for any budget."""
        return None if self._whole is None else visible(self._whole)

    def finder(self) -> "CauseFinder":
        """One that has read every line. Call it when the output has ended."""
        finder = self._read_on()
        for block in self._intake.finish():
            finder.feed(block.data, block.stream)
        return finder

    def _read_on(self) -> "CauseFinder":
        if self._finder is None:
            from engine.causes.finder import CauseFinder

            self._finder = CauseFinder()
        for chunk in self._unread:
            for block in self._intake.feed(chunk):
                self._finder.feed(block.data, block.stream)
        self._unread.clear()
        return self._finder

    def _hold(self, data: bytes) -> None:
        if (whole := self._whole) is None:
            return
        whole += data
        if len(whole) > 3 * LARGEST_BUDGET:
            end = max(whole.rfind(b"\n"), whole.rfind(b"\r")) + 1  # an escape may be half written
            whole[:end] = visible(whole[:end])
            if len(whole) > 2 * LARGEST_BUDGET:
                self._whole = None
