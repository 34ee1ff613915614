import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import FixtureError
from engine.execution import watchdog
from engine.execution.events import STDERR, Ending, How
from engine.replay.check import check_fixture
from engine.replay.shrink import shrink
from tests.engine.replay.made_runs import (
    COUNTER,
    bytes_of,
    companion_with,
    err,
    run_of,
    saved,
    two_step_run,
)
from tests.support import write_companion


def numbers(count, replaced):
    return b"".join(replaced.get(n, b"%d" % n) + b"\n" for n in range(count))


def kept(shrunk):
    return [bytes_of(recording) for recording in shrunk.run.recordings]


@pytest.mark.parametrize("reaction", ["raise ValueError", "self.unrecognized(record)"])
def test_one_bad_record_in_100_000(tmp_path, reaction):
    members = f"def on_record(self, record):\n    if record.text == 'bad': {reaction}"
    shrunk = shrink(run_of(companion_with(tmp_path, members), numbers(100_000, {61_803: b"bad"})))
    assert (shrunk.records_before, shrunk.records_after, kept(shrunk)) == (100_000, 1, [b"bad\n"])


@settings(max_examples=25)
@given(needed=st.sets(st.integers(0, 499), min_size=1, max_size=4))
def test_records_that_fail_only_together_are_all_found(tmp_path, needed):
    members = f"""
        seen = 0
        def on_record(self, record):
            self.seen += int(record.text) in {needed}
            assert self.seen < {len(needed)}
    """
    shrunk = shrink(run_of(companion_with(tmp_path, members), numbers(500, {})))
    assert kept(shrunk) == [b"".join(b"%d\n" % n for n in sorted(needed))]


@pytest.mark.parametrize(
    "body",
    [
        "if not self.open: raise KeyError\n            raise KeyError",  # another line
        "raise KeyError if self.open else ValueError",  # another type
    ],
)
def test_another_exception_is_not_the_same_failure(tmp_path, body):
    members = f"""
    open = False
    def on_record(self, record):
        self.open |= record.text == "open"
        if record.text == "close":
            {body}
    """
    run = run_of(companion_with(tmp_path, members), numbers(50, {3: b"open", 40: b"close"}))
    assert kept(shrink(run)) == [b"open\nclose\n"]


def test_another_code_is_not_the_same_failure():
    output = numbers(50, {20: b"x" * 2000})
    shrunk = shrink(run_of("lines", output, Ending(How.EXITED, 1), record_limit=1024))
    assert kept(shrunk) == [b"x" * 2000 + b"\n"]


def test_a_failure_that_the_ending_alone_causes_needs_no_record():
    shrunk = shrink(run_of("lines", b"a\n", err(b"b\n"), Ending(How.EXITED, 2)))
    assert (shrunk.records_before, shrunk.records_after) == (2, 0)
    assert shrunk.run.replay().exit_code == 2


def test_records_are_the_companions_own_across_reads_and_streams(tmp_path):
    members = """
        delimiter, streams, warned = "\\0", ("stdout", "stderr"), False
        def on_record(self, record):
            self.warned |= record.text == "warn"
            assert not (self.warned and record.text == "b\\nad")
    """
    events = b"a\0b", err(b"x\nwarn\ny\n"), b"\nad\0c"
    shrunk = shrink(run_of(companion_with(tmp_path, members), *events))
    assert (shrunk.records_before, kept(shrunk)) == (6, [b"b\nad\0"])
    assert bytes_of(shrunk.run.recordings[0], STDERR) == b"warn\n"


def test_a_document_in_another_encoding(tmp_path):
    members = "def parse(self, capture): return capture.stdout.encode('ascii')"
    run = run_of(companion_with(tmp_path, members), "a\né\nb".encode("utf-16"), encoding="utf-16")
    assert kept(shrink(run)) == ["é\n".encode()]


def test_a_hook_that_loops(tmp_path):
    members = "def on_record(self, record):\n    while record.text == 'bad': pass"
    with watchdog.watching(patience=0.1):
        shrunk = shrink(run_of(companion_with(tmp_path, members), numbers(1000, {700: b"bad"})))
    assert kept(shrunk) == [b"bad\n"]


def test_a_task_keeps_its_steps_and_the_result_is_a_fixture(tmp_path):
    shrunk = shrink(two_step_run(tmp_path, b=b"1\nbad\n3\n"))
    assert (shrunk.records_before, kept(shrunk)) == (5, [b"", b"bad\n"])
    assert check_fixture(saved(shrunk.run, tmp_path / "small")).passed


def test_a_record_that_leads_a_task_to_its_failing_step_is_kept(tmp_path):
    source = """
        class Chain(Task):
            def body(self):
                count = self.step("a", "counter.py", "seq", "2").data["Numbers"]
                self.step("b", "counter.py", "seq", count + 1)
    """
    shrunk = shrink(two_step_run(tmp_path, b=b"1\nbad\n", source=source))
    assert kept(shrunk) == [b"1\n2\n", b"bad\n"]


def test_out_of_time_it_gives_a_run_that_still_fails():
    shrunk = shrink(run_of("lines", b"a\n" + b"x" * 70_000), seconds=-1)
    assert (shrunk.records_after, shrunk.run.replay().error["Code"]) == (2, "RecordLimit")


def test_a_run_that_does_not_fail_is_refused(tmp_path):
    with pytest.raises(FixtureError, match="does not fail"):
        shrink(run_of(write_companion(tmp_path / "counter.py", COUNTER), b"1\n"))


def test_a_failure_that_does_not_come_again_is_refused(tmp_path):
    members = "def parse(self, capture): os.remove(__file__ + '.once'); raise KeyError"
    (tmp_path / "subject.py.once").touch()
    with pytest.raises(FixtureError, match="did not fail in the same way"):
        shrink(run_of(companion_with(tmp_path, members), b"1\n"))


def test_a_companion_that_will_not_load_is_refused(tmp_path):
    with pytest.raises(FixtureError, match="SyntaxError"):
        shrink(run_of(companion_with(tmp_path, "def"), b"1\n"))
