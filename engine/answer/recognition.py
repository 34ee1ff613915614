"""Finds the companions whose `recognized_by` line was printed, and the prefix that it stood behind.

Trying every pattern on every line would cost more than all else that `exec` does. So only the first
line of each shape (a line with its digits made alike) is looked at, and a pattern is tried only
where a piece of text that it needs has been found.

Invariant: what is found depends on the lines alone, not on how they were split into reads.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
from engine.causes.printed import all_as_printed, as_frames, as_printed
from engine.hints import hints_in
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed

MOST_SIGHTINGS = 200
_SAMPLED = 200  # lines of a sighting
_LONGEST_LINE = 1000  # bytes that a pattern is tried on
_MOST_SHAPES = 20_000
_ALIKE_DIGITS = bytes.maketrans(b"023456789", b"1" * 9)
_DECLARATION = re.compile(rb"^    recognized_by = (\(\s*$(?s:.*?)^    \)|.*)", re.MULTILINE)
_STEP_SECONDS = re.compile(r"(#\d+ )[\d.]+ ")  # they are no part of a prefix's name
_PREFIX = re.compile(
    r"(?=[\[#]|[\w@/.-]++(?: |:[ A-Za-z]))(?:"  # spares most lines the alternatives
    # mise, concurrently and Yarn. A level of logging is part of the tool's own line.
    r"\[(?!(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\])[\w@/.:-][^\]\n]{0,60}\]:? "
    r"|@[\w.-]{1,40}/[\w.-]{1,60}: "  # Lerna and Nx
    r"|#\d{1,4} \d{1,6}\.\d{1,3} "  # docker build: the step, and its seconds so far
    r"|[\w.-]{1,60}+ ++\| "  # docker compose
    r"|[\w@/.-]{1,80}+:[A-Za-z][\w:-]{0,40}: "  # turbo
    r"|(?:[\w@.-]*+/[\w@/.-]++|\.) [a-z][\w:-]{0,40}: "  # pnpm -r
    r"|[\w.-]{1,40}+ (?:test|lint|build|check|typecheck)[\w:-]{0,20}: )"  # that, in a top folder
)
_PREFIXES = rf"(?m)^((?:{_PREFIX.pattern}){{0,2}}).*"  # of each line
# One piece of a regular expression: digits, an escape, a set, a count, or a single character.
_PIECE = re.compile(
    r"(?:\d|\\d)(?:[*+?]|\{\d*,?\d*\})*"
    r"|\\(?:x..|u....|N\{.*?\}|\d+|.)|\[\^?.(?:\\.|[^\]])*\]|\{\d*,?\d*\}|.",
    re.DOTALL,
)


class Recognizer(NamedTuple):
    companion: str  # a name or a path
    pattern: str


class Sighting(NamedTuple):
    """One companion was recognised behind one prefix."""

    companion: str
    prefix: str
    lines: list[int]  # the numbers of the first lines by which it was


def outside_companions(named: str, folder: str) -> list[str]:
    """Those that are not built in and may be recognised, the one that is `named` first."""
    own = project_files_that_say(folder, b"recognized_by")
    return [*[named] * (named not in built_in_names()), *own, *entry_point_names()]


def loaded_recognizers(companions: Iterable[str]) -> Iterator[Recognizer]:
    """This runs their code. One that will not load is known by its text, so the answer says why."""
    for companion in companions:
        try:
            pattern = getattr(load(companion).cls, "recognized_by", None)
        except (InvalidRequest, LoadFailed):
            pattern = None
            with suppress(SyntaxError, ValueError, TypeError, re.error):
                pattern = re.compile(_declared_pattern(companion)).pattern
        if pattern:
            yield Recognizer(companion, pattern)


def built_in_recognizers() -> Iterator[Recognizer]:
    """Read from their files: importing them all would double the time of a short call."""
    for name in built_in_names():
        if pattern := _declared_pattern(built_in_file(name)):
            yield Recognizer(name, pattern)


def _declared_pattern(path: str) -> str:
    declared = _DECLARATION.search(source_of(path))
    return ast.literal_eval(declared[1].decode().strip()) if declared else ""


def recognize(blocks: Iterable[Block], recognizers: Iterable[Recognizer]) -> list[Sighting]:
    """In the order of their first lines. A copy of an earlier recognizer is passed over."""
    distinct: list[Recognizer] = []
    for recognizer in recognizers:
        name, pattern = name_of(recognizer.companion), recognizer.pattern
        if all(name != name_of(each.companion) and pattern != each.pattern for each in distinct):
            distinct.append(recognizer)
    needs = {each: _needed_texts(each.pattern) for each in distinct}
    sightings: dict[tuple[str, str], Sighting] = {}
    seen: set[bytes] = set()
    telling: dict[bytes, list[Recognizer]] = {}  # the shapes whose lines are worth trying
    settled: dict[Recognizer, set[str]] = {}  # the prefixes behind which no more lines are needed
    before = 0
    for block in blocks:
        shapes, lines = shapes_of(block.data), None
        if len(seen) > _MOST_SHAPES:
            seen, telling = set(), {}
        new = list(set(shapes) - seen)
        seen.update(new)
        if hopeful := _hopeful(new, needs, settled):
            lines = block.data.split(b"\n")[:-1]
            firsts = dict(zip(shapes[::-1], lines[::-1], strict=True))
            for each, its_shapes in hopeful.items():
                may_match = _may_match(each.pattern, [firsts[shape] for shape in its_shapes])
                for shape in compress(its_shapes, may_match):
                    telling.setdefault(shape, []).append(each)
        for index in compress(count(), map(telling.__contains__, shapes)) if telling else ():
            if not (worth_trying := telling.get(shapes[index])):
                continue
            lines = lines or block.data.split(b"\n")
            behind = _behind_prefixes(as_printed(lines[index][:_LONGEST_LINE]))
            for each in list(worth_trying):
                prefix = next((key for key, rest in behind if re.match(each.pattern, rest)), None)
                if prefix is not None and len(sightings) < MOST_SIGHTINGS:
                    key = each.companion, prefix
                    found = sightings.setdefault(key, Sighting(*key, []))
                    if len(found.lines) < _SAMPLED:
                        found.lines.append(before + index + 1)
                    elif not re.search(r"\d", prefix):  # or its shape may stand for another too
                        settled.setdefault(each, set()).add(prefix)
                        worth_trying.remove(each)
        before += len(shapes)
    return list(sightings.values())


def shapes_of(lines: bytes) -> list[bytes]:
    return lines.translate(_ALIKE_DIGITS).removesuffix(b"\n").split(b"\n")


def split_prefix(line: str) -> tuple[str, str]:
    """The prefix that a task runner may have put on a line, and the rest."""
    prefix = _PREFIX.match(line)
    return (prefix[0], line[prefix.end() :]) if prefix else ("", line)


def _hopeful(
    shapes: list[bytes],
    needs: dict[Recognizer, list[list[str]]],
    settled: dict[Recognizer, set[str]],
) -> dict[Recognizer, list[bytes]]:
    """For each recognizer, the shapes that hold the texts which it needs."""
    joined = b"\n".join([*shapes, b""])
    text = as_frames(joined).replace("1", "")
    longest = {texts[0] for alternatives in needs.values() for texts in alternatives}
    present = set(hints_in(text, longest))
    pairs = list(zip(shapes, text.split("\n"), strict=False)) if present else []
    hopeful = {}
    for recognizer, alternatives in needs.items():
        needed = [
            first
            for first, *others in alternatives
            if first in present and hints_in(text, others) == others
        ]
        among = pairs
        if needed and (enough := settled.get(recognizer)):
            prefixes = re.findall(_PREFIXES, "\n".join(all_as_printed(joined)))
            among = list(compress(pairs, [prefix not in enough for prefix in prefixes]))
        if found := {shape for each in needed for shape, line in among if each in line}:
            hopeful[recognizer] = list(found)
    return hopeful


def _may_match(pattern: str, lines: list[bytes]) -> Iterable[object]:
    """For each line, whether it matches, or would with other digits."""
    match = re.compile(pattern).match
    texts = all_as_printed(b"".join([line[:_LONGEST_LINE] + b"\n" for line in lines]))

    def matches(text: str) -> object:
        if not _PREFIX.match(text):
            return match(text)
        return any(match(rest) for _, rest in _behind_prefixes(text))

    if "1-9" not in pattern:
        return map(matches, texts)
    # `0 failed` does not match where `7 failed` would.
    return (matches(text) or matches(text.replace("0", "1")) for text in texts)


def _behind_prefixes(text: str) -> list[tuple[str, str]]:
    """Each prefix with the rest, the longest first: a pattern may take one for part of a path."""
    ends = [0]
    while len(ends) <= 2 and (prefix := _PREFIX.match(text, ends[0])):  # a runner in a runner
        ends.insert(0, prefix.end())
    return [(_STEP_SECONDS.sub(r"\1", text[:end]), text[end:]) for end in ends]


def _needed_texts(pattern: str) -> list[list[str]]:
    """For each alternative, the texts that every match holds once its digits are deleted."""
    if re.match(r"\(\?[a-zA-Z]+\)", pattern):  # flags, such as for ignoring case
        return [[""]]
    alternatives, depth = [[""]], 0
    for piece in _PIECE.findall(pattern):
        if re.match(r"\d|\\d", piece):
            continue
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
    return [sorted(set(runs), key=len, reverse=True) for runs in alternatives]
