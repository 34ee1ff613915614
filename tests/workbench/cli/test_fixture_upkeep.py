"""`rerecord`, `pin`, `relink` and `check --markdown`, as an author runs them."""

import json
import shutil
from pathlib import Path

import pytest

from engine.envelope.formats import Pin
from engine.execution.events import STDOUT, Chunk, Ending, How
from engine.execution.request import Request
from engine.fixtures.check import check_fixture
from engine.fixtures.fixture import load_fixture
from engine.fixtures.saving import save_fixture
from engine.recording.recording import RecordedRun, Recording
from tests.engine.made_runs import COUNTER, QUIET, TOKEN, files_in, recorded, run_of, saved
from tests.support import workbench, write_companion

CASE, PUMP = Path("fixtures/case"), Pin.of("pump", 1024)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A fixture of a command that reads src/numbers, which has since gained a line."""
    (tmp_path / "project/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("workbench.toml").touch()
    write_companion(Path("counter.py"), COUNTER)
    Path("src/numbers").write_text("1\n")
    with recorded("counter.py", "sh", "-c", "touch ran; cat numbers", cwd="src") as run:
        save_fixture(run, CASE, [PUMP, QUIET], note="One line.")
    Path("src/ran").unlink()
    Path("src/numbers").write_text("1\n2\n")


def manifest():
    return json.loads((CASE / "fixture.json").read_text())


def test_the_manifest_holds_the_note_and_the_folder():
    assert [manifest()[key] for key in ("format", "note", "folder")] == [3, "One line.", "src"]


@pytest.mark.parametrize(("answer", "status"), [(b"\n", 1), (b"", 2)])
def test_rerecord_shows_the_command_and_runs_nothing_without_a_yes(answer, status):
    finished = workbench("rerecord", "fixtures", "--update", input=answer)
    assert b"workbench run counter.py -- sh -c 'touch ran; cat numbers'" in finished.stdout
    assert (finished.returncode, Path("src/ran").exists()) == (status, False)


def test_rerecord_shows_what_differs_and_saves_nothing():
    before = files_in(CASE)
    finished = workbench("rerecord", "fixtures", input=b"Y\r\n")
    assert "Data.Numbers: 1 → 2" in finished.stdout.decode()
    assert b"ElapsedMs" not in finished.stdout
    assert (finished.returncode, files_in(CASE)) == (1, before)


def test_rerecord_updates_from_any_folder_of_a_project_that_moved(tmp_path, monkeypatch):
    before = manifest()
    monkeypatch.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    assert workbench("rerecord", "case", "--yes", "--update", cwd="fixtures").returncode == 0
    assert load_fixture(CASE).run.replay().data["Numbers"] == 2
    assert manifest() == before and check_fixture(CASE).passed


def test_rerecord_skips_what_cannot_run_as_it_did_and_goes_on():
    saved(run_of("lines", args=("touch", "leak", TOKEN)), Path("fixtures/a-secret"))
    saved(run_of("lines", b"kept\n", args=("no-such-program",)), Path("fixtures/b-absent"))
    saved(run_of("lines", args=("touch", "leak"), input="saved.txt"), Path("fixtures/c-input"))
    before = files_in(Path("fixtures/b-absent"))
    finished = workbench("rerecord", "fixtures", "--yes", "--update")
    assert finished.returncode == 1
    assert finished.stdout.endswith(b"4 fixtures: 1 updated, 3 skipped.\n")
    assert files_in(Path("fixtures/b-absent")) == before and not Path("leak").exists()


def test_rerecord_in_a_second_checkout_looks_past_its_path_and_no_further(tmp_path, monkeypatch):
    command = ["sh", "-c", 'pwd -P; echo "$(pwd -P)/$(cat name):1: bad"']
    Path("name").write_text("src/a.c")
    workbench("record", "lines", "--out", "paths", "--", *command)
    monkeypatch.chdir(shutil.copytree(tmp_path / "project", tmp_path / "a longer name"))
    assert workbench("rerecord", "paths", "--yes").stdout.endswith(b"1 unchanged.\n")
    Path("name").write_text("a.c")
    assert workbench("rerecord", "paths", "--yes").stdout.count(b"project/a.c:1: bad") == 1


def test_rerecord_stops_a_server_as_it_was_stopped_and_anything_at_the_timeout():
    server = ("sh", "-c", "echo listening; sleep 600")
    events = [Chunk(STDOUT, b"listening\n"), Ending(How.CANCELLED, signal=15)]
    saved(RecordedRun(Request("lines", server), [Recording(events)]), Path("server"))
    saved(run_of("lines", b"listening\n", args=server), Path("ended"))
    assert workbench("rerecord", "server", "--yes").stdout.endswith(b"1 unchanged.\n")
    finished = workbench("rerecord", "ended", "--yes", "--timeout", "0.2")
    assert finished.returncode == 1 and b"Timeout" in finished.stdout


def test_record_with_force_keeps_the_pins_in_their_order_and_takes_a_note():
    workbench("record", "lines", "--out", CASE, "--force", "--note", "New.", "--", "true")
    fixture = load_fixture(CASE)
    assert (fixture.pins, fixture.note) == ((PUMP, QUIET), "New.")


def test_a_shell_in_a_replaced_fixture_is_not_left_in_a_deleted_folder(monkeypatch):
    monkeypatch.chdir(CASE)
    assert (
        workbench("record", "lines", "--out", ".", "--force", "--", "echo", "new").returncode == 0
    )
    assert check_fixture(Path()).passed and load_fixture(Path()).run.request.args == ("echo", "new")


def test_check_in_a_subfolder_finds_the_projects_fixtures():
    finished = workbench("check", cwd="src")
    assert finished.returncode == 0 and b"1 fixture" in finished.stdout


def test_pin_adds_and_removes():
    added = workbench("pin", CASE, "Agentout:2,048")
    assert added.stdout == b"fixtures/case now expects agentout at 2,048 bytes.\n"
    assert workbench("pin", CASE, "pump", "--remove").returncode == 0
    assert load_fixture(CASE).pins == (QUIET, Pin.of("agentout", 2048))


def test_the_advice_for_a_companion_that_moved_works():
    shutil.move("counter.py", "src")
    advice = workbench("check").stdout.decode().partition("If it moved: workbench ")[2]
    assert workbench(*advice.replace("NEW_PATH", "src/counter.py").split()[:3]).returncode == 0
    assert check_fixture(CASE).passed


def test_check_as_markdown():
    write_companion(Path("counter.py"), COUNTER.replace("+= 1", "+= 3"))
    finished = workbench("check", "--markdown")
    assert finished.returncode == 1
    assert b"#### Failed `fixtures/case`\n\n```diff\n# Note: One line.\n" in finished.stdout
    assert b"- Data.Numbers: 1\n+ Data.Numbers: 3\n" in finished.stdout
