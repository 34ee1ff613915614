"""What the app and its workers say to each other. Plain data: no author's object is among it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from engine.answer.call import Call
from engine.authoring import loading
from engine.authoring.companion import Record, Task
from engine.authoring.parameters import parameters_of
from engine.debugger.growth import SizeHistory
from engine.debugger.origins import Effect, ItemPlace, lists_in
from engine.debugger.state import Locals, MemberPath
from engine.debugger.timeline import Moment, RecordRow
from engine.envelope.cuts import Path
from engine.envelope.formats import ANSWER, FORMATS, Pin
from engine.envelope.ladder import Ladder
from engine.execution.request import Options, Request
from engine.recording.frames import Spool
from engine.recording.recording import RecordedRun, Recording
from engine.result.fault import Fault, Frame
from engine.result.result import Result

RecordKind = Literal["used", "unused", "suspect"]


class Problem(Exception):
    """Why a job gave no value, or the companion no result."""

    def __init__(self, message: str, fault: Fault | None = None, refused: Options | None = None):
        super().__init__(message)
        self.fault = fault
        self.refused = refused  # the options of a wrong call, to be corrected


class RecordingHandle(NamedTuple):
    """A recorded run, in a form that can be handed to a worker."""

    request: Request
    source: int | tuple[Recording, ...]  # a spool's descriptor, or a fixture's recordings
    secrets: frozenset[str] = frozenset()
    call: Mapping[str, Any] = {}  # as in a RecordedRun
    notices: tuple[str, ...] = ()  # of a kept run that is not whole
    focus: str | None = None  # of the companions recognized in it, the one to debug

    @property
    def is_of_exec(self) -> bool:
        return self.call.get("through") == "exec"

    @property
    def descriptors(self) -> list[int]:
        return [self.source] if isinstance(self.source, int) else []

    def focused(self) -> "RecordingHandle":
        """Naming the companion that is being debugged. The answer stays the same."""
        request = self.request.with_companion(self.focus) if self.focus else self.request
        return self._replace(request=request)

    def run(self, wait: Callable[[], bool] = lambda: False) -> RecordedRun:
        recordings = Spool(self.source, wait) if isinstance(self.source, int) else self.source
        return RecordedRun(self.request, recordings, self.secrets, self.call)


class ReadLines(NamedTuple):
    """Which lines of the output a companion read for the answer."""

    name: str
    companion: str  # its name, or its path
    prefix: str  # that a task runner put on them
    lines: range  # their positions, where they have no prefix


class ResultView(NamedTuple):
    """A result, sanitized for every format, so that the app can fit it by itself at once."""

    kind: Literal["final", "provisional", "cut off", "step"]
    ladders: dict[str, Ladder]  # a final one lacks the answer's until that is asked for
    outcome: str
    execution: dict[str, Any]
    error: str | None
    lists: tuple[Path, ...]  # where the data has them
    from_answer: frozenset[str] = frozenset()  # the formats that do not show that data
    readers: tuple[ReadLines, ...] = ()
    gave_way: str = ""  # why a companion's lines were left to log

    @classmethod
    def of(
        cls, result: Result, kind: Any, namespace: str, handle: RecordingHandle | None = None
    ) -> "ResultView":
        """With the `handle` of the run, an envelope is the one that `replay` would print."""
        answer = result.provenance.answer
        run_id = Call.read(handle.call).run_id if handle else ""
        notices = handle.notices if handle else ()
        ladders = {
            name: Pin.of(name, None, namespace).ladder(result, run_id or None, notices)
            for name in FORMATS
            if name != ANSWER or answer or not handle
        }
        error = result.error.get("Message") if result.error else None
        lists = tuple(lists_in(result.data))
        view = cls(kind, ladders, result.outcome, result.execution, error, lists)
        if not answer:
            return view
        readers = tuple(
            ReadLines(name, str(share.request.companion), share.prefix, range(first - 1, last))
            for name, first, last, share, _ in answer.readers
        )
        served = frozenset(filter(answer.serves, FORMATS))
        return view._replace(from_answer=served, readers=readers, gave_way=answer.failure)


class Viewpoint(NamedTuple):
    """What the app is looking at. The inspector answers the latest with a Readout."""

    step: int | None = None  # in a task, the open step
    cursor: int | None = None  # None follows the newest record
    height: int = 40
    cut_here: bool = False
    only: RecordKind | None = None  # the list's filter
    opened: frozenset[MemberPath] = frozenset()  # in the state
    wants_answer: bool = False  # it takes a second replay, so it is made only when asked for


class InspectorSetup(NamedTuple):
    """What an inspector is started with."""

    handle: RecordingHandle
    view: Viewpoint
    namespace: str
    is_live: bool  # the command is still running, so the recording is still being written
    records_only: bool  # the companion cannot be run


class Ask(NamedTuple):
    """A call of a method of the Study on view. The inspector sends back what that returns."""

    method: Callable[..., Any]
    args: tuple[Any, ...]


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


class CompanionInfo(NamedTuple):
    """What the app needs to know of a companion that has been loaded."""

    companion: str  # the request's or, in a run of exec, one that was recognized
    is_task: bool
    file: str | None
    command: tuple[str, ...]
    parameters: dict[str, str]  # for each, its default and what it takes

    @classmethod
    def of(cls, companion: object, loaded: loading.Loaded) -> "CompanionInfo":
        parameters = {}
        for each in parameters_of(loaded.cls):
            default = "unset" if each.default in (None, "") else each.default
            parameters[each.name] = f"{default} ({each.expects})"
        command = tuple(map(str, getattr(loaded.cls, "command", ())))
        return cls(str(companion), issubclass(loaded.cls, Task), loaded.file, command, parameters)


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

    view: Viewpoint = Viewpoint()
    companion: CompanionInfo | None = None  # None from an inspector of the records only
    finished: bool = False
    argv: tuple[str, ...] = ()
    output_bytes: int = 0
    steps: list[StepSummary] = []
    records: int = 0
    cursor: int = -1
    listing: ListWindow = ListWindow()
    effect: Effect | None = None  # of the selected record
    suspects: list[Suspect] | None = None  # of the whole run; None until all are found
    studied: bool = False  # every suspect and every item's origin has been found
    moment: Moment | None = None
    growth: SizeHistory | None = None
    streaming: bool = True
    has_stderr: bool = False
    error_code: str | None = None  # of the companion's own result
    unlisted_exit_code: int | None = None  # it alone fails a run in which something was found
    is_recognized: bool | None = None  # None: there is no pattern, or it has not been tried
    raised: Raised | None = None
    result: ResultView | None = None  # None: as before
    files: frozenset[str] = frozenset()  # the author's code that was loaded; known once finished
