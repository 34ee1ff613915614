"""How an author's code reaches the run that it is part of, and what it says of that run.

`Preview()` and `run()` take no argument that names a run, and a companion needs no
`super().__init__()`. So the engine sets one context variable for the length of each call of an
author's code. It is the engine's only one.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, NamedTuple
from weakref import finalize

from engine.result import codes

_MOST_NOTES = 16
_adding = Lock()  # not an attribute, since the debugger pickles Remarks


class Remarks:
    def __init__(self) -> None:
        self.unrecognized_count = 0
        self.first_unrecognized = ""
        self.notes: dict[str, None] = {}
        self.command_failure: str | None = None
        # While an answer reads a shape: each finding in brief with its cause, and foreign lines.
        self.findings: list[tuple[dict[str, Any], Hashable]] | None = None
        self.other_lines: list[str] | None = None
        # The lines that the debugger asks about, less those that `ignore` has been given.
        self.unsettled: set[str] | None = None
        # Text for people that has not been passed on yet. None while nobody wants it.
        self.for_people: list[str] | None = None

    def unrecognized(self, what: object) -> None:
        text = what.decode("utf-8", "surrogateescape") if isinstance(what, bytes) else str(what)
        with _adding:
            if not self.unrecognized_count:
                self.first_unrecognized = text
            self.unrecognized_count += 1

    def note(self, reason: str) -> None:
        fits = len(self.notes) < _MOST_NOTES or reason in self.notes
        self.notes[str(reason) if fits else codes.FIELD_LIMIT] = None

    def command_failed(self, why: object) -> None:
        if self.command_failure is None:
            self.command_failure = str(why)


class Scope(NamedTuple):
    """`step` runs one step of a task's body: (name, companion, args, options) -> Result."""

    max_items: int | None = None
    skip: int = 0
    live: bool = True  # False in a replay, where nothing may start a command
    secrets: frozenset[str] = frozenset()  # from the environment
    remarks: Remarks | None = None
    step: Callable[..., Any] | None = None

    def adopt(self, companion: object) -> None:
        """Let the companion's remarks reach this run from a thread, which inherits no scope."""
        if self.remarks:
            _adopted[id(companion)] = self.remarks
            finalize(companion, _adopted.pop, id(companion), None)

    @contextmanager
    def entered(self) -> Iterator[None]:
        outer = _current.set(self)
        try:
            yield
        finally:
            _current.reset(outer)


_OUTSIDE_ANY_RUN = Scope()
_current: ContextVar[Scope] = ContextVar("scope", default=_OUTSIDE_ANY_RUN)
current_scope = _current.get
# Not kept on the companion, whose attributes are the author's state and may be its data.
_adopted: dict[int, Remarks] = {}


def remarks_of(companion: object) -> Remarks:
    """Outside any run, as in a unit test of a hook, what is said goes nowhere."""
    return current_scope().remarks or _adopted.get(id(companion)) or Remarks()
