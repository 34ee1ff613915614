"""Takes the secrets out of a recorded run before it is written anywhere that others may read.

Each stream is searched as whole lines, so a secret split between two reads is found. A line with
no secret keeps its bytes, and its place among the reads, exactly.
"""

import codecs
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.execution.events import STREAMS, Ending, Event
from engine.recording.recording import Events, RecordedRun, Recording, portable
from engine.recording.redact_request import counted_arguments, redacted_request
from engine.redaction.names import SHORTEST_VARIABLE_SECRET
from engine.redaction.secrets import Redactor
from engine.redaction.stream import StreamRedactor, redacted_word
from engine.result.data import redacted_data
from engine.result.result import Result


class Redaction(NamedTuple):
    run: RecordedRun
    counts: Counter[str]  # what changed: "output line", "argument", "parameter", "expression"

    @property
    def sentence(self) -> str:
        places = [f"{n:,} {place}{'s' * (n != 1)}" for place, n in self.counts.items() if n]
        return f"Redacted secrets in {', '.join(places)}." if places else "Nothing was redacted."


class _Edit(NamedTuple):
    """One line of a stream, by its offsets, and what is written in its place."""

    start: int
    end: int
    replacement: bytes


def redacted(run: RecordedRun) -> Redaction:
    """The run with no secret in its output, arguments or parameters, and no environment."""
    counts: Counter[str] = Counter()
    recordings = [_recording(recording, run.secrets, counts) for recording in run.recordings]
    return Redaction(
        RecordedRun(redacted_request(run.request, run.secrets, counts), recordings), +counts
    )


def redacted_further(run: RecordedRun, result: Result) -> Redaction | None:
    """Also without the secrets that only the companion's data shows, as a column `password` does.

    `result` is that of `redacted(run)`. None if there are no such secrets, or if taking them out
    of the output would change the answer.
    """
    data, hidden = hidden_in(result, run.secrets)
    lines = {line.strip() for secret in hidden for line in secret.splitlines()}
    # A short one is the likeliest to stand in the output for something else as well.
    for shortest in (4, SHORTEST_VARIABLE_SECRET):
        if secrets := {line for line in lines if len(line) >= shortest}:
            redaction = redacted(run._replace(secrets=run.secrets | secrets))
            after = redaction.run._replace(secrets=run.secrets).replay()
            if (after.outcome, hidden_in(after, run.secrets)[0]) == (result.outcome, data):
                return redaction
    return None


def hidden_in(result: Result, known: frozenset[str]) -> tuple[object, set[str]]:
    """The data as an envelope shows it, and the secrets that it hides."""
    redactor = Redactor(known)
    return redacted_data(result.data, redactor), redactor.hidden


def _recording(recording: Recording, secrets: frozenset[str], counts: Counter[str]) -> Recording:
    if recording.step:
        recording = recording._replace(
            step=tuple(portable(redacted_word(name, secrets)) for name in recording.step),
            args=tuple(map(portable, counted_arguments(recording.args, secrets, counts))),
        )
    # The bytes are searched as they stand first: stderr is rarely in the command's own encoding.
    recording = _output(recording, secrets, counts) or recording
    if codecs.lookup(recording.encoding).name != "utf-8":
        return _output(recording.in_utf8(), secrets, counts) or recording
    return recording


def _output(
    recording: Recording, secrets: frozenset[str], counts: Counter[str]
) -> Recording | None:
    """None if it holds no secret."""
    streams = {stream: _Lines(secrets) for stream in STREAMS}
    said = ""  # why the command could not start, which may quote its first word
    for event in recording.events:
        if isinstance(event, Ending):
            said = event.message
        else:
            streams[event.stream].feed(event.data)
    for lines in streams.values():
        lines.flush()
    edits = {stream: lines.edits for stream, lines in streams.items()}
    message = redacted_word(said, secrets)
    changed = sum(map(len, edits.values())) + (message != said)
    if not changed:
        return None
    counts["output line"] += changed
    return recording._replace(events=Events(_edited, recording.events, edits, message))


class _Lines:
    """Redacts one stream, given as runs of whole lines, and notes each line that it changes."""

    def __init__(self, secrets: frozenset[str]) -> None:
        self.edits: list[_Edit] = []
        self._redactor = StreamRedactor(secrets)
        self._pending = bytearray()
        self._offset = 0

    def feed(self, data: bytes) -> None:
        end = data.rfind(b"\n") + 1
        if end:
            self._pending += data[:end]
            self.flush()
        self._pending += data[end:]

    def flush(self) -> None:
        text = self._pending.decode("utf-8", "surrogateescape")
        if (clean := self._redactor.lines(text)) != text:
            start = self._offset
            replacements = clean.encode("utf-8", "surrogateescape").split(b"\n")
            for line, replacement in zip(self._pending.split(b"\n"), replacements, strict=True):
                if line != replacement:
                    self.edits.append(_Edit(start, start + len(line), replacement))
                start += len(line) + 1
        self._offset += len(self._pending)
        self._pending.clear()


def _edited(
    events: Iterable[Event], edits: dict[str, list[_Edit]], message: str
) -> Iterator[Event]:
    """A replacement goes into the read in which its line ended."""
    waiting = {stream: deque(each) for stream, each in edits.items()}
    offsets = dict.fromkeys(STREAMS, 0)
    for event in events:
        if isinstance(event, Ending):
            yield event._replace(message=message)
            continue
        start, queue = offsets[event.stream], waiting[event.stream]
        end = offsets[event.stream] = start + len(event.data)
        pieces, position = [], 0
        while queue and queue[0].start < end:
            edit = queue[0]
            pieces.append(event.data[position : max(edit.start - start, 0)])
            position = edit.end - start
            if edit.end > end:
                break
            pieces.append(queue.popleft().replacement)
        yield event._replace(data=b"".join([*pieces, event.data[position:]]))
