import os
import shutil
import subprocess
import tarfile
import time
import zlib
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder

from engine.execution.request import Request
from engine.recording import store
from engine.recording.kept_run import find_run, list_runs
from engine.recording.recorder import Recorder
from engine.recording.store import current_store
from engine.result.errors import InvalidRequest
from engine.result.result import Result
from tests.kept_runs import PIN, files_under, keep, lines_of, numbered
from tests.runs import out

DAY = 86_400


def ids():
    return [run.id for run in list_runs(current_store())]


def folder_of(run):
    return next(Path(run.place.path).glob(f"*-{run.id}*"))


def name_at(seconds_ago, run_id="a2aaa", size=1):
    return f"{int((time.time() - seconds_ago) * 1000):013}-{run_id}-{size}"


@pytest.fixture
def outside(tmp_path):
    """A folder that nothing in a store may change."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "facts").write_text("precious")
    yield folder
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("facts", "precious")]


def test_runs_are_in_the_state_folder_listed_by_project(project, monkeypatch, tmp_path):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    inside = keep()
    assert inside.place.home == os.path.join(os.environ["XDG_STATE_HOME"], "workbench")
    monkeypatch.chdir(tmp_path)
    outside = keep()
    assert ids() == [outside.id] and find_run(current_store(), inside.id).name == inside.name
    monkeypatch.chdir(project)
    assert ids() == [inside.id] == [find_run(current_store(), "last").id]
    assert current_store().clear() == (1, 0) and find_run(current_store(), outside.id)
    assert sorted(os.listdir(project)) == ["src", "workbench.toml"]
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "elsewhere"))
    assert keep().place.home == str(tmp_path / "elsewhere")


@pytest.mark.needs("git")
def test_git_sees_nothing_whatever_the_repository_brought(sandbox, project):
    subprocess.run(["git", "init", "-q"], check=True)
    (project / ".workbench/runs").mkdir(parents=True)
    (project / ".workbench/runs/.gitignore").write_text("!*\n")
    keep(numbered(1))
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b"?? workbench.toml\n"


def test_only_the_owner_can_read_it(sandbox, project):
    (project / ".workbench/runs").mkdir(0o755, parents=True)
    keep(numbered(1))
    paths = [project / ".workbench", *(project / ".workbench").rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_a_home_that_holds_other_things_is_left_as_it_is(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path))
    keep()
    assert current_store().clear() == (1, 0)
    assert sorted(os.listdir(tmp_path)) == ["notes.txt", "runs"]
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_a_folder_that_cannot_be_made_costs_only_the_id(sandbox, project):
    (project / ".workbench").touch()
    assert keep(numbered(1)) is None
    with pytest.raises(InvalidRequest, match=r"Cannot use .*WORKBENCH_HOME"):
        ids()


def test_a_newer_format_is_neither_read_nor_changed(sandbox, project):
    keep()
    (project / ".workbench/runs/format").write_text("3\n")
    before = files_under(project)
    assert keep() is None
    for action in (ids, current_store().clear):
        with pytest.raises(InvalidRequest, match=r"format 3.*Upgrade"):
            action()
    assert files_under(project) == before


def test_the_oldest_go_first_past_the_number(monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 3)
    made = [keep().id for _ in range(5)]
    assert ids() == made[:1:-1]
    with pytest.raises(InvalidRequest, match=f"no run '{made[0]}'.*expired"):
        find_run(current_store(), made[0])


def test_the_oldest_go_first_past_the_size(monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 250_000)
    made = [keep(out(os.urandom(100_000))).id for _ in range(4)]
    assert ids() == made[:1:-1]


def test_a_run_goes_after_fourteen_days():
    old, young = keep(), keep()
    for run, days in (old, 14.1), (young, 13.9):
        folder_of(run).rename(Path(run.place.path, name_at(days * DAY, run.id)))
    assert ids() == [young.id]
    keep()
    assert not list(Path(old.place.path).glob(f"*{old.id}*")) and folder_of(young)


def test_a_run_that_goes_on_is_spared(monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 2)
    recorder = Recorder(current_store(), Request("lines"), PIN)
    last = [keep().id for _ in range(3)][-1]
    running = recorder.id
    recorder.finish(b"", 0)
    assert ids() == [last, running]


def test_runs_that_are_all_killed_stay_within_the_limits(monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 2)
    for _ in range(8):
        if (pid := os.fork()) == 0:
            try:
                Recorder(current_store(), Request("lines"), PIN).conclude(Result())
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
    assert len(ids()) <= 4
    current_store().tidy()
    assert [run.state for run in list_runs(current_store())] == ["killed"] * 2


def test_a_run_from_the_future_is_not_the_last():
    forged = keep()
    folder_of(forged).rename(Path(forged.place.path, name_at(-999 * DAY, forged.id)))
    assert keep().id == find_run(current_store(), "LAST").id


@pytest.mark.parametrize("link", [".workbench", ".workbench/runs"])
def test_a_link_in_place_of_the_store_is_not_followed(sandbox, project, outside, link):
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(outside)
    assert keep() is None
    with pytest.raises(InvalidRequest, match="link"):
        current_store().clear()


def test_links_within_the_store_are_not_followed(sandbox, project, outside):
    linked, hard = keep(), keep()
    runs = project / ".workbench/runs"
    (runs / name_at(99 * DAY)).symlink_to(outside)
    (runs / name_at(0, "b2bbb")).symlink_to(outside)
    for path in (runs / ".gitignore", runs / "format", folder_of(linked) / "facts"):
        path.unlink()
        path.symlink_to(outside / "facts")
    (folder_of(hard) / "facts").unlink()
    (folder_of(hard) / "facts").hardlink_to(outside / "facts")
    linked.note_asked("show")
    hard.note_asked("show")
    assert [keep().id] == ids()
    assert current_store().clear()[1] == 0


@pytest.mark.parametrize("wanted", ["../../outside", "/etc", "", "a2aaa", "\0", "format"])
def test_an_id_is_never_a_path(project, wanted):
    keep()
    with pytest.raises(InvalidRequest, match="There is no run"):
        find_run(current_store(), wanted)


@pytest.mark.parametrize("file", ["facts", "answer", "output.0"])
@pytest.mark.parametrize("kind", ["empty", "noise", "bomb", "nested", "pipe", "folder"])
def test_a_forged_file_is_read_quickly_and_without_an_error(file, kind):
    path = folder_of(keep(numbered(3))) / file
    path.unlink()
    if kind in ("pipe", "folder"):
        (os.mkfifo if kind == "pipe" else os.mkdir)(path)
    elif kind == "noise":
        path.write_bytes(b"\x80\x04cos\nsystem\n" * 9)
    else:
        data = {"empty": b"", "bomb": b"x" * (20 << 20), "nested": b"[" * 60_000}[kind]
        path.write_bytes(bytes(255 - byte for byte in zlib.compress(data, 1)))
    runs = list_runs(current_store())
    assert len(runs) == (file != "facts")
    for run in runs:
        assert len(run.answer() or "") <= 2**20
        assert len(lines_of(run)) == (0 if file == "output.0" else 3)


def test_many_runs_at_once_are_all_kept_within_the_limit(monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 30)
    children = []
    for child in range(6):
        if (pid := os.fork()) == 0:
            try:
                for _ in range(5):
                    assert keep(numbered(50, child * 100))
                os._exit(0)
            finally:
                os._exit(1)
        children.append(pid)
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * 6
    runs = list_runs(current_store())
    assert len({run.id for run in runs}) == 30
    firsts = sorted(lines_of(run)[1] for run in runs if len(lines_of(run)) == 50)
    assert firsts == [b"line %d" % (child * 100) for child in range(6) for _ in range(5)]


def test_a_copy_of_the_store_can_be_read(sandbox, project, tmp_path, monkeypatch):
    run = keep(numbered(2))
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "moved"))
    assert len(lines_of(find_run(current_store(), run.id))) == 2


def test_a_run_that_outlasts_many_later_ones_stays(monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 3)
    recorder = Recorder(current_store(), Request("lines"), PIN)
    for _ in range(4):
        keep()
    time.sleep(0.002)  # times are in milliseconds
    recorder.finish(b"", 0)
    assert [keep().id, recorder.id] == ids()[::2]


def test_one_project_does_not_push_out_the_runs_of_another(project, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_RUNS", 2)
    first = keep()
    monkeypatch.chdir(tmp_path)
    made = [keep().id for _ in range(4)]
    assert ids() == made[:1:-1] and find_run(current_store(), first.id)


def test_both_places_are_read(project, tmp_path, monkeypatch):
    outside = keep()
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(project / "workbench.toml"))
        inside = keep()
    assert inside.place.home == str(project / ".workbench")
    assert sorted(ids()) == sorted([inside.id, outside.id])
    assert current_store().clear() == (2, 0)


@pytest.mark.needs("git")
@pytest.mark.parametrize("place", ["project", "sandbox"])
def test_an_id_works_from_a_nested_repository_and_a_worktree(place, request, monkeypatch):
    root = request.getfixturevalue(place)
    script = (
        "git init -q; git init -q vendor/lib; git -c user.name=a -c user.email=a@b commit -q "
        "--allow-empty -m a; git worktree add -q ../tree"
    )
    subprocess.run(["sh", "-ec", script], check=True)
    for typed_in in (root / "vendor/lib", root.parent / "tree"):
        for there, here in (typed_in, root), (root, typed_in):
            monkeypatch.chdir(there)
            run = keep(numbered(1))
            monkeypatch.chdir(here)
            assert lines_of(find_run(current_store(), run.id)) == {1: b"line 1"}
            assert run.id not in ids()


def test_no_kept_run_is_in_the_projects_sdist(project, tmp_path):
    (project / "pyproject.toml").write_text('[project]\nname = "shop"\nversion = "1"\n')
    keep(numbered(1))
    [sdist] = SdistBuilder(str(project)).build(directory=str(tmp_path / "dist"))
    with tarfile.open(sdist) as archive:
        names = {os.path.basename(name) for name in archive.getnames()}
    assert names == {"PKG-INFO", "pyproject.toml", "workbench.toml"}
