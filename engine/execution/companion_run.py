"""Runs one companion: its source's chunks go through the framing to its hooks."""

import os
from collections.abc import Callable, Collection, Generator, Mapping, Sequence

from engine.authoring.companion import Companion
from engine.execution.context import Context, instantiate, live_source, prepare
from engine.execution.events import STDERR, STDOUT, STREAMS, Chunk, Ending, How, Launch
from engine.execution.framing import Intake
from engine.execution.outcome import Invocation, conclude, hook_failure, not_run, refusal
from engine.execution.reducer import Reducer
from engine.execution.request import is_variable_name
from engine.redaction.arguments import argument_secrets
from engine.redaction.secrets import environment_secrets
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import CAPTURE_LIMIT, RECORD_LIMIT
from engine.result.result import Result
from engine.result.scope import Scope

_LONG_RECORDS = ("fail", "shorten")


def run_companion(
    cls: type[Companion], args: tuple[str, ...], invocation: Invocation, context: Context
) -> Result:
    scope = invocation.scope()
    companion: Companion = instantiate(cls, invocation, scope)
    _check(companion, invocation, scope, _mistake_in_command)
    try:
        argv = prepare(invocation, scope, "argv", lambda: _words(companion.argv(list(args))))
    except LoadFailed as error:
        assert error.fault
        return not_run(invocation, hook_failure(error.fault))
    _check(companion, invocation, scope, _mistake_in_fields)

    options = invocation.options
    if options.program:
        argv = (*options.program, *argv[1:])
    invocation = invocation._replace(
        argv=argv,
        record_limit=options.record_limit or companion.record_limit or RECORD_LIMIT.default,
        secrets=invocation.secrets | environment_secrets(companion.env) | argument_secrets(argv),
    )
    env = {**companion.env, **options.env}
    input_stream = STDERR if set(companion.streams) == {STDERR} else STDOUT
    launch = Launch(
        context.step,
        args,
        argv,
        env,
        options,
        invocation.deadline,
        input_stream,
        bool(companion.changes_form),
        tuple(companion.started_through),
        report_files=tuple(map(os.fsdecode, companion.report_files)),
    )
    reducer = Reducer(companion, scope, invocation.deadline)
    output = context.source(launch)
    take = context.observer.begin(launch, invocation, reducer) if context.observer else reducer.take
    capture_limit = None if reducer.hook else options.capture_limit
    intake = Intake(
        output.encoding,
        companion.delimiter,
        invocation.record_limit,
        capture_limit,
        reducer.shortens,
        output.is_redacted,
    )
    people = None
    if context.on_output:
        from engine.execution.people_output import PeopleOutput  # a plain run has no use for it

        people = PeopleOutput(reducer, output.encoding, context.on_output)

    events = iter(output.events)
    try:
        while isinstance(event := next(events), Chunk):
            for block in intake.feed(event):
                take(block)
            if people:
                people.feed(event)
            if intake.over_capture_limit and _reads_a_pipe(launch, context):
                event = Ending(How.EXITED, options.exit_code)  # the rest may be endless
                break
    finally:
        if isinstance(events, Generator):
            events.close()  # ends the command now, even while a traceback holds this frame
    if event.how is How.REFUSED:
        result = not_run(invocation, refusal(InvalidRequest(event.message)))
    else:
        for block in intake.finish():
            take(block)
        received = intake.received()
        result = conclude(invocation, reducer, received, event)
        if people:
            people.finish(received.stdout)
    if context.observer:
        context.observer.end(result)
    return result


def _reads_a_pipe(launch: Launch, context: Context) -> bool:
    """Whether the input is no file, and is not being recorded, which needs all of it."""
    path = launch.options.input
    return context.source is live_source and path is not None and not os.path.isfile(path)


def _words(argv: Sequence[str]) -> tuple[str, ...]:
    if isinstance(argv, str) or argv is None:
        raise TypeError("argv must return a list of words")
    return tuple(map(os.fsdecode, argv))


def _check(
    companion: Companion,
    invocation: Invocation,
    scope: Scope,
    find_mistake: Callable[[Companion], str | None],
) -> None:
    """A field may be a property, so even reading one runs the author's code."""
    name = type(companion).__name__
    if mistake := prepare(invocation, scope, f"A field of {name}", lambda: find_mistake(companion)):
        raise LoadFailed(f"{name}.{mistake}")


def _mistake_in_command(companion: Companion) -> str | None:
    if isinstance(companion.command, str):
        words = tuple(companion.command.split())
        return f"command is a string, but no shell splits it. Write it as {words!r}."
    return None


def _mistake_in_fields(companion: Companion) -> str | None:
    delimiter, limit = companion.delimiter, companion.record_limit
    if not isinstance(delimiter, str) or len(delimiter) != 1 or not delimiter.isascii():
        return 'delimiter must be one ASCII character, such as "\\n" or "\\0".'
    if not _all(companion.streams, lambda stream: stream in STREAMS):
        return 'streams must be a tuple of "stdout", "stderr" or both.'
    if not _all(companion.success_codes, lambda code: isinstance(code, int)):
        return "success_codes must be a tuple of integers, such as (0, 1)."
    if isinstance(companion.started_through, str):
        return "started_through must be a tuple of words."
    globs = companion.report_files
    if isinstance(globs, str) or not _all(globs, lambda each: isinstance(each, str | os.PathLike)):
        return 'report_files must be a tuple of globs, such as ("build/*.xml",).'
    if not isinstance(companion.env, Mapping) or not _all(companion.env, is_variable_name):
        return "env must be a dict of variables."
    if companion.long_records not in _LONG_RECORDS:
        return 'long_records must be "fail" or "shorten".'
    try:
        # A whole document may be one record, so a companion may ask for as much as a capture.
        CAPTURE_LIMIT._replace(name="record_limit").check(limit or RECORD_LIMIT.default)
    except InvalidRequest as error:
        return str(error)
    return None


def _all(values: object, is_right: Callable[[object], bool]) -> bool:
    return isinstance(values, Collection) and all(map(is_right, values))
