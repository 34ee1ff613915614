import errno
import os
import shutil
import time
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Block, system
from engine.execution.context import Context
from engine.execution.events import Chunk, Ending, How, Launch, Output
from engine.execution.request import Options, Request
from engine.execution.runner import execute
from engine.fixtures.fixture import load_fixture
from engine.fixtures.saving import save_fixture
from engine.recording import kept_run
from engine.recording.kept_run import FINISHED, RUNNING, earlier_runs, find_run, list_runs
from engine.recording.recorder import Recorder
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from engine.result.result import Result
from tests.kept_runs import PIN, files_under, keep, lines_of, numbered, unpacked
from tests.runs import EXITED, err, out
from tests.support import write_companion
from workbench.reports.runs_report import runs_text

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
PASSWORD = "correct" + "-horse-battery"


def live(events):
    """Keep a run whose events come from a generator that is given the recorder."""
    request = Request("lines", ("make",))
    recorder = Recorder(current_store(), request, PIN)
    result = execute(request, recorder.attach(Context(lambda _: Output(events(recorder), "utf-8"))))
    run_id = recorder.conclude(result)
    recorder.finish(b"answer\n", 0)
    return result, run_id


def test_a_run_says_what_was_run_and_told():
    run = keep(out(b"a\n"), err(b"b\n"), args=("make", "a b"), ending=Ending(How.EXITED, 2))
    assert (run.state, run.command, run.companion) == (FINISHED, "make 'a b'", "lines")
    assert (run.exit_code, run.bytes_in, run.bytes_out) == (2, 4, len(run.answer()))
    assert '"ExitCode":2' in run.answer()
    assert (run.failure, run.asked) == ("", ())


def test_lines_are_numbered_as_they_are_completed():
    run = keep(out(b"\xef\xbb\xbfone, "), err(b"two\nfive"), out(b"slowly\nthree\nfour"))
    assert list(lines_of(run).values()) == [b"two", b"one, slowly", b"three", b"four", b"five"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["stdout", "stderr"]), st.text("ab\n", max_size=6))))
def test_the_lines_are_those_that_the_engine_numbers(pieces):
    chunks = [Chunk(stream, text.encode()) for stream, text in pieces if text]
    blocks = []
    source = lambda _: Output([*chunks, EXITED], "utf-8")  # noqa: E731
    execute(Request("lines", ("make",)), Context(source, on_output=blocks.append))
    expected = b"".join(block.data for block in blocks).split(b"\n")[:-1]
    assert lines_of(keep(*chunks)) == dict(enumerate(expected, 1))


def test_another_encoding_is_kept_as_text():
    run = keep(out("é\nè\n".encode("utf-16")), encoding="utf-16")
    assert list(lines_of(run).values()) == ["é".encode(), "è".encode()]


def test_where_the_form_is_changed_the_output_is_what_people_read(tmp_path):
    source = """
        class Machine(Companion):
            changes_form = True
            def on_record(self, record):
                self.for_people(record.json["text"])
    """
    companion = write_companion(tmp_path / "machine.py", source)
    run = keep(out(b'{"text": "a\\nb"}\n'), err(b"warning\n"), companion=companion)
    assert list(lines_of(run).values()) == [b"a", b"b", b"warning"]


def test_a_companion_that_fails_is_marked(tmp_path):
    source = "class Broken(Companion):\n    def on_record(self, record): 1 / 0"
    run = keep(numbered(3), companion=write_companion(tmp_path / "broken.py", source))
    assert "ZeroDivisionError" in run.failure
    assert len(lines_of(run)) == 3


def test_what_has_arrived_can_be_read_while_the_command_is_silent():
    seen = []

    def events(recorder):
        yield out(b"first\n")
        run = find_run(current_store(), recorder.id)
        seen.append((run.state, run.bytes_in, run.answer(), lines_of(run)))
        yield EXITED

    live(events)
    assert seen == [(RUNNING, 6, None, {1: b"first"})]


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("test slow ... ", "test slow ... "),
        (f"token {TOKEN[:12]}", "token …"),
        (f"using {PASSWORD[:10]}", "using …"),
        ("postgres://ann:half", "…"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow", None),
    ],
)
def test_a_line_that_has_begun_is_shown_without_the_start_of_a_secret(printed, shown, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", PASSWORD)
    seen = []

    def events(recorder):
        yield out(printed.encode())
        seen.extend(lines_of(find_run(current_store(), recorder.id)).values())
        yield out(b"\n")
        yield EXITED

    _, run_id = live(events)
    assert seen == [shown.encode()] if shown else len(seen) == 1
    assert len(lines_of(find_run(current_store(), run_id))) == printed.count("\n") + 1


def test_the_first_process_can_conclude_a_run_whose_fork_was_lost():
    request = Request("lines", ("make",))
    recorder = Recorder(current_store(), request, PIN)

    def events():
        yield numbered(2)
        os._exit(0)

    if (pid := os.fork()) == 0:
        try:
            execute(request, recorder.attach(Context(lambda _: Output(events(), "utf-8"))))
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0
    run_id = recorder.conclude(Result("", "Failed", error={"Code": "ParserFailed"}))
    recorder.finish(b"lost\n", 125)
    run = find_run(current_store(), run_id)
    assert (run.answer(), run.exit_code, run.failure) == ("lost\n", 125, "ParserFailed")
    assert lines_of(run) == {1: b"line 1", 2: b"line 2"}


def test_no_secret_reaches_the_disk(project, sandbox, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", PASSWORD)
    source = f"""
        class Own(Companion):
            changes_form = True
            env = {{"OWN_TOKEN": "only-the-companion" + "-knows"}}
            def __init__(self, password: str = ""): pass
            def on_record(self, record):
                self.for_people(bytes.fromhex("{TOKEN.encode().hex()}").decode())
                raise ValueError(record.text)
    """
    keep(
        *(out(f"a {TOKEN[:9]}".encode()), out(f"{TOKEN[9:]}\n".encode()), err(PASSWORD.encode())),
        companion=write_companion(project / "own.py", source),
        args=("curl", "--token", "plainword", "only-the-companion-knows"),
        params={"password": "parameter"},
        program=("env", f"X={TOKEN}"),
        env={"PLAIN": "environment"},
        filter=f"A == '{TOKEN}'",
    )
    keep(out(f"{TOKEN}\n".encode("utf-16")), err(f"{TOKEN}\n".encode()), encoding="utf-16")
    keep(ending=Ending(How.NO_PROGRAM, message=f"No such program: {TOKEN}"))
    recorder = Recorder(current_store(), Request("lines"), PIN, typed=("echo", TOKEN))
    recorder.finish(b"", 0, failure=TOKEN)
    find_run(current_store(), "last").note_asked(f"show --grep {TOKEN}")

    runs = (path for path in files_under(project / ".workbench") if path.parent.name != "runs")
    stored = b"".join(map(unpacked, runs))
    assert b"curl" in stored and b"[REDACTED]" in stored
    for secret in (TOKEN[4:], PASSWORD, "plainword", "-knows", '"parameter"', "environment"):
        assert secret.encode() not in stored
    assert TOKEN.encode().decode("utf-16").encode() not in stored


def test_a_secret_that_only_the_data_shows_is_taken_out_when_the_run_ends(tmp_path):
    source = """
        class Table(Companion):
            def parse(self, capture):
                rows = [line.split(",") for line in capture.stdout.splitlines()]
                return [dict(zip(rows[0], row)) for row in rows[1:]]
    """
    printed = out(f"user,password\nann,{PASSWORD}\n".encode())
    run = keep(printed, companion=write_companion(tmp_path / "table.py", source))
    assert lines_of(run) == {1: b"user,password", 2: b"ann,[REDACTED]"}


def test_a_word_that_one_line_gives_as_a_password_stays_in_the_others():
    run = keep(out(b"POSTGRES_PASSWORD: postgres\nsrc/postgres.go:3: failed\n"))
    assert lines_of(run) == {1: b"POSTGRES_PASSWORD: [REDACTED]", 2: b"src/postgres.go:3: failed"}


def test_a_secret_that_the_companion_puts_beside_its_name_is_taken_out(tmp_path):
    source = """
        class Joined(Companion):
            def parse(self, capture):
                return "=".join(capture.stdout.split())
    """
    run = keep(out(b"PASSWORD\nletmein\n"), companion=write_companion(tmp_path / "j.py", source))
    assert lines_of(run) == {1: b"PASSWORD", 2: b"[REDACTED]"}


def test_grep_finds_nothing_even_of_what_cannot_be_compressed(project, sandbox):
    noise = bytes(range(11, 256))
    keep(out(b"needle" + noise + b"\n"), args=("needle", "\udcff"))
    assert not any(b"needle" in path.read_bytes() for path in files_under(project))


@pytest.mark.parametrize("room", range(6))
def test_a_full_disk_changes_no_result_and_leaves_no_half_run(room, monkeypatch):
    keep()
    write, left = system.write_all, iter(range(room))

    def write_until_full(descriptor, data):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(descriptor, data)

    monkeypatch.setattr(system, "write_all", write_until_full)
    result, run_id = live(lambda _: iter([numbered(2), numbered(1), EXITED]))
    assert (result.outcome, result.data["Lines"], run_id) == ("Success", 3, None)
    assert (
        len(os.listdir(current_store().places[0].path)) == 3
    )  # the first run, .gitignore and format


def delete_only_files(folder):
    for inner, _, names in os.walk(folder):
        for name in names:
            os.remove(os.path.join(inner, name))


@pytest.mark.parametrize("delete", [shutil.rmtree, delete_only_files])
def test_a_run_whose_command_deletes_the_store_has_no_id(delete):
    def events(_):
        yield numbered(1)
        delete(current_store().places[0].home)
        yield EXITED

    result, run_id = live(events)
    assert (result.outcome, run_id, list_runs(current_store())) == ("Success", None, [])


def test_past_the_limit_the_start_and_the_end_keep_their_numbers(monkeypatch):
    monkeypatch.setattr(kept_run, "RUN_LIMIT", 16_000)
    run = keep(*(numbered(10, start) for start in range(1, 5000, 10)))
    lines = lines_of(run)
    assert run.lacks_middle and {1, 700, 4400, 5000} <= lines.keys() and 2500 not in lines
    assert all(text == b"line %d" % number for number, text in lines.items())
    assert not keep(*(numbered(10, start) for start in range(1, 1500, 10))).lacks_middle


TABLE = """
    class Table(Companion):
        def __init__(self): self.rows = Preview()
        def on_record(self, record):
            user, password, number = record.text.split(",")
            self.rows.add({"user": user, "password": password, "number": int(number)})
        def parse(self, capture): return self.rows
"""


def recording(*events, typed=("make",), companion="log", **more):
    """A Recorder that has taken these events as `exec` does, and what it yielded."""
    recorder = Recorder(current_store(), Request(str(companion), typed), PIN, typed, **more)
    launch = Launch((), typed, typed, {}, Options(), 0)
    return recorder, list(recorder.record(launch, Output(events, "utf-8")))


def arrivals(events):
    """The lines in their order across both streams, and the Ending."""
    *chunks, ending = events
    runs = groupby(chunks, lambda chunk: chunk.stream)
    return [(stream, b"".join(chunk.data for chunk in run)) for stream, run in runs], ending


pieces = st.sampled_from(
    [b"a", b"\n", b"\r\n", b"\0", b"\xff", b"\xef\xbb\xbf", b" password=", TOKEN.encode()]
)


@settings(max_examples=40)
@given(
    st.lists(st.builds(Chunk, st.sampled_from(["stdout", "stderr"]), pieces, st.just(3))),
    st.sampled_from(
        [EXITED, Ending(How.EXITED, 2**32 - 1, 5, output_held=True, reports={"a": "b"})]
    ),
)
def test_the_spool_the_kept_run_and_its_fixture_hold_the_same(tmp_path_factory, chunks, ending):
    recorder, yielded = recording(*chunks, ending, call={"a": 1})
    recorder.finish(b"", 0, call={"b": ["\udcff"]})
    kept = replayable(find_run(current_store(), recorder.id)).run
    assert (kept.request, kept.call) == (
        recorder.run.request,
        {"b": ["\udcff"], "run_id": recorder.id},
    )
    saved = save_fixture(kept, tmp_path_factory.mktemp("case") / "f", [PIN])
    for run in (recorder.run, kept, load_fixture(saved.path).run):
        [held] = run.recordings
        assert arrivals(held.events) == arrivals(yielded)
    assert yielded[-1].redacted == any(b"[REDACTED]" in chunk.data for chunk in yielded[:-1])


@pytest.mark.parametrize("has_a_disk", [True, False])
def test_a_long_recording_can_be_read_again_and_in_a_fork(has_a_disk, monkeypatch):
    if not has_a_disk:
        monkeypatch.setattr("tempfile.tempdir", "/no/such/folder")
    recorder, yielded = recording(*(numbered(5000, n * 5000) for n in range(50)), EXITED)
    [held] = recorder.run.recordings
    if (pid := os.fork()) == 0:
        os._exit(list(held.events) != yielded)
    assert os.waitpid(pid, 0)[1] == 0 and list(held.events) == yielded and recorder.is_whole
    recorder.finish(b"", 0)


def test_the_unfinished_line_is_the_one_that_was_added_to_last():
    recorder = Recorder(None, Request("log"), PIN, ["make"])

    def events():
        for chunk, line in (out(b"a"), "a"), (err(b"Go on? "), "Go on? "), (err(b"\n"), "a"):
            yield chunk
            assert recorder.unfinished_line() == line
        yield EXITED

    assert list(recorder.record(Launch((), (), (), {}, Options(), 0), Output(events(), "utf-8")))
    assert (recorder.id, recorder.unfinished_line()) == (None, "")


def test_only_the_password_goes_and_the_replay_passes(tmp_path):
    table = write_companion(tmp_path / "table.py", TABLE)
    rows = ["ann,123456,91234567", "bob,654321,654321", *(f"u,pw-{n}x,1" for n in range(10, 50))]
    printed = out("".join(f"{row}\n" for row in rows).encode())
    expected = ["ann,[REDACTED],91234567", "bob,[REDACTED],654321", *["u,[REDACTED],1"] * 40]
    recorder, _ = recording(printed, EXITED, companion=table)
    assert recorder.hide(recorder.run.replay()) and not recorder.hide(recorder.run.replay())
    recorder.finish(b"", 0)
    for run in (keep(printed, companion=table), find_run(current_store(), recorder.id)):
        assert [text for _, text in run.lines()] == expected
        assert replayable(run).run.replay().data[0]["number"] == 91234567
    assert next(iter(recorder.run.recordings[0].events)).data.decode().split() == expected


def test_a_secret_goes_even_if_the_replay_is_changed_by_that(tmp_path):
    source = """
        class Columns(Companion):
            def parse(self, capture):
                return {"password": capture.stdout[:7], "user": capture.stdout[8:]}
    """
    run = keep(out(b"hunter2 ann"), companion=write_companion(tmp_path / "c.py", source))
    assert lines_of(run) == {1: b"[REDACTED] ann"}


def test_lines_for_people_that_come_after_the_end_are_shown_instead_of_the_raw_ones():
    recorder, yielded = recording(out(b'{"a":1}\n'), EXITED)
    assert lines_of(find_run(current_store(), recorder.id)) == {1: b'{"a":1}'}
    recorder.add_for_people([Block("stdout", f"one\n{TOKEN}\n".encode())])
    recorder.finish(b"", 0)
    run = find_run(current_store(), recorder.id)
    assert lines_of(run) == {1: b"one", 2: b"[REDACTED]"}
    assert list(replayable(run).run.recordings[0].events) == yielded


def test_earlier_runs_are_the_finished_ones_of_the_same_words_in_the_same_folder(monkeypatch):
    def finished(*typed, **more):
        time.sleep(0.002)  # times are in milliseconds
        recorder, _ = recording(out(b"a\n"), Ending(How.EXITED, 3), typed=typed)
        recorder.finish(b"", 3, **more)
        return recorder.id

    blob, readers = os.urandom(2_000_000), [("tsc", 1, 4), ("jest", 5, 9)]
    ids = [finished("make", TOKEN), finished("make", TOKEN, findings=blob, readers=readers)]
    finished("make")
    going, _ = recording(EXITED, typed=("make", TOKEN))
    opened = []
    read_run = kept_run._read_run
    monkeypatch.setattr(kept_run, "_read_run", lambda *args: opened.append(1) or read_run(*args))
    newer, older = earlier_runs(current_store(), ["make", TOKEN], os.curdir)
    assert ([older.id, newer.id], len(opened)) == (ids, 2)
    assert (newer.findings(), older.findings(), newer.readers) == (blob, None, tuple(readers))
    assert (newer.exit_code, list(newer.lines())) == (3, [(1, "a")])
    assert "tsc, jest" in runs_text([newer]) and "tsc 1-4, jest 5-9" in runs_text([newer])
    assert not list(earlier_runs(current_store(), ["make", TOKEN], os.pardir))
    going.finish(b"", 0)
