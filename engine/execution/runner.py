"""The one way in: a request and a context give a Result, whatever is wrong with the request."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from engine.authoring.companion import Companion, Task
from engine.authoring.loading import Loaded, load, name_of
from engine.execution import watchdog
from engine.execution.companion_run import run_companion
from engine.execution.context import Context, live_context, live_source, prepare
from engine.execution.events import Launch, Output
from engine.execution.outcome import Invocation, not_run, refusal
from engine.execution.request import Options, Request, refinement
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import MAX_ITEMS
from engine.result.result import Result, for_a_program, skipped
from engine.result.scope import Scope, current_scope


def run(
    companion: str | os.PathLike[str] | type,
    *native_args: str | os.PathLike[str],
    **options: Any,
) -> Result:
    """Run a companion or a task, given by name, by path or as a class, and return its Result.

    The options are cwd, env, params, timeout, max_items, record_limit, capture_limit, encoding,
    stdin, input, exit_code, program, skip, filter and map. A wrong call gives a failed Result, not
    an exception. Inside a task's body, this is a step; in another thread of that body it may raise
    RuntimeError.
    """
    if watchdog.in_stray_thread():  # it would be no step, and a replay would start its command
        raise RuntimeError("run() works only in the thread of the task's body")
    scope = current_scope()
    if scope.step:
        result: Result = scope.step(None, companion, native_args, options)
        return result
    context = live_context(live_source if scope.live else _saved_output_only)
    return for_a_program(_call(companion, native_args, options, Options(), context))


def _saved_output_only(launch: Launch) -> Output:
    if launch.options.input is None:
        raise FixtureError(
            "A replay starts nothing, and only the steps of a task are recorded. "
            "Move this run() to the body of a Task."
        )
    return live_source(launch)


def execute(request: Request, context: Context) -> Result:
    def reduce(loaded: Loaded, invocation: Invocation, context: Context) -> Result:
        if issubclass(loaded.cls, Companion):
            return run_companion(loaded.cls, request.args, invocation, context)
        if issubclass(loaded.cls, Task):
            from engine.execution.task_run import TaskRun  # most runs are no task

            return TaskRun(loaded, invocation, context, _call).run(request.args)
        raise InvalidRequest(
            f"{loaded.name} is a transform. Use: workbench transform {loaded.name} FILE"
        )

    return answer(request, context, reduce)


def answer(
    request: Request, context: Context, reduce: Callable[[Loaded, Invocation, Context], Result]
) -> Result:
    """Load what the request names, have `reduce` run it, then filter and map."""
    context = context.entering(request.options)
    invocation = invocation_of(request, context)
    try:
        refine = refinement(request.options)
        scope, hook = Scope(live=context.live), f"Loading {invocation.name}"
        loaded: Loaded = prepare(invocation, scope, hook, lambda: load(request.companion))
        max_items = request.options.max_items or loaded.default_max_items
        invocation = invocation._replace(summary=loaded.summary, max_items=max_items)
        result = reduce(loaded, invocation, context)
        # A step's lists stay whole for the task's body, and the task's own are skipped.
        return refine(result if context.step else skipped(result, request.options.skip))
    except (InvalidRequest, LoadFailed) as error:
        return not_run(invocation, refusal(error))


def invocation_of(request: Request, context: Context) -> Invocation:
    name = name_of(request.companion)
    return Invocation(
        name,
        name,
        request.options,
        context.secrets,
        context.deadline,
        max_items=request.options.max_items or MAX_ITEMS.default,
        live=context.live,
    )


def _call(
    companion: Any,
    args: tuple[Any, ...],
    keywords: Mapping[str, Any],
    inherited: Options,
    context: Context,
) -> Result:
    companion = os.fspath(companion) if isinstance(companion, os.PathLike) else companion
    try:
        request = request_of(companion, args, keywords, inherited)
    except InvalidRequest as error:
        return not_run(invocation_of(Request(companion), context), refusal(error))
    return execute(request, context)


def request_of(
    companion: str | type, args: tuple[Any, ...], keywords: Mapping[str, Any], inherited: Options
) -> Request:
    """The request that a call from Python makes. Raises InvalidRequest."""
    return Request(companion, tuple(map(_word, args)), inherited.updated(keywords))


def _word(argument: object) -> str:
    if isinstance(argument, str | bytes | os.PathLike):
        return os.fsdecode(argument)
    if type(argument) in (int, float):
        return str(argument)
    raise InvalidRequest(
        f"A native argument must be a string, not a {type(argument).__name__}. "
        "Pass each word as its own argument."
    )
