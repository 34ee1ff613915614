"""What a run takes from its surroundings: where output comes from, and who is told of it."""

import math
import os
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple, Protocol

from engine.authoring.companion import Block
from engine.execution import watchdog
from engine.execution.events import Launch, Output, Source
from engine.execution.outcome import Invocation
from engine.execution.process import process_events
from engine.execution.reducer import Reducer
from engine.execution.request import Options
from engine.redaction.secrets import environment_secrets
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, LoadFailed
from engine.result.result import Result, Step
from engine.result.scope import Scope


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
    live: bool = False  # a replay has no deadline: the recording says how the run ended
    deadline: float = math.inf
    step: tuple[str, ...] = ()
    observer: Observer | None = None
    # Called with [] when the outermost task begins, then with each of its steps as that ends, so
    # that the steps can be reported even if this process dies.
    on_steps: Callable[[list[Step]], None] | None = None
    on_body_error: Callable[[BaseException], None] | None = None  # for a task's debugger
    on_output: Callable[[Block], None] | None = None  # given the output for people

    def entering(self, options: Options) -> "Context":
        """This context for a run with `options`, whose clock starts now."""
        own_deadline = time.monotonic() + options.timeout if self.live else math.inf
        return self._replace(
            deadline=min(self.deadline, own_deadline),
            secrets=self.secrets | environment_secrets(options.env),
        )


def live_source(launch: Launch) -> Output:
    if launch.options.input is None:
        return Output(process_events(launch), launch.options.encoding)
    from engine.execution.saved_output import saved_events  # most runs start a command

    return Output(saved_events(launch.options.input, launch), launch.options.encoding)


def live_context(source: Source = live_source) -> Context:
    return Context(source, environment_secrets(os.environ), live=True)


def prepare(invocation: Invocation, scope: Scope, hook: str, function: Callable[[], Any]) -> Any:
    """Call an author's code that is no streaming hook, such as `__init__` or `argv`.

    Raises LoadFailed if it fails, and InvalidRequest if that is how it turned the request down.
    """
    value, error = watchdog.attempt(scope, watchdog.Watch(invocation.deadline, 0), function)
    if isinstance(error, InvalidRequest | LoadFailed):
        raise error
    if error is not None:
        fault = Fault.of(error, hook)
        raise LoadFailed(fault.sentence, fault)
    return value


def instantiate(cls: type, invocation: Invocation, scope: Scope) -> Any:
    keywords = {}
    if invocation.options.params or _may_need_arguments(cls):
        from engine.authoring.parameters import keywords_for  # slow to import: it needs `inspect`

        keywords = keywords_for(cls, invocation.options.params)
    return prepare(invocation, scope, f"{cls.__name__}()", lambda: cls(**keywords))


def _may_need_arguments(cls: type[Any]) -> bool:
    if not isinstance(init := cls.__init__, FunctionType):
        return False
    named = init.__code__.co_argcount + init.__code__.co_kwonlyargcount - 1  # not counting self
    defaults = len(init.__defaults__ or ()) + len(init.__kwdefaults__ or {})
    return named > defaults or hasattr(init, "__wrapped__")
