"""Helpers for the tests of execution: scripted output, plain companions, checked envelopes."""

import functools
import json

import jsonschema

from engine import Companion, Preview, render
from engine.execution.context import Context, live_context
from engine.execution.events import Chunk, Ending, How, Output
from engine.execution.request import Options, Request
from engine.execution.runner import execute
from tests.support import ROOT, workbench

FORMATS = ("quiet", "pump", "agentout")
EXITED = Ending(How.EXITED, 0)


class Texts(Companion):
    """The texts of the records."""

    def __init__(self):
        self.texts = Preview()

    def on_record(self, record):
        self.texts.add(record.text)

    def parse(self, capture):
        count = capture.exact(self.texts.total)
        return {"Count": count, "Complete": capture.complete, "Items": self.texts}


class Document(Companion):
    """Both streams, whole."""

    def parse(self, capture):
        return {"Stdout": capture.stdout, "Stderr": capture.stderr}


def having(base=Texts, **members):
    """A subclass of `base` with these fields and hooks."""
    return type("Custom", (base,), members)


def out(data):
    return Chunk("stdout", data)


def err(data):
    return Chunk("stderr", data)


def reduce(companion, *chunks, ending=EXITED, **options):
    """The result of a run whose command printed exactly these chunks."""
    request = Request(companion, (), Options().updated(options))
    return execute(request, Context(lambda _: Output([*chunks, ending], request.options.encoding)))


def people_read(companion, *chunks, ending=EXITED, args=(), **options):
    """What `exec` and `show` take as the output of that run."""
    request, blocks = Request(companion, args, Options().updated(options)), []
    execute(request, Context(lambda _: Output([*chunks, ending], "utf-8"), on_output=blocks.append))
    return b"".join(block.data for block in blocks)


def people_read_live(companion, *args, **options):
    """The same for a real run, as text."""
    request, blocks = Request(companion, args, Options().updated(options)), []
    execute(request, live_context()._replace(on_output=blocks.append))
    return b"".join(block.data for block in blocks).decode()


def sh(script):
    return ["sh", "-c", script]


@functools.cache
def _validator(format):
    schema = ROOT / "engine" / "envelope" / "schemas" / f"{format}.json"
    return jsonschema.Draft202012Validator(json.loads(schema.read_text(encoding="utf-8")))


def valid(text, format="quiet"):
    document = json.loads(text.decode("utf-8"))
    _validator(format).validate(document)
    return document


def rendered(result, format="quiet", budget=None):
    text = render(result, format, budget)
    assert budget is None or len(text) <= budget
    return valid(text, format)


def only_envelope(stdout, stderr=b"", format="quiet"):
    """The one valid envelope that must be all of a command's stdout."""
    assert b"Traceback" not in stderr, stderr.decode(errors="replace")
    assert stdout.endswith(b"\n") and stdout.count(b"\n") == 1, stdout
    return valid(stdout, format)


def cli(*words, format="quiet", **options):
    """The exit status and the envelope of a command that prints one."""
    chosen = [] if format == "quiet" else ["--format", format]
    finished = workbench(words[0], *chosen, *words[1:], **options)
    return finished.returncode, only_envelope(finished.stdout, finished.stderr, format)
