"""Runs one companion: its source's chunks go through the framing to its hooks."""

import os
from collections.abc import Collection, Generator, Mapping, Sequence

from engine.companion import Companion
from engine.errors import InvalidRequest
from engine.execution.context import Context, instantiate, prepare
from engine.execution.events import STREAMS, Chunk, Launch
from engine.execution.intake import Intake
from engine.execution.outcome import Subject, conclude, hook_failure, not_run
from engine.execution.reducer import Reducer
from engine.fault import LoadFailed
from engine.options import RECORD_LIMIT
from engine.redaction.secrets import environment_secrets
from engine.result import Result


def run_companion(
    cls: type[Companion], args: tuple[str, ...], subject: Subject, context: Context
) -> Result:
    companion: Companion = instantiate(cls, subject)
    if isinstance(companion.command, str):
        raise LoadFailed(
            f"{cls.__name__}.command is a string, but no shell splits it. "
            f"Write it as {tuple(companion.command.split())!r}."
        )
    try:
        argv = prepare(subject, "argv", lambda: _words(companion.argv(list(args))))
    except LoadFailed as error:
        assert error.fault
        return not_run(subject, hook_failure(error.fault))
    _check_fields(companion)

    options = subject.options
    subject = subject._replace(
        argv=argv,
        record_limit=options.record_limit or companion.record_limit or RECORD_LIMIT.default,
        secrets=subject.secrets | environment_secrets(companion.env),
    )
    env = {**companion.env, **options.env}
    launch = Launch(context.step, args, argv, env, options, subject.deadline)
    reducer = Reducer(companion, options.max_items, subject.deadline)
    output = context.source(launch)
    take = context.onlooker.begin(launch, subject, reducer) if context.onlooker else reducer.take
    capture_limit = None if reducer.hook else options.capture_limit
    intake = Intake(output.encoding, companion.delimiter, subject.record_limit, capture_limit)

    events = iter(output.events)
    try:
        while isinstance(event := next(events), Chunk):
            for block in intake.feed(event):
                take(block)
    finally:
        if isinstance(events, Generator):
            events.close()  # ends the command now, even while a traceback holds this frame
    for block in intake.finish():
        take(block)
    result = conclude(subject, reducer, intake.received(), event)
    if context.onlooker:
        context.onlooker.end(result)
    return result


def _words(argv: Sequence[str]) -> tuple[str, ...]:
    if isinstance(argv, str) or argv is None:
        raise TypeError("argv must return a list of words")
    return tuple(map(os.fsdecode, argv))


def _check_fields(companion: Companion) -> None:
    name, delimiter = type(companion).__name__, companion.delimiter
    if not isinstance(delimiter, str) or len(delimiter) != 1 or not delimiter.isascii():
        raise LoadFailed(f'{name}.delimiter must be one ASCII character, such as "\\n" or "\\0".')
    streams, success_codes = companion.streams, companion.success_codes
    if not isinstance(streams, Collection) or not all(stream in STREAMS for stream in streams):
        raise LoadFailed(f'{name}.streams must be a tuple of "stdout", "stderr" or both.')
    if not isinstance(success_codes, Collection) or isinstance(success_codes, str):
        raise LoadFailed(f"{name}.success_codes must be a tuple of integers, such as (0, 1).")
    if not isinstance(companion.env, Mapping):
        raise LoadFailed(f"{name}.env must be a dict of variables.")
    if companion.record_limit is not None:
        try:
            RECORD_LIMIT.check(companion.record_limit)
        except InvalidRequest as error:
            raise LoadFailed(f"{name}: {error}") from None
