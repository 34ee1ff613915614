"""One call of `exec`: start the command as it was typed, record it, and answer from the recording.

Invariant: nothing that a companion does can cost the command its run or its exit status. Only the
companion of a project's own route is asked anything before the command has ended.
"""

import json
import math
import os
import re
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, takewhile
from operator import eq
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.answer.answer import Answer, answer_to
from engine.answer.call import Call
from engine.answer.skim import Skim
from engine.authoring.companion import Block
from engine.authoring.loading import load, name_of
from engine.authoring.names import built_in_names, project_files_that_say
from engine.causes.printed import as_printed
from engine.envelope.formats import ANSWER, Pin
from engine.envelope.text_lines import own_line
from engine.execution.events import Chunk, Ending, Event, How, Launch, Output
from engine.execution.outcome import ending_failure
from engine.execution.process import Attachment, Command
from engine.execution.request import Options, Request, refinement
from engine.recording.kept_run import COMPANION, LOG, WHOLE, KeptRun, earlier_runs
from engine.recording.recorder import Recorder
from engine.recording.recording import RecordedRun
from engine.recording.store import RunStore
from engine.redaction.arguments import argument_secrets, redacted_arguments
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.clipping import clip, counted, escape_undecodable
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.limits import MAX_ITEMS, SMALLEST_BUDGET
from engine.result.result import Result
from engine.routing import FALLBACK, Route, tool_name

if TYPE_CHECKING:
    from engine.answer.parts import Plan

INSIDE_VARIABLE = "WORKBENCH_INSIDE"  # tells the shell functions to leave alone what a build starts

_FIRST_PROGRESS, _PROGRESS_EVERY, _PROMPT_WAIT = 30, 60, 2  # seconds
_LINE_BYTES = 160
_QUESTION = (
    r"(?i)^\? |\?\s*(?:[\[(][^\n]{0,40}[\])])?[\s:>]*$|[\[(](?:y|yes)[/|][^\n]{1,30}[\])][\s:]*$"
    r"|\b(?:pass(?:word|phrase)|user ?name|login|enter|choose|select|choice|press)\b"
    r".*(?:[:>]|\.\.\.)\s*$|\bpress (?:enter|return|any key)\b|^\(Pdb\) $"
)
_MOST_LOOKED_BACK = 50  # runs, for one that succeeded
_MOST_USUAL = 50_000  # lines of that run


class ExecReply(NamedTuple):
    status: int
    text: bytes
    is_a_complaint: bool = False  # the command could not start, so the text belongs on stderr


class ExecRun:
    """Call `answer`, deliver that, then `close`. It needs the process's cancelling signals.

    `tell` is given each line of ours that belongs on stderr. With no `store`, nothing is kept.
    Making one raises InvalidRequest if the options are wrong, and starts nothing.
    """

    def __init__(
        self,
        route: Route,
        options: Options,
        pin: Pin,
        timeout: float | None,
        store: RunStore | None,
        tell: Callable[[str], None],
        attachment: Attachment,
    ) -> None:
        refinement(options)
        self._route, self._pin, self._store, self._tell = route, pin, store, tell
        self._typed = (*route.program, *route.args)
        self._own_secrets = environment_secrets(os.environ)
        self._secrets = self._own_secrets | environment_secrets(options.env)
        self._timeout, self._attachment = timeout, attachment
        self._command: Command | None = None
        self.recorder: Recorder | None = None  # once `answer` has been called
        self._skim = Skim()
        self._refusal = ""  # why the route's companion is not used
        self._launch = Launch((), self._typed, self._typed, options.env, options, math.inf)
        self.request = self._prepared(options)
        if not route.is_own:
            globs = (*self._launch.report_files, *_teams_report_files(options))
            self._launch = self._launch._replace(report_files=globs)

    @property
    def call(self) -> Call:
        return Call(
            "exec",
            redacted_arguments(self._typed, self._secrets),
            self._pin.format,
            is_routed=self.request.companion != FALLBACK,
            is_own=self._route.is_own and not self._refusal,
            is_build=self._route.is_build,
            lacks_stderr=self._attachment.own_stderr,
            changes_form=self._launch.changes_form,
            timeout=float(self._timeout or 0),
        )

    @property
    def was_interrupted(self) -> bool:
        return self._skim.ending.signal == signal.SIGINT

    def explanation(self) -> str:
        """Which companion would read the command, and why."""
        import shlex

        lines = [f"Companion: {name_of(self.request.companion)}", self._route.why, self._refusal]
        if not self._route.is_own:
            lines.append("Any other tool behind it is known by its output.")
        lines.append(f"It would run: {shlex.join(self._launch.argv)}")
        return "".join(self._line(line) + "\n" for line in lines if line)

    def answer(self) -> ExecReply:
        """Run the command to its end, and keep the run."""
        call = self.call
        self.recorder = recorder = Recorder(
            self._store, self.request, self._pin, self._typed, self._own_secrets, call.stored()
        )
        command = self._record(recorder)
        ending, status = self._skim.ending, _status(self._skim.ending)
        if self._attachment.passes_through:
            if command.write_failure:
                self._tell(own_line(command.write_failure))
            if not status or command.lost_its_reader:  # the agent has had all that it asked for
                recorder.finish(b"", status, was_stopped=command.lost_its_reader)
                is_lost = command.write_failure and not status
                return ExecReply(codes.STATUS_NO_ANSWER if is_lost else status, b"")
            call = call._replace(is_note=True)
        if command.died_of:  # a shell would have said so, as in "Segmentation fault"
            self._tell(own_line(f"It died of a signal: {signal.strsignal(command.died_of)}."))
        call = self._compared(call._replace(run_id=recorder.id or ""), recorder.folder)
        answer = self._answer(recorder, call)
        text, is_whole = answer.printed(self._pin), answer.is_whole_at(self._pin)
        if is_whole and answer.failure:
            self._tell(own_line(answer.failure))
        recorder.finish(
            text,
            status,
            call=answer.call._replace(run_id="").stored(),
            readers=[reader[:3] for reader in answer.readers],
            failure=answer.failure,
            findings=None if answer.findings is None else json.dumps(answer.findings).encode(),
            shown=WHOLE if is_whole else COMPANION if answer.readers else LOG,
        )
        return ExecReply(status, text, is_whole and ending.how in (How.NO_PROGRAM, How.IO_ERROR))

    def start(self) -> tuple[Launch, Iterator[Event]]:
        """The raw events of the command, for a caller that records them in place of `answer`."""
        launch = self._launch._replace(
            env={**self._launch.env, INSIDE_VARIABLE: "1"},
            deadline=time.monotonic() + (self._timeout or math.inf),
        )
        self._command = Command(launch, self._attachment)
        return launch, self._command.events()

    def say_where_it_is_kept(self) -> None:
        """For a signal's handler: the caller may kill us before a long output has been ranked."""
        if self.recorder and self._skim.size > self._pin.budget and (run_id := self.recorder.id):
            self._tell(own_line(f"Stopping. The output so far: workbench show {run_id}"))

    def close(self) -> int | None:
        """Let a command that got a signal clean up. Returns its exit code, if it then gave one."""
        if not self._command:
            return None
        self._command.close()
        return self._command.exit_code_after_signal

    def _prepared(self, options: Options) -> Request:
        """The request to record. The companion of a project's own route may change the launch."""
        route, for_log = self._route, Request(FALLBACK, self._typed, options)
        is_built_in = route.companion in built_in_names()
        if route.companion == FALLBACK and not options.params:
            return for_log
        options = options._replace(max_items=options.max_items or MAX_ITEMS.highest)
        if is_built_in and not route.is_own and not options.params:
            return _request_for(route, load(route.companion).cls.command, options)
        from engine.answer.parts import plan_of  # most commands have no such route

        named = Request(route.companion, self._typed, options)
        plan = plan_of(named, lambda command: _request_for(route, command, options))
        if isinstance(plan, Result):
            if plan.error and plan.error["Code"] == codes.INVALID_REQUEST and options.params:
                raise InvalidRequest(plan.error["Message"])
            if plan.error and plan.error["Code"] not in (codes.UNSUPPORTED, codes.INVALID_REQUEST):
                return named  # it is at fault, so it stays the one to mend against this run
            why = plan.error["Message"] if plan.error else "It starts no single command."
        elif not (why := self._adopt(plan)):
            return plan.request
        self._refusal = f"But {name_of(route.companion)} cannot honour this command: {why}"
        return for_log._replace(options=for_log.options._replace(params={}))

    def _adopt(self, plan: "Plan") -> str:
        """Take over what a project's own companion asks for. Returns why not, if that cannot be."""
        launch, route = plan.launch, self._route
        self._launch = self._launch._replace(report_files=launch.report_files)
        # One that is known by its tool's ordinary output has no need of another form.
        if not route.is_own or (launch.changes_form and plan.reads_ordinary_output):
            return ""
        if codes.ARGUMENT_IGNORED in plan.notes:
            return "It would ignore an argument."
        if not _only_adds_flags(launch.argv, plan.command, route):
            if launch.changes_form:
                return "It needs to run a command of its own."
            launch = launch._replace(argv=self._typed)
        self._launch = launch
        self._secrets |= environment_secrets(launch.env)
        if launch.changes_form or not plan.reads_one_pipe:
            self._attachment = self._attachment._replace(one_pipe=False)
        return ""

    def _record(self, recorder: Recorder) -> Command:
        watcher = _Watcher(recorder, self._tell)
        if not self._attachment.passes_through:
            self._attachment = self._attachment._replace(on_tick=watcher.tick)
        launch, events = self.start()
        events = watcher.watching(events)
        for event in recorder.record(launch, Output(events, launch.options.encoding)):
            self._skim.feed(event)
            if isinstance(event, Chunk):
                watcher.take(event)
        assert self._command
        return self._command

    def _compared(self, call: Call, folder: str) -> Call:
        """The call, with what the runs before it found and printed."""
        ending = self._skim.ending
        if not (self._store and call.run_id) or self._pin.format != ANSWER or ending.signal:
            return call
        runs = earlier_runs(self._store, self._typed, folder, self._own_secrets)
        runs = (run for run in runs if not run.stopped)
        runs = (run for run in runs if Call.read(run.call()).lacks_stderr == call.lacks_stderr)
        if not (last := next(runs, None)):
            return call
        is_short_success = ending.exit_code == 0 and self._skim.size <= self._pin.budget
        with suppress(InvalidRequest, FixtureError, ValueError):  # it has gone, or is damaged
            # A short success is read only if something is likely to have changed.
            may_skip = is_short_success and not (call.is_build or call.is_routed)
            found = json.loads(last.findings() or b"null")
            if found is None and not may_skip:
                found = _findings_of(last)
            if isinstance(found, dict) and (found or not may_skip):
                call = call._replace(earlier_id=last.id, earlier=found)
            if ending.exit_code != 0 and self._skim.size > SMALLEST_BUDGET:
                earlier = [last] if last.exit_code == 0 else islice(runs, _MOST_LOOKED_BACK)
                if good := next((run for run in earlier if run.exit_code == 0), None):
                    call = call._replace(usual=_usual_lines(good))
        return call

    def _answer(self, recorder: Recorder, call: Call) -> Answer:
        def run() -> RecordedRun:
            return recorder.run._replace(call=call.stored())

        for_people: list[Block] = []
        answer = None
        with suppress(OSError):  # there is no room for another process
            if recorder.is_whole:
                answer = answer_to(run(), self._pin, self._skim, for_people.append)
        if not answer:
            self._tell(own_line("The output could not be read again, so only log has read it."))
            call = call._replace(is_own=True)
            return answer_to(run()._replace(request=Request(FALLBACK)), self._pin, self._skim)
        if sum(recorder.hide(each.result, each.share.replay) for each in answer.readers):
            for_people.clear()
            answer = answer_to(run(), self._pin, None, for_people.append)
        if for_people:
            recorder.add_for_people(for_people)
        return answer

    def _line(self, text: str) -> str:
        secrets = self._secrets | argument_secrets(self._typed)
        return own_line(escape_undecodable(Redactor(secrets).clean(text)))


class _Watcher:
    """Says on stderr what a person at a terminal would see: a prompt, or that it still runs."""

    def __init__(self, recorder: Recorder, tell: Callable[[str], None]) -> None:
        self._recorder, self._tell = recorder, tell
        self._started = self._printed_at = time.monotonic()
        self._progress_due = _FIRST_PROGRESS
        self._has_looked = True  # for a prompt, since the command last printed
        self._lines, self._latest = 0, b""

    def watching(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self._printed_at, self._has_looked = time.monotonic(), False
            yield event

    def take(self, lines: Chunk) -> None:
        """The output, once it has been redacted."""
        self._lines += len(lines.data) - len(lines.data.replace(b"\n", b""))  # faster than `count`
        if not lines.data.isspace():
            self._latest = lines.data

    def tick(self) -> None:
        now = time.monotonic()
        if not self._has_looked and now > self._printed_at + _PROMPT_WAIT:
            self._has_looked = True
            line = as_printed(self._recorder.unfinished_line().encode("utf-8", "surrogateescape"))
            if re.search(_QUESTION, line := line[-2 * _LINE_BYTES :]):
                self._tell(own_line(f"It is waiting for input: {escape_undecodable(line)}"))
        if (elapsed := int(now - self._started)) >= self._progress_due:
            self._progress_due = (
                elapsed + _PROGRESS_EVERY - (elapsed - _FIRST_PROGRESS) % _PROGRESS_EVERY
            )
            self._tell(own_line(self._progress(elapsed)))

    def _progress(self, elapsed: int) -> str:
        minutes, seconds = divmod(elapsed, 60)
        took = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
        words = f"Still running after {took}, {counted(self._lines, 'line')} so far"
        if run_id := self._recorder.id:
            words += f" (workbench show {run_id})"
        last = escape_undecodable(as_printed(self._latest.rstrip().rpartition(b"\n")[2]).strip())
        return f"{words}. Last: {clip(last, _LINE_BYTES)}" if last else f"{words}."


def _teams_report_files(options: Options) -> tuple[str, ...]:
    """Those of the project's companions that may be recognised: by then it is too late to look."""
    globs: list[str] = []
    for path in project_files_that_say(options.cwd or os.curdir, b"recognized_by", b"report_files"):
        from engine.answer.parts import plan_of

        if not isinstance(plan := plan_of(Request(path)), Result):
            globs += plan.launch.report_files
    return tuple(globs)


def _request_for(route: Route, command: object, options: Options) -> Request:
    """The typed words, less those that the companion's own `command` says already."""
    if not isinstance(command, list | tuple) or not command:
        return Request(route.companion, (*route.program, *route.args), options)
    said = sum(takewhile(bool, map(eq, command[1:], route.args)))
    return Request(route.companion, route.args[said:], options._replace(program=route.program))


def _only_adds_flags(argv: tuple[str, ...], own: tuple[str, ...], route: Route) -> bool:
    """Whether `argv` is the typed command and no other. `own` is the companion's `command`."""
    typed = (*route.program, *route.args)
    subcommands = takewhile(lambda word: not word.startswith("-"), own[1:])
    return (
        set(typed) <= set(argv)
        and argv.count(typed[0]) == typed.count(typed[0])
        and argv[: len(route.program)] == route.program
        and (not own or tool_name(own[0]) in map(tool_name, route.program))
        and all(word in typed for word in subcommands)
    )


def _findings_of(kept: KeptRun) -> Mapping[str, Any] | None:
    """Of a run that nothing read at the time."""
    from engine.recording.replaying import replayable

    found = replayable(kept)
    return None if found.notices else answer_to(found.run).findings


def _usual_lines(kept: KeptRun) -> tuple[str, ...]:
    from engine.answer.comparison import digest
    from engine.causes import likeness

    texts = {text for _, text in islice(kept.lines(), _MOST_USUAL)}
    return tuple({digest(likeness(text)) for text in texts})


def _status(ending: Ending) -> int:
    """The command's own, wherever it has one."""
    if ending.exit_code is None and (failure := ending_failure(ending)):
        return failure.exit_status or codes.STATUS_NO_ANSWER
    return ending.exit_code or 0
