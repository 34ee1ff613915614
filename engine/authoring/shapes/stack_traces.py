"""Reads a stack trace of Python, JavaScript or Java: what was raised, where, and what led to it.

A frame is the project's unless its path or package says otherwise. No file is ever opened, so a
replay on another machine gives the same answer.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from engine.authoring.shapes.bounded_text import BoundedLines
from engine.result.clipping import gap_for, lines_behind

_MESSAGE_ROOM = 1000  # characters of the detail, for what the message itself has no room for
_MOST_CAUSES, _MOST_FRAMES = 4, 6
_CAUSED_BY = "Caused by "

_PYTHON_FRAME = re.compile(r'( *)File "(.+)", line (\d+)(?:, in .*)?')
_PYTHON_CHAIN = ("The above exception was the direct cause", "During handling of the above")
_PYTHON_LIBRARY = re.compile(
    r"(?:site|dist)-packages[/\\]|(?:^|/)(?:lib(?:64)?/(?:python|pypy)\d|lib-python/)"
    r"|\\Lib\\|[Pp]ython[\d.]*\\lib\\|/bin/pytest$|<"
)
_JAVASCRIPT_FRAME = re.compile(
    r"\s+at (?:async )?(?:([^(]*) \()?(?:file://(?:/(?=\w:))?)?(.+?)(?:\?\S*)?:(\d+):\d+\)?(?: \{)?"
)
_JAVASCRIPT_LIBRARY = re.compile(r"node_modules[/\\]|^(?:node:|bun:|internal/|native$|eval )|<")
# JavaScript's runners print the code around a frame: numbered lines, and a caret under one.
_EXCERPT = re.compile(r" *>? *(\d+) *\|(.*)| *\|? *\^+ *")
# Before the class there may be a class loader and a module, as in `app//` and `java.base/`.
_JAVA_FRAME = re.compile(r"\s*at (?:[\w.@-]*/){0,2}([\w$.]+)\.([^.(]+)\(([\w$-]+\.\w+):(\d+)\).*")
_JAVA_FRAMEWORK = re.compile(
    r"(?:javax?|jakarta|jdk|sun|com\.sun|kotlinx?|scala|groovy|junit|worker|android|org\.(?:junit"
    r"|testng|opentest4j|assertj|hamcrest|mockito|springframework|gradle|apache\.maven|scalatest"
    r"|spockframework|codehaus\.groovy))\."
)
_PLACELESS_FRAME = re.compile(r"\s+(?:at \S.*[)>](?: \{)?|\.\.\. \d+ (?:more|common|lines).*)")
_FRAMES = _PLACELESS_FRAME, _JAVA_FRAME, _JAVASCRIPT_FRAME
_CAUSE = re.compile(r"\s*(?:Caused [bB]y:|\[cause\]:|Cause:) ?(.*)")
_EXCEPTION = re.compile(
    r'\s*(?:Exception in thread ".*?" |Uncaught )?'
    r"((?:[\w$.]*(?:Error|Exception|Failure|Throwable)|error)(?: \[\w+\])?(?::.*)?)"
)

_CHANGED_LINE = re.compile(r" {0,2}[-+] ")
_DIFF_HEADING = re.compile(
    r" {0,2}(?:At index|(?:First d|D)iffering|Extra items|(?:Left|Right) contains)"
)


class StackFrame(NamedTuple):
    place: str
    source: str = ""  # the line of code
    function: str = ""


class RaisedError(NamedTuple):
    """One exception of a chain."""

    message: list[str]
    frames: list[StackFrame]  # the project's own, innermost last


class Explanation(NamedTuple):
    location: str | None
    message: str
    detail: list[str]
    is_cut: bool


def explain_trace(lines: Sequence[str], message_bytes: int) -> Explanation | None:
    """What the first stack trace among `lines` says, or None if there is none.

    The detail has the rest of the message, the exceptions that led to this one with the first cause
    first, the project's frames, and then the lines that are no part of the trace.
    """
    lines = [line.rstrip() for line in lines]
    for line in lines:
        if 'File "' in line and _PYTHON_FRAME.fullmatch(line.replace("|", " ", 1)):
            chain, others = _python_chain(lines)
            break
        if "at " in line and (_JAVA_FRAME.fullmatch(line) or _JAVASCRIPT_FRAME.fullmatch(line)):
            chain, others = _at_chain(lines)
            break
    else:
        return None
    *causes, last = chain
    message, rest = _split_message(last.message, message_bytes)
    detail = BoundedLines(rest, room=_MESSAGE_ROOM)
    caused_by = [_cause_line(cause) for cause in causes if cause.message]
    calls = _call_lines(last.frames, message)
    return Explanation(
        next((each.frames[-1].place for each in reversed(chain) if each.frames), None),
        message,
        [*detail, *_ends(caused_by, _MOST_CAUSES), *_ends(calls, _MOST_FRAMES), *others],
        detail.is_cut or len(caused_by) > _MOST_CAUSES or len(calls) > _MOST_FRAMES,
    )


def root_cause_in(detail: Iterable[str]) -> str | None:
    """The message of the exception that started the chain, from a detail of `explain_trace`."""
    for line in detail:
        if line.startswith(_CAUSED_BY):
            return re.sub(r"^\S+:\d+: ", "", line.removeprefix(_CAUSED_BY))
    return None


def _python_chain(lines: Sequence[str]) -> tuple[list[RaisedError], list[str]]:
    """The exceptions, the first cause first, and the lines that stand before their tracebacks."""
    parts: list[list[str]] = [[]]
    for line in lines:
        if line.lstrip().startswith(_PYTHON_CHAIN):
            parts.append([])
        else:
            parts[-1].append(line)
    others: list[str] = []
    return [_python_exception(_ungrouped(part), others) for part in parts], others


def _python_exception(lines: list[str], others: list[str]) -> RaisedError:
    frames: list[StackFrame] = []
    before: list[str] = []
    margin, wants_source = None, False  # the margin is known from the first frame on
    for index, line in enumerate(lines):
        if frame := _PYTHON_FRAME.fullmatch(line):
            margin = max(len(frame[1]) - 2, 0) if margin is None else margin
            if wants_source := not _PYTHON_LIBRARY.search(frame[2]):
                frames.append(StackFrame(f"{frame[2]}:{frame[3]}"))
        elif margin is None:
            if line.strip() and not line.endswith("Traceback (most recent call last):"):
                before.append(line)
        elif line.startswith("… "):  # the middle of a long trace was left out
            wants_source = False
        elif line[: margin + 1].strip():
            others += before
            return RaisedError([each[margin:] for each in lines[index:]], frames)
        elif wants_source:
            frames[-1], wants_source = StackFrame(frames[-1].place, line.strip()), False
    return RaisedError(before, frames)  # it has no traceback, or that was cut short


def _ungrouped(lines: list[str]) -> list[str]:
    """An exception group as a plain traceback, whose message has a line for each member."""
    start = next((at for at, line in enumerate(lines) if "+ Exception Group Trace" in line), None)
    if start is None:
        return lines
    margin, plain, place = lines[start].index("+"), lines[:start], ""
    for line in lines[start + 1 :]:
        indent, _, text = line.partition("| ")
        if len(indent) <= margin:
            plain.append(text)
        elif frame := _PYTHON_FRAME.fullmatch(text):
            place = place if _PYTHON_LIBRARY.search(frame[2]) else f" at {frame[2]}:{frame[3]}"
        elif text[:1].strip() and not text.startswith(_PYTHON_CHAIN) and "Traceback (" not in text:
            plain.append(f"  {text}{place}")
            place = ""
    return plain


def _at_chain(lines: Sequence[str]) -> tuple[list[RaisedError], list[str]]:
    """The same for Java and JavaScript, which print a message and then frames with `at`."""
    parts: list[tuple[list[str], list[str]]] = [([], [])]
    lines, code = _without_excerpts(lines)
    others: list[str] = []
    is_over = False  # later frames are of another trace
    for line in lines:
        message, frames = parts[-1]
        if frames and (cause := _CAUSE.fullmatch(line)) and not line.startswith("\t"):
            parts.append(([cause[1]], []))
            is_over = False
        elif ("at " in line or "... " in line) and any(each.fullmatch(line) for each in _FRAMES):
            frames += [] if is_over else [line]
        elif not frames:
            message.append(line)
        elif line.strip(" \t}"):
            others.append(line)
            is_over |= lines_behind(line) == 1  # after a gap, the same trace goes on
    first = parts[0][0]
    for index, line in enumerate(first):
        if exception := _EXCEPTION.fullmatch(line):
            others += filter(str.strip, first[:index])
            indent = line[: len(line) - len(line.lstrip())]
            first[:] = [exception[1], *(each.removeprefix(indent) for each in first[index + 1 :])]
            break
    package = _project_package(parts[0][1])
    chain = [RaisedError(said, _own_frames(frames, package, code)) for said, frames in parts[::-1]]
    return chain, [code[""], *others] if "" in code else others


def _without_excerpts(lines: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The other lines, and each excerpt's marked code by its frame's line. "" stands for none."""
    kept: list[str] = []
    marked: list[tuple[int, str, str]] = []  # the excerpt's position, and the number and code
    for is_excerpt, group in groupby(lines, lambda line: bool(_EXCERPT.fullmatch(line))):
        run = list(group)
        pairs = pairwise(filter(None, map(_EXCERPT.fullmatch, run))) if is_excerpt else ()
        if above := next((line for line, caret in pairs if line[1] and not caret[1]), None):
            marked.append((len(kept), above[1], above[2].strip()))
        else:
            kept += run
    code: dict[str, str] = {}
    for position, number, text in marked:
        frames = filter(None, map(_JAVASCRIPT_FRAME.fullmatch, kept[max(position - 1, 0) :]))
        frame = next((frame[0] for frame in frames if frame[3] == number), "")
        code.setdefault(frame, text if frame else f"{number} | {text}")
    return kept, code


def _project_package(lines: list[str]) -> str:
    """How the names of a Java project's classes start, as `com.shop.`: like that of its test.

    The test is what the framework calls by reflection, or else the outermost code outside it.
    """
    outermost = reflected = ""
    for line, caller in zip(lines, [*lines[1:], ""], strict=False):
        if (frame := _JAVA_FRAME.fullmatch(line)) and not _JAVA_FRAMEWORK.match(frame[1]):
            outermost = frame[1]
            reflected = outermost if ".reflect." in caller else reflected
    names = (reflected or outermost).split(".")[:-1]
    is_domain = bool(names) and len(names[0]) <= 3
    return "".join(f"{name}." for name in names[: 1 + is_domain])


def _own_frames(lines: list[str], package: str, code: dict[str, str]) -> list[StackFrame]:
    frames = []
    for line in reversed(lines):
        if java := _JAVA_FRAME.fullmatch(line):
            if java[1].startswith(package) and not _JAVA_FRAMEWORK.match(java[1]):
                frames.append(StackFrame(f"{java[3]}:{java[4]}", function=java[2]))
        elif (js := _JAVASCRIPT_FRAME.fullmatch(line)) and not _JAVASCRIPT_LIBRARY.search(js[2]):
            function = "" if not js[1] or js[1].endswith("<anonymous>") else js[1]
            frames.append(StackFrame(f"{js[2]}:{js[3]}", code.get(line, ""), function))
    return frames


def _split_message(lines: list[str], message_bytes: int) -> tuple[str, list[str]]:
    """The exception's line, with those that continue it as far as they fit; and the rest."""
    first, *rest = "\n".join(lines).strip().split("\n")
    if not rest and len(first.encode(errors="replace")) <= message_bytes:
        return first, []
    rest = [line for line in rest if not line.startswith(("? ", "  ? "))]  # these only point
    shown, is_announced = [first], first.endswith(":")
    room = message_bytes - len(first.encode(errors="replace"))
    taken = 0
    for line in rest:
        room -= len(line.encode(errors="replace")) + 1
        goes_on = (line or len(shown) == 1) if is_announced else not line[:1].strip()
        if room < 0 or not goes_on or line.startswith(("+ ", "- ")):  # there a diff starts
            break
        shown += [line] if line else []
        taken += 1
    is_diff = any(map(_CHANGED_LINE.match, rest)) or any(map(_DIFF_HEADING.match, rest))
    rest = [line for line in rest[taken:] if line.strip()]
    if is_diff:
        rest = _differences(rest)
    elif len(first.encode(errors="replace")) > message_bytes:
        rest.insert(0, first)
    return "\n".join(shown), rest


def _differences(lines: list[str]) -> list[str]:
    """Of a long comparison, the lines that differ and their neighbours."""
    if len(lines) <= 16:
        return lines
    wanted = set()
    for index, line in enumerate(lines):
        if _CHANGED_LINE.match(line) or lines_behind(line) > 1:  # a gap may hide a change
            wanted |= {index - 1, index, index + 1}
        elif _DIFF_HEADING.match(line):
            wanted |= {index, index + 1, index + 2}
    return [
        line if index in wanted else "  …"
        for index, line in enumerate(lines)
        if index in wanted or index - 1 in wanted or index == 0
    ]


def _cause_line(cause: RaisedError) -> str:
    place = f"{cause.frames[-1].place}: " if cause.frames else ""
    return _CAUSED_BY + place + next(filter(None, map(str.strip, cause.message)), "")


def _call_lines(frames: list[StackFrame], message: str) -> list[str]:
    """Each place once. The innermost is the location, so it stays only if its code says more."""
    *outer, innermost = frames or [StackFrame("")]
    says_more = "raise " not in innermost.source and innermost.source not in message
    calls = {frame.place: frame for frame in outer if frame.place != innermost.place}
    if says_more:
        calls[innermost.place] = innermost
    return [
        f"{place}: {source}" if source else f"{place} in {function}" if function else place
        for place, source, function in calls.values()
    ]


def _ends(lines: list[str], most: int) -> list[str]:
    """At most `most` lines: the first, which says where it began, and the last."""
    if len(lines) <= most:
        return lines
    return [lines[0], *gap_for(lines[1 : 2 - most]), *lines[2 - most :]]
