import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from engine.recording.kept_run import list_runs
from engine.recording.store import current_store
from tests.kept_runs import keep, numbered
from tests.runs import cli, out, sh
from tests.support import WORKBENCH, envelope, wait_for, workbench, write_companion


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "workbench.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WORKBENCH_HOME")


def text(*words):
    finished = workbench(*words)
    assert (finished.returncode, finished.stderr) == (0, b"")
    return finished.stdout.decode()


def test_run_keeps_only_when_asked():
    assert "Run" not in cli("run", "lines", "--", "true")[1] and not os.path.exists(".workbench")
    Path("workbench.toml").write_text("keep = true")
    assert "Run" not in cli("run", "lines", "--no-keep", "--", "true")[1]
    kept = cli("run", "lines", "--", "true", format="agentout")[1]
    assert [run.id for run in list_runs(current_store())] == [kept["run"]]


def test_what_was_cut_is_shown_replayed_and_saved_without_running_again():
    finished = workbench("run", "lines", "--keep", "--", *sh("echo >> starts; seq 100; exit 3"))
    run_id = json.loads(finished.stdout)["Run"]
    assert text("show", "last", "--answer") == finished.stdout.decode()
    again = workbench("replay", run_id)
    assert (again.returncode, again.stdout) == (3, finished.stdout)
    assert envelope("runs", "--json")["data"]["runs"][0]["asked_more"] is False

    assert text("show", run_id, "--grep", "-?^50$", "-C", "1").endswith("49: 49\n50: 50\n51: 51\n")
    [listed] = envelope("runs", "--json")["data"]["runs"]
    expected = {"id": run_id, "exit_code": 3, "companion": "lines", "asked_more": True}
    assert listed | expected | {"bytes_in": 292, "bytes_out": len(finished.stdout)} == listed

    assert "Saved" in text("record", "--from", run_id, "--out", "fixtures/seq")
    assert json.loads(Path("fixtures/seq/fixture.json").read_text())["folder"] == "."
    assert "1 passed" in text("check")
    assert Path("starts").read_text() == "\n"


@pytest.mark.parametrize("command", [["exec"], ["run", "lines", "--keep"]])
def test_a_secret_of_the_environment_is_not_kept(command):
    secret = "correct" + "-horse-battery"
    workbench(*command, "--", "echo", secret, env={"DEPLOY_TOKEN": secret})
    assert "echo [REDACTED]" in text("runs") and "1: [REDACTED]" in text("show", "last")


def test_skip_and_companion_work_for_runs_and_fixtures():
    keep(out(b"".join(b'{"n": %d}\n' % n for n in range(9))))
    text("record", "--from", "last", "--out", "fixture")
    for subject in ("last", "fixture"):
        data = envelope("replay", subject, "--companion", "jsonl", "--skip", "7")["Data"]
        assert data["Items"] == [{"n": 7}, {"n": 8}]


def test_the_list_the_sums_and_clearing():
    first, second = keep(numbered(2), args=("a\x1b[2J\n",)), keep(numbered(3))
    rows = text("runs").splitlines()
    assert [row.split()[0] for row in rows] == ["RUN", second.id, first.id]
    assert rows[2].endswith("'a\\x1b[2J\\n'")
    [tally] = envelope("runs", "--stats", "--json")["data"]["companions"]
    assert (tally["companion"], tally["runs"], tally["bytes_in"]) == ("lines", 2, 35)
    assert text("runs", "--clear").startswith("Removed 2 runs")
    assert list_runs(current_store()) == []


@pytest.mark.parametrize("command", [["show"], ["replay"], ["record", "--out", "x", "--from"]])
def test_an_unknown_run_is_named(command):
    finished = workbench(*command, "k3f9a")
    assert finished.returncode == 2 and b"There is no run 'k3f9a'" in finished.stderr


def test_a_run_can_be_read_while_it_goes_on_and_after_a_kill():
    words = ["run", "lines", "--keep", "--", *sh("echo arrived; read line")]
    process = subprocess.Popen(
        [*WORKBENCH, *words[:3], "--stdin", "-", *words[3:]],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )
    with process:
        wait_for(lambda: any(run.bytes_in for run in list_runs(current_store())))
        assert text("show", "last").endswith("is still running. 1 line so far.\n1: arrived\n")
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: list_runs(current_store())[0].state == "killed")
    assert "was killed" in (page := text("show", "last")) and page.endswith("1: arrived\n")
    assert envelope("replay", "last")["Data"]["Lines"] is None


def test_a_lost_companion_still_has_its_run_and_answer():
    source = "import os\nclass Dies(Companion):\n    def on_record(self, record): os._exit(9)"
    finished = workbench("run", write_companion(Path("dies.py"), source), "--keep", "--", "echo")
    [run] = list_runs(current_store())
    assert json.loads(finished.stdout)["Run"] == run.id
    assert run.answer() == finished.stdout.decode() and run.failure and run.bytes_in == 1


def test_a_disk_that_fills_changes_neither_the_answer_nor_the_status():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = ["--", *sh("seq 20000; exit 4")]
    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    status, kept = cli("run", "lines", "--keep", *command, preexec_fn=limit_files, env=env)
    _, plain = cli("run", "lines", *command)
    assert status == 4 and kept | {"Execution": 0} == plain | {"Execution": 0}
    assert list_runs(current_store()) == []
