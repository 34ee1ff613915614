"""What the app and its workers say to each other. Plain data: no author's object is among it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from engine.authoring import loading
from engine.authoring.companion import Record, Task
from engine.authoring.parameters import parameters_of
from engine.debugger.effects import Effect
from engine.debugger.growth import SizeHistory
from engine.debugger.local_variables import Locals
from engine.debugger.origins import ItemPlace, lists_in
from engine.debugger.state import MemberPath
from engine.debugger.timeline import Moment, RecordRow
from engine.envelope.contents import Path
from engine.envelope.formats import FORMATS
from engine.envelope.ladder import Ladder
from engine.execution.request import Options, Request
from engine.recording.frames import Spool
from engine.recording.recording import RecordedRun, Recording
from engine.result.fault import Fault, Frame
from engine.result.result import Result

RecordKind = Literal["changed", "ignored", "suspect"]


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
    lists: tuple[Path, ...]  # where the data has them

    @classmethod
    def of(cls, result: Result, kind: Any, namespace: str) -> "Shown":
        ladders = {name: Ladder(result, format, namespace) for name, format in FORMATS.items()}
        error = result.error.get("Message") if result.error else None
        lists = tuple(lists_in(result.data))
        return cls(kind, ladders, result.outcome, result.execution, error, lists)


class Viewpoint(NamedTuple):
    """What the app is looking at. The inspector answers the latest with a Readout."""

    step: int | None = None  # in a task, the open step
    cursor: int | None = None  # None follows the newest record
    height: int = 40
    cut_here: bool = False
    only: RecordKind | None = None  # the list's filter
    opened: frozenset[MemberPath] = frozenset()  # in the state


class Ask(NamedTuple):
    """A question for one of the inspector's methods. It replies with Response."""

    method: Literal["search", "detail", "origin"]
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
    variables: dict[Frame, Locals] = {}
    is_early: bool = False  # it would be raised only if the run had ended at that record


class Suspect(NamedTuple):
    """A record that the author should look at."""

    step: int | None
    position: int
    kind: str  # a noun that can be counted, such as "blind spot"; empty if the envelope says it
    what: str
    cure: str
    is_grave: bool = True  # the envelope misleads


class ParameterHint(NamedTuple):
    name: str
    expects: str
    default: str


class CompanionInfo(NamedTuple):
    """The inspector's first message, unless the companion will not load."""

    is_task: bool
    file: str | None
    command: tuple[str, ...]
    parameters: list[ParameterHint]

    @classmethod
    def of(cls, loaded: loading.Loaded) -> "CompanionInfo":
        parameters = [
            ParameterHint(
                each.name, each.expects, "" if each.default is None else str(each.default)
            )
            for each in parameters_of(loaded.cls)
        ]
        command = tuple(map(str, getattr(loaded.cls, "command", ())))
        return cls(issubclass(loaded.cls, Task), loaded.file, command, parameters)


class ListWindow(NamedTuple):
    """The part of the list of records that is near the cursor."""

    rows: list[RecordRow] = []
    first: int = 0  # the index in the list of the first of them
    length: int = 0  # of the list, which a filter makes shorter than the run
    percent_read: int = 100  # of the run, by a filter that is still at work
    items: dict[int, ItemPlace] = {}  # that these records became
    suspects: dict[int, Suspect] = {}  # among these records


class Readout(NamedTuple):
    """The inspector's answer to a Viewpoint, sent again whenever it has more to say."""

    view: Viewpoint
    finished: bool
    argv: tuple[str, ...]
    output_bytes: int
    steps: list[StepSummary]
    records: int
    cursor: int
    listing: ListWindow
    effect: Effect | None  # of the selected record
    suspects: list[Suspect] | None  # of the whole run; None until all are found
    studied: bool  # every suspect and every item's origin has been found
    moment: Moment | None
    growth: SizeHistory | None
    streaming: bool
    has_stderr: bool
    success_codes: tuple[int, ...]
    raised: Raised | None
    shown: Shown | None  # None: as before
    files: frozenset[str]  # the author's code that was loaded; known once finished
