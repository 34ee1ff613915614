"""Finds the likeliest lie: the tool failed and said why, and the data says that all is well.

Invariant: a failure that printed no error line, such as a search with no match, is no finding.
"""

import re
from collections.abc import Iterator
from typing import Any

from engine.audit.counts import is_count, words_of
from engine.audit.finding import CURES, Finding, quoted
from engine.audit.missed_lines import is_never_added
from engine.causes.finder import CauseFinder
from engine.execution.events import STREAMS, Chunk
from engine.recording.observed_run import Reading
from engine.recording.recording import RecordedRun
from engine.result import codes

_SHORTEST_QUOTE = 12  # characters; a shorter string could be in an error line by chance
# A count with one of these words in its name is of work done, and not of what was found.
_WORK_DONE = {"passed", "skipped", "checked", "scanned", "read", "seen", "compiled", "built"}
_UNITS_OF_OUTPUT = {"line", "lines", "record", "records", "bytes"}
_SAYS_FAILED = re.compile(r"(?i)fail\w*|error|errored|broken|unknown|incomplete")
_SAYS_WELL = re.compile(r"(?i)ok|success|succeeded|passed|clean|built|valid|complete")


def missed_failure(run: RecordedRun, reading: Reading) -> Iterator[Finding]:
    result = reading.result
    if not result.exit_code or result.outcome != codes.SUCCESS:
        return
    leaves = list(_leaves(result.data, ()))
    if any(map(_tells_of_trouble, leaves)) or not any(_is_nothing(value) for _, value in leaves):
        return
    if not (error := _first_error(reading)):
        return
    stream, line = error
    texts = [value.strip() for _, value in leaves if isinstance(value, str)]
    if any(line in text or (len(text) >= _SHORTEST_QUOTE and text in line) for text in texts):
        return
    message = (
        f"The command exited with code {result.exit_code}, and the data says that nothing was "
        f"found and all is complete. But {stream} holds an error: {quoted(line)}"
    )
    if reading.reducer.hook and stream not in reading.reducer.streams:
        cure = f"{CURES['stream']} {CURES['missed failure']}"
    elif is_never_added(run, reading.recording.step, line):
        cure = CURES["never added"]
    else:
        cure = f"{CURES['missed line']} {CURES['missed failure']}"
    yield Finding("missed-failure", "Data", ("as-recorded",), message, cure)


def _leaves(value: Any, field: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every value that is no object with members. A list is one value."""
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _leaves(member, (*field, str(key)))
    else:
        yield field, value


def _is_nothing(value: object) -> bool:
    return not value and not isinstance(value, bool)


def _tells_of_trouble(leaf: tuple[tuple[str, ...], Any]) -> bool:
    """Whether a reader learns from this value that something was found, or went wrong."""
    field, value = leaf
    words = words_of(field[-1]) if field else []
    if isinstance(value, bool):
        return any(map((_SAYS_FAILED if value else _SAYS_WELL).fullmatch, words))
    if isinstance(value, int) and value:
        named = [word for word in words if word != "observed"]
        unit = set(named) - {"total", "count"}
        of_output = bool(unit) and unit <= _UNITS_OF_OUTPUT
        is_finding = not of_output and _WORK_DONE.isdisjoint(words)
        # Doubling is assumed, so that any name counts but that of a place, a code or a time.
        return is_finding and is_count((*field[:-1], "_".join(named)), value, 2 * value)
    if isinstance(value, str):
        return bool(_SAYS_FAILED.fullmatch(value))
    return isinstance(value, list) and bool(value or getattr(value, "lost", 0))


def _first_error(reading: Reading) -> tuple[str, str] | None:
    """The stream and the text of the line that `log` ranks highest among the errors."""
    found = []
    for stream in STREAMS:
        finder, unfinished = CauseFinder(), b""
        for event in reading.recording.in_utf8().events:
            if isinstance(event, Chunk) and event.stream == stream:
                data = event.data.replace(reading.delimiter(stream), b"\n")
                lines, end, unfinished = (unfinished + data).rpartition(b"\n")
                if end:
                    finder.feed(lines + end, stream)
        if unfinished:
            finder.feed(unfinished + b"\n", stream)
        errors = [line for line in finder.excerpt(1).lines if line.role == "error"]
        found += [(stream, max(errors, key=lambda line: line.rank).text.strip())] if errors else []
    return found[-1] if found else None
