"""Decides how a companion's run went, and writes its Result.

Invariant: `parse` is told that the run was complete exactly when no row of `_failures` applies.
"""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from engine.authoring.companion import Capture
from engine.execution import watchdog
from engine.execution.events import STDERR, STREAMS, Ending, How
from engine.execution.framing import STDERR_TAIL, Received
from engine.execution.reducer import PARSE_GRACE, Reducer
from engine.execution.request import Options
from engine.redaction.stream import StreamMask
from engine.result import codes
from engine.result.clipping import shorten
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, LoadFailed, error_report
from engine.result.limits import MAX_ITEMS, MIB, REPORTS_LIMIT
from engine.result.preview import has_lost_items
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


def conclude(
    invocation: Invocation, reducer: Reducer, received: Received, ending: Ending
) -> Result:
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
    return build_result(
        invocation,
        found[0]._replace(fault=reducer.fault) if found else None,
        _execution(ending, received, reducer.records, reducer.lost_records),
        data=data,
        summary=summary,
        reasons=[*reasons, *(reason for reason, applies in applying.items() if applies)],
        stderr=received.stderr,
        exit_code_unknown=ending.how is How.EXITED and ending.exit_code is None,
    )


def not_run(invocation: Invocation, failure: Failure) -> Result:
    """The result of a request that started nothing."""
    return build_result(invocation, failure, _execution(Ending(How.EXITED), Received(), 0, 0))


def lost_run(invocation: Invocation, failure: Failure) -> Result:
    """The result of a run whose process died before it could answer: no count is known."""
    unknown = dict.fromkeys(_execution(Ending(How.EXITED), Received(), 0, 0))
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
    return _start_failure(ending) or _interruption(ending)


def _start_failure(ending: Ending) -> Failure | None:
    statuses = {How.NO_PROGRAM: codes.STATUS_NO_PROGRAM, How.IO_ERROR: codes.STATUS_CANNOT_START}
    status = statuses.get(ending.how)
    return Failure(codes.START_FAILED, ending.message, status) if status else None


def _interruption(ending: Ending) -> Failure | None:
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
    try:
        watch = watchdog.Watch(invocation.deadline, PARSE_GRACE / 4)
        with scope.entered():
            summary = watchdog.call(watch, author.summarize, data)
    except KeyboardInterrupt:
        raise
    except BaseException:
        return invocation.summary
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
        tail = stderr[-STDERR_TAIL:]
        error, cuts = error_report(code, failure.message, invocation.secrets, tail, failure.fault)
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


def _execution(ending: Ending, received: Received, records: int, lost: int) -> dict[str, Any]:
    return {
        "ExitCode": ending.exit_code,
        "ElapsedMs": ending.at_ms,
        "AnalysisComplete": False,
        "StdoutBytes": received.stdout_bytes,
        "StderrBytes": received.stderr_bytes,
        "Records": records,
        "LostRecords": lost,
    }


def _failures(
    invocation: Invocation, reducer: Reducer, received: Received, ending: Ending
) -> Iterator[Failure]:
    """Every way in which the run fell short. The first gives the code."""
    fault, options = reducer.fault, invocation.options
    if fault and fault.unsupported:
        yield hook_failure(fault)
    if never_began := _start_failure(ending):
        yield never_began
    if fault and fault.interrupted and ending.how is not How.CANCELLED:
        yield hook_failure(fault)
    if stopped := _interruption(ending):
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
