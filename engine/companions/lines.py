"""Any command, as lines: how many, the first, the last, and those that look like errors."""

from typing import Any

from engine import Block, Capture, CauseFinder, Companion, Preview, Record, counted

LONG_LINE = 500  # characters; each format cuts a line somewhere after them
SHORTENED_LINE = 200  # fits the smallest budget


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
            self.first.add(CauseFinder.decode(line))
        self.first.skip(later)
        self.tail.skip(later - len(tail))
        for line in tail:
            self.tail.add(CauseFinder.decode(line))
        for problem in CauseFinder.problems_in(block.data):
            self.problems.add(problem)

    def with_its_problem_in_view(self, line: str) -> str:
        plain = Record("", line).plain
        end = f"{plain[LONG_LINE - 100 :]}\n".encode(errors="replace")
        if len(plain) <= LONG_LINE or not CauseFinder.problems_in(end):
            return line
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
        lines = counted(data["ObservedLines"], "line") + ("" if data["Complete"] else " seen")
        problems = self.problems.total
        if problems and not data["Complete"]:  # a tight budget may leave no room for it in Problems
            return f"{lines}; last problem: {data['Problems'][-1].strip()}"
        if problems == 1:
            return f"{lines}; 1 looks like an error."
        return f"{lines}; {problems:,} look like errors." if problems else f"{lines}."
