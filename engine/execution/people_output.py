"""The output of a run as people read it, which `exec` prints or reduces and `show` searches.

It is both streams as they were printed. Where a companion has changed the form of stdout, what it
passes to `for_people` stands for that stream, and the raw stream does once a hook has raised.
"""

from collections.abc import Callable

from engine.authoring.companion import Block
from engine.execution.events import STDOUT, Chunk
from engine.execution.framing import line_intake
from engine.execution.reducer import Reducer


class PeopleOutput:
    """Gives `emit` blocks of LF-ended lines. No line is lost: a very long one is shortened."""

    def __init__(self, reducer: Reducer, encoding: str, emit: Callable[[Block], None]) -> None:
        self._reducer = reducer
        self._emit = emit
        self._printed = line_intake(encoding)
        self._said = line_intake("utf-8")
        self._changes_form = reducer.companion.changes_form
        if self._changes_form:
            reducer.remarks.for_people = []

    def feed(self, chunk: Chunk) -> None:
        """Call it once the hooks have had this chunk."""
        self._pass_on_what_was_said()
        self._pass_on_printed(list(self._printed.feed(chunk)))

    def finish(self, document: str) -> None:
        """Call it after `parse`. `document` is stdout, if no streaming hook read that."""
        if self._changes_form and self._reducer.fault and document:
            self._reducer.remarks.for_people = [document]
        self._pass_on_what_was_said()
        self._pass_on_printed(list(self._printed.finish()))

    def _pass_on_printed(self, blocks: list[Block]) -> None:
        is_replaced = self._changes_form and not (self._reducer.hook and self._reducer.fault)
        for block in blocks:
            if block.stream != STDOUT or not is_replaced:
                self._emit(block)

    def _pass_on_what_was_said(self) -> None:
        if waiting := self._reducer.remarks.for_people:
            texts = waiting[:]
            del waiting[: len(texts)]  # another thread may have added more
            text = "".join(each if each.endswith("\n") else each + "\n" for each in texts)
            for block in self._said.feed(Chunk(STDOUT, _encoded(text))):
                self._emit(block)


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair, from a JSON escape
        return text.encode("utf-8", "backslashreplace")
