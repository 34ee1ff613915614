"""How an author's object reaches the run that it is part of.

Companions and tasks need no `super().__init__()`, and the instance holds only the author's own
state. So the engine keeps its side of the conversation here, for the length of each call.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol


class Listener(Protocol):
    def unrecognized(self, what: object) -> None: ...

    def note(self, reason: str) -> None: ...


max_items: ContextVar[int | None] = ContextVar("max_items", default=None)
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
# Runs one step of the task whose body is running: (name, companion, args, options) -> Result.
step: ContextVar[Callable[..., Any] | None] = ContextVar("step", default=None)
