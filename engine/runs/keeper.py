"""Keeps one run, as its output arrives.

    keeper = Keeper(current_store(), request, pin)     in the process that will answer
    context = keeper.attach(context)                   there, or in a fork that runs the companion
    run_id = keeper.conclude(result)                   wherever the result is made
    keeper.finish(answer, status)                      in the process that answers

Invariants: all is redacted before it is written. No method raises: a run that cannot be kept whole
is removed, and then has no id. The processes share only the run's folder, so the first can still
conclude and finish a run whose fork was lost.
"""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any

from engine.authoring.companion import Block
from engine.authoring.loading import name_of, split_path
from engine.envelope.pin import Pin
from engine.execution.context import Context
from engine.execution.events import STDERR, STDOUT, Chunk, Ending, Event, How, Launch, Output
from engine.execution.request import Options, Request
from engine.recording.redact_request import redacted_request
from engine.redaction.arguments import redacted_arguments
from engine.redaction.secrets import Redactor, environment_secrets
from engine.redaction.spans import REDACTED
from engine.redaction.stream import StreamRedactor, redacted_word
from engine.result import codes
from engine.result.data import redacted_data
from engine.result.errors import InvalidRequest
from engine.result.result import Result, output_bytes
from engine.runs import segments, store
from engine.runs.files import append_packed, json_line, open_folder
from engine.runs.kept_stream import KeptStream

# Which answer the agent got.
COMPANION, LOG, WHOLE = "companion", "log", "whole"

# Options that are about this machine or may hold secrets. A replay needs none of them.
UNKEPT_OPTIONS = ("cwd", "env", "stdin", "input", "exit_code")

_LONGEST_COMMAND = 2000  # characters, as the list of runs has it; the request has every argument
_BUFFER_BYTES = 4096
_FREE_WRITES, _MS_FOR_A_WRITE = 100, 10
_MOST_ADDED = 24  # characters
_SHORTEST_DATA_SECRET = 6  # a shorter one is too likely to stand for something else as well
_COMPANION_FAULTS = (
    *(codes.LOAD_FAILED, codes.PARSER_FAILED, codes.TRANSFORMATION_FAILED),
    *(codes.RECORD_LIMIT, codes.CAPTURE_LIMIT),
)


class Keeper:
    """`typed` is the command as the user gave it to `exec`. With no store, nothing is kept.

    `secrets` are those of our own environment, for a caller that has found them already.
    """

    def __init__(
        self,
        run_store: store.RunStore | None,
        request: Request,
        pin: Pin,
        typed: Sequence[str] = (),
        secrets: frozenset[str] | None = None,
    ) -> None:
        self._request, self._pin, self._typed = request, pin, tuple(typed)
        own = environment_secrets(os.environ) if secrets is None else secrets
        self._secrets = own | environment_secrets(request.options.env)
        self._folder = self._run = -1
        self._name = self._path = ""
        self._writer: segments.SegmentWriter | None = None
        self._for_people: dict[str, StreamRedactor] = {}  # while a companion changes the form
        self._streams: dict[str, KeptStream] = {}
        self._unfinished_writes = 0
        try:
            if run_store:
                self._start(run_store)
        except (OSError, InvalidRequest):
            self._give_up()

    @property
    def id(self) -> str | None:
        """None unless the run is in the store: the command itself may have deleted the folder."""
        return store.id_in(self._name) if self._name and os.path.isdir(self._path) else None

    def attach(self, context: Context, request: Request | None = None) -> Context:
        """`context`, keeping what passes through it. `request` replaces the one first given."""
        self._request = request or self._request

        def source(launch: Launch) -> Output:
            output = context.source(launch)
            return output._replace(events=self._kept_events(launch, output))

        def on_output(block: Block) -> None:
            if self._for_people:
                self._attempt(self._write_for_people, block)
            if context.on_output:
                context.on_output(block)

        return context._replace(source=source, on_output=on_output) if self._name else context

    def conclude(self, result: Result, shown: str = COMPANION, failure: str = "") -> str | None:
        """Note the result of the request's own companion, and give the id for the answer.

        `failure` says why that companion failed, where `result` had to be another's.
        """
        self._attempt(self._conclude, result, shown, failure)
        return self.id

    def note_own_envelope(self, result: Result) -> None:
        """Where the answer holds more than the companion's result, for a replay to compare with."""
        if run_id := self.id:
            with suppress(OSError):
                self._write_text(store.OWN_ENVELOPE, self._pin.fit(result, run_id).text)

    def finish(self, answer: bytes, status: int) -> None:
        """Note what the agent was told, and remove the runs that are now past a limit."""
        if self._name:
            # The answer may already name the run, so from here a failure does not remove it.
            with suppress(OSError):
                self._describe()
                self._write_text(store.ANSWER, answer)
                self._note(status=status, bytes_out=len(answer))
            with suppress(OSError):
                store.seal(self._folder, self._name, self._run)
                store.enforce_limits(self._folder)
        self._close()

    def _attempt(self, action: Callable[..., None], *args: Any) -> None:
        if self._name:
            try:
                action(*args)
            except Exception:  # a full disk, as a rule; whatever it is, the command must go on
                self._give_up()

    def _give_up(self) -> None:
        if self._name:
            store.remove_run(self._folder, self._name)
        self._close()

    def _close(self) -> None:
        if self._writer:
            self._writer.close()
        for descriptor in {self._folder, self._run} - {-1}:
            os.close(descriptor)
        self._folder = self._run = -1
        self._name, self._writer = "", None

    def _start(self, run_store: store.RunStore) -> None:
        self._folder = run_store.create()
        name = store.name_for_a_new_run(self._folder)
        os.mkdir(name, 0o700, dir_fd=self._folder)
        self._name, self._path = name, os.path.join(run_store.path, name)
        self._run = open_folder(name, self._folder)
        store.lock_run(self._run)

    def _kept_events(self, launch: Launch, output: Output) -> Iterator[Event]:
        self._secrets |= environment_secrets(launch.env)
        self._attempt(self._begin, launch, output.encoding)
        events = iter(output.events)
        try:
            for event in events:
                self._attempt(self._write_event, event)
                yield event
        except InvalidRequest as error:  # a task goes on, so this recording must have an end
            self._attempt(self._write_event, Ending(How.REFUSED, message=str(error)))
            raise
        finally:
            if isinstance(events, Generator):
                events.close()

    def _describe(self, argv: tuple[str, ...] = ()) -> None:
        """Write what was asked for, once. It waits for a launch, which may know more secrets."""
        if self._writer or os.access(store.FACTS, os.F_OK, dir_fd=self._run):
            return
        given = self._request.options
        companion, args, options = redacted_request(self._request, self._secrets, Counter())
        name = name_of(companion)
        located = split_path(companion) if isinstance(companion, str) else None
        words = redacted_arguments(self._typed or argv, self._secrets)
        defaults = Options()._asdict()
        self._writer = segments.SegmentWriter(self._run)
        request = {
            "companion": os.path.abspath(str(companion)) if located else name,
            "args": args,
            "command": words,
            "options": {
                option: value
                for option, value in options._asdict().items()
                if option not in UNKEPT_OPTIONS and value != defaults[option]
            },
            "folder": os.path.abspath(given.cwd or os.curdir),
            "unkept": [option for option in UNKEPT_OPTIONS if getattr(given, option)],
        }
        self._writer.write_fields(segments.REQUEST, request)
        # Where a companion adds many words, as git-status does, its name says more than they do.
        is_plain = self._typed or len("".join(words)) - len("".join(args)) <= _MOST_ADDED
        listed = words if words and is_plain else (name, *args)
        self._note(
            command=" ".join(map(_quoted, listed))[:_LONGEST_COMMAND],
            companion=name,
            through="exec" if self._typed else "run",
            **self._pin._asdict(),
        )

    def _begin(self, launch: Launch, encoding: str) -> None:
        self._describe(() if launch.step or launch.options.input else launch.argv)
        assert self._writer
        kinds = {STDOUT: segments.STDOUT_SHOWN, STDERR: segments.STDERR_SHOWN}
        self._for_people = {}
        if launch.changes_form:
            kinds = {STDOUT: segments.STDOUT_UNSHOWN, STDERR: segments.STDERR_UNSHOWN}
            self._for_people = {stream: StreamRedactor(self._secrets) for stream in kinds}
        self._streams = {
            stream: KeptStream(kind, encoding, self._secrets) for stream, kind in kinds.items()
        }
        step = [redacted_word(name, self._secrets) for name in launch.step]
        args = redacted_arguments(launch.args, self._secrets) if step else ()
        self._writer.write_fields(segments.BEGIN, {"step": step, "args": args})

    def _write_event(self, event: Event) -> None:
        assert self._writer
        self._writer.set_unfinished({})
        if isinstance(event, Chunk):
            stream = self._streams[event.stream]
            self._writer.write_bytes(stream.kind, event.at_ms, stream.feed(event.data))
            self._writer.set_unfinished(self._unfinished_lines(event))
            return
        for stream in self._streams.values():
            self._writer.write_bytes(stream.kind, event.at_ms, stream.finish())
        ending = event._replace(message=redacted_word(event.message, self._secrets))
        self._writer.write_fields(segments.END, ending._asdict())

    def _unfinished_lines(self, latest: Chunk) -> dict[bytes, bytes]:
        """A command that hangs may have named the cause, as in `test slow ... `.

        None are given while output pours in, when writing them would only cost time.
        """
        is_full_buffer = len(latest.data) % _BUFFER_BYTES == 0
        is_pouring = self._unfinished_writes > _FREE_WRITES + latest.at_ms // _MS_FOR_A_WRITE
        if self._for_people or is_full_buffer or is_pouring:
            return {}
        lines = {stream.kind: stream.unfinished() for stream in self._streams.values()}
        self._unfinished_writes += any(lines.values())
        return lines

    def _write_for_people(self, block: Block) -> None:
        assert self._writer
        lines = self._for_people[block.stream].feed(block.data)
        self._writer.write_bytes(segments.FOR_PEOPLE, 0, lines)

    def _conclude(self, result: Result, shown: str, failure: str) -> None:
        self._describe()
        if 0 not in segments.segment_numbers(self._run):
            raise FileNotFoundError("the command has deleted the run's files")
        self._remove_what_the_data_hides(result)
        error = result.error or {}
        if error and (result.provenance.fault or error["Code"] in _COMPANION_FAULTS):
            failure = failure or str(error.get("Message") or error["Code"])
        self._note(
            exit_code=result.exit_code,
            bytes_in=output_bytes(result),
            shown=shown,
            stopped=error.get("Code") in (codes.CANCELLED, codes.TIMEOUT),
            failure=redacted_word(failure, self._secrets)[:_LONGEST_COMMAND],
        )

    def _remove_what_the_data_hides(self, result: Result) -> None:
        """Only the companion knows that a value stood in a column named password."""
        redactor = Redactor(self._secrets)
        redacted_data(result.data, redactor)
        # What a rule took from a line is gone already. Elsewhere it may be an ordinary word.
        gone = {secret for stream in self._streams.values() for secret in stream.hidden}
        hidden = redactor.hidden_by_key | (redactor.hidden - gone)
        lines = {line.strip() for secret in hidden for line in secret.splitlines()}
        secrets = [each for each in lines if len(each) >= _SHORTEST_DATA_SECRET]
        if secrets:
            segments.replace_in_output(self._run, secrets, REDACTED)

    def _write_text(self, file: str, text: bytes) -> None:
        redactor = StreamRedactor(self._secrets)
        append_packed(self._run, file, redactor.feed(text) + redactor.finish())

    def _note(self, **facts: object) -> None:
        append_packed(self._run, store.FACTS, json_line(facts))


def _quoted(word: str) -> str:
    """As `shlex.quote`, which is slow to import."""
    if word and all(each.isalnum() or each in "@%+=:,./-_[]" for each in word[:_LONGEST_COMMAND]):
        return word
    return "'" + word.replace("'", "'\\''") + "'"
