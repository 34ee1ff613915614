"""Runs a transform on a JSON document."""

import json
import os
from typing import Any

from engine.authoring.companion import Transform
from engine.authoring.loading import Loaded
from engine.execution.context import Context, instantiate, live_context, prepare
from engine.execution.events import STDOUT, Chunk, Ending, How, Launch, Output
from engine.execution.framing import Intake, Received
from engine.execution.outcome import (
    Failure,
    Invocation,
    build_result,
    ending_failure,
    hook_failure,
    not_run,
    refusal,
    summarize,
)
from engine.execution.request import Options, Request
from engine.execution.runner import answer, invocation_of, request_of
from engine.result import codes
from engine.result.data import plain_data
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import RECORD_LIMIT, TRANSFORM_CAPTURE_LIMIT
from engine.result.preview import has_lost_items
from engine.result.result import Result, for_a_program
from engine.result.scope import Scope

TRANSFORM_OPTIONS = Options(capture_limit=TRANSFORM_CAPTURE_LIMIT.default)


def run_transform(
    transform: str | os.PathLike[str] | type, value: object = None, **options: Any
) -> Result:
    """Reduce a JSON value, or with `input` the document in that file, to a Result.

    The transform and the options are given as to `run`, and a wrong call fails in the same way.
    """
    request = Request(os.fspath(transform) if isinstance(transform, os.PathLike) else transform)
    context = live_context()
    try:
        request = request_of(request.companion, (), options, TRANSFORM_OPTIONS)
        if request.options.input is None:
            events = Chunk(STDOUT, _document(value)), Ending(How.EXITED)
            context = context._replace(source=lambda _: Output(events, "utf-8"))
        elif value is not None:
            raise InvalidRequest("Give a value or an input file, not both.")
    except InvalidRequest as error:
        return not_run(invocation_of(request, context), refusal(error))
    return for_a_program(execute_transform(request, context))


def execute_transform(request: Request, context: Context) -> Result:
    return answer(request, context, _reduce)


def _document(value: object) -> bytes:
    try:
        return json.dumps(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"A transform takes a JSON value: {error}.") from None


def _reduce(loaded: Loaded, invocation: Invocation, context: Context) -> Result:
    if not issubclass(loaded.cls, Transform):
        raise InvalidRequest(f"{loaded.name} is no transform. Use: workbench run {loaded.name}")
    scope = invocation.scope()
    transform: Transform = instantiate(loaded.cls, invocation, scope)
    received, ending = _read(invocation, context)
    outcome = ending_failure(ending) or _apply(transform, invocation, scope, received)
    execution = {"ExitCode": None, "AnalysisComplete": False, "InputBytes": received.stdout_bytes}
    if isinstance(outcome, Failure):
        return build_result(invocation, outcome, execution)
    summary = summarize(transform, outcome, invocation, scope)
    reasons = [codes.SENSITIVE_DATA] * bool(received.masked_streams)
    reasons += [codes.ITEM_LIMIT] * has_lost_items(outcome)
    return build_result(invocation, None, execution, data=outcome, summary=summary, reasons=reasons)


def _read(invocation: Invocation, context: Context) -> tuple[Received, Ending]:
    options = invocation.options
    output = context.source(Launch((), (), (), {}, options, invocation.deadline))
    intake = Intake(output.encoding, "\n", RECORD_LIMIT.default, options.capture_limit)
    ending = Ending(How.EXITED)
    for event in output.events:
        if isinstance(event, Chunk):
            intake.feed(event)  # a document's records are of no interest
            if intake.over_capture_limit:  # the rest may be endless
                break
        else:
            ending = event
    list(intake.finish())
    return intake.received(), ending


def _apply(transform: Transform, invocation: Invocation, scope: Scope, received: Received) -> Any:
    """The data, or a Failure."""
    if received.over_capture_limit:
        limit = invocation.options.capture_limit
        message = f"The document is over the limit of {limit:,} bytes. Raise --capture-limit."
        return Failure(codes.CAPTURE_LIMIT, message, reason=codes.CAPTURE_LIMIT)
    if received.undecodable:
        message = (
            f"The input is not {invocation.options.encoding}: {received.undecodable}. "
            "Check --encoding."
        )
        return Failure(codes.PARSER_FAILED, message, reason=codes.UNRECOGNIZED_FORMAT)
    try:
        value = json.loads(received.stdout)  # orjson would round huge integers
    except (ValueError, RecursionError) as error:
        cause = error if received.stdout.strip() else "it is empty"
        message = f"The input is not one JSON document: {cause}."
        return Failure(codes.PARSER_FAILED, message, reason=codes.UNRECOGNIZED_FORMAT)
    try:
        if not prepare(invocation, scope, "recognizes", lambda: transform.recognizes(value)):
            message = f"{invocation.name} does not recognize this document. Check the file."
            return Failure(codes.UNSUPPORTED, message, codes.STATUS_NO_ANSWER)
        return prepare(
            invocation, scope, "transform", lambda: plain_data(transform.transform(value))
        )
    except LoadFailed as error:
        assert error.fault
        return hook_failure(error.fault)
