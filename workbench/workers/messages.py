"""What the app and its workers say to each other. Plain data: no author's object is among it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from engine.authoring import loading
from engine.authoring.companion import Record
from engine.authoring.parameters import parameters_of
from engine.authoring.task import Task
from engine.debugger.growth import SizeHistory
from engine.debugger.timeline import Moment, Row
from engine.envelope.formats import FORMATS
from engine.envelope.ladder import Ladder
from engine.execution.request import Options, Request
from engine.recording.recording import RecordedRun, Recording
from engine.recording.spool import Spool
from engine.result.fault import Fault
from engine.result.result import Result


class Done(NamedTuple):
    value: Any


class Problem(NamedTuple):
    """Why a job gave no value, or the companion no result."""

    message: str
    fault: Fault | None = None
    refused: Options | None = None  # those of a wrong call, to be corrected


class RecordingHandle(NamedTuple):
    """A recorded run, in a form that can be handed to a worker."""

    request: Request
    source: int | tuple[Recording, ...]  # a spool's descriptor, or a fixture's recordings
    secrets: frozenset[str] = frozenset()

    @property
    def descriptors(self) -> list[int]:
        return [self.source] if isinstance(self.source, int) else []

    def run(self, wait: Callable[[], bool] = lambda: False) -> RecordedRun:
        recordings = Spool(self.source, wait) if isinstance(self.source, int) else self.source
        return RecordedRun(self.request, recordings, self.secrets)


class Shown(NamedTuple):
    """A result, sanitized for every format, so that the app can fit it by itself at once."""

    kind: Literal["final", "provisional", "cut off", "step"]
    ladders: dict[str, Ladder]
    outcome: str
    execution: dict[str, Any]
    error: str | None

    @classmethod
    def of(cls, result: Result, kind: Any, namespace: str) -> "Shown":
        ladders = {name: Ladder(result, format, namespace) for name, format in FORMATS.items()}
        error = result.error.get("Message") if result.error else None
        return cls(kind, ladders, result.outcome, result.execution, error)


class Viewpoint(NamedTuple):
    """What the app is looking at. The inspector answers the latest with a Readout."""

    step: int | None = None  # in a task, the open step
    cursor: int | None = None  # None follows the newest record
    height: int = 40
    cut_here: bool = False


class Ask(NamedTuple):
    """A question for one of the inspector's methods. It replies with Response."""

    method: Literal["search", "detail"]
    args: tuple[Any, ...]


class Response(NamedTuple):
    value: Any


class RecorderEnded(NamedTuple):
    pass


class Detail(NamedTuple):
    position: int
    record: Record
    at_ms: int


class StepSummary(NamedTuple):
    name: str
    outcome: str | None  # None while it runs
    code: str | None
    reasons: tuple[str, ...]
    records: int | None  # None if it started no command


class Raised(NamedTuple):
    fault: Fault
    step: int | None
    position: int | None


class ParameterHint(NamedTuple):
    name: str
    expects: str
    default: str


class CompanionInfo(NamedTuple):
    """The inspector's first message, unless the companion will not load."""

    is_task: bool
    file: str | None
    parameters: list[ParameterHint]

    @classmethod
    def of(cls, loaded: loading.Loaded) -> "CompanionInfo":
        parameters = [
            ParameterHint(
                each.name, each.expects, "" if each.default is None else str(each.default)
            )
            for each in parameters_of(loaded.cls)
        ]
        return cls(issubclass(loaded.cls, Task), loaded.file, parameters)


class Readout(NamedTuple):
    view: Viewpoint
    finished: bool
    argv: tuple[str, ...]
    output_bytes: int
    steps: list[StepSummary]
    records: int
    rows: list[Row]
    moment: Moment | None
    growth: SizeHistory | None
    streaming: bool
    raised: Raised | None
    shown: Shown | None  # None: as before
    files: frozenset[str]  # the author's code that was loaded; known once finished
