import json
from dataclasses import dataclass

from engine import Companion, Preview, Task, Transform


class Names(Companion):
    """Names parted by NUL, read by the block."""

    delimiter = "\0"
    record_limit = 1024

    def __init__(self):
        self.names = Preview()

    def on_block(self, block):
        for text in block.texts():
            self.names.add(text)

    def parse(self, capture):
        return {"Names": capture.exact(self.names.total), "Items": self.names}


@dataclass
class Package:
    Name: str
    Version: str


class Document(Companion):
    """A package, read as one document."""

    def parse(self, capture):
        package = json.loads(capture.stdout)
        return Package(package["name"], package["version"])


class OwnNames(Companion):
    """Uses, for its own ends, names that a later release may give a meaning."""

    def __init__(self, program: str = "tool"):
        self.program = program
        self.long_records = 0
        self.command_failed = False
        self.items = []

    def on_record(self, record):
        self.long_records += len(record.text) > 3
        self.items.append(record.text)

    def parse(self, capture):
        return {"Program": self.program, "Long": self.long_records, "All": self.items}


class Both(Task):
    """Two steps, one of which fails."""

    def body(self):
        good = self.step("good", "warnings.py", "printf", "warning: a\\nwarning: b\\n")
        self.step("bad", "warnings.py", "sh", "-c", "echo broke >&2; exit 3")
        return {"Items": good.data["Items"], "AnswerComplete": False}


class Keys(Transform):
    """The keys of an object."""

    def recognizes(self, value):
        return isinstance(value, dict)

    def transform(self, value):
        return sorted(value)
