"""Runs one companion: its source's chunks go through the framing to its hooks.

Invariant: `parse` is told that the run was complete exactly when no row of `_failures` applies.
"""

import os
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence

from engine.authoring.companion import Capture, Companion
from engine.execution.context import Context, instantiate, live_source, prepare
from engine.execution.events import STDERR, STDOUT, STREAMS, Chunk, Ending, How, Launch
from engine.execution.framing import STDERR_TAIL, Intake, Received
from engine.execution.outcome import (
    Failure,
    Invocation,
    build_result,
    ending_failure,
    execution_fields,
    hook_failure,
    not_run,
    refusal,
    summarize,
)
from engine.execution.reducer import Reducer
from engine.execution.request import is_variable_name
from engine.redaction.arguments import argument_secrets
from engine.redaction.secrets import environment_secrets
from engine.redaction.stream import StreamMask
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import CAPTURE_LIMIT, MIB, RECORD_LIMIT, REPORTS_LIMIT
from engine.result.preview import has_lost_items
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


def conclude(
    invocation: Invocation, reducer: Reducer, received: Received, ending: Ending
) -> Result:
    """Have the companion parse and summarize what it was given, and write the Result."""

    def failures() -> list[Failure]:
        return list(_failures(invocation, reducer, received, ending))

    data = None
    if ending.how not in (How.NO_PROGRAM, How.IO_ERROR) and not received.over_capture_limit:
        interrupted = bool(reducer.fault and reducer.fault.interrupted)
        capture = Capture(
            exit_code=ending.exit_code,
            timed_out=ending.how is How.TIMED_OUT or (interrupted and ending.how is How.EXITED),
            lost_records=reducer.lost_records,
            stdout=received.stdout,
            stderr=received.stderr,
            reports={path: StreamMask().text(text) for path, text in ending.reports.items()},
            lines_end_in_cr=received.lines_end_in_cr,
            is_complete=lambda: not failures(),
        )
        data = reducer.parse(capture)
    summary = None
    if data is not None or not failures():
        summary = summarize(reducer.companion, data, invocation, reducer.scope)
    found = failures()  # only now, since `summarize` can make remarks too
    shown = {*(reducer.streams if reducer.hook else STREAMS), *([STDERR] if found else [])}
    applying = {
        codes.ITEM_LIMIT: has_lost_items(data),
        codes.FIELD_LIMIT: reducer.shortened_records,
        codes.SENSITIVE_DATA: shown & received.masked_streams,
        codes.CHILDREN_ENDED: ending.left_children,
    }
    reasons = [*reducer.remarks.notes, *(failure.reason for failure in found if failure.reason)]
    sizes = received.stdout_bytes, received.stderr_bytes
    return build_result(
        invocation,
        found[0]._replace(fault=reducer.fault) if found else None,
        execution_fields(ending, *sizes, reducer.records, reducer.lost_records),
        data=data,
        summary=summary,
        reasons=[*reasons, *(reason for reason, applies in applying.items() if applies)],
        stderr=received.stderr[-STDERR_TAIL:],
        exit_code_unknown=ending.how is How.EXITED and ending.exit_code is None,
    )


def _failures(
    invocation: Invocation, reducer: Reducer, received: Received, ending: Ending
) -> Iterator[Failure]:
    """Every way in which the run fell short. The first gives the code."""
    fault, options = reducer.fault, invocation.options
    if fault and fault.unsupported:
        yield hook_failure(fault)
    if fault and fault.interrupted and ending.how is not How.CANCELLED:
        yield hook_failure(fault)
    if stopped := ending_failure(ending):
        yield stopped
    if received.over_capture_limit:
        message = (
            f"Stdout has {received.stdout_bytes:,} bytes, over the capture limit of "
            f"{options.capture_limit:,}. Narrow the request, or raise --capture-limit."
        )
        yield Failure(codes.CAPTURE_LIMIT, message, reason=codes.CAPTURE_LIMIT)
    if lost := ending.lost_reports:
        message = (
            f"{lost:,} of the report files could not be read, or took them past the limit of "
            f"{REPORTS_LIMIT // MIB} MiB in all. Narrow the run, or the files that are named."
        )
        yield Failure(codes.CAPTURE_LIMIT, message, reason=codes.CAPTURE_LIMIT)
    if lost := reducer.lost_records:
        message = (
            f"{lost:,} {'record was' if lost == 1 else 'records were'} over the record limit of "
            f"{invocation.record_limit:,} bytes. Narrow the request, or raise --record-limit."
        )
        yield Failure(codes.RECORD_LIMIT, message, reason=codes.RECORD_LIMIT)
    is_known = ending.exit_code is not None
    if reducer.remarks.command_failure is not None or (
        is_known and ending.exit_code not in reducer.companion.success_codes
    ):
        yield Failure(codes.NATIVE_FAILED, _native_failure(invocation, reducer, ending.exit_code))
    if fault and not fault.interrupted and not fault.unsupported:
        yield hook_failure(fault)
    if received.undecodable:
        message = f"Stdout is not {options.encoding}: {received.undecodable}. Check --encoding."
        yield Failure(codes.PARSER_FAILED, message, reason=codes.UNRECOGNIZED_FORMAT)
    if reducer.unrecognized_count:
        yield Failure(codes.PARSER_FAILED, _unrecognized(reducer), reason=codes.UNRECOGNIZED_FORMAT)


def _native_failure(invocation: Invocation, reducer: Reducer, exit_code: int | None) -> str:
    # An absolute path may be this machine's Python, which a fixture must not depend on.
    named = invocation.argv and not os.path.isabs(invocation.argv[0])
    how = "failed" if exit_code is None else f"exited with code {exit_code}"
    message = f"{invocation.argv[0] if named else 'The command'} {how}."
    if why := reducer.remarks.command_failure:
        return f"{why} {message}" if why.endswith(".") else f"{why}\n{message}"
    if reducer.fault:
        return f"{message} {reducer.fault.sentence}"
    return f"{message} {_unrecognized(reducer)}" if reducer.unrecognized_count else message


def _unrecognized(reducer: Reducer) -> str:
    count = reducer.unrecognized_count
    return (
        f"{count:,} unrecognized{', the first' * (count > 1)}: {reducer.remarks.first_unrecognized}"
    )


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
