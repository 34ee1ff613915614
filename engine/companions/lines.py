"""Any command, as lines: how many, the first, the last, and those that look like errors."""

import re
from collections import deque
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
    r"(?i)\b(?:0|no|without) (?:errors?|fail(?:ed|ures?))|\b(?:errors?|fail\w{0,4})[:=] ?0\b"
)


class Lines(Companion):
    """Lines of any command, with those that look like errors."""

    streams = ("stdout", "stderr")

    def __init__(self) -> None:
        self.first = Preview()
        # An error tends to come last, after any number of lines that only look like one.
        self.problems = Preview(keep="last")
        self.last: deque[str] = deque(maxlen=self.first.limit)

    def on_block(self, block: Block) -> None:
        room = self.first.limit - len(self.first)
        head = block.data.split(b"\n", room)[:-1]
        for line in head:
            self.first.add(decode(line))
        self.first.skip(block.count - len(head))
        if later := min(block.count - len(head), self.first.limit):
            self.last.extend(map(decode, block.data.rsplit(b"\n", later + 1)[-later - 1 : -1]))
        for suspect in suspects(block.data):
            if is_problem(Record(block.stream, suspect).plain):
                self.problems.add(suspect)

    def parse(self, capture: Capture) -> object:
        tail = Preview(keep="last")
        tail.skip(self.first.total - len(self.first) - len(self.last))
        for line in self.last:
            tail.add(line)
        return {
            "Lines": capture.exact(self.first.total),
            "ObservedLines": self.first.total,
            "Complete": capture.complete,
            "Items": self.first,
            "Problems": self.problems,
            "Tail": tail,
        }

    def summarize(self, data: Any) -> str:
        count, problems = data["ObservedLines"], self.problems.total
        lines = f"{count:,} line{'s' * (count != 1)}{'' if data['Complete'] else ' seen'}"
        if problems == 1:
            return f"{lines}; 1 looks like an error."
        return f"{lines}; {problems:,} look like errors." if problems else f"{lines}."


def decode(line: bytes) -> str:
    return line.decode("utf-8", "surrogateescape")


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


def is_problem(line: str) -> bool:
    return bool(re.search(PROBLEM, line) and re.search(PROBLEM, re.sub(ALL_CLEAR, "", line)))
