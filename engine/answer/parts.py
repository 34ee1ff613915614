"""Has each companion read its part of a recording, in a child process.

Invariant: whatever a companion does, even to its process, it costs the answer only its own part.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple, NoReturn

from engine.answer import recognition
from engine.answer.comparison import digest
from engine.answer.findings import Findings, findings_of
from engine.answer.recognition import Sighting
from engine.authoring.companion import Block, Companion
from engine.authoring.loading import load, name_of, names_used_by
from engine.authoring.shapes.shape import Shape
from engine.causes.printed import all_as_printed, as_printed
from engine.execution.context import Context
from engine.execution.events import Chunk, Ending, Event, How, Launch, Output
from engine.execution.framing import line_intake
from engine.execution.outcome import Invocation, not_run, refusal
from engine.execution.reducer import Reducer
from engine.execution.request import Request
from engine.execution.runner import execute, invocation_of
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.isolation.child import Channel, ChildLost, ForkedChild
from engine.isolation.isolated_run import lost_result
from engine.recording.recording import Events, RecordedRun, Recording
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.limits import MIB
from engine.result.preview import lists_in
from engine.result.result import Result

# How long one companion may take in all: many calls that are each a little slow add up.
_SECONDS, _SECONDS_A_MIB = 8, 6
_LONG_OUTPUT = 2 * MIB
_STRETCH_LINES, _MOST_FILLER = 128, 20_000
_STRETCH = re.compile(rb"(?:[^\n]*+\n){%d}" % _STRETCH_LINES)
_COLOUR = rb"(?:\x1b\[[\d;]*m)*"
_TIMESTAMP = rb"(?:(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z )?"  # as a CI runner adds


class Share(NamedTuple):
    """Which lines of a recording a companion is given."""

    request: Request
    is_direct: bool  # the command is its tool, so the arguments are the tool's
    knows_exit: bool  # and so is the exit code
    prefix: str = ""  # it gets the lines behind this one
    foreign: tuple[str, ...] = ()  # with no prefix, it gets all lines but those behind these
    recognized_lines: Sequence[int] = ()

    def of(self, run: RecordedRun) -> RecordedRun:
        """The run as this companion sees it, to replay or debug."""
        [recording] = run.recordings
        events = Events(_share_events, self, recording.in_utf8().events, None)
        return RecordedRun(self.request, [Recording(events)])

    def replay(self, run: RecordedRun) -> Result:
        """What the companion makes of its share of `run`, in a child process."""
        [recording] = run.recordings
        size = sum(len(event.data) for event in recording.events if isinstance(event, Chunk))
        return read_part(self, recording, size).result


class Part(NamedTuple):
    """What one companion made of its share."""

    share: Share
    result: Result
    findings: Findings | None = None  # None unless the companion is a shape
    explained: frozenset[int] = frozenset()  # of the lines asked about, those that are its own
    shows_output: bool = False

    @property
    def name(self) -> str:
        return name_of(self.share.request.companion)

    @property
    def key(self) -> str:
        """The same from one run of a command to the next, and for a copy of the companion."""
        pattern = self.findings and self.findings.pattern
        return self.share.prefix + (digest(pattern) if pattern else self.name)

    @property
    def reports_tests(self) -> bool:
        return bool(self.findings and self.findings.are_tests)

    @property
    def was_lost(self) -> bool:
        """Whether the companion's process died, or had to be killed."""
        return self.result.execution["Records"] is None

    @property
    def is_complete(self) -> bool:
        return self.result.outcome == codes.SUCCESS

    @property
    def lists_something(self) -> bool:
        return bool(self.findings.each) if self.findings else any(lists_in(self.result.data))

    @property
    def shows_a_failure(self) -> bool:
        if self.findings:
            return any(finding.is_error for finding in self.findings.each)
        return self.lists_something

    @property
    def is_broken(self) -> bool:
        """Whether the companion itself is at fault, and not the command."""
        result, code = self.result, self.result.error and self.result.error["Code"]
        if code in (None, codes.UNSUPPORTED):
            return False
        is_the_commands = code in (codes.NATIVE_FAILED, codes.TIMEOUT, codes.PARSER_FAILED)
        is_misread = code == codes.PARSER_FAILED and not self.findings
        return not is_the_commands or self.was_lost or is_misread or bool(result.provenance.fault)


def sightings_in(
    recording: Recording, named: str, folder: str, size: int, blame: Callable[[str], None]
) -> list[Sighting]:
    """The companions whose lines it holds. `named` is tried beside those that `folder` has.

    `blame` is given a notice if only the built-ins could be asked.
    """

    def search(outside: Iterable[str]) -> list[Sighting]:
        known = [*recognition.loaded_recognizers(outside), *recognition.built_in_recognizers()]
        return recognition.recognize(_blocks(recording.events), known)

    def announced(channel: Channel) -> Iterator[str]:
        for companion in outside:
            channel.send(f"Loading the companion {name_of(companion)}")
            yield companion
        channel.send("A companion's recognized_by")

    if outside := recognition.outside_companions(named, folder):
        child = _in_child(lambda channel: search(announced(channel)), size)
        *_, step = "The search for tools", *child.messages()
        try:
            found: list[Sighting] = child.result()
            return found
        except ChildLost as lost:
            if not lost.signal:
                how = "hung" if lost.timed_out else "crashed"
                blame(f"{step} {how}, so only the built-ins were tried.")
    return search(())


def shares_of(request: Request, is_direct: bool, sightings: Sequence[Sighting]) -> list[Share]:
    """One for each sighting. `is_direct` says that the request's companion reads it in any case."""
    prefixes = tuple(dict.fromkeys(each.prefix for each in sightings if each.prefix))
    shares = []
    for seen in sightings:
        is_own = seen.companion == request.companion
        asked = request if is_own else request.with_companion(seen.companion)
        is_tool = is_direct and is_own and not seen.prefix
        if not is_tool:
            asked = Request(asked.companion, (), asked.options._replace(program=None))
        foreign = () if seen.prefix else prefixes
        shares.append(Share(asked, is_tool, False, seen.prefix, foreign, seen.lines))
    if is_direct and not any(share.request.companion == request.companion for share in shares):
        shares.insert(0, Share(request, True, False, "", prefixes))
    # Beside other tools, the exit code may be any one's.
    return [share._replace(knows_exit=share.is_direct and len(shares) == 1) for share in shares]


def read_part(
    share: Share,
    recording: Recording,
    size: int,
    asked_about: Collection[int] = (),
    on_output: Callable[[Block], None] | None = None,
) -> Part:
    """`asked_about` are line numbers. `on_output` is given the output for people."""
    job = partial(_PartReader, share, recording, size, {*asked_about, *share.recognized_lines})
    child = _in_child(lambda channel: job().part(channel.send if on_output else None), size)
    try:
        for block in child.messages():
            assert on_output
            on_output(block)
        part: Part = child.result()
    except ChildLost as lost:
        invocation = invocation_of(share.request, Context(_no_output))
        return Part(share, lost_result(invocation, lost, ()))
    return part


def without_echoes(parts: Sequence[Part]) -> list[Part]:
    """Less each part that was recognised only by lines that another explains.

    A test may print a tool's report, and a test runner prints its compiler's.
    """

    def precedence(part: Part) -> tuple[bool, bool, bool]:
        is_built_in = part.name == part.share.request.companion
        return not part.share.is_direct, is_built_in, not part.reports_tests

    def explains(one: Part, other: Part) -> bool:
        may_hold_it = one.reports_tests or not other.reports_tests or not precedence(one)[1]
        lines = other.share.recognized_lines
        return may_hold_it and not other.share.is_direct and one.explained.issuperset(lines)

    kept: list[Part] = []
    for part in sorted(parts, key=precedence):
        if not any(explains(each, part) for each in kept):
            kept = [each for each in kept if not explains(part, each)] + [part]
    return [part for part in parts if any(part is each for each in kept)]


class Plan(NamedTuple):
    """What a companion says before its command starts."""

    request: Request
    launch: Launch
    command: tuple[str, ...]  # its own field of that name
    notes: tuple[str, ...]
    reads_one_pipe: bool  # it makes the same of both streams when they are merged
    reads_ordinary_output: bool  # it has `recognized_by`


def plan_of(request: Request, adapt: Callable[[object], Request] | None = None) -> Plan | Result:
    """Asks the companion, and starts nothing. A Result says why there is no plan.

    `adapt` gives the request to use, once the companion's `command` is known.
    """

    class Planned(BaseException):
        pass

    class Planner:
        def begin(self, launch: Launch, invocation: Invocation, reducer: Reducer) -> NoReturn:
            companion = reducer.companion
            reads_both = len(set(reducer.streams)) == 2 and companion.delimiter == "\n"
            command, notes = tuple(map(os.fspath, companion.command)), tuple(reducer.remarks.notes)
            is_recognized = bool(companion.recognized_by)
            raise Planned(Plan(request, launch, command, notes, reads_both, is_recognized))

        def end(self, result: Result) -> None:
            pass

    def job(_: Channel) -> Plan | Result:
        nonlocal request
        with suppress(InvalidRequest, LoadFailed):  # `execute` says which
            cls = load(request.companion).cls
            if not issubclass(cls, Companion):
                why = InvalidRequest("It is a task or a transform, and reads no single command.")
                return not_run(invocation_of(request, Context(_no_output)), refusal(why))
            request = adapt(cls.command) if adapt else request
        try:
            return execute(request, Context(_no_output, observer=Planner()))
        except Planned as planned:
            plan: Plan = planned.args[0]
            return plan

    try:
        answer: Plan | Result = _in_child(job, 0).result()
    except ChildLost as lost:
        return lost_result(invocation_of(request, Context(_no_output)), lost, ())
    return answer


def _no_output(_: Launch) -> Output:
    return Output((Ending(How.EXITED),), "utf-8")


def _in_child(job: Callable[[Channel], Any], size: int) -> ForkedChild:
    def quietly(channel: Channel) -> Any:
        # What a companion prints would count against no budget. Its author sees it in the app.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(nowhere, descriptor)
        return job(channel)

    return ForkedChild(quietly, _SECONDS + _SECONDS_A_MIB * size / MIB, DEFAULT_PATIENCE)


class _PartReader:
    """In the child: feeds a companion its share, and notes which lines it does not take as its own.

    A line is known by its text, since a companion may hand it to `other` long after it came.
    """

    def __init__(
        self, share: Share, recording: Recording, size: int, asked_about: set[int]
    ) -> None:
        self._share, self._recording, self._size = share, recording, size
        self._asked_about = sorted(asked_about, reverse=True)
        self._numbers: dict[str, list[int]] = {}  # of the lines asked about, by their text
        self._foreign: Counter[str] = Counter()  # how often each was handed to `other`
        self._foreign_count = 0
        self._filler: set[bytes] = set()  # the shapes of lines that are passed over
        self._shapes: dict[int, bytes] = {}  # of the lines asked about
        self._reducer: Reducer | None = None

    def part(self, on_output: Callable[[Block], None] | None) -> Part:
        result = execute(
            self._share.request, Context(self._source, observer=self, on_output=on_output)
        )
        if not (reducer := self._reducer):
            return Part(self._share, result)
        companion, remarks = reducer.companion, reducer.remarks
        shows_output = companion.shows_output or codes.ARGUMENT_IGNORED in remarks.notes
        explained, findings = set(self._share.recognized_lines), None
        if isinstance(companion, Shape) and isinstance(result.data, dict):
            findings = findings_of(companion, result.data, remarks.findings or [])
            if _sorts_its_lines(type(companion)):
                self._note_foreign_lines()
                explained = {n for n in self._own_lines() if self._shapes[n] not in self._filler}
        return Part(self._share, result, findings, frozenset(explained), shows_output)

    def _own_lines(self) -> Iterator[int]:
        """A text that was its own only some of the time, as a frame in two traces may be, goes
        with the line above it if it is indented."""
        texts = {number: text for text, numbers in self._numbers.items() for number in numbers}
        is_own = False
        for number, text in sorted(texts.items()):
            is_unclear = 0 < self._foreign[text] < len(self._numbers[text])
            if not (is_unclear and self._shapes[number][:1].isspace()):
                is_own = not self._foreign[text]
            if is_own:
                yield number

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        self._reducer = reducer
        reducer.remarks.findings, reducer.remarks.other_lines = [], []
        return reducer.take

    def end(self, result: Result) -> None:
        pass

    def _source(self, launch: Launch) -> Output:
        return Output(self._events(launch), "utf-8", is_redacted=True)

    def _events(self, launch: Launch) -> Iterator[Event]:
        assert self._reducer
        # Behind a runner, which stream a line is on is the runner's choice.
        is_relabelled = not self._share.is_direct and len(set(self._reducer.streams)) < 2
        events = _share_events(self._share, self._recording.events, self._note_lines)
        if self._size > _LONG_OUTPUT and self._reducer.companion.recognized_by:
            events = self._without_filler(events)
        for event in events:
            if is_relabelled and isinstance(event, Chunk):
                event = event._replace(stream=launch.input_stream)
            yield event
            self._note_foreign_lines()

    def _without_filler(self, events: Iterable[Event]) -> Iterator[Event]:
        """Less the stretches in which every line is like one that it has no use for.

        One compiler error among a million lines of progress would else have it read them all.
        """
        idle = 0  # stretches in a row of which it gave every line to `other`
        for stretch in _stretches(events):
            if isinstance(stretch, Ending):
                yield stretch
                return
            shapes = recognition.shapes_of(stretch.data) if idle else []
            if idle < 2 or not self._filler.issuperset(shapes):
                before = self._foreign_count
                yield stretch
                idle = idle + 1 if self._foreign_count - before >= _STRETCH_LINES else 0
                if idle >= 2 and len(self._filler) < _MOST_FILLER:
                    self._filler.update(shapes)

    def _note_lines(self, block: Block, first: int, given: Callable[[bytes], bytes]) -> None:
        lines = None
        while self._asked_about and (index := self._asked_about[-1] - first) < block.count:
            lines = lines or block.data.split(b"\n")
            number = self._asked_about.pop()
            if line := given(lines[index] + b"\n"):
                self._numbers.setdefault(as_printed(line[:-1]).strip(), []).append(number)
                self._shapes[number] = recognition.shapes_of(line)[0]

    def _note_foreign_lines(self) -> None:
        if self._reducer and (said := self._reducer.remarks.other_lines):
            texts = all_as_printed("\n".join([*said, ""]).encode("utf-8", "surrogateescape"))
            self._foreign.update(filter(self._numbers.__contains__, map(str.strip, texts)))
            self._foreign_count += len(texts)
            said.clear()


def _sorts_its_lines(cls: type[Companion]) -> bool:
    """A shape that hands no line to `other` has not said which lines are not its own."""
    authors = (each for each in cls.__mro__ if not each.__module__.startswith("engine.authoring"))
    methods = [m for each in authors for m in vars(each).values() if isinstance(m, FunctionType)]
    return not names_used_by(methods).isdisjoint(("other", "gather"))


def _blocks(events: Iterable[Event]) -> Iterator[Block]:
    """The lines, in the order in which `log` and `show` number them."""
    intake = line_intake("utf-8", is_redacted=True)
    for event in events:
        yield from intake.feed(event) if isinstance(event, Chunk) else intake.finish()


def _share_events(
    share: Share,
    events: Iterable[Event],
    on_lines: Callable[[Block, int, Callable[[bytes], bytes]], None] | None,
) -> Iterator[Event]:
    """`on_lines` is told of each block of lines, its first number, and what a line becomes."""
    given = _selection(share)
    is_whole = not share.prefix and not share.foreign
    intake, first = line_intake("utf-8", is_redacted=True), 1
    for event in events:
        for block in intake.feed(event) if isinstance(event, Chunk) else intake.finish():
            if on_lines:
                on_lines(block, first, given)
            first += block.count
            if not is_whole and (data := given(block.data)):
                yield Chunk(block.stream, data, event.at_ms)
        if isinstance(event, Ending):
            yield event if share.knows_exit else event._replace(exit_code=None)
        elif is_whole:  # its records may be longer than a line of the log, or end otherwise
            yield event


def _stretches(events: Iterable[Event]) -> Iterator[Event]:
    """The same lines in chunks of a fixed number, however they were read. A stream ends one."""
    stream, waiting = "", b""
    for event in events:
        if waiting and not (isinstance(event, Chunk) and event.stream == stream):
            yield Chunk(stream, waiting)
            waiting = b""
        if isinstance(event, Ending):
            yield event
            return
        stream, waiting, start = event.stream, waiting + event.data, 0
        while stretch := _STRETCH.match(waiting, start):
            yield Chunk(stream, stretch[0])
            start = stretch.end()
        waiting = waiting[start:]
        if len(waiting) > MIB:  # of very long lines
            yield Chunk(stream, waiting)
            waiting = b""


def _selection(share: Share) -> Callable[[bytes], bytes]:
    """A function from whole lines to those of them that are in the share, without their prefix."""
    if share.prefix:
        behind = re.compile(rb"(?m)^%s(.*\n)" % _prefix_pattern(share.prefix))
        return lambda lines: b"".join(behind.findall(lines))
    if share.foreign:
        prefixes = b"|".join(map(_prefix_pattern, share.foreign))
        return partial(re.compile(rb"(?m)^(?:%s).*\n" % prefixes).sub, b"")
    return lambda lines: lines


def _prefix_pattern(prefix: str) -> bytes:
    """With colour anywhere in it. Before an empty line, a runner may leave out the last space."""
    letters = prefix[:-1].encode("utf-8", "surrogateescape")
    pieces = [re.escape(bytes([byte])) for byte in letters]
    if step := re.search(rb"#\d+", letters):
        pieces.insert(step.end(), rb"(?: \d+\.\d+)?")  # the seconds of a step of docker build
    return _TIMESTAMP + _COLOUR + _COLOUR.join(pieces) + _COLOUR + rb"(?: (?:\x1b\[0m)?|$)"
