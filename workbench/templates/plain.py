"""A companion to make your own. In `workbench open`, saving this file replays the run."""

from typing import Any

from engine import Capture, Companion, Preview, Record


class Matches(Companion):
    """Lines of any command that hold a word."""

    command = ()  # such as ("make",); the arguments after -- are appended
    recognized_by = None  # a pattern for the start of a line that only this tool prints
    streams = ("stdout", "stderr")

    def __init__(self, word: str = "") -> None:  # --param word=warning
        self.word = word
        self.examples = Preview()  # keeps a few, counts all, and is trimmed first

    def on_record(self, record: Record) -> None:
        if self.word in record.plain:
            self.examples.add(record.plain)

    def parse(self, capture: Capture) -> object:
        return {
            "MatchLines": capture.exact(self.examples.total),  # null if the run was cut short
            "ObservedMatchLines": self.examples.total,
            "Complete": capture.complete,
            "Items": self.examples,
        }

    def summarize(self, data: Any) -> str:
        known = "" if data["Complete"] else "at least "
        return f"Matching lines: {known}{data['ObservedMatchLines']:,}."
