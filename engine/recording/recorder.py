"""Makes the recording of a run while its command runs.

`exec` reads the redacted recording and nothing else:

    recorder = Recorder(current_store(), request, pin, typed)
    for event in recorder.record(launch, output): ...
    recorder.finish(answer_from(recorder.run), status)

Under `run --keep` the hooks see the raw text, perhaps in a fork:

    context = recorder.attach(context)
    run_id = recorder.conclude(execute(request, context))
    recorder.finish(answer, status)

A Recorder redacts all that it writes. A failure to keep never raises: the run is removed, and has
no id. A fork shares only the run's folder, so its parent can conclude a run whose fork was lost.

An author's own session needs the raw output, in a file with no name. That is `record`.
"""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.authoring.companion import Block
from engine.authoring.loading import name_of, split_path
from engine.envelope.formats import Pin
from engine.execution.events import STREAMS, Chunk, Ending, Event, How, Launch, Output
from engine.execution.request import Options, Request
from engine.recording import frames, kept_run
from engine.recording.frames import Frame, Spool, fields_in, json_line
from engine.recording.kept_run import COMPANION, WHOLE, SegmentWriter, append_file
from engine.recording.recording import RecordedRun
from engine.recording.redact import DataSecrets, EventRedactor, find_data_secrets, redacted_request
from engine.recording.store import NewRun, RunStore, command_hash
from engine.redaction.arguments import argument_secrets, redacted_arguments
from engine.redaction.secrets import environment_secrets
from engine.redaction.stream import redacted_word
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.result.result import Result, output_bytes

if TYPE_CHECKING:
    from engine.execution.context import Context

# Options that are about this machine or may hold secrets. A replay needs none of them.
UNKEPT_OPTIONS = ("cwd", "env", "stdin", "input", "exit_code")

_LONGEST_FACT = 2000  # characters, as the list of runs has them; the request has every argument
_MOST_READERS = 100
_MOST_ADDED = 24  # characters
_END_OF_LINES = Ending(How.EXITED)  # has a redactor give out what it has held back
_BUFFER_BYTES = 4096
_FREE_WRITES, _MS_FOR_A_WRITE = 100, 10
_COMPANION_FAULTS = (
    *(codes.LOAD_FAILED, codes.PARSER_FAILED, codes.TRANSFORMATION_FAILED),
    *(codes.RECORD_LIMIT, codes.CAPTURE_LIMIT),
)


class Recorder:
    """Records one run, in a spool and as a kept run. With no `store`, nothing is kept.

    `typed` is the command as the user gave it to `exec`. `secrets` are those of our environment,
    for a caller that has found them already. `call` stands until `finish` gives another, so that
    a run which is killed has one. It is stored as it is, so it must hold no secret.
    """

    def __init__(
        self,
        store: RunStore | None,
        request: Request,
        pin: Pin,
        typed: Sequence[str] = (),
        secrets: frozenset[str] | None = None,
        call: Mapping[str, Any] | None = None,
    ) -> None:
        self._request, self._pin, self._typed, self._call = request, pin, tuple(typed), call or {}
        own = environment_secrets(os.environ) if secrets is None else secrets
        self._secrets = own | environment_secrets(request.options.env)
        self._spool = Spool()
        self._redactor: EventRedactor | None = None
        self._for_people: EventRedactor | None = None  # while the raw output is not what is shown
        self._data_secrets: list[DataSecrets] = []
        self._by_latest_output = list(STREAMS)
        self._unfinished_writes = 0
        self._facts: dict[str, object] = {}  # what `record` saw of the command's end
        self._kept: NewRun | None = None
        self._writer: SegmentWriter | None = None
        self._finished_id: str | None = None
        self.folder = request.options.cwd or os.curdir  # noted first: the command may delete it
        with suppress(OSError):  # no place can be written, or the working directory has gone
            self.folder = os.path.abspath(self.folder)
            if store:
                words = redacted_arguments(typed, own)
                self._kept = NewRun(store, command_hash(words, self.folder))

    @property
    def id(self) -> str | None:
        """None unless the run is in the store: the command itself may have deleted its files."""
        if not self._kept:
            return self._finished_id
        needed = os.path.join(self._kept.path, kept_run.FIRST_SEGMENT if self._writer else "")
        return self._kept.id if os.path.exists(needed) else None

    @property
    def run(self) -> RecordedRun:
        """What has been recorded, as the kept run replays. It can be read again, and in a fork."""
        recordings = [recording._replace(is_redacted=True) for recording in self._spool]
        return RecordedRun(self._redacted_request(), recordings, call=self._call)

    @property
    def is_whole(self) -> bool:
        """False if the spool ran out. `run` then stops short, and ends as cancelled."""
        return not self._spool.full

    def record(self, launch: Launch, output: Output) -> Iterator[Event]:
        """Yield the command's events, redacted and in UTF-8, a whole line at a time.

        Each has been written by then. An InvalidRequest from `output` is recorded, and passes on.
        """
        size = 0
        for raw, clean in self._recorded(launch, output, is_shown=True):
            if isinstance(raw, Chunk):
                size += len(raw.data)
            else:
                stopped = raw.how in (How.CANCELLED, How.TIMED_OUT)
                self._facts = {"exit_code": raw.exit_code, "stopped": stopped, "bytes_in": size}
            yield from clean

    def unfinished_line(self) -> str:
        """The line that was last added to and has not ended, redacted. Empty if there is none."""
        lines = map(self._redactor.unfinished, self._by_latest_output) if self._redactor else ()
        return next(filter(None, lines), b"").decode("utf-8", "surrogateescape")

    def attach(self, context: "Context") -> "Context":
        """`context`, keeping what passes through it. Its hooks still get the raw events."""

        def raw_events(launch: Launch, output: Output) -> Iterator[Event]:
            with closing(self._recorded(launch, output, not launch.changes_form)) as pairs:
                yield from (raw for raw, _ in pairs)

        def source(launch: Launch) -> Output:
            output = context.source(launch)
            return output._replace(events=raw_events(launch, output))

        def on_output(block: Block) -> None:
            self._write_for_people(Chunk(block.stream, block.data))
            if context.on_output:
                context.on_output(block)

        return context._replace(source=source, on_output=on_output)

    def conclude(self, result: Result) -> str | None:
        """After `attach`: note the result, hide its secrets, and return the id for the answer."""
        error = result.error or {}
        has_failed = error and (result.provenance.fault or error["Code"] in _COMPANION_FAULTS)
        failure = str(error.get("Message") or error["Code"]) if has_failed else ""
        facts = self._failure_fact(failure) | {
            "exit_code": result.exit_code,
            "bytes_in": output_bytes(result),
            "stopped": error.get("Code") in (codes.CANCELLED, codes.TIMEOUT),
        }
        with self._giving_up_on_failure():
            self._describe()
            self._write_for_people(_END_OF_LINES)
            if self._kept:
                self.hide(result)
            self._note(facts)
        return self.id

    def hide(
        self, result: Result, replay: Callable[[RecordedRun], Result] = RecordedRun.replay
    ) -> bool:
        """Take out the secrets that only the data of `result` shows. Return whether there were any.

        `replay` must give a recording to the companion that gave `result`. It is called only if
        the recording holds such a secret, to check that the data stays the same without it.
        """
        if not (secrets := find_data_secrets(self.run, result, replay)):
            return False
        self._data_secrets.append(secrets)
        replace = secrets.replacer()

        def without_them(kind: bytes, at_ms: int, payload: bytes) -> Frame:
            if kind in frames.STREAM_OF or kind == frames.REPORT_TEXT:
                payload = replace(payload)
            elif kind == frames.FOR_PEOPLE:
                payload = secrets.replace_all(payload)
            elif kind == frames.END:
                payload = json_line(fields_in(payload) | {"redacted": True})
            return kind, at_ms, payload

        if not self.is_whole:  # the kept run has an end that cannot be written again
            self._close(is_kept=False)
        self._rewrite(without_them)
        return True

    def add_for_people(self, blocks: Iterable[Block]) -> None:
        """After `record`: have `show` give these lines, and not the raw output."""
        if self._kept and self.is_whole:
            if not self._for_people:
                self._rewrite(lambda kind, *rest: (frames.UNSHOWN.get(kind, kind), *rest))
                self._for_people = EventRedactor("utf-8", self._secrets)
            for block in blocks:
                self._write_for_people(Chunk(block.stream, block.data))
            self._write_for_people(_END_OF_LINES)

    def finish(
        self,
        answer: bytes,
        status: int,
        *,
        call: Mapping[str, Any] | None = None,
        readers: Sequence[tuple[str, int, int]] = (),
        failure: str = "",
        findings: bytes | None = None,
        shown: str = "",
        was_stopped: bool = False,  # though its Ending does not say so
    ) -> None:
        """Note what the agent was told, and remove the runs that are now past a limit.

        `answer`, `call` and `findings` are stored as they are, so they must hold no secret. Each of
        `readers` is a companion, and the first and last line that it read. `failure` says how a
        companion failed. `shown` is WHOLE, LOG or COMPANION: by default WHOLE under `exec`.
        """
        is_new_call = call is not None and call != self._call
        self._call = self._call if call is None else call
        if not (kept := self._kept):
            return
        self._finished_id = self.id
        facts = (
            self._facts | self._failure_fact(failure) | ({"stopped": True} if was_stopped else {})
        )
        facts |= {"status": status, "bytes_out": len(answer), "readers": _at_most(readers)}
        facts["shown"] = shown or (WHOLE if self._typed else COMPANION)
        # The answer may already name the run, so from here a failure does not remove it.
        with suppress(OSError):
            self._describe()
            append_file(kept.folder, kept_run.ANSWER, answer)
            if is_new_call:
                kept_run.replace_file(kept.folder, kept_run.CALL, json_line(dict(self._call)))
            if findings is not None:
                append_file(kept.folder, kept_run.FINDINGS, findings)
            self._note(facts | {"checksums": kept_run.checksums(kept.folder)})
        self._close(is_kept=bool(self._finished_id))

    def _recorded(
        self, launch: Launch, output: Output, is_shown: bool
    ) -> Generator[tuple[Event, list[Event]], None, None]:
        """Each raw event, with the redacted ones that it gave rise to."""
        self._write_for_people(_END_OF_LINES)  # of a task's step before this one
        self._secrets |= environment_secrets(launch.env) | argument_secrets(launch.argv)
        with self._giving_up_on_failure():
            self._describe(() if launch.step or launch.options.input else launch.argv)
        self._redactor = EventRedactor(output.encoding, self._secrets)
        self._for_people = None if is_shown else EventRedactor("utf-8", self._secrets)
        step = [redacted_word(name, self._secrets) for name in launch.step]
        args = redacted_arguments(launch.args, self._secrets) if step else ()
        self._write(frames.begin_frame(step, args))
        events = iter(output.events)
        try:
            for event in events:
                yield event, self._write_event(self._redactor, event)
        except InvalidRequest as error:  # a task goes on, so this recording must have an end
            self._write_event(self._redactor, Ending(How.REFUSED, message=str(error)))
            raise
        finally:
            if isinstance(events, Generator):
                events.close()

    def _write_event(self, redactor: EventRedactor, event: Event) -> list[Event]:
        clean = redactor.feed(event)
        self._set_unfinished([])
        for kind, at_ms, payload in chain.from_iterable(map(frames.frames_of, clean)):
            stored = frames.UNSHOWN.get(kind, kind) if self._for_people else kind
            self._write((stored, at_ms, payload))
        if isinstance(event, Chunk):
            self._by_latest_output.sort(key=event.stream.__ne__)
            if self._kept and not self._for_people and not self._is_pouring(event):
                # A command that hangs may have named the cause, as in `test slow ... `.
                begun = [(frames.KIND_OF[each], 0, redactor.unfinished(each)) for each in STREAMS]
                self._set_unfinished([frame for frame in begun if frame[2]])
        return clean

    def _is_pouring(self, latest: Chunk) -> bool:
        """Whether output comes so fast that to write its unfinished lines would only cost time."""
        allowed = _FREE_WRITES + latest.at_ms // _MS_FOR_A_WRITE
        return len(latest.data) % _BUFFER_BYTES == 0 or self._unfinished_writes > allowed

    def _set_unfinished(self, lines: list[Frame]) -> None:
        self._unfinished_writes += bool(lines)
        if self._writer:
            with self._giving_up_on_failure():
                self._writer.set_unfinished(lines)

    def _write_for_people(self, event: Event) -> None:
        for clean in self._for_people.feed(event) if self._for_people else ():
            if isinstance(clean, Chunk):
                lines = clean.data
                for secrets in self._data_secrets:
                    lines = secrets.replace_all(lines)
                self._write((frames.FOR_PEOPLE, 0, lines))

    def _write(self, frame: Frame) -> None:
        self._spool.write(frame)
        if self._writer:
            with self._giving_up_on_failure():
                self._writer.write(frame)

    def _rewrite(self, changed: Callable[[bytes, int, bytes], Frame]) -> None:
        """Write the spool and the kept run again, from the frames of the spool."""
        old, self._spool = self._spool, Spool()
        with self._giving_up_on_failure():
            self._writer = self._writer and self._writer.erased()
        for frame in old.frames():
            self._write(changed(*frame))
        self._spool.full |= old.full

    @contextmanager
    def _giving_up_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # a full disk, as a rule; whatever it is, the command must go on
            self._close(is_kept=False)

    def _close(self, is_kept: bool) -> None:
        kept, self._kept, self._writer = self._kept, None, None
        if kept and is_kept:
            kept.seal()
        elif kept:
            kept.remove()

    def _redacted_request(self) -> Request:
        companion, args, options = redacted_request(self._request, self._secrets, Counter())
        if isinstance(companion, str) and split_path(companion):
            with suppress(OSError):
                companion = os.path.abspath(companion)
        folder = self.folder if os.path.isdir(self.folder) else None
        return Request(companion, args, options._replace(cwd=folder, input=None, exit_code=None))

    def _describe(self, argv: tuple[str, ...] = ()) -> None:
        """Write what was asked for, once. It waits for a launch, which may know more secrets."""
        kept = self._kept
        if not kept or self._writer or kept.folder.call(os.access, kept_run.FACTS, os.F_OK):
            return
        companion, args, options = self._redacted_request()
        name, given, defaults = name_of(companion), self._request.options, Options()._asdict()
        words = redacted_arguments(self._typed or argv, self._secrets)
        request = {
            "companion": companion if isinstance(companion, str) else name,
            "args": args,
            "command": words,
            "options": {
                option: value
                for option, value in options._asdict().items()
                if option not in UNKEPT_OPTIONS and value != defaults[option]
            },
            "folder": self.folder,
            "unkept": [option for option in UNKEPT_OPTIONS if getattr(given, option)],
        }
        self._writer = SegmentWriter(kept.folder, (frames.REQUEST, 0, json_line(request)))
        if self._call:
            append_file(kept.folder, kept_run.CALL, json_line(dict(self._call)))
        # Where a companion adds many words, as git-status does, its name says more than they do.
        is_plain = self._typed or len("".join(words)) - len("".join(args)) <= _MOST_ADDED
        listed = words if words and is_plain else (name, *args)
        facts = {
            "command": " ".join(map(_quoted, listed))[:_LONGEST_FACT],
            "companion": name,
            "through": "exec" if self._typed else "run",
        }
        self._note(facts | self._pin._asdict())

    def _note(self, facts: Mapping[str, object]) -> None:
        if self._kept:
            append_file(self._kept.folder, kept_run.FACTS, json_line(facts))

    def _failure_fact(self, failure: str) -> dict[str, object]:
        return {"failure": redacted_word(failure, self._secrets)[:_LONGEST_FACT]} if failure else {}


def _at_most(readers: Sequence[tuple[str, int, int]]) -> Sequence[tuple[str, int, int]]:
    """Where tools took turns very often, one span for each, from its first line to its last."""
    if len(readers) <= _MOST_READERS:
        return readers
    spans: dict[str, list[int]] = {}
    for name, *lines in readers:
        spans.setdefault(name, []).extend(lines)
    return [(name, min(lines), max(lines)) for name, lines in spans.items()]


def _quoted(word: str) -> str:
    """As `shlex.quote`, but a word that was redacted, or is not ASCII, needs no quotes."""
    if word and all(each.isalnum() or each in "@%+=:,./-_[]" for each in word[:_LONGEST_FACT]):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


class Recorded(NamedTuple):
    run: RecordedRun
    result: Result | None  # None where recording did not need the companion's hooks


class _NothingLeftToRecord(BaseException):
    pass


def record(request: Request, spool: Spool) -> Recorded:
    """Run the request, writing each command's raw output to the spool before any hook sees it.

    So no fault in a hook can cost the recording. Hooks run here only where they must: in a task,
    whose next step depends on them, and once the spool is full, so that the analysis goes on.
    """
    from engine.execution.context import live_context, live_source  # `exec` does without these
    from engine.execution.runner import execute

    secrets: set[str] = set()

    def source(launch: Launch) -> Output:
        secrets.update(environment_secrets(launch.env))
        output = live_source(launch)
        live = iter(output.events)
        if spool.full:
            return output
        spooled = spool.begin(launch, output.encoding)
        try:
            for event in live:
                if not spool.append(event):
                    so_far = (each for each in spooled if isinstance(each, Chunk))
                    return output._replace(events=chain(so_far, [event], live))
        except InvalidRequest as error:  # a task goes on, so this recording must have an end
            spool.append(Ending(How.REFUSED, message=str(error)))
            raise
        if not launch.step:
            raise _NothingLeftToRecord
        return output._replace(events=spooled)

    context = live_context(source)
    try:
        result = execute(request, context)
    except _NothingLeftToRecord:
        result = None
    return Recorded(RecordedRun(request, spool, context.secrets | secrets), result)
