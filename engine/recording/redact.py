"""Takes the secrets out of a recording: for `exec`, for a kept run and for a fixture alike.

There are two steps. `EventRedactor` takes out what the text itself gives away, as it arrives. Each
stream is searched as whole lines, so a secret split between two reads is found, and a line with no
secret keeps its bytes. `find_data_secrets` then finds what only the companion can tell is secret.
"""

import codecs
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from engine.execution.events import STREAMS, Chunk, Ending, Event
from engine.execution.framing import Transcoder, utf16_variant
from engine.execution.request import Expression, Request
from engine.recording.recording import Events, RecordedRun, Recording, portable
from engine.redaction.arguments import argument_secrets, redacted_arguments
from engine.redaction.known import KnownSecrets
from engine.redaction.names import is_secret_name
from engine.redaction.secrets import Redactor
from engine.redaction.spans import REDACTED
from engine.redaction.stream import StreamRedactor, redacted_word
from engine.result.data import redacted_data
from engine.result.limits import STORED_MAX_ITEMS
from engine.result.result import Result

_SHORTEST_DATA_SECRET = 4
_MOST_REPLAYS = 16
# After a word's first byte. Before it: no letter or digit, or a JSON escape or a colour code.
_AT_A_WORDS_START = rb"(?<![A-Za-z0-9].)|(?<=\\[nrt].)|(?<=[\d\[]m.)"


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
        guesses = [each.guesser.guess for each in self._streams.values() if each.guesser]
        return ending._replace(
            message=message,
            reports=reports,
            redacted=was_redacted,
            guessed_encoding=max(ending.guessed_encoding, "", *guesses),
        )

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
        self.guesser = _Utf16Guesser() if is_utf8 else None
        self._decoded = None if is_utf8 else (Transcoder(encoding), StreamRedactor(known))

    @property
    def count(self) -> int:
        return self._as_printed.count + (self._decoded[1].count if self._decoded else 0)

    def feed(self, data: bytes) -> bytes:
        data = self.guesser.feed(data) if self.guesser else data
        return self._decode(self._as_printed.feed(data), final=False)

    def finish(self) -> bytes:
        rest = self._as_printed.feed(self.guesser.finish()) if self.guesser else b""
        return self._decode(rest + self._as_printed.finish(), final=True)

    def unfinished(self) -> bytes:
        return b"" if self._decoded else self._as_printed.unfinished()

    def _decode(self, data: bytes, final: bool) -> bytes:
        if not self._decoded:
            return data
        transcoder, redactor = self._decoded
        return redactor.feed(transcoder.feed(data, final)) + (redactor.finish() if final else b"")


class _Utf16Guesser:
    """Decodes UTF-16 that nobody announced, in which no secret could be found and no line read.

    The line with the stream's first NUL decides. Plain lines may come before it, and after it.
    """

    def __init__(self) -> None:
        self.guess = ""
        self._transcoder: Transcoder | None = None
        self._is_binary = False

    def feed(self, data: bytes) -> bytes:
        if self._transcoder:
            return self._decode(self._transcoder, data)
        if self._is_binary or (nul := data.find(b"\0")) < 0:
            return data
        start = data.rfind(b"\n", 0, nul) + 1
        if not (guess := utf16_variant(data[start:])):
            self._is_binary = True
            return data
        self.guess, self._transcoder = guess, Transcoder(guess)
        self._newline = self._last_bytes = "\n".encode(guess)
        return data[:start] + self._decode(self._transcoder, data[start:])

    def finish(self) -> bytes:
        return self._transcoder.feed(b"", final=True) if self._transcoder else b""

    def _decode(self, transcoder: Transcoder, data: bytes) -> bytes:
        last_line = (self._last_bytes + data).rpartition(self._newline)[2]
        self._last_bytes = (self._last_bytes + data)[-2:]
        is_plain = last_line.isascii() and last_line.endswith(b"\n") and b"\0" not in last_line
        if not is_plain or len(last_line) > len(data) or len(last_line) == 1:
            return transcoder.feed(data)
        self._transcoder = None
        return transcoder.feed(data[: -len(last_line)], final=True) + last_line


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


class DataSecrets:
    """Values that only a companion's data shows to be secret, as in a column named `password`.

    The places where they stand as whole words are numbered through the run. Only those in `places`
    are taken out: another column may hold a value that is spelled the same.
    """

    def __init__(self, values: Iterable[str]) -> None:
        self.places: set[int] = set()
        self._values = {
            spelling.encode("utf-8", "surrogateescape"): value
            for value in values
            for spelling in (value, json.dumps(value)[1:-1])
        }
        self._lengths = sorted(set(map(len, self._values)), reverse=True)
        firsts = re.escape(bytes({spelling[0] for spelling in self._values}))
        self._starts = re.compile(rb"[%b](?:%b)" % (firsts, _AT_A_WORDS_START))

    def found_in(self, recordings: Iterable[Recording]) -> list[str]:
        """The value at each place."""
        found: list[str] = []

        def note(data: bytes) -> bytes:
            found.extend(self._values[data[start:end]] for start, end in self._spans(data))
            return data

        for recording in recordings:
            deque(_replaced(recording, note), maxlen=0)
        return found

    def replacer(self, first_place: int = 0) -> Callable[[bytes], bytes]:
        """A function to give each piece of the run's output and report files to, in order."""
        numbers = count(first_place)
        return lambda data: _without(
            data, [span for span in self._spans(data) if next(numbers) in self.places]
        )

    def replace_all(self, data: bytes) -> bytes:
        return _without(data, self._spans(data))

    def removed_from(self, run: RecordedRun) -> RecordedRun:
        def events(recording: Recording, first_place: int) -> Iterator[Event]:
            return _replaced(recording, self.replacer(first_place))

        recordings, first = [], 0
        for recording in run.recordings:
            if found := len(self.found_in([recording])):
                clean = Events(events, recording, first)
                recording = recording._replace(events=clean, encoding="utf-8")
            recordings.append(recording)
            first += found
        return run._replace(recordings=recordings)

    def _spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        position = 0
        while first := self._starts.search(data, position):
            start, position = first.span()
            for end in (start + length for length in self._lengths if start + length <= len(data)):
                if data[start:end] in self._values and _stands_alone(data, start, end):
                    yield start, (position := end)
                    break


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """A plain word also names files and packages, so it stays where it is part of a path."""
    before, after = data[max(start - 1, 0) : start], data[end : end + 1]
    is_joined = data[start:end].isalpha() and bool({before, after} & {b"/", b"_", b"-"})
    return not after.isalnum() and not is_joined


def _without(data: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    edges = [0, *chain.from_iterable(spans), len(data)]
    return REDACTED.encode().join(data[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


def _replaced(recording: Recording, replace: Callable[[bytes], bytes]) -> Iterator[Event]:
    in_whole_lines = Events(_redacted_events, recording, frozenset())
    for event in recording.events if recording.is_redacted else in_whole_lines:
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


def hidden_in(result: Result, known: frozenset[str]) -> tuple[object, set[str]]:
    """The data as an envelope shows it, and the secrets that it hides."""
    redactor = Redactor(known)
    return redacted_data(result.data, redactor), redactor.hidden


def find_data_secrets(
    run: RecordedRun, result: Result, replay: Callable[[RecordedRun], Result] = RecordedRun.replay
) -> DataSecrets | None:
    """The secrets that the data of `result` gives away and the redacted `run` still holds, or None.

    A place is taken out if `replay` then gives the same outcome and shows the same data. A secret
    that cannot be had that way goes everywhere, unless it is a plain word, such as `enabled`.
    Nothing is replayed unless the run holds a value that `result` hides.
    """
    suspects = _values(hidden_in(result, run.secrets)[1])
    if not suspects or not DataSecrets(suspects).found_in(run.recordings):
        return None
    # The items past the limit have their secrets in the same column.
    run = run.with_options(run.request.options._replace(max_items=STORED_MAX_ITEMS.highest, skip=0))

    def shown_and_hidden(trial: RecordedRun) -> tuple[object, set[str]]:
        result = replay(trial)
        data, hidden = hidden_in(result, run.secrets)
        return (result.outcome, data), _values(hidden)

    # `result` may come from the raw output, and what a rule took from there is gone already.
    wanted, left = shown_and_hidden(run)
    if not left:
        return None
    secrets = DataSecrets(left)
    found = secrets.found_in(run.recordings)
    accepted: set[int] = set()
    untried = deque([range(len(found))])
    for _ in range(_MOST_REPLAYS):
        if not untried or not (places := untried.popleft()):
            break
        secrets.places = accepted.union(places)
        shown, hidden = shown_and_hidden(secrets.removed_from(run))
        if shown == wanted:
            accepted, left = secrets.places, hidden
        elif half := len(places) // 2:
            untried += places[:half], places[half:]
    anyway = {value for value in left if not re.fullmatch("[A-Z]?[a-z]+|[A-Z]+", value)}
    secrets.places = accepted.union(place for place, value in enumerate(found) if value in anyway)
    return secrets if secrets.places else None


def _values(hidden: set[str]) -> set[str]:
    lines = (line.strip() for secret in hidden for line in secret.splitlines())
    return {line for line in lines if len(line) >= _SHORTEST_DATA_SECRET and line != REDACTED}
