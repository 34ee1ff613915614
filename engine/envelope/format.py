"""What the ladder asks of a format, and what it hands to one."""

from typing import Any, NamedTuple

from engine.envelope.cut import Path
from engine.result import codes
from engine.result.limits import Limit
from engine.result.result import Result, Step

SMALLEST_BUDGET = 1024


class ListCount(NamedTuple):
    """How much of one preview an envelope shows."""

    path: Path
    kept: int
    total: int | None  # None unless the run was complete, and so counted them all


class TaskContents(NamedTuple):
    counters: dict[str, int]  # in the quiet format's names and order
    issues: list[Step]  # their codes in the format's own spelling
    worst: Step | None  # even if it is no longer listed


class Contents(NamedTuple):
    """A sanitized result, as one stage of the ladder leaves it. A format only lays it out."""

    command: str
    namespace: str
    summary: str
    outcome: str
    code: str | None  # as the quiet format spells it
    data: Any
    data_dropped: bool
    declared_complete: bool | None
    execution: dict[str, Any]
    error: dict[str, Any] | None
    reasons: tuple[str, ...]
    items: ListCount | None  # the format's own list, if it has one
    omitted: list[ListCount]
    more_omitted: int
    task: TaskContents | None


class Format:
    name: str
    suffix: str  # of a file that holds one envelope
    budget = Limit("budget", 4096, SMALLEST_BUDGET, 65_536)
    string_characters = 2048
    summary_characters = 160
    depth = 16
    no_data: Any = None  # what stands for the data when there is none

    # Where things stand in the document, so that a cut can point at them.
    summary_path: Path | None = ("Summary",)
    data_path: Path = ("Data",)
    error_path: Path = ("Error",)
    stderr_path: Path = ("Error", "Stderr")
    execution_path: Path | None = None
    issues_path: Path
    items_path: Path | None = None

    def code(self, code: str) -> str:
        """This format's spelling of one of the quiet format's error codes."""
        return code

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        """The data in this format's shape, and the reasons for anything that this lost."""
        return result.data, []

    def document(self, contents: Contents) -> Any:
        raise NotImplementedError

    def encode(self, document: Any) -> bytes:
        """The envelope as it is sent, with no final newline."""
        raise NotImplementedError

    def stored(self, document: Any) -> bytes:
        """The envelope as a fixture keeps it: laid out for review, with a final newline."""
        raise NotImplementedError

    def read_back(self, stored: bytes) -> Any:
        """The document in a file that `stored` wrote. Raises ValueError if it is damaged."""
        raise NotImplementedError


def declared_complete(data: object) -> bool | None:
    """Whether the data says that it answers the request. None if it does not say."""
    if not isinstance(data, dict):
        return None
    claims = [data[key] is True for key in ("AnswerComplete", "Complete") if key in data]
    return all(claims) if claims else None


def task_counters(steps: tuple[Step, ...], script_errors: int) -> dict[str, int]:
    outcomes = [step.outcome for step in steps]
    return {
        "Steps": len(steps),
        "Failed": outcomes.count(codes.FAILED),
        "Timeouts": outcomes.count(codes.TIMEOUT),
        "Unsupported": outcomes.count(codes.UNSUPPORTED),
        "Truncated": sum(bool(step.reasons) for step in steps),
        "ScriptErrors": script_errors,
    }
