"""Any command, as lines: how many, the first, the last, and those that look like errors."""

import re
from typing import Any

from engine import Block, Capture, Companion, Preview, Record

# Looking for these in a whole block is many times faster than the pattern on each line.
HINTS = (
    b"err|fail|fatal|panic|exception|traceback|denied|not found|no such|cannot|abort|fault"
    b"|undefined ref"
).split(b"|")
PROBLEM = (
    r"(?i)(?<![\w./-])(?:errors?|err!|fail(?:s|ed|ures?)?|fatal|panic(?:ked)?|exception|traceback"
    r"|permission denied|not found|no such file|cannot|aborted|segmentation fault"
    r"|undefined reference)(?![\w/-]|\.\w)|(?-i:[a-z](?:Error|Exception):)"
)
ALL_CLEAR = (
    r"(?i)\b(?<!\d[.:])(?:0|no|without) (?:errors?|fail(?:ed|ures?))\b(?!:)"
    r"|\b(?:errors?|fail\w{0,4})[:=] ?0(?!\w|\.\d)"
)
LONG_LINE = 500  # characters; each format cuts a line somewhere after them
SHORTENED_LINE = 200  # fits the smallest budget
REACH = 24  # characters; neither pattern looks further from the start of a hint


class Lines(Companion):
    """Lines of any command, with those that look like errors."""

    streams = ("stdout", "stderr")
    long_records = "shorten"

    def __init__(self) -> None:
        self.first = Preview()
        # An error tends to come last, after any number of lines that only look like one.
        self.problems = Preview(keep="last")
        self.tail = Preview(keep="last")

    def on_block(self, block: Block) -> None:
        # Only the two ends of a block are split: the lines between them are just counted.
        *head, rest = block.data.split(b"\n", self.first.limit - len(self.first))
        later = block.count - len(head)
        tail = rest.rsplit(b"\n", self.tail.limit + 1)[-self.tail.limit - 1 : -1]
        for line in head:
            self.first.add(decode(line))
        self.first.skip(later)
        self.tail.skip(later - len(tail))
        for line in tail:
            self.tail.add(decode(line))
        for suspect in suspects(block.data):
            if is_problem(Record(block.stream, suspect).plain):
                self.problems.add(suspect)

    def with_its_problem_in_view(self, line: str) -> str:
        plain = Record("", line).plain
        if len(plain) <= LONG_LINE or not is_problem(plain[LONG_LINE - 100 :]):
            return line
        from engine import CauseFinder  # few runs need it, and all would pay for the import

        short = CauseFinder.shorten(plain, SHORTENED_LINE)
        self.note("FieldLimit")
        if "[REDACTED]" in short:  # it was redacted before it was cut
            self.note("SensitiveData")
        return short

    def parse(self, capture: Capture) -> object:
        problems = Preview(keep="last")
        problems.skip(self.problems.total - len(self.problems))
        for line in self.problems:
            problems.add(self.with_its_problem_in_view(line))
        return {
            "Lines": capture.exact(self.first.total),
            "ObservedLines": self.first.total,
            "Complete": capture.complete,
            "Items": self.first,
            "Problems": problems,
            "Tail": self.tail,
        }

    def summarize(self, data: Any) -> str:
        count, problems = data["ObservedLines"], self.problems.total
        lines = f"{count:,} line{'s' * (count != 1)}{'' if data['Complete'] else ' seen'}"
        if problems and not data["Complete"]:  # a tight budget may leave no room for it in Problems
            return f"{lines}; last problem: {data['Problems'][-1].strip()}"
        if problems == 1:
            return f"{lines}; 1 looks like an error."
        return f"{lines}; {problems:,} look like errors." if problems else f"{lines}."


def decode(line: bytes) -> str:
    """Of frames that were drawn over each other, the last."""
    text = line.decode("utf-8", "surrogateescape")
    if "\r" not in text and "\x1b" not in text:
        return text
    frames = re.split(r"\r|\x1b\[[01]?G", text)  # both go back to the first column
    drawn = (each for each in reversed(frames) if Record("", each).plain.strip())
    return next(drawn, "") if frames[1:] else text


def suspects(data: bytes) -> list[str]:
    """The lines that hold a hint, in order."""
    lower = data.lower()
    spans = set()
    for hint in HINTS:
        end = len(lower)
        while (found := lower.rfind(hint, 0, end)) >= 0:
            end = lower.rfind(b"\n", 0, found) + 1
            spans.add((end, lower.index(b"\n", found)))
    return [decode(data[start:end]) for start, end in sorted(spans)]


def around_hints(line: str) -> str:
    """The parts of a line that the patterns could match, which take long over all of it."""
    lower = line.encode("ascii", "replace").lower()  # one byte for each character
    starts = []
    for hint in HINTS:
        found = -1
        while (found := lower.find(hint, found + 1)) >= 0:
            starts.append(found)
    parts, end = [], 0
    for start in sorted(starts):
        gap = "\n" * (start - REACH > end)
        parts.append(gap + line[max(start - REACH, end) : start + REACH])
        end = start + REACH
    return "".join(parts)


def is_problem(line: str) -> bool:
    line = around_hints(line) if len(line) > 4 * REACH else line
    return bool(re.search(PROBLEM, line) and re.search(PROBLEM, re.sub(ALL_CLEAR, "", line)))
