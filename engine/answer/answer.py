"""The one function from a recording to its answer, and the two that put it in a replay."""

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.answer.call import Call
from engine.answer.skim import Skim
from engine.authoring.companion import Block
from engine.authoring.loading import split_path
from engine.envelope.formats import ANSWER, Pin
from engine.envelope.text_lines import escape_output, own_line
from engine.execution.events import How
from engine.recording.recording import RecordedRun
from engine.recording.redact import redacted
from engine.result import codes
from engine.result.result import Result, derived
from engine.routing import FALLBACK

if TYPE_CHECKING:
    from engine.answer.layout import Outline
    from engine.answer.parts import Share
    from engine.envelope.ladder import Ladder
else:
    Outline = Share = object  # `typing` would compile a field's type in quotes, which takes 2 ms


class LineReader(NamedTuple):
    """A companion that read the output, or a part of it."""

    name: str
    first_line: int
    last_line: int
    share: Share  # `share.of(run)` is the run as this companion saw it
    result: Result


class Answer(NamedTuple):
    """All that can be said of a run, at any budget. It can be pickled."""

    call: Call  # to be stored with the recording
    whole: bytes | None  # the output and our lines under it, if some budget holds them
    outline: Outline | None  # None only if the one budget asked for holds the whole
    readers: tuple[LineReader, ...] = ()
    failure: str = ""  # why a companion gave way, where that was its own fault
    findings: Mapping[str, Any] | None = None  # for the next run; None if nothing read the output
    serves_all: bool = False  # the command had no route, or other tools than its route's spoke
    shares: tuple[Share, ...] = ()  # of the readers, and of the companions that gave way

    def printed(self, pin: Pin) -> bytes:
        """The very bytes for the agent."""
        if self.is_whole_at(pin):
            assert self.whole is not None
            return self.whole
        return self.ladder(pin).fit(pin.budget).printed

    def is_whole_at(self, pin: Pin) -> bool:
        return pin.format == ANSWER and self.whole is not None and len(self.whole) <= pin.budget

    def serves(self, format: str) -> bool:
        """Whether an envelope in this format comes from here, and not from the companion alone."""
        return format in (ANSWER, self.call.format) or self.serves_all

    def ladder(self, pin: Pin, notices: Sequence[str] = ()) -> "Ladder":
        """`notices` are the caller's sentences, such as that the recording is not whole."""
        from engine.answer.layout import AnswerLadder  # most output is printed whole

        assert self.outline
        outline, run_id = self.outline, self.call.run_id or None
        if pin.format != ANSWER:
            return pin.ladder(outline.data_result, run_id, (*notices, *outline.data_notices))
        whole = None if self.whole is None else _with_lines(self.whole, notices)
        return AnswerLadder(outline, whole, run_id, notices)


def answer_to(
    run: RecordedRun,
    only: Pin | None = None,
    skim: Skim | None = None,
    on_output: Callable[[Block], None] | None = None,
) -> Answer:
    """The answer to a run, from its recording less its secrets. It starts no command.

    With `only`, it may lack what that pin does not need. `skim` is one that has been given the
    run's events already. `on_output` is given the output for people, if a companion changed its
    form. Raises FixtureError if the recording is damaged.
    """
    run = run._replace(recordings=list(run.recordings))
    if not all(recording.is_redacted for recording in run.recordings):
        run = redacted(run).run.with_options(run.request.options)
    call, options, recordings = Call.read(run.call), run.request.options, list(run.recordings)
    if len(recordings) != 1 or recordings[0].step:  # a task has no one output
        from engine.answer.layout import Outline

        result = run.replay()
        return Answer(call, None, Outline(result, (), result, ()))
    recording = recordings[0] if recordings[0].is_redacted else recordings[0].in_utf8()
    skim = skim or Skim(recording.events)
    may_be_whole = not (options.skip or options.filter or options.map or call.is_note)

    def whole(skim: Skim, last_line: str = "") -> bytes | None:
        return _whole(skim, call, last_line) if may_be_whole else None

    is_plain = call.through == "exec" and not (call.is_own or call.changes_form or call.earlier_id)
    if only and is_plain and skim.ending.exit_code == 0:
        short = Answer(call, whole(skim), None)
        if short.is_whole_at(only):
            return short
    # A short command that succeeds does without these.
    from engine.answer.outline import OutlineWriter
    from engine.answer.reading import ReadOutput

    read = ReadOutput(run.request, recording, call, skim, on_output)
    outliner = OutlineWriter(read)
    readers = []
    for part in read.parts:
        lines = part.explained if part.findings else ()
        span = min(lines, default=1), max(lines, default=read.line_count)
        readers.append(LineReader(part.name, *span, part.share, part.result))
    others = [share.request.companion != run.request.companion for share in read.shares]
    has_no_say = run.request.companion == FALLBACK or (bool(others) and all(others))
    return Answer(
        read.call,
        whole(read.skim, outliner.change_in_full()),
        outliner.outline(list(_endings(skim, call))),
        tuple(readers),
        read.failure,
        outliner.findings,
        serves_all=bool(call.format) and has_no_say,
        shares=read.shares,
    )


def answered(run: RecordedRun, result: Result | None = None) -> Result:
    """As `with_answer`, for the answer to `run`."""
    return with_answer(result, answer_to(run))


def with_answer(result: Result | None, answer: Answer) -> Result:
    """`result`, with the Answer attached, from which `Pin.ladder` takes what it serves.

    With no `result`, it is the one that the answer has for the other formats.
    """
    assert answer.outline
    result = result or answer.outline.data_result
    return derived(result, provenance=result.provenance._replace(answer=answer))


def replay_for(run: RecordedRun, pins: Iterable[Pin]) -> Result:
    """The run's result, ready to be fitted to each of `pins`. Raises FixtureError."""
    call, formats = Call.read(run.call), {pin.format for pin in pins}
    if not call.format and ANSWER not in formats:
        return run.replay()
    answer = answer_to(run)
    is_served = bool(formats) and all(map(answer.serves, formats))
    result = with_answer(None if is_served else run.replay(), answer)
    if answer.failure:
        from engine.answer.parts import plan_of

        # An agent got an answer even from a companion that would not load. A wrong call gets none.
        if isinstance(plan := plan_of(run.request), Result) and plan.error and plan.refusal:
            is_wrong_call = plan.error["Code"] == codes.INVALID_REQUEST or not call.format
            return plan if is_wrong_call else result
    return result


def with_its_reader(run: RecordedRun) -> RecordedRun:
    """The run, naming the first companion from a file that was recognised in it, if there is one.

    The answer stays the same, but a fixture then finds that file without the project's trust.
    """
    if Call.read(run.call).through == "exec" and run.request.companion == FALLBACK:
        for share in answer_to(run).shares:
            if split_path(path := str(share.request.companion)):
                return run._replace(request=run.request.with_companion(path))
    return run


def as_read(run: RecordedRun) -> list[RecordedRun]:
    """The run as each of its companions saw it. Only under `exec` is that not the run itself."""
    call = Call.read(run.call)
    if call.through != "exec" or call.is_own:
        return [run]
    return [share.of(run) for share in answer_to(run).shares]


def _whole(skim: Skim, call: Call, last_line: str) -> bytes | None:
    ending = skim.ending
    if ending.how in (How.NO_PROGRAM, How.IO_ERROR):
        return _with_lines(b"", [ending.message])
    if (output := skim.whole()) is None:
        return None
    notices = [*_endings(skim, call), *["Secrets were redacted."] * ending.redacted]
    if ending.signal:
        notices.insert(0, f"Cancelled by {_signal_name(ending.signal)}: this is the output so far.")
    elif ending.how is How.CANCELLED:
        notices.insert(0, ending.message or "The recording stops before the run's end.")
    return _with_lines(escape_output(output), [*notices, *filter(None, [last_line])])


def _endings(skim: Skim, call: Call) -> Iterator[str]:
    """What is said of how the run went, whether its output is whole or reduced."""
    if skim.ending.output_held:
        yield "A background child still holds the output open. What it prints later is lost."
    if skim.ending.how is How.TIMED_OUT:
        after = f"after {call.timeout:g} s" if call.timeout else "at its deadline"
        yield f"Timeout: the command was interrupted {after}."
    if encoding := skim.ending.guessed_encoding:
        yield f"The output looked like UTF-16, so it was read as with --encoding {encoding}."


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"


def _with_lines(output: bytes, notices: Sequence[str]) -> bytes:
    if not notices:
        return output
    lines = "".join(f"{own_line(notice)}\n" for notice in notices)
    return output + b"\n" * (output[-1:] not in b"\n") + lines.encode("utf-8", "backslashreplace")
