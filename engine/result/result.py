"""Data plus how the run went: what every format is written from."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.data import UnreadValue, plain_data, redacted_data
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, error_report
from engine.result.preview import (
    has_lost_items,
    skipping,
    with_mapped_previews,
    with_previews,
    without_previews,
)


class Step(NamedTuple):
    """What a task remembers of one step."""

    name: str
    outcome: str
    code: str | None
    exit_code: int | None
    reasons: tuple[str, ...]
    total: int | None  # the items that the step was offered, if that is known
    output_bytes: int | None = None


class TaskReport(NamedTuple):
    steps: tuple[Step, ...]
    script_errors: int

    @property
    def issues(self) -> list[Step]:
        """The steps that did not succeed or were truncated, worst first."""
        issues = (step for step in self.steps if step.outcome != codes.SUCCESS or step.reasons)
        return sorted(issues, key=lambda step: codes.WORST_FIRST.index(step.outcome))


class Lineage:
    """Shared by a result and all that is filtered or mapped from it, which a task counts as one.

    It holds those whose filter or map failed, so that a task cannot miss one.
    """

    def __init__(self) -> None:
        self.failures: list[Result] = []


class Provenance(NamedTuple):
    """What the engine knows of a result beyond its public fields."""

    secrets: frozenset[str]
    lineage: Lineage
    exit_status: int
    max_items: int | None = None
    fault: Fault | None = None
    task: TaskReport | None = None
    previewed: Any = None  # the data with its PreviewLists, once `for_a_program` has taken them out
    answer: Any = None  # an `Answer`, for the formats that are made from a recording


class Result:
    """What `run` returns. Build one by hand to put a local answer in an envelope.

    `outcome` is Success, Failed, Timeout or Unsupported. `execution` and `error` hold the fields of
    the same names in the format quiet, and `reasons` say why something was left out. Raises
    InvalidRequest for another outcome, or for an `execution` or `error` of the wrong form.
    """

    def __init__(
        self,
        summary: str = "",
        outcome: str = codes.SUCCESS,
        data: object = None,
        command: str = "local",
        execution: Mapping[str, object] | None = None,
        error: Mapping[str, object] | None = None,
        reasons: Iterable[str] = (),
    ) -> None:
        if outcome not in codes.OUTCOMES:
            raise InvalidRequest(f"outcome is one of {', '.join(codes.OUTCOMES)}, not {outcome!r}.")
        succeeded = outcome == codes.SUCCESS
        self.summary = "" if summary is None else str(summary)
        self.outcome = outcome
        self.data: Any = _plain(data)
        self.command = str(command)
        self.execution, details = _fields("execution", execution), _fields("error", error)
        if not isinstance(self.execution.setdefault("AnalysisComplete", succeeded), bool):
            raise InvalidRequest("execution's AnalysisComplete must be True or False.")
        code = self.exit_code
        if code is not None and (type(code) is not int or abs(code) > 2**32):
            raise InvalidRequest("execution's ExitCode must be a 32-bit integer or None.")
        self.error: dict[str, Any] | None = None
        if error or not succeeded:
            self.error = {"Code": str(details.pop("Code", None) or outcome), **details}
        lost = [codes.ITEM_LIMIT] if has_lost_items([self.data, self.execution, details]) else []
        given = [reasons] if isinstance(reasons, str) else map(str, reasons)
        self.reasons = ordered_reasons([*lost, *given])
        status = 0 if succeeded else codes.STATUS_FAILED
        self.provenance = Provenance(environment_secrets(os.environ), Lineage(), status)

    @property
    def exit_code(self) -> int | None:
        """The native command's, or None where it was killed or never started."""
        return self.execution.get("ExitCode")

    @property
    def refusal(self) -> str | None:
        """Why nothing was run, if the call was wrong or the companion would not load."""
        refused = self.error and self.error["Code"] in (codes.INVALID_REQUEST, codes.LOAD_FAILED)
        return self.error.get("Message") if self.error and refused else None

    def filter(self, predicate: Callable[[Any], object]) -> "Result":
        """This result if `predicate(data)` is True. If False, the same with no data.

        If it raises or returns no bool, the result is a failure with the code TransformationFailed.
        """
        if self._has_nothing_to_read():
            return self
        try:
            # A copy, so that the predicate cannot change this result.
            verdict = predicate(plain_data(self.data))
            if not isinstance(verdict, bool):
                raise TypeError(f"a filter must return a bool, not {type(verdict).__name__}")
        except (Exception, SystemExit) as error:
            return self._transformation_failed(Fault.of(error, "The filter"))
        return self if verdict else self._with(None, [codes.FILTERED])

    def map(self, function: Callable[[Any], object]) -> "Result":
        """This result with `function(data)` as its data. The function is given redacted data.

        If it raises, the result is a failure with the code TransformationFailed.
        """
        if self._has_nothing_to_read():
            return self
        if self.provenance.previewed is not None:
            return for_a_program(for_the_engine(self).map(function))
        redactor = Redactor(self.provenance.secrets)
        given = redacted_data(self.data, redactor)
        source = plain_data(given)  # the function may change what it is given
        try:
            mapped = with_mapped_previews(plain_data(function(given)), source)
        except (Exception, SystemExit) as error:
            return self._transformation_failed(Fault.of(error, "The map"))
        reasons = {
            codes.SENSITIVE_DATA: redactor.count,
            codes.INTERMEDIATE_TRUNCATION: has_lost_items(source),
            codes.ITEM_LIMIT: has_lost_items(mapped) and not self.provenance.task,
        }
        return self._with(mapped, [reason for reason, applies in reasons.items() if applies])

    def _has_nothing_to_read(self) -> bool:
        failed = self.outcome != codes.SUCCESS
        return self.data is None and (failed or codes.FILTERED in self.reasons)

    def _with(self, data: object, reasons: Iterable[str]) -> "Result":
        return derived(self, data=data, reasons=ordered_reasons([*self.reasons, *reasons]))

    def _transformation_failed(self, fault: Fault) -> "Result":
        code = codes.TRANSFORMATION_FAILED
        if self.outcome != codes.SUCCESS:
            return self._with(None, [code])  # the earlier failure keeps the Error
        # An expression has no file or line: its frames are the JMESPath library's.
        located = fault if fault.place and "jmespath" not in fault.place.file else None
        error, reasons = error_report(code, fault.sentence, self.provenance.secrets, fault=located)
        otherwise = codes.STATUS_FAILED if self.provenance.task else codes.STATUS_NO_ANSWER
        result = derived(
            self,
            summary=f"{code}: {fault.hook} failed.",
            outcome=codes.FAILED,
            data=None,
            execution={**self.execution, "AnalysisComplete": False},
            error=error,
            reasons=ordered_reasons([*self.reasons, *reasons]),
            provenance=self.provenance._replace(exit_status=self.exit_code or otherwise),
        )
        self.provenance.lineage.failures.append(result)
        return result

    def __repr__(self) -> str:
        return f"Result(summary={self.summary!r}, outcome={self.outcome!r}, data={self.data!r})"


def assembled(kind: type[Result] = Result, **attributes: Any) -> Result:
    """A Result from all of its attributes, which the engine has already made plain and whole."""
    result = kind.__new__(kind)
    vars(result).update(attributes)
    return result


def derived(result: Result, **changes: Any) -> Result:
    """A new Result that differs from `result` in these attributes."""
    return assembled(type(result), **vars(result) | changes)


def for_a_program(result: Result) -> Result:
    """The result with plain lists in its data: YAML and marshal refuse a subclass of `list`."""
    provenance = result.provenance._replace(previewed=result.data)
    return derived(result, data=without_previews(result.data), provenance=provenance)


def for_the_engine(result: Result) -> Result:
    """The result with lists that know what they lost, if `for_a_program` made them plain."""
    if (previewed := result.provenance.previewed) is None:
        return result
    data = with_previews(plain_data(result.data), previewed)
    return derived(result, data=data, provenance=result.provenance._replace(previewed=None))


def skipped(result: Result, count: int) -> Result:
    """The result with each of its lists started `count` items later."""
    if not count:
        return result
    data = skipping(result.data, count)
    return result._with(data, [codes.ITEM_LIMIT] if has_lost_items(data) else [])


def output_bytes(result: Result) -> int | None:
    """The size of the raw output that a result stands for. None if any part of it is unknown."""
    if task := result.provenance.task:
        sizes = [step.output_bytes for step in task.steps]
    elif "InputBytes" in result.execution:
        sizes = [result.execution["InputBytes"]]
    else:
        sizes = [result.execution.get(key) for key in ("StdoutBytes", "StderrBytes")]
    known = [size for size in sizes if type(size) is int and 0 <= size < 2**56]
    return sum(known) if len(known) == len(sizes) else None


def ordered_reasons(reasons: Iterable[str]) -> tuple[str, ...]:
    """Each reason once: the engine's in their fixed order, then an author's as they came."""
    given = dict.fromkeys(reasons)
    known = [reason for reason in codes.ENGINE_REASONS if reason in given]
    return tuple(dict.fromkeys([*known, *given]))


def _plain(value: object) -> Any:
    try:
        return plain_data(value)
    except UnreadValue as error:
        raise InvalidRequest(str(error)) from None


def _fields(name: str, fields: object) -> dict[str, Any]:
    plain = _plain({} if fields is None else fields)
    if not isinstance(plain, dict):
        raise InvalidRequest(f"{name} must map names to values, not be a {type(fields).__name__}.")
    return plain
