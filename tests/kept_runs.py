"""Helpers for the tests of kept runs: scripted output, kept in this process."""

import zlib

from engine.envelope.formats import Pin
from engine.execution.context import live_context
from engine.execution.events import Output
from engine.execution.request import Options, Request
from engine.execution.runner import execute
from engine.recording.kept_run import find_run
from engine.recording.lines import line_batches
from engine.recording.recorder import Recorder
from engine.recording.store import current_store
from tests.runs import EXITED, out

PIN = Pin.of("quiet")


def keep(*chunks, companion="lines", args=("make",), ending=EXITED, store=None, **options):
    """The kept run of a command that printed these chunks, or None if it could not be kept."""
    store = store or current_store()
    request = Request(str(companion), args, Options().updated(options))
    recorder = Recorder(store, request, PIN)
    context = live_context(lambda _: Output([*chunks, ending], request.options.encoding))
    result = execute(request, recorder.attach(context))
    run_id = recorder.conclude(result)
    recorder.finish(PIN.fit(result, run_id).text + b"\n", result.provenance.exit_status)
    return run_id and find_run(store, run_id)


def numbered(count, start=1):
    return out(b"".join(b"line %d\n" % number for number in range(start, start + count)))


def lines_of(run):
    """The output, by line number."""
    return {
        number: line
        for batch in line_batches(run.frames())
        for number, line in enumerate(batch.data.split(b"\n")[:-1], batch.first)
    }


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def unpacked(path):
    """What a file of a run holds, read without the store's own code."""
    packed, data = bytes(255 - byte for byte in path.read_bytes()), b""
    while packed:
        decompressor = zlib.decompressobj()
        data += decompressor.decompress(packed)
        packed = decompressor.unused_data
    return data
