"""Any command, as the lines most worth reading: after a failure, its cause."""

from collections.abc import Sequence
from typing import Any

from engine import Block, Capture, CauseFinder, Companion, Preview, counted

WIDE_LINE = 400  # characters


class Log(Companion):
    """The lines of any command that are most worth reading: after a failure, its cause."""

    streams = ("stdout", "stderr")
    success_codes = range(256)  # a failed build is a finished analysis
    long_records = "shorten"
    default_max_items = 1000  # so that the budget decides

    def __init__(self) -> None:
        self.finder = CauseFinder()
        self.listing = False
        self.lead: str | None = None

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        self.listing = CauseFinder.is_listing(args)
        return args

    def on_block(self, block: Block) -> None:
        self.finder.feed(block.data, block.stream)

    def parse(self, capture: Capture) -> object:
        excerpt = self.finder.excerpt(capture.exit_code, self.listing)
        self.lead = excerpt.lead
        # The budget may cut the start of a very long line shorter, where it would show nothing.
        is_wide = any(len(line.text) > WIDE_LINE for line in excerpt.lines)
        items = Preview(shorten="Text" if is_wide else None)
        for line in excerpt.best(items.limit):
            alike = {"Alike": line.alike} if line.alike > 1 else {}
            items.add({"Line": line.number, "Text": line.text, **alike}, rank=line.rank)
            if line.shortened:
                self.note("FieldLimit")
                if "[REDACTED]" in line.text:  # it was redacted before it was cut
                    self.note("SensitiveData")
        items.skip(self.finder.line_count - items.total)
        return {
            "Lines": capture.exact(self.finder.line_count),
            "ObservedLines": self.finder.line_count,
            "Complete": capture.complete,
            "Items": items,
        }

    def summarize(self, data: Any) -> str:
        lines = counted(data["ObservedLines"], "line") + ("" if data["Complete"] else " seen")
        return f"{lines}: {self.lead}" if self.lead else f"{lines}."
