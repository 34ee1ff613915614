import os
import signal

import pytest

from engine.envelope.pin import Pin
from engine.errors import FixtureError
from engine.replay.check import check_fixture
from engine.replay.fixture import load_fixture
from engine.replay.recording import Events, Recording
from engine.replay.saving import rehearse_save, save_fixture
from tests.engine.replay.made_runs import (
    COUNTER,
    QUIET,
    SUCCEEDED,
    TOKEN,
    files_in,
    out,
    recorded,
    run_of,
    saved,
    two_step_run,
)
from tests.support import write_companion

NEW = run_of("lines", b"new\n")


@pytest.fixture
def old(tmp_path):
    return saved(run_of("lines", b"old\n"), tmp_path / "case")


def test_one_expected_file_a_pin(tmp_path):
    path = saved(NEW, tmp_path / "a/b", QUIET, Pin.of("pump", 1024), QUIET)
    names = ["expected.pump.1024.json", "expected.quiet.4096.json", "fixture.json"]
    assert sorted(files_in(path)) == [*names, "recording.jsonl"]
    assert (path / names[1]).read_text().startswith('{\n  "SchemaVersion": 1,\n')


def test_no_path_environment_or_stdin_is_stored(tmp_path):
    (tmp_path / "input").write_text("typed-in\n")
    two_step_run(tmp_path)
    source = """
        class Paths(Task):
            def body(self):
                return self.step("count", "counter.py", "sh", "-c", "grep -c .", __file__).data
    """
    options = {"cwd": tmp_path, "stdin": tmp_path / "input", "env": {"COLOUR": "mauve"}}
    with recorded(write_companion(tmp_path / "paths.py", source), **options) as run:
        path = saved(run, tmp_path / "case")
    written = b"".join(files_in(path).values()).decode()
    assert [each for each in (str(tmp_path), "typed-in", "mauve") if each in written] == []
    assert load_fixture(path).run.replay().data == {"Numbers": 1, "Complete": True}


def test_the_expected_envelope_is_made_from_the_redacted_output(tmp_path):
    result = save_fixture(run_of("lines", TOKEN.encode()), tmp_path / "case", [QUIET])
    assert result.result.execution["StdoutBytes"] == len("[REDACTED]")
    assert result.redaction == "Redacted secrets in 1 output line."
    assert check_fixture(result.path).passed


def test_a_rehearsal_tells_the_sizes_and_writes_nothing(tmp_path):
    rehearsal = rehearse_save(NEW, tmp_path / "case", [QUIET])
    assert (list(tmp_path.iterdir()), rehearsal.redaction) == ([], None)
    written = files_in(saved(NEW, tmp_path / "case"))
    assert rehearsal.sizes == {name: len(content) for name, content in written.items()}


def test_a_fixture_is_replaced_only_by_force(old):
    with pytest.raises(FixtureError, match="--force"):
        save_fixture(NEW, old, [QUIET])
    assert load_fixture(old).run.replay().data["Items"] == ["old"]


@pytest.mark.parametrize("destination", [".", "notes.txt", "notes.txt/case"])
def test_force_replaces_nothing_but_a_fixture(tmp_path, destination):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FixtureError, match=r"is not a fixture|Cannot write"):
        save_fixture(NEW, tmp_path / destination, [QUIET], force=True)
    assert files_in(tmp_path) == {"notes.txt": b"mine"}


def test_force_drops_our_stale_files_and_keeps_the_authors(tmp_path):
    path = saved(two_step_run(tmp_path), tmp_path / "case", Pin.of("pump"))
    counter = write_companion(path / "counter.py", COUNTER)
    save_fixture(run_of(counter, b"1\n"), path, [QUIET], force=True)
    names = ["counter.py", "expected.quiet.4096.json", "fixture.json", "recording.jsonl"]
    assert sorted(files_in(path)) == names
    assert check_fixture(path).passed


def test_a_link_in_a_fixture_is_not_written_through(tmp_path, old):
    (tmp_path / "outside").write_text("mine")
    (old / "recording.jsonl").unlink()
    (old / "recording.jsonl").symlink_to(tmp_path / "outside")
    save_fixture(NEW, old, [QUIET], force=True)
    assert (tmp_path / "outside").read_text() == "mine"


def test_a_steps_name_is_no_file_name(tmp_path):
    source = 'class Up(Task):\n    def body(self): self.step("../../up", "lines", "true")'
    with recorded(write_companion(tmp_path / "up.py", source)) as run:
        saved(run, tmp_path / "a/case")
    names = ["expected.quiet.4096.json", "fixture.json", "recording.1.jsonl"]
    assert sorted(files_in(tmp_path)) == [*(f"a/case/{name}" for name in names), "up.py"]


def test_an_interrupt_while_writing_leaves_the_old_fixture_whole(tmp_path, old):
    def events():
        yield out(b"new\n")
        if list(tmp_path.glob("*/recording.jsonl")) != [old / "recording.jsonl"]:
            raise KeyboardInterrupt
        yield SUCCEEDED

    before = files_in(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        save_fixture(NEW._replace(recordings=[Recording(Events(events))]), old, [QUIET], force=True)
    assert (files_in(tmp_path), list(tmp_path.iterdir())) == (before, [old])


@pytest.mark.parametrize("failing", [1, 2])
def test_a_rename_that_fails_leaves_the_old_fixture_whole(tmp_path, old, monkeypatch, failing):
    before, rename, calls = files_in(tmp_path), os.rename, []

    def flaky(source, destination):
        calls.append(source)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")
        rename(source, destination)

    monkeypatch.setattr(os, "rename", flaky)
    with pytest.raises(FixtureError, match="No space left"):
        save_fixture(NEW, old, [QUIET], force=True)
    assert files_in(tmp_path) == before


def test_an_interrupt_between_the_renames_waits_for_the_second(tmp_path, old, monkeypatch):
    rename = os.rename

    def interrupted(source, destination):
        rename(source, destination)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_fixture(NEW, old, [QUIET], force=True)
    assert list(tmp_path.iterdir()) == [old]
    assert load_fixture(old).run.replay().data["Items"] == ["new"]


@pytest.mark.parametrize(
    ("run", "pins", "cause"),
    [
        (run_of("no-such-companion"), [QUIET], "No companion is named"),
        (run_of("lines", map=len), [QUIET], "holds no code"),
        (NEW._replace(recordings=[]), [QUIET], "has no recording"),
        (NEW, [], "at least one format"),
    ],
)
def test_what_cannot_be_saved_leaves_nothing_behind(tmp_path, run, pins, cause):
    with pytest.raises(FixtureError, match=cause):
        save_fixture(run, tmp_path / "new/folder/case", pins)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["loop/case", "nul\0", "x" * 300])
def test_an_impossible_destination_is_named(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(FixtureError, match="Cannot write"):
        save_fixture(NEW, tmp_path / name, [QUIET])
