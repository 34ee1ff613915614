"""Runs a task's body and accounts for its steps.

Invariant: every step that ran counts exactly once, whatever the body does with its result.
"""

import inspect
import os
from collections.abc import Callable, Generator, Mapping
from typing import Any

from engine.authoring.companion import Task
from engine.authoring.loading import Loaded, name_of, split_path
from engine.authoring.names import resolve
from engine.authoring.neighbours import return_to
from engine.execution import watchdog
from engine.execution.context import Context, instantiate
from engine.execution.outcome import Failure, Invocation, build_result, summarize
from engine.execution.request import Options
from engine.execution.watchdog import PARSE_GRACE
from engine.result import codes
from engine.result.data import plain_data
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import Fault, Interrupted
from engine.result.preview import Preview, PreviewList, previews_in
from engine.result.result import Lineage, Result, Step, TaskReport, ordered_reasons, output_bytes

# (companion, native arguments, the caller's keywords, the options they change, context)
Call = Callable[[Any, tuple[Any, ...], Mapping[str, Any], Options, Context], Result]

_MOST_LATE_STEPS = 100  # past the deadline, steps return at once; a loop of them must still end
_DEEPEST_NESTING = 32


class TaskRun:
    def __init__(
        self, loaded: Loaded, invocation: Invocation, context: Context, call: Call
    ) -> None:
        self._loaded = loaded
        self._invocation = invocation
        self._context = context
        self._call = call
        # For each step: its name, then its result and whatever the body gave back of it.
        self._steps: dict[Lineage, tuple[str, list[Result]]] = {}
        self._late_steps = 0
        self._projection: object = None
        self._on_steps = None if context.step else context.on_steps
        self._unreplayable: FixtureError | None = None

    def run(self, args: tuple[str, ...]) -> Result:
        if self._invocation.options.input is not None:
            raise InvalidRequest("A task runs several commands, so --input cannot stand for them.")
        if self._invocation.options.program:
            raise InvalidRequest("A task runs several commands, so --program cannot replace one.")
        if len(self._context.step) >= _DEEPEST_NESTING:
            raise InvalidRequest(f"Tasks may nest {_DEEPEST_NESTING} deep. Does one run itself?")
        if self._on_steps:
            self._on_steps([])
        task: Task = instantiate(self._loaded.cls, self._invocation, self._invocation.scope())
        try:
            inspect.signature(task.body).bind(*args)
        except TypeError as error:
            raise InvalidRequest(
                f"Wrong native arguments for {self._loaded.name}: {error}."
            ) from None
        _, fault = self._attempt(lambda: self._collect(task.body(*args)))
        # Copying the projection can call the author's code too, such as a `__str__`.
        data, copying_fault = self._attempt(lambda: plain_data(self._projection))
        if self._unreplayable:
            raise self._unreplayable
        return self._conclude(task, data, fault or copying_fault)

    def _attempt(self, function: Callable[[], object]) -> tuple[Any, Fault | None]:
        watch = watchdog.Watch(self._invocation.deadline, PARSE_GRACE, lambda: len(self._steps))
        value, error = watchdog.attempt(self._invocation.scope(self._step), watch, function)
        if error is not None and self._context.on_body_error:
            self._context.on_body_error(error)
        return value, None if error is None else Fault.of(error, "body")

    def _collect(self, returned: object) -> None:
        if isinstance(returned, Generator):
            self._projection = yielded = Preview()
            for value in returned:
                if self._is_data(value):
                    yielded.add(self._without_steps(value))
        elif self._is_data(returned):
            self._projection = self._without_steps(returned)

    def _without_steps(self, value: object) -> object:
        if isinstance(value, list | tuple) and any(isinstance(each, Result) for each in value):
            return [each for each in value if self._is_data(each)]
        if isinstance(value, dict) and any(isinstance(each, Result) for each in value.values()):
            return {key: each for key, each in value.items() if self._is_data(each)}
        return value

    def _is_data(self, value: object) -> bool:
        """A Result is not data: it is counted as a step instead."""
        if isinstance(value, Result):
            self._count(value.command, value)
        return not isinstance(value, Result)

    def _count(self, name: str, result: Result) -> None:
        _, results = self._steps.setdefault(result.provenance.lineage, (name, []))
        if not any(result is seen for seen in results[-2:]):
            results.append(result)

    def _step(
        self, name: str | None, companion: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]
    ) -> Result:
        # The body's watch is lifted, so that no step can be interrupted before it is counted.
        result = watchdog.call(None, self._run_step, name, companion, args, keywords)
        if watchdog.is_overdue(self._invocation.deadline):
            self._late_steps += 1
            if self._late_steps > _MOST_LATE_STEPS:
                raise Interrupted("went on starting steps after the run was over.")
        return result

    def _run_step(
        self, name: str | None, companion: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]
    ) -> Result:
        if isinstance(companion, os.PathLike):
            companion = os.fspath(companion)
        name = name_of(companion) if name is None else str(name)
        context = self._context._replace(step=(*self._context.step, name))
        inherited = self._invocation.options._replace(params={}, filter=None, map=None)
        try:
            located, keywords = self._beside_task(companion), _nested(keywords, inherited)
            result = self._call(located, args, keywords, inherited, context)
        except FixtureError as error:
            self._unreplayable = error  # even if the body catches it
            raise
        return_to(self._loaded.file)  # the body may yet import a neighbour
        self._count(name, result)
        if self._on_steps:
            self._on_steps([_as_step(name, [result])])
        return result

    def _beside_task(self, companion: Any) -> Any:
        """A path or a project's name is sought from the task's file first, to replay anywhere."""
        if isinstance(companion, str) and (located := split_path(companion)) and self._loaded.file:
            folder = os.path.dirname(self._loaded.file)
            if os.path.isfile(os.path.join(folder, located[0])):
                return os.path.join(folder, companion)
        elif isinstance(companion, str) and self._loaded.file:
            return resolve(companion, os.path.dirname(self._loaded.file))
        return companion

    def _conclude(self, task: Task, data: Any, fault: Fault | None) -> Result:
        results = [result for _, seen in self._steps.values() for result in seen]
        steps = tuple(_as_step(name, seen) for name, seen in self._steps.values())
        invocation = self._invocation._replace(
            secrets=self._invocation.secrets.union(
                *(result.provenance.secrets for result in results)
            )
        )
        yielded = isinstance(self._projection, Preview)

        outcomes = [step.outcome for step in steps] or [codes.SUCCESS]
        timed_out = bool(fault and fault.interrupted and not watchdog.cancelled_by())
        if fault:
            outcomes.append(codes.TIMEOUT if timed_out else codes.FAILED)
        outcome = min(outcomes, key=codes.WORST_FIRST.index)
        failure = None
        if outcome != codes.SUCCESS:
            message = fault.sentence if fault else _blame(steps, results, outcome)
            status = _status(outcome, results)
            failure = Failure(codes.TASK_FAILED, message, status, fault=fault, outcome=outcome)

        reasons = [codes.INTERMEDIATE_TRUNCATION] * any(step.reasons for step in steps)
        reasons += [codes.TIMEOUT] * timed_out
        elapsed = sum(_elapsed_ms(seen[0]) for _, seen in self._steps.values())
        return build_result(
            invocation,
            failure,
            {"ExitCode": None, "ElapsedMs": elapsed},
            data=data,
            summary=summarize(task, data, invocation, invocation.scope()),
            reasons=[*reasons, *_losses(data, yielded)],
            task=TaskReport(steps, script_errors=int(fault is not None)),
        )


def lost_task(invocation: Invocation, failure: Failure, steps: tuple[Step, ...]) -> Result:
    """The result of a task whose process died after `steps`, which counts as a script error."""
    timed_out = codes.TIMEOUT in (failure.code, *(step.outcome for step in steps))
    if failure.code != codes.CANCELLED:
        status = codes.STATUS_TIMEOUT if timed_out else codes.STATUS_FAILED
        failure = failure._replace(exit_status=status)
    reasons = [codes.INTERMEDIATE_TRUNCATION] * any(step.reasons for step in steps)
    reasons += [codes.TIMEOUT] * (failure.code == codes.TIMEOUT)
    outcome = codes.TIMEOUT if timed_out else codes.FAILED
    return build_result(
        invocation,
        failure._replace(code=codes.TASK_FAILED, reason=None, outcome=outcome),
        {"ExitCode": None, "ElapsedMs": None},
        reasons=reasons,
        task=TaskReport(steps, script_errors=1),
    )


def _nested(keywords: Mapping[str, Any], inherited: Options) -> dict[str, Any]:
    """A step's env adds to the task's, and its cwd starts from the task's."""
    nested = dict(keywords)
    if isinstance(nested.get("env"), Mapping):
        nested["env"] = {**inherited.env, **nested["env"]}
    if inherited.cwd and isinstance(nested.get("cwd"), str | os.PathLike):
        nested["cwd"] = os.path.join(inherited.cwd, nested["cwd"])
    return nested


def _as_step(name: str, results: list[Result]) -> Step:
    first = results[0]
    family = [*results, *first.provenance.lineage.failures]
    worst = min(family, key=lambda result: codes.WORST_FIRST.index(result.outcome))
    reasons = ordered_reasons(reason for result in family for reason in result.reasons)
    code = worst.error["Code"] if worst.error else None
    offered = _items_offered(first)
    return Step(name, worst.outcome, code, first.exit_code, reasons, offered, output_bytes(first))


def _items_offered(result: Result) -> int | None:
    items = result.data.get("Items") if isinstance(result.data, dict) else result.data
    if not isinstance(items, list) or result.outcome != codes.SUCCESS:
        return None
    if not isinstance(items, PreviewList):
        return len(items)
    return len(items) + items.lost if items.counted else None


def _losses(data: Any, yielded: bool) -> list[str]:
    return [
        codes.TASK_ITEM_LIMIT if yielded and preview is data else codes.ITEM_LIMIT
        for preview in previews_in(data)
        if preview.lost
    ]


def _blame(steps: tuple[Step, ...], results: list[Result], outcome: str) -> str:
    step = next(step for step in steps if step.outcome == outcome)
    error = next((r.error for r in results if r.error and r.error["Code"] == step.code), {})
    cause = " ".join(str(error[key]) for key in ("Message", "Stderr") if key in error)
    return f"The step {step.name[:64]} gave {step.code}. {cause}".rstrip()


def _status(outcome: str, results: list[Result]) -> int:
    if number := watchdog.cancelled_by():
        return codes.STATUS_SIGNAL_BASE + number
    for result in results:  # in a replay, only the recording knows of the signal
        cancelled = result.error and result.error["Code"] in (codes.CANCELLED, codes.TASK_FAILED)
        if cancelled and result.provenance.exit_status > codes.STATUS_SIGNAL_BASE:
            return result.provenance.exit_status
    return codes.STATUS_TIMEOUT if outcome == codes.TIMEOUT else codes.STATUS_FAILED


def _elapsed_ms(result: Result) -> int:
    elapsed = result.execution.get("ElapsedMs")
    return elapsed if isinstance(elapsed, int) else 0
