"""Says how a run fell short, if it did, and writes its Result."""

import signal
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from engine.execution import watchdog
from engine.execution.events import Ending, How
from engine.execution.request import Options
from engine.result import codes
from engine.result.clipping import shorten
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, LoadFailed, error_report
from engine.result.limits import MAX_ITEMS
from engine.result.result import Lineage, Provenance, Result, TaskReport, assembled, ordered_reasons
from engine.result.scope import Remarks, Scope


class Invocation(NamedTuple):
    """What was run."""

    name: str
    summary: str
    options: Options
    secrets: frozenset[str]
    deadline: float
    argv: tuple[str, ...] = ()
    record_limit: int = 0
    max_items: int = MAX_ITEMS.default
    live: bool = True

    def scope(self, step: Callable[..., Any] | None = None) -> Scope:
        """A new one, for one instance of the author's class."""
        return Scope(self.max_items, self.options.skip, self.live, self.secrets, Remarks(), step)


class Failure(NamedTuple):
    code: str
    message: str
    exit_status: int | None = None  # None: the native command's if not 0, else 125
    reason: str | None = None
    fault: Fault | None = None
    outcome: str | None = None  # None: it follows from the code


def not_run(invocation: Invocation, failure: Failure) -> Result:
    """The result of a request that started nothing."""
    return build_result(invocation, failure, execution_fields(Ending(How.EXITED)))


def lost_run(invocation: Invocation, failure: Failure) -> Result:
    """The result of a run whose process died before it could answer: no count is known."""
    unknown = dict.fromkeys(execution_fields(Ending(How.EXITED)))
    return build_result(invocation, failure, unknown)


def refusal(error: InvalidRequest | LoadFailed) -> Failure:
    if isinstance(error, InvalidRequest):
        return Failure(codes.INVALID_REQUEST, str(error), codes.STATUS_WRONG_CALL)
    if error.fault and (error.fault.interrupted or error.fault.unsupported):
        return hook_failure(error.fault)
    return Failure(codes.LOAD_FAILED, str(error), codes.STATUS_WRONG_CALL, fault=error.fault)


def hook_failure(fault: Fault) -> Failure:
    if fault.unsupported:
        return Failure(codes.UNSUPPORTED, fault.sentence, codes.STATUS_NO_ANSWER, fault=fault)
    if fault.interrupted and (number := watchdog.cancelled_by()):
        return Failure(
            codes.CANCELLED, fault.sentence, codes.STATUS_SIGNAL_BASE + number, None, fault
        )
    if fault.interrupted:
        return Failure(codes.TIMEOUT, fault.sentence, codes.STATUS_TIMEOUT, codes.TIMEOUT, fault)
    return Failure(codes.PARSER_FAILED, fault.sentence, None, codes.UNRECOGNIZED_FORMAT, fault)


def ending_failure(ending: Ending) -> Failure | None:
    """Why a command did not run to its end, if it did not."""
    if ending.how is How.NO_PROGRAM:
        return Failure(codes.START_FAILED, ending.message, codes.STATUS_NO_PROGRAM)
    if ending.how is How.IO_ERROR:
        return Failure(codes.START_FAILED, ending.message, codes.STATUS_CANNOT_START)
    if ending.how is How.CANCELLED:
        status = codes.STATUS_SIGNAL_BASE + (ending.signal or signal.SIGINT)
        message = ending.message or "The run was stopped before its end."
        return Failure(codes.CANCELLED, message, status)
    if ending.how is How.TIMED_OUT:
        message = "The deadline passed before the run ended. Narrow it, or raise --timeout."
        if ending.exit_code is not None:
            message = (
                f"The command exited with code {ending.exit_code}, but a child of it held its "
                "output open until the deadline. Redirect the child's output, or use "
                "`workbench exec`."
            )
        return Failure(codes.TIMEOUT, message, codes.STATUS_TIMEOUT, codes.TIMEOUT)
    return None


def summarize(author: Any, data: object, invocation: Invocation, scope: Scope) -> str:
    watch = watchdog.Watch(invocation.deadline, watchdog.PARSE_GRACE / 4)
    summary, _ = watchdog.attempt(scope, watch, lambda: author.summarize(data))
    return summary if isinstance(summary, str) and summary else invocation.summary


def build_result(
    invocation: Invocation,
    failure: Failure | None,
    execution: dict[str, Any],
    *,
    data: object = None,
    summary: str | None = None,
    reasons: Iterable[str] = (),
    stderr: str = "",
    exit_code_unknown: bool = False,
    task: TaskReport | None = None,
) -> Result:
    """The one place where the engine makes a Result. With no `summary`, the failure's is used."""
    outcome, error, status = codes.SUCCESS, None, execution["ExitCode"] or 0
    if failure:
        code = failure.code
        is_outcome = code in (codes.TIMEOUT, codes.UNSUPPORTED)
        outcome = failure.outcome or (code if is_outcome else codes.FAILED)
        error, cuts = error_report(code, failure.message, invocation.secrets, stderr, failure.fault)
        reasons = [*reasons, *cuts, *filter(None, [failure.reason])]
        summary = f"{code}: {summary or _first_sentence(error['Message'])}"
        status = failure.exit_status or status or codes.STATUS_NO_ANSWER
    fault = failure.fault if failure else None
    return assembled(
        summary=(summary or "") + codes.EXIT_CODE_UNKNOWN * exit_code_unknown,
        outcome=outcome,
        data=data,
        command=invocation.name,
        execution={**execution, "AnalysisComplete": failure is None},
        error=error,
        reasons=ordered_reasons(reasons),
        provenance=Provenance(
            invocation.secrets, Lineage(), status, invocation.max_items, fault, task
        ),
    )


def _first_sentence(message: str) -> str:
    """Short enough never to be cut again: the Error has the rest."""
    sentence = message.partition("\n")[0].partition(". ")[0]
    return shorten(sentence, 110)


def execution_fields(
    ending: Ending, stdout_bytes: int = 0, stderr_bytes: int = 0, records: int = 0, lost: int = 0
) -> dict[str, Any]:
    return {
        "ExitCode": ending.exit_code,
        "ElapsedMs": ending.at_ms,
        "AnalysisComplete": False,
        "StdoutBytes": stdout_bytes,
        "StderrBytes": stderr_bytes,
        "Records": records,
        "LostRecords": lost,
    }
