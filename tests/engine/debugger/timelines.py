"""Timelines of made-up output, and a companion for a compiler in which bugs can be planted."""

import re
from contextlib import contextmanager

from engine import Companion, Diagnostics, Preview
from engine.debugger.timeline import TimeTravel
from engine.execution.events import Chunk, Ending, How
from engine.execution.request import Options, Request
from engine.recording.recording import RecordedRun, Recording

HEADING = re.compile(r"(?P<path>\S+):(?P<line>\d+): (?P<severity>error|warning): (?P<message>.*)")


@contextmanager
def timeline_of(companion, stdout=(), stderr=(), exit_code=1, **options):
    streams = {"stdout": stdout, "stderr": stderr}
    chunks = [Chunk(s, "".join(f"{n}\n" for n in lines).encode()) for s, lines in streams.items()]
    recording = Recording([*(each for each in chunks if each.data), Ending(How.EXITED, exit_code)])
    with TimeTravel(RecordedRun(Request(companion, (), Options(**options)), [recording])) as travel:
        travel.replay()
        yield travel.timelines[0]


def diagnostics(count, severity="error"):
    """Three lines each."""
    for n in range(1, count + 1):
        yield f"src/a.c:{n}: {severity}: 'name' undeclared"
        yield f"  {n} | return name + {n};"
        yield "    |        ^~~~"


class ByHand(Companion):
    """Counts every line, and adds a diagnostic when the next one begins."""

    streams = ("stdout", "stderr")
    success_codes = (0, 1)

    def __init__(self):
        self.lines = 0
        self.open = None
        self.items = Preview()

    def on_record(self, record):
        self.lines += 1
        if found := HEADING.fullmatch(record.text):
            self.flush()
            self.open = {"Line": int(found["line"]), "Message": found["message"], "Detail": []}
        elif self.open and record.text.startswith(" "):
            self.open["Detail"].append(record.text)

    def flush(self):
        if self.open:
            self.items.add(self.open)
        self.open = None

    def parse(self, capture):
        self.flush()
        return self.data()

    def data(self):
        return {"Lines": self.lines, "Count": self.items.total, "Items": self.items}


class NeverFlushes(ByHand):
    def parse(self, capture):
        return self.data()


class Shaped(Diagnostics):
    def on_record(self, record):
        if found := HEADING.fullmatch(record.text):
            self.report(**found.groupdict(), heading=record)
        elif record.text.startswith(" "):
            self.gather(record)
        else:
            self.other(record)
