"""Recorded runs and fixtures for tests: made from given bytes, or from a real command."""

import json
import textwrap
from contextlib import contextmanager

from engine.envelope.formats import Pin
from engine.execution.events import STDERR, STDOUT, Chunk, Ending, How
from engine.execution.request import Options, Request
from engine.fixtures.saving import save_fixture
from engine.recording.frames import Spool, spool_file
from engine.recording.recorder import record
from engine.recording.recording import RecordedRun, Recording
from tests.support import write_companion

QUIET = Pin.of("quiet")
SUCCEEDED = Ending(How.EXITED, 0, 9)
TOKEN = "gh" + "p_" + "a1B2" * 9

COUNTER = '''
class Counter(Companion):
    """Lines that are numbers."""

    def __init__(self):
        self.count = 0

    def on_record(self, record):
        int(record.text)
        self.count += 1

    def parse(self, capture):
        return {"Numbers": capture.exact(self.count), "Complete": capture.complete}
'''

TWO_STEPS = '''
class Both(Task):
    """Two commands."""

    def body(self):
        a = self.step("a", "counter.py", "seq", "2").data or {}
        b = self.step("b", "counter.py", "seq", "3").data or {}
        return {"A": a.get("Numbers"), "B": b.get("Numbers"),
                "AnswerComplete": bool(a.get("Complete") and b.get("Complete"))}
'''


def out(data, at_ms=0):
    return Chunk(STDOUT, data, at_ms)


def err(data, at_ms=0):
    return Chunk(STDERR, data, at_ms)


def recording(*events, **fields):
    """Bytes are stdout. It ends with exit code 0 unless an Ending is given."""
    events = [out(event) if isinstance(event, bytes) else event for event in events]
    ended = events and isinstance(events[-1], Ending)
    return Recording(events if ended else [*events, SUCCEEDED], **fields)


def run_of(companion, *events, args=(), **options):
    made = recording(*events, encoding=options.get("encoding", "utf-8"))
    return RecordedRun(Request(str(companion), args, Options(**options)), [made])


def two_step_run(folder, a=b"1\n2\n", b=b"1\n2\n3\n", source=TWO_STEPS):
    write_companion(folder / "counter.py", COUNTER)
    task = write_companion(folder / "task.py", source)
    steps = [
        recording(a, step=("a",), args=("seq", "2")),
        recording(b, step=("b",), args=("seq", "3")),
    ]
    return RecordedRun(Request(str(task)), steps)


def companion_with(folder, members, name="subject"):
    """A companion's file, from the members of its class."""
    body = textwrap.indent(textwrap.dedent(members), "    ")
    imports = "import collections, json, os, random, time\n"
    return write_companion(folder / f"{name}.py", f"{imports}class Subject(Companion):\n{body}")


@contextmanager
def recorded(companion, *args, **options):
    """The run of a real command."""
    with spool_file() as file:
        request = Request(str(companion), args, Options().updated(options))
        yield record(request, Spool(file.fileno())).run


def saved(run, path, *pins):
    return save_fixture(run, path, pins or [QUIET]).path


def bytes_of(recording, stream=STDOUT):
    return b"".join(e.data for e in recording.events if getattr(e, "stream", None) == stream)


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
