"""How an author's code reaches the run that it is part of.

`Preview()` and `run()` take no argument that names a run, and a companion needs no
`super().__init__()`. So the engine sets one context variable for the length of each call of an
author's code. It is the engine's only one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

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
