from severities import WORDS

from engine import Capture, Companion, Preview, Record


class Warnings(Companion):
    """Warning lines of a build."""

    streams = ("stdout", "stderr")
    success_codes = (0, 1)

    def __init__(self, word: str = WORDS[0], most: int = 50) -> None:
        self.word = word
        self.first = Preview(limit=most)
        self.last = Preview(limit=3, keep="last")

    def on_record(self, record: Record) -> None:
        if record.text.startswith("???"):
            self.unrecognized(record)
        elif record.text.startswith("debug"):
            self.note("DebugLinesHidden")
        elif self.word in record.plain:
            self.first.add({"Stream": record.stream, "Text": record.plain})
        self.last.add(record.text)

    def parse(self, capture: Capture) -> object:
        return {
            "WarningLines": capture.exact(self.first.total),
            "Complete": capture.complete,
            "Items": self.first,
            "Tail": self.last,
        }

    def summarize(self, data):
        return f"{self.first.total} lines say {self.word}."
