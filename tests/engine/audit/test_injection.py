import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.audit.injection import INJECTIONS
from engine.execution.events import STDERR, Ending, How
from engine.execution.request import Options, Request
from engine.fixtures.check import check_fixture
from engine.fixtures.fixture import load_fixture
from engine.recording.recording import Events, RecordedRun, Recording
from engine.result.errors import FixtureError
from tests.engine.made_runs import (
    SUCCEEDED,
    bytes_of,
    companion_with,
    err,
    out,
    run_of,
    saved,
    two_step_run,
)

FOUR = b"one\ntwo\nsix\nten\n"
BLOCKS = """
    def __init__(self, delimiter: str = "\\n"):
        self.delimiter, self.blocks = delimiter, []
    def on_block(self, block): self.blocks.append(block.texts())
    def parse(self, capture): return self.blocks
"""


def injected(name, run):
    return INJECTIONS[name].apply(run)


@pytest.mark.parametrize(
    ("name", "code", "status"),
    [
        ("cut-short", "Cancelled", 130),
        ("killed", "NativeFailed", 137),
        ("timed-out", "Timeout", 124),
    ],
)
def test_a_stopped_run_keeps_its_first_half_in_whole_records(name, code, status):
    result = injected(name, run_of("lines", FOUR + b"z\n")).replay()
    assert (result.error["Code"], result.provenance.exit_status) == (code, status)
    assert (result.data["Items"], result.data["Lines"]) == (["one", "two"], None)


@pytest.mark.parametrize(("output", "records"), [(FOUR, 4), (b"no newline", 1), (b"", 1)])
def test_exactly_one_record_is_made_oversized(output, records):
    result = injected("oversized-record", run_of("jsonl", output)).replay()
    assert result.error["Code"] == "RecordLimit"
    assert (result.execution["LostRecords"], result.execution["Records"]) == (1, records)


def test_an_oversized_record_follows_the_companions_limit_and_stream(tmp_path):
    members = """
        streams, record_limit = ("stderr",), 300_000
        def on_record(self, record): pass
    """
    run = injected("oversized-record", run_of(companion_with(tmp_path, members), FOUR, err(b"e\n")))
    assert run.replay().error["Code"] == "RecordLimit"
    assert bytes_of(run.recordings[0]) == FOUR


def test_an_oversized_document_is_over_the_capture_limit(tmp_path):
    document = companion_with(tmp_path, "def parse(self, capture): return len(capture.stdout)")
    run = injected("oversized-record", run_of(document, FOUR, capture_limit=2048))
    assert run.replay().error["Code"] == "CaptureLimit"


def test_other_boundaries_give_one_record_a_block_even_after_saving(tmp_path):
    run = run_of(companion_with(tmp_path, BLOCKS), b"a;b;c", params={"delimiter": ";"})
    fixture = load_fixture(saved(injected("read-boundaries", run), tmp_path / "case"))
    assert run.replay().data == [["a", "b"], ["c"]]
    assert fixture.run.replay().data == [["a"], ["b"], ["c"]]


@given(st.lists(st.builds(out, st.binary()) | st.builds(err, st.binary()), max_size=5))
def test_other_boundaries_change_no_byte_and_no_record(chunks):
    run = run_of("lines", *chunks)
    changed = injected("read-boundaries", run)
    for stream in ("stdout", "stderr"):
        assert bytes_of(changed.recordings[0], stream) == bytes_of(run.recordings[0], stream)
    assert changed.replay().data == run.replay().data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_copies_do_not_run_into_each_other(encoding):
    run = injected("repeated", run_of("lines", "é\nb".encode(encoding), encoding=encoding))
    assert run.replay().data["Items"] == ["é", "b"] * 10


def test_repeating_keeps_both_streams_and_the_ending():
    run = injected("repeated", run_of("lines", b"a\n", err(b"b\n"), Ending(How.EXITED, 3, 7)))
    assert bytes_of(run.recordings[0], STDERR) == b"b\n" * 10
    assert list(run.recordings[0].events)[-1] == Ending(How.EXITED, 3, 70)


@pytest.mark.parametrize(
    ("name", "b"), [("killed", None), ("oversized-record", None), ("repeated", 30)]
)
def test_in_a_task_the_last_step_is_changed(tmp_path, name, b):
    data = injected(name, two_step_run(tmp_path)).replay().data
    assert data == {"A": 2, "B": b, "AnswerComplete": b is not None}


@pytest.mark.parametrize("name", INJECTIONS)
def test_every_injection_can_be_saved_as_a_fixture(tmp_path, name):
    document = companion_with(tmp_path, "def parse(self, capture): return len(capture.stdout)")
    runs = [
        run_of("lines", FOUR),
        run_of(document, FOUR, capture_limit=1024),
        two_step_run(tmp_path),
    ]
    for number, run in enumerate(runs):
        changed = injected(name, run)
        path = saved(changed, tmp_path / f"{name}-{number}")
        assert check_fixture(path).passed
        assert load_fixture(path).run.replay().data == changed.replay().data


@pytest.mark.parametrize("name", INJECTIONS)
def test_memory_does_not_follow_the_recording(tmp_path, name):
    def ten_megabytes():
        yield from (out(b"%07d" % n * 7000 + b"\n") for n in range(200))
        yield SUCCEEDED

    companion = companion_with(tmp_path, "def on_block(self, block): pass")
    run = RecordedRun(Request(str(companion)), [Recording(Events(ten_megabytes))])
    tracemalloc.start()
    try:
        assert injected(name, run).replay().execution["StdoutBytes"] > 4_000_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_run_that_started_nothing_is_refused():
    run = RecordedRun(Request("demo", ("unwanted",), Options()), [])
    with pytest.raises(FixtureError, match="started no command"):
        injected("killed", run)


def test_importing_loads_no_companion():
    code = (
        "import sys, engine.audit.injection; print([m for m in sys.modules if 'companions' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
