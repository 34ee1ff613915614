"""Stops an author's code that will not return, and turns a signal into a cancelled run.

Both need signal handlers, which belong to whoever owns the process. A child of `engine.isolation`
installs them; under a plain `run()` nothing is installed and a Watch never fires.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

from engine import system
from engine.execution.events import Ending, How
from engine.result.fault import Interrupted
from engine.result.scope import Scope

DEFAULT_PATIENCE = 5.0
TICK = 0.1
PARSE_GRACE = 1.0  # seconds past the deadline, to make data of what has arrived

_Value = TypeVar("_Value")


class _Signals:
    """What the signal handlers know. Like them, it belongs to the whole process."""

    thread: int | None = None  # the one that `watching` watches
    watch: "Watch | None" = None  # over the code that this thread is running
    received: list[int] = []  # each cancelling signal


_signals = _Signals()


class Watch:
    """The time allowed to one piece of an author's code.

    Time is counted in ticks that find the code running, so neither the engine's own work nor a
    suspended laptop is held against it.
    """

    def __init__(
        self, deadline: float, grace: float, progress: Callable[[], int] = lambda: 0
    ) -> None:
        self._deadline = deadline
        self._grace = grace
        self._progress = progress
        self._last_progress = -1
        self._stalled = 0.0
        self.expired = ""  # why the code was interrupted, once it has been

    def tick(self, patience: float) -> None:
        if is_overdue(self._deadline):
            self._grace -= TICK
            if self._grace < 0:
                when = "the run was cancelled" if cancelled_by() else "the deadline passed"
                self._expire(f"was still running when {when}.")
        progress = self._progress()
        self._stalled = self._stalled + TICK if progress == self._last_progress else 0.0
        self._last_progress = progress
        if self._stalled > patience:
            self._expire(
                f"did not return within {patience:g} s. Look for an endless loop, "
                "or raise --patience."
            )

    def _expire(self, why: str) -> NoReturn:
        self.expired = why
        raise Interrupted(why)


def call(watch: Watch | None, function: Callable[..., _Value], *args: Any) -> _Value:
    """Call an author's function under `watch`, or the engine's own from inside it under None."""
    if threading.get_ident() != _signals.thread:
        return function(*args)
    outer = _signals.watch
    try:
        _signals.watch = watch
        value = function(*args)
    finally:
        _signals.watch = outer
    if watch and watch.expired:  # a bare `except:` must not pass half-done work off as whole
        raise Interrupted(watch.expired)
    return value


def attempt(
    scope: Scope, watch: Watch, function: Callable[..., Any], *args: Any
) -> tuple[Any, BaseException | None]:
    """Call an author's function in its scope. Gives its value, or else what it raised."""
    try:
        with scope.entered():
            return call(watch, function, *args), None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return None, error


def cancelled_by() -> int | None:
    return _signals.received[0] if _signals.received else None


def signals_received() -> list[int]:
    return _signals.received


def is_watching() -> bool:
    """Whether this process is a supervised child."""
    return _signals.thread is not None


def in_stray_thread() -> bool:
    """Whether the process is ours, and the caller in a thread that an author's code started."""
    return _signals.thread not in (None, threading.get_ident())


def is_overdue(deadline: float) -> bool:
    return cancelled_by() is not None or time.monotonic() > deadline


def early_ending(deadline: float) -> Ending | None:
    """How a source must end now, if it must."""
    if number := cancelled_by():
        return Ending(How.CANCELLED, signal=int(number))
    return Ending(How.TIMED_OUT) if time.monotonic() > deadline else None


@contextmanager
def watching(
    patience: float = math.inf, on_tick: Callable[[], None] | None = None
) -> Iterator[None]:
    """Enforce every Watch. A replay has no deadline, so it limits each hook call to `patience`."""

    def tick(*_: object) -> None:
        if on_tick:
            on_tick()
        if watch := _signals.watch:
            watch.tick(patience)

    previous = signal.signal(system.TICK_SIGNAL, tick)
    stop_ticking = system.tick_every(TICK)
    _signals.thread = threading.get_ident()
    try:
        yield
    finally:
        _signals.thread = None
        stop_ticking()
        signal.signal(system.TICK_SIGNAL, previous)


@contextmanager
def cancelling(on_cancel: Callable[[], None] | None = None) -> Iterator[None]:
    """Let a signal end the run in hand with what has arrived, instead of ending the process.

    `on_cancel` is called for the first signal, in its handler.
    """

    def cancel(number: int, _: object) -> None:
        is_first = not _signals.received
        _signals.received.append(number)
        if is_first and on_cancel:
            on_cancel()

    previous = {number: signal.signal(number, cancel) for number in system.heeded_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _signals.received = []
