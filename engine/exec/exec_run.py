"""One call of `exec`, from the typed words to the answer."""

import math
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from engine.authoring.loading import load_built_in, name_of
from engine.envelope.pin import Pin
from engine.envelope.text_lines import own_line
from engine.exec.attached import AttachedCommand
from engine.exec.choice import Preferred, choose, without_stderr
from engine.exec.progress import Progress
from engine.exec.whole import WholeOutput
from engine.execution.context import live_context
from engine.execution.events import Chunk, Ending, Event, How, Launch, Output
from engine.execution.request import Options, Request, refinement
from engine.execution.runner import execute
from engine.recording.kept_run import COMPANION, LOG, WHOLE
from engine.recording.recorder import Recorder
from engine.recording.store import RunStore
from engine.redaction.arguments import argument_secrets
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.clipping import escape_undecodable
from engine.result.limits import MAX_ITEMS
from engine.result.result import Result
from engine.routing.router import Route
from engine.routing.table import FALLBACK

if TYPE_CHECKING:
    from engine.exec.routed import RoutedCompanion

_SHORT_LINE = 4  # bytes; `log` may hold enough such lines to fill the budget


class ExecAnswer(NamedTuple):
    status: int
    text: bytes
    instead: str = ""  # what was said on stderr, where the command could not start


class ExecRun:
    """Call `answer`, deliver that, then `close`. It needs the process's cancelling signals.

    `tell` is given each line of ours that belongs on stderr. With no `store`, nothing is kept.
    """

    def __init__(
        self,
        route: Route,
        options: Options,
        pin: Pin,
        timeout: float | None,
        store: RunStore | None,
        tell: Callable[[str], None],
    ) -> None:
        self._route, self._options, self._pin, self._store = route, options, pin, store
        self._timeout = timeout
        self._tell = tell
        self._refine = refinement(options)
        self._secrets = live_context().secrets | environment_secrets(options.env)
        self._secrets |= argument_secrets((*route.program, *route.args))
        self._deadline = time.monotonic() + (timeout or math.inf)
        self._routed: RoutedCompanion | None = None
        self._command: AttachedCommand | None = None
        self._long_run_id: Callable[[], str | None] = lambda: None
        self._shown = WHOLE
        self._broken = ""  # why the routed companion could not even start

    def explanation(self) -> str:
        """Which companion would read the command, and why. Nothing is run."""
        refused = self._start_companion()
        lines = [f"Companion: {self._routed.name if self._routed else FALLBACK}", self._route.why]
        if self._routed:
            import shlex

            lines.append(f"It would run: {shlex.join(self._routed.launch.argv)}")
        return "".join(self._line(line) + "\n" for line in [*lines, refused] if line)

    def answer(self) -> ExecAnswer:
        self._start_companion()
        routed, typed = self._routed, (*self._route.program, *self._route.args)
        lines = self._options.max_items or max(self._pin.budget // _SHORT_LINE, MAX_ITEMS.highest)
        plain = self._options._replace(max_items=lines, params={}, filter=None, map=None)
        # A companion that would not start is still the one to mend against this run.
        unrouted = Request(self._route.companion if self._broken else FALLBACK, typed, plain)
        request = routed.request if routed else unrouted
        keeper = Recorder(self._store, request, self._pin, typed, self._secrets)
        progress = Progress(self._tell, lambda: keeper.id, self._secrets)
        self._command = command = AttachedCommand(self._deadline, progress.tick)
        kept = keeper.attach(live_context(command.source))
        is_recoded = bool(routed and routed.launch.changes_form)
        encoding = "utf-8" if is_recoded else plain.encoding
        whole = WholeOutput(self._pin.budget, encoding)
        self._long_run_id = lambda: keeper.id if whole.is_long else None

        def the_output(launch: Launch) -> Output:
            events = kept.source(routed.launch if routed else launch).events
            if routed:
                events = routed.output_events(events, kept.on_output or (lambda _: None))
            return Output(_passing(events, whole), encoding)

        # The deadline is the command's own, so `log` is given none.
        log_request = Request(load_built_in(FALLBACK), typed, plain._replace(timeout=math.inf))
        if routed:
            self._secrets |= environment_secrets(routed.launch.env)
        context = live_context(the_output)._replace(secrets=self._secrets, on_output=progress.take)
        log = without_stderr(execute(log_request, context))
        answer = self._written(log, command, whole, keeper)
        keeper.finish(
            answer.text or answer.instead.encode(),
            answer.status,
            failure=self._broken,
            shown=self._shown,
        )
        return answer

    def say_where_it_is_kept(self) -> None:
        """For a signal's handler: the caller may kill us before a long output has been ranked."""
        if run_id := self._long_run_id():
            self._tell(own_line(f"Stopping. The output so far: workbench show {run_id}"))

    def close(self) -> None:
        for part in (self._routed, self._command):
            if part:
                part.close()

    def _start_companion(self) -> str:
        """Why the routed companion is not used, if it is not."""
        if self._route.companion == FALLBACK:
            return ""
        from engine.exec.routed import CannotHonour, RoutedCompanion  # most commands have no route

        name, options = name_of(self._route.companion), self._options
        try:
            items = options.max_items or MAX_ITEMS.highest
            unrefined = options._replace(max_items=items, filter=None, map=None)
            self._routed = RoutedCompanion(self._route, unrefined, self._deadline)
        except CannotHonour as refusal:
            if refusal.is_broken:
                self._broken = str(refusal)
                self._tell(self._line(f"The companion {name} failed, so log is used. {refusal}"))
                return ""
            return f"But {name} cannot honour this command: {refusal}"
        return ""

    def _written(
        self, log: Result, command: AttachedCommand, whole: WholeOutput, keeper: Recorder
    ) -> ExecAnswer:
        routed, ending = self._routed, command.ending
        own = (routed and routed.result) or log
        chosen = Preferred(log, is_log=True)
        if routed:
            chosen = choose(routed.name, self._route.args, routed.result, log, self._pin.budget)
        notices = list(self._notices(command))
        if command.died_of:  # a shell would have said so, as in "Segmentation fault"
            self._tell(own_line(f"It died of a signal: {signal.strsignal(command.died_of)}."))
        was_stopped = ending and ending.how in (How.CANCELLED, How.TIMED_OUT)
        advice = list(self._where_the_findings_are(keeper.id)) if was_stopped else []
        status = _status(ending) if ending else log.provenance.exit_status
        as_printed = self._pin.format == "text" and not (self._options.filter or self._options.map)
        if as_printed and (not ending or ending.how in (How.NO_PROGRAM, How.IO_ERROR)):
            keeper.conclude(own)
            self._tell(why := self._line(ending.message if ending else str(log.refusal)))
            return ExecAnswer(status, b"", why + "\n")
        if as_printed and (text := self._whole(whole, [*notices, *advice])) is not None:
            keeper.conclude(own)
            if chosen.is_broken:
                self._tell(self._line(chosen.notice))
            return ExecAnswer(status, text)
        gave_way = chosen.is_log and bool(routed or self._broken)
        run_id, self._shown = keeper.conclude(own), LOG if gave_way else COMPANION
        held = [each for each in notices if command.output_held]  # an envelope says the others
        said = [*filter(None, [chosen.notice]), *held, *advice]
        envelope = self._pin.fit(self._refine(chosen.result), run_id, said)
        has_log = not chosen.is_log and chosen.result is not own and not chosen.notice
        if has_log and envelope.positions.get(("Data", "Log", "Items")) == []:
            envelope = self._pin.fit(self._refine(own), run_id, said)  # there is room for none
        return ExecAnswer(status, envelope.text + b"\n")

    def _whole(self, whole: WholeOutput, notices: list[str]) -> bytes | None:
        if (found := whole.text(self._secrets)) is None:
            return None
        text, was_redacted = found
        if notices := [*notices, *["Secrets were redacted."] * was_redacted]:
            text += b"\n" * (text[-1:] not in b"\n")
            text += "".join(own_line(notice) + "\n" for notice in notices).encode()
        return text if len(text) <= self._pin.budget else None

    def _notices(self, command: AttachedCommand) -> Iterator[str]:
        if command.output_held:
            yield "A background child still holds the output open. What it prints later is lost."
        elif command.ending and command.ending.signal:
            name = signal.Signals(command.ending.signal).name
            yield f"Cancelled by {name}: this is the output so far."
        elif command.ending and command.ending.how is How.TIMED_OUT:
            yield f"Timeout: the command was ended after {self._timeout:g} s."

    def _where_the_findings_are(self, run_id: str | None) -> Iterator[str]:
        """A tool's report for people may explain its failures only at an end that never came."""
        if run_id and self._routed and self._routed.launch.changes_form:
            yield f"What {self._routed.name} had found by then: workbench replay {run_id}"

    def _line(self, text: str) -> str:
        return own_line(escape_undecodable(Redactor(self._secrets).clean(text)))


def _passing(events: Iterable[Event], whole: WholeOutput) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Chunk):
            whole.feed(event)
        yield event


def _status(ending: Ending) -> int:
    """The command's own, wherever it has one."""
    if ending.exit_code is not None:
        return ending.exit_code
    if ending.signal:
        return codes.STATUS_SIGNAL_BASE + ending.signal
    otherwise = {How.TIMED_OUT: codes.STATUS_TIMEOUT, How.NO_PROGRAM: codes.STATUS_NO_PROGRAM}
    return otherwise.get(ending.how, codes.STATUS_CANNOT_START)
