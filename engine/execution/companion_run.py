"""Runs one companion: its source's chunks go through the framing to its hooks."""

import os
from collections.abc import Callable, Collection, Generator, Mapping, Sequence

from engine.authoring.companion import Companion
from engine.execution.context import Context, instantiate, prepare
from engine.execution.events import STREAMS, Chunk, How, Launch
from engine.execution.intake import Intake
from engine.execution.outcome import Invocation, conclude, hook_failure, not_run, refusal
from engine.execution.reducer import Reducer
from engine.execution.request import is_variable_name
from engine.redaction.secrets import environment_secrets
from engine.result import scope
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import RECORD_LIMIT
from engine.result.result import Result


def run_companion(
    cls: type[Companion], args: tuple[str, ...], invocation: Invocation, context: Context
) -> Result:
    with _EarlyRemarks() as remarks:
        companion: Companion = instantiate(cls, invocation)
        _check(companion, invocation, _fault_in_command)
        try:
            argv = prepare(invocation, "argv", lambda: _words(companion.argv(list(args))))
        except LoadFailed as error:
            assert error.fault
            return not_run(invocation, hook_failure(error.fault))
        _check(companion, invocation, _fault_in_fields)

    options = invocation.options
    invocation = invocation._replace(
        argv=argv,
        record_limit=options.record_limit or companion.record_limit or RECORD_LIMIT.default,
        secrets=invocation.secrets | environment_secrets(companion.env),
    )
    env = {**companion.env, **options.env}
    launch = Launch(context.step, args, argv, env, options, invocation.deadline)
    reducer = Reducer(companion, options.max_items, invocation.deadline)
    remarks.pass_to(reducer)
    output = context.source(launch)
    take = context.observer.begin(launch, invocation, reducer) if context.observer else reducer.take
    capture_limit = None if reducer.hook else options.capture_limit
    intake = Intake(output.encoding, companion.delimiter, invocation.record_limit, capture_limit)

    events = iter(output.events)
    try:
        while isinstance(event := next(events), Chunk):
            for block in intake.feed(event):
                take(block)
    finally:
        if isinstance(events, Generator):
            events.close()  # ends the command now, even while a traceback holds this frame
    if event.how is How.REFUSED:
        result = not_run(invocation, refusal(InvalidRequest(event.message)))
    else:
        for block in intake.finish():
            take(block)
        result = conclude(invocation, reducer, intake.received(), event)
    if context.observer:
        context.observer.end(result)
    return result


class _EarlyRemarks:
    """Keeps what `__init__` and `argv` own up to, before there is a reducer to hear it."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._unrecognized: list[object] = []

    def __enter__(self) -> "_EarlyRemarks":
        self._listening = scope.listener.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        scope.listener.reset(self._listening)

    def note(self, reason: str) -> None:
        self._notes.append(str(reason))

    def unrecognized(self, what: object) -> None:
        self._unrecognized.append(what if isinstance(what, bytes) else str(what))

    def pass_to(self, reducer: Reducer) -> None:
        for reason in self._notes:
            reducer.note(reason)
        for what in self._unrecognized:
            reducer.unrecognized(what)


def _words(argv: Sequence[str]) -> tuple[str, ...]:
    if isinstance(argv, str) or argv is None:
        raise TypeError("argv must return a list of words")
    return tuple(map(os.fsdecode, argv))


def _check(
    companion: Companion, invocation: Invocation, find_fault: Callable[[Companion], str | None]
) -> None:
    """A field may be a property, so even reading one runs the author's code."""
    name = type(companion).__name__
    if fault := prepare(invocation, f"A field of {name}", lambda: find_fault(companion)):
        raise LoadFailed(f"{name}.{fault}")


def _fault_in_command(companion: Companion) -> str | None:
    if isinstance(companion.command, str):
        words = tuple(companion.command.split())
        return f"command is a string, but no shell splits it. Write it as {words!r}."
    return None


def _fault_in_fields(companion: Companion) -> str | None:
    delimiter, limit = companion.delimiter, companion.record_limit
    if not isinstance(delimiter, str) or len(delimiter) != 1 or not delimiter.isascii():
        return 'delimiter must be one ASCII character, such as "\\n" or "\\0".'
    if not _all(companion.streams, lambda stream: stream in STREAMS):
        return 'streams must be a tuple of "stdout", "stderr" or both.'
    if not _all(companion.success_codes, lambda code: isinstance(code, int)):
        return "success_codes must be a tuple of integers, such as (0, 1)."
    if not isinstance(companion.env, Mapping) or not _all(companion.env, is_variable_name):
        return "env must be a dict of variables."
    try:
        RECORD_LIMIT._replace(name="record_limit").check(limit or RECORD_LIMIT.default)
    except InvalidRequest as error:
        return str(error)
    return None


def _all(values: object, is_right: Callable[[object], bool]) -> bool:
    return isinstance(values, Collection) and all(map(is_right, values))
