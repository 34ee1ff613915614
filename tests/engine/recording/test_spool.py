import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import run
from engine.envelope.formats import Pin
from engine.execution.events import Ending, How, Launch
from engine.execution.request import Options, Request
from engine.fixtures.fixture import load_fixture
from engine.recording.frames import Spool, spool_file
from engine.recording.recorder import record
from engine.result.errors import FixtureError
from tests.engine.made_runs import (
    COUNTER,
    SUCCEEDED,
    bytes_of,
    companion_with,
    out,
    recorded,
    saved,
    two_step_run,
)
from tests.support import write_companion

LAUNCH = Launch((), (), (), {}, Options(), 0)
STEPS = """
    class Steps(Task):
        def body(self, *scripts):
            for script in scripts:
                yield self.step("same name", "lines", "sh", "-c", script).data
            yield run("counter.py", "echo", len(scripts)).data
"""


def script(output, stream, status):
    octal = "".join(f"\\{byte:03o}" for byte in output)
    return f"printf '{octal}' >&{stream}; exit {status}"


outputs = st.lists(st.binary(max_size=8) | st.sampled_from([b"\n", b"\r\n", b"error\n"]))
scripts = st.builds(script, outputs.map(b"".join), st.integers(1, 2), st.sampled_from([0, 0, 3]))


def seen_by_a_caller(result):
    result.execution["ElapsedMs"] = 0
    envelopes = [Pin.of(name).fit(result).text for name in ("quiet", "pump", "agentout")]
    return envelopes, result.provenance.exit_status


def assert_replay_equals_live(folder, companion, *args, **options):
    with recorded(companion, *args, **options) as made:
        replayed = load_fixture(saved(made, folder)).run.replay()
    assert seen_by_a_caller(replayed) == seen_by_a_caller(run(companion, *args, **options))


@settings(max_examples=25)
@given(text=scripts, max_items=st.integers(1, 3), encoding=st.sampled_from(["utf-8", "utf-16-le"]))
def test_a_replay_equals_its_live_run(tmp_path_factory, text, max_items, encoding):
    options = {"max_items": max_items, "encoding": encoding}
    assert_replay_equals_live(tmp_path_factory.mktemp("case"), "lines", "sh", "-c", text, **options)


@settings(max_examples=10)
@given(texts=st.lists(scripts, max_size=3))
def test_a_tasks_replay_equals_its_live_run(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("task")
    write_companion(folder / "counter.py", COUNTER)
    assert_replay_equals_live(folder / "case", write_companion(folder / "task.py", STEPS), *texts)


@pytest.mark.parametrize(
    ("args", "options"),
    [
        (["lines", "no-such-program"], {}),
        (["lines", "true"], {"cwd": "no-such-directory"}),
        (["lines", "sh", "-c", "echo a; kill -9 $$"], {}),
        (["lines", "sleep", "60"], {"timeout": 0.05}),
        (["lines", "printf", "%02000d"], {"record_limit": 1024}),
        (["lines", "seq", "3"], {"filter": "Lines > `1`", "map": "Items"}),
        (["lines"], {"input": os.__file__, "max_items": 1}),
        (["lines"], {"input": os.__file__, "max_items": 1, "exit_code": 2}),
        (["demo", "unwanted"], {}),
    ],
)
def test_every_ending_replays_as_it_ran(tmp_path, args, options):
    assert_replay_equals_live(tmp_path, *args, **options)


def test_a_replay_takes_its_time_from_the_recording_and_ignores_the_environment(monkeypatch):
    with recorded("lines", "sh", "-c", "sleep 0.05; echo ordinary-words") as made:
        monkeypatch.setenv("PATH", "")
        monkeypatch.setenv("LATER_TOKEN", "ordinary-words")
        first, second = (Pin.of("quiet").fit(made.replay()).document for _ in range(2))
    assert first == second
    assert first["Execution"]["ElapsedMs"] >= 50
    assert first["Data"]["Items"] == ["ordinary-words"]


def test_steps_are_matched_by_name_and_arguments_in_any_order(tmp_path):
    made = two_step_run(tmp_path)
    a, b = made.recordings
    assert made._replace(recordings=[b, a]).replay().data["B"] == 3
    for recordings in ([a], [a, b._replace(args=("seq", "4"))]):
        with pytest.raises(FixtureError, match=r"The step b \['seq', '3'\] has no recording"):
            made._replace(recordings=recordings).replay()


def test_a_task_cannot_swallow_a_missing_recording(tmp_path):
    source = """
        class Swallow(Task):
            def body(self):
                try: self.step("c", "lines", "true")
                except Exception: pass
    """
    with pytest.raises(FixtureError, match="has no recording"):
        two_step_run(tmp_path, source=source).replay()


def test_a_step_with_no_command_does_not_spoil_the_next(tmp_path):
    source = """
        class Two(Task):
            def body(self):
                yield self.step("a", "lines").error
                yield self.step("b", "lines", "seq", 2).data
    """
    with recorded(write_companion(tmp_path / "two.py", source)) as made:
        error, data = load_fixture(saved(made, tmp_path / "case")).run.replay().data
    assert error["Code"] == "InvalidRequest"
    assert error["Message"].startswith("There is no command to run.")
    assert data["Lines"] == 2


def test_recording_runs_the_command_once_and_no_hook(tmp_path):
    companion = companion_with(
        tmp_path, "def on_record(self, record): open(__file__ + '.hook', 'w')"
    )
    with recorded(companion, "sh", "-c", "echo ran | tee -a log", cwd=tmp_path) as made:
        assert not (tmp_path / "subject.py.hook").exists()
        assert made.replay().execution["Records"] == 1
    assert (tmp_path / "log").read_text() == "ran\n"


def test_the_spool_has_no_name_and_only_its_owner_can_read_it():
    with spool_file() as file:
        status = os.fstat(file.fileno())
    assert (status.st_nlink, status.st_mode & 0o077) == (0, 0)


def test_past_its_limit_the_analysis_goes_on_and_the_recording_says_that_it_stops_short():
    with spool_file() as file:
        spool = Spool(file.fileno(), limit=100_000)
        made, result = record(Request("lines", ("seq", "100000")), spool)
        assert (spool.full, result.data["Lines"]) == (True, 100_000)
        assert os.fstat(file.fileno()).st_size <= 100_000
        assert made.replay().error["Code"] == "Cancelled"


def test_a_reader_follows_a_spool_that_is_still_growing():
    def wait():
        return bool(later) and writer.append(later.pop(0))

    later = [out(b"a"), out(b"b\n", 4), SUCCEEDED]
    with spool_file() as file:
        writer = Spool(file.fileno())
        writer.begin(LAUNCH, "utf-8")
        assert list(next(iter(Spool(file.fileno()))).events) == [Ending(How.CANCELLED)]
        assert bytes_of(next(iter(Spool(file.fileno(), wait)))) == b"ab\n"
