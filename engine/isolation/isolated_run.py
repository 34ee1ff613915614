"""One request, run in a child process.

Invariant: there is exactly one Result, whatever the companion does to its process.
"""

import os
import pickle
from collections.abc import Generator, Iterable
from typing import Any

from engine.authoring.loading import name_of
from engine.execution import watchdog
from engine.execution.context import live_context
from engine.execution.outcome import Failure, Invocation, lost_run, not_run, refusal
from engine.execution.request import Options, Request
from engine.execution.runner import execute, invocation_of, request_of
from engine.isolation.child import Channel, Child, ChildLost, SpawnedChild
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.result.result import Result, Step, for_a_program
from engine.result.scope import current_scope


class RunHandle:
    """A run that `start` began. Await it, or call `result` from any thread."""

    def __init__(self, invocation: Invocation, begun: Child | Result) -> None:
        self._invocation = invocation
        self._begun = begun

    def cancel(self) -> None:
        """End the command. The result is then Cancelled, with the data that had arrived."""
        if isinstance(self._begun, Child):
            self._begun.cancel()

    def result(self) -> Result:
        """Wait for the run's Result. A KeyboardInterrupt cancels it, and goes on to the caller."""
        if isinstance(child := self._begun, Result):
            return child
        try:
            result = for_a_program(child.result())
        except ChildLost as lost:
            result = lost_result(self._invocation, lost, map(pickle.loads, child.payloads))
        except KeyboardInterrupt:
            self.cancel()
            raise
        self._begun = result
        return result

    def __await__(self) -> Generator[Any, None, Result]:
        """Cancelling the task that waits cancels the run."""
        try:
            if isinstance(self._begun, Child):
                yield from self._begun.__await__()
        except ChildLost:
            pass
        finally:
            self.cancel()
        return self.result()


def start(
    companion: str | os.PathLike[str] | type, *native_args: str | os.PathLike[str], **options: Any
) -> RunHandle:
    """Begin what `run` does, in a child process, and return a handle on it at once.

    Takes what `run` takes, if another process can repeat it: a class must be importable, and a
    filter or map must be JMESPath. A wrong call gives a failed Result, not an exception.
    A hook that loops, hangs in C or ends its process gives a failed Result, and harms nothing else.
    """
    request = Request(os.fspath(companion) if isinstance(companion, os.PathLike) else companion)
    try:
        request = request_of(request.companion, native_args, options, Options())
        _check_can_start(request)
    except InvalidRequest as error:
        invocation = invocation_of(request, live_context())
        return RunHandle(invocation, not_run(invocation, refusal(error)))
    invocation = invocation_of(request, live_context().entering(request.options))
    child = SpawnedChild(_run_job, request, timeout=request.options.timeout, stdin=None)
    return RunHandle(invocation, child)


def _run_job(channel: Channel, request: Request) -> Result:
    """What the child does. Its messages are a task's steps, for `lost_result`."""
    with watchdog.cancelling():
        return execute(request, live_context()._replace(on_steps=channel.send))


def lost_result(invocation: Invocation, lost: ChildLost, messages: Iterable[list[Step]]) -> Result:
    """The Result of a run whose child gave none."""
    failure = lost_failure(lost)
    if not (reported := list(messages)):
        return lost_run(invocation, failure)
    from engine.execution.task_run import lost_task  # most runs are no task

    return lost_task(invocation, failure, tuple(step for steps in reported for step in steps))


def lost_failure(lost: ChildLost) -> Failure:
    if lost.signal:
        return Failure(codes.CANCELLED, lost.cause, codes.STATUS_SIGNAL_BASE + lost.signal)
    if lost.timed_out:
        return Failure(codes.TIMEOUT, lost.cause, codes.STATUS_TIMEOUT, codes.TIMEOUT)
    return Failure(codes.PARSER_FAILED, lost.cause, reason=codes.UNRECOGNIZED_FORMAT)


def _check_can_start(request: Request) -> None:
    if not current_scope().live:
        raise InvalidRequest("A replay starts nothing. Use a step of a Task instead of start().")
    parts = (request.companion, request.options.filter, request.options.map)
    try:
        pickle.dumps(request)
        is_portable = all(getattr(part, "__module__", "") != "__main__" for part in parts)
    except Exception:  # pickling runs the code of whatever it is given
        is_portable = False
    if not is_portable:
        raise InvalidRequest(
            f"start() cannot send this call of {name_of(request.companion)} to another process. "
            "Give a name, a path or a class from an importable module, plain parameters, and a "
            "filter or map as JMESPath."
        )
