"""Takes the secrets out of a recording: for `exec`, for a kept run and for a fixture alike.

There are two steps. `EventRedactor` takes out what the text itself gives away, as it arrives. Each
stream is searched as whole lines, so a secret split between two reads is found, and a line with no
secret keeps its bytes. `find_data_secrets` then finds what only the companion can tell is secret.
"""

import codecs
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from engine.execution.events import STREAMS, Chunk, Ending, Event
from engine.execution.framing import Transcoder
from engine.execution.request import Expression, Request
from engine.recording.recording import Events, RecordedRun, Recording, portable
from engine.redaction.arguments import argument_secrets, redacted_arguments
from engine.redaction.known import KnownSecrets
from engine.redaction.names import is_secret_name
from engine.redaction.secrets import Redactor
from engine.redaction.spans import REDACTED
from engine.redaction.stream import StreamRedactor, redacted_word
from engine.result.data import redacted_data
from engine.result.result import Result

_SHORTEST_DATA_SECRET = 4
_MOST_REPLAYS = 24


class EventRedactor:
    """Turns the events of one command into redacted UTF-8, a whole line at a time."""

    def __init__(self, encoding: str, secrets: frozenset[str]) -> None:
        self._known = KnownSecrets(secrets)  # what one stream teaches holds for the other too
        self._streams = {stream: _Stream(encoding, self._known) for stream in STREAMS}
        self._changed_in_ending = 0

    @property
    def count(self) -> int:
        """The number of lines changed so far."""
        return self._changed_in_ending + sum(each.count for each in self._streams.values())

    def feed(self, event: Event) -> list[Event]:
        """The lines that a chunk completes. For the Ending: all that was held back, then itself."""
        if isinstance(event, Chunk):
            data = self._streams[event.stream].feed(event.data)
            return [event._replace(data=data)] if data else []
        rests = (Chunk(name, each.finish(), event.at_ms) for name, each in self._streams.items())
        return [*(chunk for chunk in rests if chunk.data), self._ending(event)]

    def unfinished(self, stream: str) -> bytes:
        """The line that has begun, redacted, and without an end that may become a secret."""
        return self._streams[stream].unfinished()

    def _ending(self, ending: Ending) -> Ending:
        message = self._text(ending.message)  # it may quote the command's first word
        reports = {self._text(path): self._text(text) for path, text in ending.reports.items()}
        was_redacted = ending.redacted or self.count > 0
        return ending._replace(message=message, reports=reports, redacted=was_redacted)

    def _text(self, text: str) -> str:
        if not text:
            return text
        redactor = StreamRedactor(self._known)
        clean = redactor.feed(text.encode("utf-8", "surrogateescape")) + redactor.finish()
        self._changed_in_ending += redactor.count
        return clean.decode("utf-8", "surrogateescape")


class _Stream:
    def __init__(self, encoding: str, known: KnownSecrets) -> None:
        # The bytes are searched as they stand too: stderr is rarely in the command's encoding.
        self._as_printed = StreamRedactor(known)
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._decoded = None if is_utf8 else (Transcoder(encoding), StreamRedactor(known))

    @property
    def count(self) -> int:
        return self._as_printed.count + (self._decoded[1].count if self._decoded else 0)

    def feed(self, data: bytes) -> bytes:
        return self._decode(self._as_printed.feed(data), final=False)

    def finish(self) -> bytes:
        return self._decode(self._as_printed.finish(), final=True)

    def unfinished(self) -> bytes:
        return b"" if self._decoded else self._as_printed.unfinished()

    def _decode(self, data: bytes, final: bool) -> bytes:
        if not self._decoded:
            return data
        transcoder, redactor = self._decoded
        return redactor.feed(transcoder.feed(data, final)) + (redactor.finish() if final else b"")


class Redaction(NamedTuple):
    run: RecordedRun
    counts: Counter[str]  # what changed: "output line", "argument", "parameter", "expression"

    @property
    def sentence(self) -> str:
        places = [f"{n:,} {place}{'s' * (n != 1)}" for place, n in self.counts.items() if n]
        return f"Redacted secrets in {', '.join(places)}." if places else "Nothing was redacted."


def redacted(run: RecordedRun) -> Redaction:
    """The run with no secret in its output, arguments or parameters, and no environment.

    A recording that holds no secret, or that a Recorder made, keeps its events exactly.
    """
    counts: Counter[str] = Counter()
    secrets = run.secrets | argument_secrets(
        (*(run.request.options.program or ()), *run.request.args)
    )
    recordings = [_recording(recording, secrets, counts) for recording in run.recordings]
    request = redacted_request(run.request, run.secrets, counts)
    return Redaction(RecordedRun(request, recordings, call=run.call), +counts)


def _recording(recording: Recording, secrets: frozenset[str], counts: Counter[str]) -> Recording:
    if recording.step:
        secrets |= argument_secrets(recording.args)
        recording = recording._replace(
            step=tuple(portable(redacted_word(name, secrets)) for name in recording.step),
            args=tuple(map(portable, _arguments(recording.args, secrets, counts))),
        )
    if recording.is_redacted:
        return recording
    trial = EventRedactor(recording.encoding, secrets)
    deque(map(trial.feed, recording.events), maxlen=0)
    if not trial.count:
        return recording
    counts["output line"] += trial.count
    return recording._replace(events=Events(_redacted_events, recording, secrets), encoding="utf-8")


def _redacted_events(recording: Recording, secrets: frozenset[str]) -> Iterator[Event]:
    redactor = EventRedactor(recording.encoding, secrets)
    for event in recording.events:
        yield from redactor.feed(event)


def redacted_request(request: Request, secrets: frozenset[str], counts: Counter[str]) -> Request:
    """The request with no secret and no environment. `counts` is told what changed."""
    args = _arguments(request.args, secrets, counts)
    params = dict(request.options.params)
    for name, value in params.items():
        if isinstance(value, str) and value:
            params[name] = REDACTED if is_secret_name(name) else redacted_word(value, secrets)
            counts["parameter"] += params[name] != value
    options = request.options._replace(params=params, env={}, cwd=None, stdin=None)
    options = options._replace(
        program=options.program and _arguments(options.program, secrets, counts),
        filter=_expression(options.filter, secrets, counts),
        map=_expression(options.map, secrets, counts),
    )
    return request._replace(args=args, options=options)


def _expression(
    expression: Expression | None, secrets: frozenset[str], counts: Counter[str]
) -> Expression | None:
    """Only what is quoted: `{secret: Name}` is syntax, and must still compile."""
    if not isinstance(expression, str):
        return expression
    quoted = r"""(['"`])(.*?)\1"""
    clean = re.sub(
        quoted, lambda match: match[1] + redacted_word(match[2], secrets) + match[1], expression
    )
    counts["expression"] += clean != expression
    return clean


def _arguments(
    args: Sequence[str], secrets: frozenset[str], counts: Counter[str]
) -> tuple[str, ...]:
    clean = redacted_arguments(args, secrets)
    counts["argument"] += sum(map(str.__ne__, args, clean))
    return clean


class DataSecrets(NamedTuple):
    """Values that only a companion's data shows to be secret, as in a column named `password`.

    The places where they stand as whole words are numbered through the run. `places` says which of
    them hold the secret, and not some other value that is spelled the same.
    """

    values: frozenset[str]
    places: Collection[int] = ()

    def replacer(self) -> Callable[[bytes], bytes]:
        """A function to give each piece of the run's output and report files to, in order."""
        return self._replacer(self.places, count())

    def replace_all(self, data: bytes) -> bytes:
        return re.sub(self._pattern(), REDACTED.encode(), data)

    def count_in(self, run: RecordedRun) -> int:
        numbers = count()
        replace = self._replacer((), numbers)
        for recording in run.recordings:
            deque(_replaced(recording, replace), maxlen=0)
        return next(numbers)

    def removed_from(self, run: RecordedRun) -> RecordedRun:
        recordings, first = [], 0
        for recording in run.recordings:
            if found := self.count_in(run._replace(recordings=[recording])):
                events = Events(self._events, recording, first)
                recording = recording._replace(events=events, encoding="utf-8")
            recordings.append(recording)
            first += found
        return run._replace(recordings=recordings)

    def _events(self, recording: Recording, first: int) -> Iterator[Event]:
        return _replaced(recording, self._replacer(self.places, count(first)))

    def _replacer(self, places: Container[int], numbers: Iterator[int]) -> Callable[[bytes], bytes]:
        def replacement(match: re.Match[bytes]) -> bytes:
            return REDACTED.encode() if next(numbers) in places else match[0]

        pattern = re.compile(self._pattern())
        return lambda data: pattern.sub(replacement, data)

    def _pattern(self) -> bytes:
        spellings = {each for value in self.values for each in (value, json.dumps(value)[1:-1])}
        longest_first = sorted(spellings, key=lambda each: (-len(each), each))
        return "|".join(map(_as_a_whole_word, longest_first)).encode("utf-8", "surrogateescape")


def _as_a_whole_word(value: str) -> str:
    # A plain word also names files and packages, so it stays where it is part of a path or a name.
    joined = r"[\w/\\-]" if value.isalpha() else "[A-Za-z0-9]"
    after_an_escape = r"(?<=\\[nrt])|(?<=[\d\[]m)"
    return f"(?:(?<!{joined})|{after_an_escape}){re.escape(value)}(?!{joined})"


def _replaced(recording: Recording, replace: Callable[[bytes], bytes]) -> Iterator[Event]:
    for event in recording.events if recording.is_redacted else _in_whole_lines(recording):
        if isinstance(event, Chunk):
            yield event._replace(data=replace(event.data))
            continue
        reports = {
            path: replace(text.encode("utf-8", "surrogateescape")).decode(
                "utf-8", "surrogateescape"
            )
            for path, text in event.reports.items()
        }
        yield event._replace(reports=reports, redacted=True)


def _in_whole_lines(recording: Recording) -> Iterable[Event]:
    return _redacted_events(recording, frozenset())


def hidden_in(result: Result, known: frozenset[str]) -> tuple[object, set[str]]:
    """The data as an envelope shows it, and the secrets that it hides."""
    redactor = Redactor(known)
    return redacted_data(result.data, redactor), redactor.hidden


def find_data_secrets(
    run: RecordedRun, result: Result, replay: Callable[[RecordedRun], Result] = RecordedRun.replay
) -> DataSecrets | None:
    """The secrets that `result` hides and that the redacted `run` still holds, or None.

    A place is taken out only if `replay` then gives the same outcome and shows the same data, so
    the recording still gives its answer. Nothing is replayed unless the run holds such a value.
    """
    if not (suspects := _values_hidden_in(result, run)) or not suspects.count_in(run):
        return None
    # `result` may come from the raw output, and what a rule took from there is gone already.
    before = replay(run)
    if not (secrets := _values_hidden_in(before, run)):
        return None
    wanted = before.outcome, hidden_in(before, run.secrets)[0]
    accepted: set[int] = set()
    untried = deque([range(secrets.count_in(run))])
    for _ in range(_MOST_REPLAYS):
        if not untried or not (places := untried.popleft()):
            break
        after = replay(secrets._replace(places=accepted.union(places)).removed_from(run))
        if (after.outcome, hidden_in(after, run.secrets)[0]) == wanted:
            accepted.update(places)
        elif half := len(places) // 2:
            untried += places[:half], places[half:]
    return secrets._replace(places=accepted) if accepted else None


def _values_hidden_in(result: Result, run: RecordedRun) -> DataSecrets | None:
    hidden = hidden_in(result, run.secrets)[1]
    lines = (line.strip() for secret in hidden for line in secret.splitlines())
    values = frozenset(line for line in lines if len(line) >= _SHORTEST_DATA_SECRET)
    return DataSecrets(values) if values else None
