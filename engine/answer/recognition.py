"""Finds the companions whose `recognized_by` line was printed, and the prefix that it stood behind.

Trying every pattern on every line would cost more than all else that `exec` does. So only the first
line of each shape (a line with its digits made alike) is looked at, and a pattern is tried only
where a piece of text that it needs has been found.

Invariant: what is found depends on the lines alone, not on how they were split into reads.
"""

import ast
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.authoring.loading import load, name_of
from engine.authoring.names import (
    built_in_file,
    built_in_names,
    entry_point_names,
    project_files_that_say,
    source_of,
)
from engine.causes.printed import as_printed
from engine.redaction.escapes import strip_escapes
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed

MOST_SIGHTINGS = 200
_SAMPLED = 10  # lines from the start of a sighting, and as many from its end
_LONGEST_LINE = 1000  # bytes that a pattern is tried on
_MOST_SHAPES = 20_000
_ALIKE_DIGITS = bytes.maketrans(b"023456789", b"1" * 9)
_DECLARATION = re.compile(rb"^    recognized_by = (\(\s*$(?s:.*?)^    \)|.*)", re.MULTILINE)
_PREFIX = re.compile(
    # mise and concurrently. A level of logging is part of the tool's own line.
    r"\[(?!(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\])[\w@/.:-][^\]\n]{0,60}\] "
    r"|[\w.-]{1,60} +\| "  # docker compose
    r"|[\w@/.-]{1,80}:[A-Za-z][\w:-]{0,40}: "  # turbo
    r"|(?:[\w@.-]*/[\w@/.-]+|\.) [a-z][\w:-]{0,40}: "  # pnpm -r
    r"|[\w.-]{1,40} (?:test|lint|build|check|typecheck)[\w:-]{0,20}: "  # the same, in a top folder
)
# One piece of a regular expression: an escape, a set, a count, or a single character.
_PIECE = re.compile(
    r"\\(?:x..|u....|N\{.*?\}|\d+|.)|\[\^?.(?:\\.|[^\]])*\]|\{\d*,?\d*\}|.", re.DOTALL
)


class Recognizer(NamedTuple):
    companion: str  # a name or a path
    pattern: str


class Sighting:
    """The lines by which one companion was recognised, behind one prefix."""

    def __init__(self, companion: str, prefix: str) -> None:
        self.companion, self.prefix = companion, prefix
        self._first: list[int] = []
        self._last: deque[int] = deque(maxlen=_SAMPLED)

    def add(self, number: int) -> None:
        (self._first if len(self._first) < _SAMPLED else self._last).append(number)

    @property
    def lines(self) -> list[int]:
        """The numbers of the first few and the last few."""
        return [*self._first, *self._last]


def outside_companions(named: str, folder: str) -> list[str]:
    """Those that are not built in and may be recognised, the one that is `named` first."""
    own = project_files_that_say(folder, b"recognized_by")
    return [*[named] * (named not in built_in_names()), *own, *entry_point_names()]


def loaded_recognizers(companions: Iterable[str]) -> Iterator[Recognizer]:
    """This runs their code. One that will not load has no pattern, and `list` says why."""
    for companion in companions:
        try:
            pattern = getattr(load(companion).cls, "recognized_by", None)
        except (InvalidRequest, LoadFailed):
            continue
        if pattern:
            yield Recognizer(companion, pattern)


def built_in_recognizers() -> Iterator[Recognizer]:
    """Read from their files: importing them all would double the time of a short call."""
    for name in built_in_names():
        if declared := _DECLARATION.search(source_of(built_in_file(name))):
            yield Recognizer(name, ast.literal_eval(declared[1].decode().strip()))


def recognize(blocks: Iterable[Block], recognizers: Iterable[Recognizer]) -> list[Sighting]:
    """In the order of their first lines. A copy of an earlier recognizer is passed over."""
    distinct: list[Recognizer] = []
    for recognizer in recognizers:
        name, pattern = name_of(recognizer.companion), recognizer.pattern
        if all(name != name_of(each.companion) and pattern != each.pattern for each in distinct):
            distinct.append(recognizer)
    needs = [(text, each) for each in distinct for text in _needed_texts(each.pattern)]
    sightings: dict[tuple[str, str], Sighting] = {}
    seen: set[bytes] = set()
    # By shape: the companions that it is known to show, with the length of its prefix; and those
    # that only other digits would show, as `0 failed` does not where `[1-9] failed` is sought.
    telling: dict[bytes, list[tuple[str, int]]] = {}
    doubtful: dict[bytes, Iterable[Recognizer]] = {}
    before = 0
    for block in blocks:
        shapes, lines, firsts = shapes_of(block.data), None, None
        if len(seen) > _MOST_SHAPES:
            seen, telling, doubtful = set(), {}, {}
        if new := set(shapes) - seen:
            seen |= new
            for shape, hopefuls in _hopeful_shapes(list(new), needs).items():
                lines = lines or block.data.split(b"\n")
                firsts = firsts or dict(zip(shapes[::-1], lines[-2::-1], strict=True))
                if found := _matches(firsts[shape], hopefuls):
                    telling[shape] = found
                elif b"1" in shape and _matches(shape, hopefuls):
                    telling[shape], doubtful[shape] = [], hopefuls
        for index in compress(count(), map(telling.__contains__, shapes)) if telling else ():
            lines, shape = lines or block.data.split(b"\n"), shapes[index]
            for companion, length in telling[shape] or _matches(lines[index], doubtful[shape]):
                key = companion, _tried_text(lines[index])[:length] if length else ""
                if key not in sightings and len(sightings) < MOST_SIGHTINGS:
                    sightings[key] = Sighting(*key)
                if key in sightings:
                    sightings[key].add(before + index + 1)
        before += len(shapes)
    return list(sightings.values())


def shapes_of(lines: bytes) -> list[bytes]:
    return lines.translate(_ALIKE_DIGITS).removesuffix(b"\n").split(b"\n")


def split_prefix(line: str) -> tuple[str, str]:
    """The prefix that a task runner may have put on a line, and the rest."""
    prefix = _PREFIX.match(line)
    return (prefix[0], line[prefix.end() :]) if prefix else ("", line)


def _hopeful_shapes(
    shapes: list[bytes], needs: list[tuple[bytes, Recognizer]]
) -> dict[bytes, dict[Recognizer, None]]:
    """Those in which a recognizer's needed text stands, with those recognizers."""
    joined = b"\n".join([shape[:_LONGEST_LINE] for shape in shapes]) + b"\n"
    if b"\x1b" in joined:
        joined = strip_escapes(joined.decode("latin-1")).encode("latin-1")
    hopeful: dict[bytes, dict[Recognizer, None]] = {}
    for text, recognizer in needs:
        index = end = 0
        while end < len(joined) and (found := joined.find(text, end)) >= 0:
            index += joined.count(b"\n", end, found)
            hopeful.setdefault(shapes[index], {})[recognizer] = None
            index, end = index + 1, joined.index(b"\n", found) + 1
    return hopeful


def _matches(raw: bytes, recognizers: Iterable[Recognizer]) -> list[tuple[str, int]]:
    """Behind the longest prefix first, since a pattern may take a prefix for part of a path."""
    text = _tried_text(raw)
    starts = [0]
    while len(starts) <= 2 and (prefix := _PREFIX.match(text, starts[0])):  # a runner in a runner
        starts.insert(0, prefix.end())
    matching = (
        (companion, next((at for at in starts if re.match(pattern, text[at:])), None))
        for companion, pattern in recognizers
    )
    return [(companion, at) for companion, at in matching if at is not None]


def _tried_text(raw: bytes) -> str:
    return as_printed(raw[:_LONGEST_LINE])


def _needed_texts(pattern: str) -> set[bytes]:
    """For each alternative, the longest text that every match holds, as it stands in a shape."""
    if re.match(r"\(\?[a-zA-Z]+\)", pattern):  # flags, such as for ignoring case
        return {b""}
    alternatives, depth = [[""]], 0
    for piece in _PIECE.findall(pattern):
        runs = alternatives[-1]
        depth += (piece == "(") - (piece == ")")
        if depth or piece == ")":
            runs.append("")
        elif piece == "|":
            alternatives.append([""])
        elif piece in ("?", "*") or (piece[0] == "{" and len(piece) > 1):
            runs[-1:] = runs[-1][:-1], ""  # what it follows may be absent
        elif re.fullmatch(r"[^.^$+\n]|\\[^\w\n]", piece):
            runs[-1] += piece[-1]
        else:
            runs.append("")
    return {max(runs, key=len).encode().translate(_ALIKE_DIGITS) for runs in alternatives}
