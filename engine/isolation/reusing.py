"""Makes many calls in one child process, and starts another when a call takes that one down."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from itertools import islice
from typing import Any, NoReturn, Self, TypeVar

from engine.isolation.channel import Channel
from engine.isolation.child import Child

_Value = TypeVar("_Value")

Start = Callable[[Callable[[Channel], Any]], AbstractContextManager[Child]]


class ReusedChild:
    """`start(job)` makes a child. None is started before the first call."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._stack = ExitStack()
        self._child: Child | None = None

    def call(self, function: Callable[..., _Value], *args: Any) -> _Value:
        """`function(*args)` in the child. Raises as `Child.result` does, for this call alone."""
        try:
            self._child = self._child or self._stack.enter_context(self._start(_serve))
            self._child.send((function, args))
            answers = list(islice(self._child.messages(), 1))
            value: _Value = answers[0] if answers else self._child.result()
        except BaseException:  # also an interrupt, or its answer would be taken for the next call's
            self.close()
            raise
        return value

    def close(self) -> None:
        self._child = None
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _serve(channel: Channel) -> NoReturn:
    while True:
        function, args = channel.receive()
        channel.send(function(*args))
