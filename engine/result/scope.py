"""How an author's code reaches the run that it is part of.

`Preview()` and `run()` take no argument that names a run, and a companion needs no
`super().__init__()`. So the engine sets one context variable for the length of each call of an
author's code. It is the engine's only one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import finalize

from engine.result.remarks import Remarks


class Scope:
    """`step` runs one step of a task's body: (name, companion, args, options) -> Result."""

    def __init__(
        self,
        max_items: int | None = None,
        skip: int = 0,
        live: bool = True,
        secrets: frozenset[str] = frozenset(),
        remarks: Remarks | None = None,
        step: Callable[..., Any] | None = None,
    ) -> None:
        self.max_items = max_items
        self.skip = skip
        self.live = live  # False in a replay, where nothing may start a command
        self.secrets = secrets  # from the environment
        self.remarks = remarks
        self.step = step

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
