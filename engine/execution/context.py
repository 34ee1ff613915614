"""What a run takes from its surroundings: where output comes from, and who is looking on."""

import math
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from engine.authoring.companion import Block
from engine.authoring.parameters import keywords_for
from engine.execution import watchdog
from engine.execution.events import Launch, Output, Source
from engine.execution.outcome import Invocation
from engine.execution.process import process_events
from engine.execution.reducer import Reducer
from engine.execution.request import Options
from engine.execution.saved_output import saved_events
from engine.redaction.secrets import environment_secrets
from engine.result import scope
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, LoadFailed
from engine.result.result import Result, Step


class Observer(Protocol):
    """Stands between the framing and the reducer, as a debugger does."""

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        """Return the function that gives each block to `reducer`."""

    def end(self, result: Result) -> None:
        """The companion that was last begun has its result."""


class Context(NamedTuple):
    source: Source
    secrets: frozenset[str] = frozenset()
    timed: bool = False  # a replay has no deadline: the recording says how the run ended
    deadline: float = math.inf
    step: tuple[str, ...] = ()
    observer: Observer | None = None
    # Told of the outermost task's steps as they end, and of none when it begins, so that they can
    # be reported even if this process does not live to.
    witness: Callable[[list[Step]], None] | None = None

    def entering(self, options: Options) -> "Context":
        """This context for a run with `options`, whose clock starts now."""
        own_deadline = time.monotonic() + options.timeout if self.timed else math.inf
        return self._replace(
            deadline=min(self.deadline, own_deadline),
            secrets=self.secrets | environment_secrets(options.env),
        )


def live_source(launch: Launch) -> Output:
    path = launch.options.input
    events = process_events(launch) if path is None else saved_events(path, launch)
    return Output(events, launch.options.encoding)


def live_context(source: Source = live_source) -> Context:
    return Context(source, environment_secrets(os.environ), timed=True)


def prepare(invocation: Invocation, hook: str, function: Callable[[], Any]) -> Any:
    """Call an author's code ahead of the run proper.

    Raises LoadFailed if it fails, and InvalidRequest if that is how it turned the request down.
    """
    limiting = scope.max_items.set(invocation.options.max_items)
    try:
        return watchdog.call(watchdog.Watch(invocation.deadline, 0), function)
    except (KeyboardInterrupt, InvalidRequest):
        raise
    except BaseException as error:
        fault = Fault.of(error, hook)
        raise LoadFailed(fault.sentence, fault) from None
    finally:
        scope.max_items.reset(limiting)


def instantiate(cls: type, invocation: Invocation) -> Any:
    keywords = keywords_for(cls, invocation.options.params)
    return prepare(invocation, f"{cls.__name__}()", lambda: cls(**keywords))
