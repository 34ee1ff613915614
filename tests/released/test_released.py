"""What users made with each release still works. The folders beside this file are never updated."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from engine.recording.kept_run import list_runs
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from tests.support import envelope, workbench

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


# These were read from JSON lines of our own, and are read from the tool's report beside them.
READ_ANOTHER_WAY = ["jest-failing", "vitest-failing", "pytest-causes", "pytest-failing"]


def test_its_fixtures_pass_check(release):
    changed = (*READ_ANOTHER_WAY, "own-names")
    fixtures = [path for path in release.glob("fixtures/*") if path.name not in changed]
    report = envelope("check", *fixtures, "--json")
    assert report["data"]["passed"] == len(fixtures) > 0, report


@pytest.mark.parametrize("name", READ_ANOTHER_WAY)
def test_a_fixture_that_is_read_another_way_keeps_its_counts(name):
    fixture = Path(__file__).parent / "0.2.0/fixtures" / name
    stored = json.loads((fixture / "expected.quiet.4096.json").read_bytes())["Data"]
    replayed = envelope("replay", fixture, "--format", "quiet")["Data"]
    counts = [field for field, value in stored.items() if isinstance(value, int)]
    assert len(counts) >= 3 and all(replayed[field] == stored[field] for field in counts)


def test_an_attribute_that_has_a_name_of_ours_is_refused_by_that_name():
    assert b"OwnNames.long_records" in workbench("check", RELEASES[0] / "fixtures/own-names").stdout


def test_the_program_of_the_first_release_runs():
    release = RELEASES[0]
    ran = subprocess.run([sys.executable, "-P", release / "program.py"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_the_transform_of_the_first_release_runs():
    keys = f"{RELEASES[0]}/companions/several.py:Keys"
    assert b'"Data":["a","b"]' in workbench("transform", keys, input=b'{"b":1,"a":2}').stdout


def restore(stored, home):
    """Put kept runs in a store, as if they had just been made: they would have expired."""
    runs = shutil.copytree(stored, home / "runs")
    for folder in list(runs.glob("*-*")):
        os.utime(folder)
        folder.rename(runs / f"{time.time_ns() // 10**6}-{folder.name.partition('-')[2]}")


def test_a_run_kept_in_format_1_still_opens():
    restore(Path(__file__).with_name("kept-run-format-1"), Path(os.environ["WORKBENCH_HOME"]))
    [listed] = envelope("runs", "--json")["data"]["runs"]
    expected = {"id": "e6vk8", "exit_code": 2, "bytes_in": 3916, "asked_more": True}
    assert listed | expected == listed and listed["command"].startswith("sh -c 'seq 1000;")
    shown = workbench("show", "e6vk8", "--lines", "1000-").stdout.decode()
    assert shown.endswith("\n1000: 1000\n1001: error: café is closed\n")
    assert workbench("show", "last", "--answer").stdout.startswith(b"[wb] exit 2. 1,001 lines")
    execution = envelope("replay", "last", "--format", "quiet")["Execution"]
    assert (execution["StdoutBytes"], execution["StderrBytes"]) == (3893, 23)


def test_the_runs_that_0_2_0_kept_in_a_project_still_open(tmp_path, monkeypatch):
    monkeypatch.delenv("WORKBENCH_HOME")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workbench.toml").touch()
    restore(Path(__file__).parent / "0.2.0/kept-runs", tmp_path / ".workbench")
    runs = {run.companion: run for run in list_runs(current_store())}
    assert not any(run.is_damaged() for run in runs.values())
    assert list(runs["log"].lines()) == [(1, "hello")] and runs["log"].answer() == "hello\n"
    assert len(list(runs["pytest"].lines())) == 616
    counts = {
        "pytest": {"Failed": 40, "Passed": 1},
        "cc": {"ErrorCount": 1, "WarningCount": 60},
        "git-status": {"Untracked": 4},
    }
    for name, expected in counts.items():
        assert expected.items() <= replayable(runs[name]).run.replay().data.items()
    command = ["pytest", "-p", "no:cacheprovider"]
    call = {"through": "exec", "command": command, "changes_form": True}
    assert replayable(runs["pytest"]).run.call == call | {"format": "answer", "run_id": "f7p6z"}
