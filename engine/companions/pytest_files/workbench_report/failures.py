"""Picks from pytest's report of a failure what a reader needs to act on it.

Invariant: only whole lines are left out, and each gap is named. A long line is sent as it is, since
only the engine can shorten it without cutting a secret in two.
"""

from __future__ import annotations

import builtins
import re
from typing import Any

globals()["__builtins__"] = dict(vars(builtins))  # this module's own copy, which no test can patch

MESSAGE_BYTES = 240  # what the companion shows as Message; the rest goes in the detail
SENT_CHARACTERS = 5000  # of a message: far more than is shown
COMPARED_CHARACTERS = 100_000  # of a line in the detail
SHOWN_CHARACTERS = 200  # about what a long line takes up once the engine has shortened it
LEAST_LINE_SIZE = 40
# The room, in characters, for each part of the detail.
MESSAGE_ROOM, CHAIN_ROOM, FRAMES_ROOM, PRINTED_ROOM = 700, 350, 350, 550

COLOR = re.compile(r"\x1b\[[\d;]*m")
FRAME = re.compile(
    r'(?m)^(?:(?:E )? *File "|(?![E>] ))(\S.{0,999}?)(?::|", line )(\d+)\b.*\n?( (?! *File ").*)?'
)
CHAINED = re.compile(r"(?m)^(?:The above exception was|During handling of the above) .*:$")
MARKED_LINES = re.compile(r"(?m)(?:^E .*\n?)+")
DOCTEST_LISTING = re.compile(
    r"(?m)^\d{3,} .*\n|^.*: DocTestFailure$|^Traceback [\s\S]*: UnexpectedException$"
)
CHANGED_LINE = re.compile(r" {0,2}[-+] ")
DIFF_HEADING = re.compile(r" {0,2}(?:At index|Differing items|Extra items|(?:Left|Right) contains)")


class Explainer:
    def __init__(self, root: str, here: str) -> None:
        self.root, self.here = parts_of(root), parts_of(here)

    def explain(self, report: Any) -> dict[str, object]:
        """The fields of a failure's event."""
        path, line, _ = getattr(report, "location", None) or (report.fspath, None, None)
        location = self.relative(parts_of(path, self.root))
        location += "" if line is None else f":{line + 1}"
        try:
            return self.read(report, location)
        except Exception as error:  # a plug-in's report may be any object, and run any code
            message = f"(Reading pytest's report of it raised {type(error).__name__}.)"
            return {"location": location, "message": message}

    def read(self, report: Any, test_location: str) -> dict[str, object]:
        *earlier, (message, frames) = [
            (COLOR.sub("", message).strip(), self.own(frames))
            for message, frames in exceptions_in(report.longrepr)
        ]
        causes = [
            f"Caused by {frames[-1][0] + ': ' if frames else ''}{first_line(message)}"
            for message, frames in earlier
        ]
        calls = [f"{place}: {source}" for place, source in frames if source]
        if frames and adds_nothing(frames[-1][1], message):
            del calls[-1]
        parts = [
            (rest_of(message), MESSAGE_ROOM, 0.8),
            (causes, CHAIN_ROOM, 0.6),
            (calls, FRAMES_ROOM, 0.3),
        ]
        sections = printed_by(report)
        parts += [(lines, PRINTED_ROOM // len(sections), 0.25) for lines in sections]
        spare = sum(max(room - size_of(lines), 0) for lines, room, _ in parts)
        detail, cut = [], False
        for lines, room, start_share in parts:
            kept = within(lines, room + spare, start_share)
            spare -= max(size_of(kept) - room, 0)
            detail += [line[:COMPARED_CHARACTERS] for line in kept]
            cut = cut or kept is not lines
        return {
            "location": frames[-1][0] if frames else test_location,
            "message": message[:SENT_CHARACTERS],
            "detail": "\n".join(detail),
            "root_cause": first_line(earlier[0][0]) if earlier else "",
            "subtest": subtest_of(report)[:SENT_CHARACTERS],
            "cut": cut,
        }

    def own(self, frames: list[tuple[str, object, str]]) -> list[tuple[str, str]]:
        """The place and source line of each frame that is the project's own, innermost last."""
        found: dict[str, str] = {}
        for path, line, source in frames:
            parts = parts_of(path, self.here)
            is_installed = any(part.endswith("-packages") for part in parts[len(self.root) :])
            if parts[: len(self.root)] == self.root and not is_installed and is_file_name(path):
                place = f"{self.relative(parts)}:{line}"
                found[place] = found.pop(place, "") or COLOR.sub("", source).strip()
        return list(found.items())

    def relative(self, parts: list[str]) -> str:
        shared = 0
        while shared < len(self.here) and parts[shared : shared + 1] == [self.here[shared]]:
            shared += 1
        return "/".join([".."] * (len(self.here) - shared) + parts[shared:]) or "."


def parts_of(path: str, folder: list[str] | None = None) -> list[str]:
    """The names in the absolute form of `path`, which starts from `folder` if it is relative."""
    parts = [] if path.startswith("/") else list(folder or ())
    for name in path.split("/"):
        if name == "..":
            del parts[-1:]
        elif name not in ("", "."):
            parts.append(name)
    return parts


def is_file_name(path: str) -> bool:
    """Not `<string>`, nor words that only stand before a colon and a number."""
    stem, _, suffix = path.rpartition(".")
    return bool(stem) and suffix.isalnum() and "<" not in path and ": " not in path


def exceptions_in(longrepr: Any) -> list[tuple[str, list[tuple[str, object, str]]]]:
    """The message and the frames of each exception in the chain, the first cause first."""
    crash = getattr(longrepr, "reprcrash", None)
    if crash is None:
        text = COLOR.sub("", str(longrepr))
        return [(message_in(text), FRAME.findall(text))]
    chain = getattr(longrepr, "chain", None) or [(longrepr.reprtraceback, crash, None)]
    exceptions = []
    for traceback, each, _ in chain:
        frames = [frame for entry in traceback.reprentries for frame in frames_in(entry)]
        lines = [line.rstrip("\n") for entry in traceback.reprentries for line in entry.lines]
        text = "\n".join(lines)
        if each is None:  # it has no traceback
            exceptions.append((text.strip().rpartition("\n")[2], frames))
        elif "Exception Group Traceback" in text:
            exceptions.append(("\n".join([each.message, *members_in(text)]), frames))
        else:
            *causes, last = CHAINED.split(text)  # with --tb=native, one entry holds the chain
            if causes and traceback.style == "native":
                exceptions += [(exception_in(cause), FRAME.findall(cause)) for cause in causes]
                frames = FRAME.findall(last)
            exceptions.append((each.message, [*frames, (str(each.path), each.lineno, "")]))
    return exceptions


def frames_in(entry: Any) -> list[tuple[str, object, str]]:
    """One, unless the entry is a whole traceback in Python's own form."""
    place = getattr(entry, "reprfileloc", None)
    if place is None:
        return FRAME.findall("".join(entry.lines).replace("  |", ""))
    marked = [line[1:] for line in entry.lines if line.startswith(">")]
    source = marked or [line for line in entry.lines[:1] if not line.startswith("E ")]
    return [(str(place.path), place.lineno, "".join(source[:1]))]


def exception_in(traceback: str) -> str:
    lines = [line for line in traceback.split("\n") if line[:1].strip()]
    return "\n".join(line for line in lines if not line.startswith("Traceback ("))


def members_in(text: str) -> list[str]:
    """The exceptions in a group: in its traceback, their lines alone are not indented."""
    lines = [line.partition("| ")[2] for line in text.split("\n") if line.startswith("    ")]
    return [f"  {line}" for line in lines if line[:1].strip() and "Traceback (" not in line]


def message_in(text: str) -> str:
    """The last exception in a traceback, or a doctest's report without its listing and frames."""
    marked = MARKED_LINES.findall(text)
    if not marked:
        return DOCTEST_LISTING.sub("", text)
    lines = [line[1:] for line in marked[-1].splitlines()]
    margin = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
    start = next(index for index, line in enumerate(lines) if line[margin : margin + 1].strip())
    return "\n".join(line[margin:] for line in lines[start:])


def rest_of(message: str) -> list[str]:
    """The lines that Message has no room for. Of a long comparison, those that differ."""
    start = message[: MESSAGE_BYTES + 1].encode(errors="replace")
    if len(start) <= MESSAGE_BYTES:
        return []
    lines = message.split("\n")
    shown = start.count(b"\n")
    if not any(CHANGED_LINE.match(line) or DIFF_HEADING.match(line) for line in lines[1:]):
        return lines[shown:]
    # The first line holds both values whole, and a line with ? only points into the one above.
    lines = [line for line in lines[max(shown, 1) :] if line.strip() and line[:4] != "  ? "]
    if size_of(lines) <= MESSAGE_ROOM:
        return lines
    wanted = set()
    for index, line in enumerate(lines):
        if CHANGED_LINE.match(line):
            wanted |= {index - 1, index, index + 1}
        elif DIFF_HEADING.match(line):
            wanted |= {index, index + 1}
    kept = []
    for index, line in enumerate(lines):
        if index in wanted:
            kept.append(line)
        elif index - 1 in wanted or index == 0:
            kept.append("  …")
    return kept


def adds_nothing(source: str, message: str) -> bool:
    """Whether the message says all that the line which failed does."""
    return bool(source) and ("raise " in source or source in message[:MESSAGE_BYTES])


def printed_by(report: Any) -> list[list[str]]:
    """Each thing that pytest captured, under its own heading, such as "Captured log call"."""
    return [
        [f"{heading}:", *COLOR.sub("", text).rstrip().split("\n")]
        for heading, text in getattr(report, "sections", ())
        if text.strip()
    ]


def subtest_of(report: Any) -> str:
    """Its message and parameters, as pytest words them: `[sums] (n=3)`."""
    for name in ("_sub_test_description", "sub_test_description"):  # pytest 9; pytest-subtests
        if hasattr(report, name):
            return str(getattr(report, name)())
    return ""


def first_line(text: str) -> str:
    return text.partition("\n")[0][:SENT_CHARACTERS]


def size_of(lines: list[str]) -> int:
    """A short line counts for more than its length: a hundred of them tell no more than twenty."""
    return sum(max(min(len(line), SHOWN_CHARACTERS), LEAST_LINE_SIZE) + 1 for line in lines)


def within(lines: list[str], room: int, start_share: float) -> list[str]:
    """`lines`, or as many of the first and the last as fit in `room`; at least one of each."""
    if len(lines) <= 3 or size_of(lines) <= room:
        return lines
    start, end = 1, len(lines) - 1
    while start < end - 1 and size_of(lines[: start + 1]) <= room * start_share:
        start += 1
    while end > start + 1 and size_of(lines[:start] + lines[end - 1 :]) <= room - 30:
        end -= 1
    gap = f"… {end - start:,} line{'s' * (end - start != 1)} left out …"
    return [*lines[:start], gap, *lines[end:]]
