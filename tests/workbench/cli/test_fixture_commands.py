"""`record`, `replay`, `check`, `audit` and `shrink`, as an author runs them."""

import json
import os
import pty
import shlex
import signal
import subprocess

import pytest

from engine.execution.events import Ending, How
from engine.fixtures.fixture import load_fixture
from tests.engine.made_runs import COUNTER, TOKEN, bytes_of, edit_json, run_of, saved
from tests.support import WORKBENCH, envelope, wait_for, workbench, write_companion


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_companion(tmp_path / "counter.py", COUNTER)


@pytest.fixture
def case(tmp_path):
    return saved(run_of("counter.py", b"1\n2\n"), tmp_path / "fixtures/my case")


def plant(case, old, new):
    write_companion(case.parent.parent / "counter.py", COUNTER.replace(old, new))


def test_a_failed_run_is_recorded_once_and_replays_with_its_status(tmp_path):
    options = ["--budget", "2048", "--pin", "agentout:1024", "--namespace", "acme"]
    script = f"echo ran >> log; echo {TOKEN}; exit 3"
    recorded = workbench("record", "lines", "--out", "case", *options, "--", "sh", "-c", script)
    assert recorded.returncode == 0
    assert recorded.stdout.startswith(b"Saved case (")
    assert b"Redacted secrets in 1 output line, 1 argument." in recorded.stderr

    replayed = workbench("replay", "case", env={"PATH": ""})
    expected = json.loads((tmp_path / "case/expected.quiet.2048.json").read_text())
    assert (replayed.returncode, json.loads(replayed.stdout)) == (3, expected)
    other = envelope("replay", "case", "--format", "agentout", "--map", "Items")
    assert (other["schema"], other["data"]) == ("acme.lines/v1", ["[REDACTED]"])
    assert (tmp_path / "log").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["lines", "--out", "fixtures/my case"], b"Add --force"),
        (["lines", "--out", "new", "--pin", "pump:9000"], b"8,192"),
        (["linez", "--out", "new"], b"Did you mean lines?"),
    ],
)
def test_a_wrong_call_to_record_starts_nothing(tmp_path, case, words, cause):
    finished = workbench("record", *words, "--", "touch", "ran")
    assert (finished.returncode, cause in finished.stderr) == (2, True)
    assert sorted(os.listdir(tmp_path)) == ["counter.py", "fixtures"]


def test_a_cancelled_record_leaves_the_old_fixture(tmp_path, case):
    words = ["record", "lines", "--out", case, "--force", "--", "sh", "-c", "touch on; sleep 60"]
    with subprocess.Popen([*WORKBENCH, *words], stderr=subprocess.PIPE) as process:
        wait_for((tmp_path / "on").exists)
        process.send_signal(signal.SIGTERM)
        assert b"No fixture was written" in process.communicate()[1]
    assert process.returncode == 143
    assert load_fixture(case).run.replay().data["Numbers"] == 2


def test_replaying_what_is_no_fixture_still_gives_an_envelope():
    finished = workbench("replay", "absent")
    assert finished.returncode == 2
    assert "no such directory" in json.loads(finished.stdout)["Error"]["Message"]


def test_check_shows_the_difference_and_ends_with_the_command_that_accepts_it(case):
    plant(case, "+= 1", "+= 2")
    failed = workbench("check")
    assert (failed.returncode, failed.stderr) == (1, b"")
    assert "Data.Numbers: 2 → 4" in failed.stdout.decode()
    updated = workbench(*shlex.split(failed.stdout.decode().splitlines()[-1])[1:])
    assert (updated.returncode, updated.stdout.splitlines()[-1]) == (0, b"1 fixture: 1 updated.")
    passed = workbench("check")
    assert (passed.returncode, passed.stdout) == (0, b"1 fixture: 1 passed.\n")


def test_unreadable_fixtures_are_named_and_the_others_still_run(tmp_path, case):
    for name in ("damaged", "newer", "sound"):
        saved(run_of("lines", b"a\n"), tmp_path / "fixtures" / name)
    (tmp_path / "fixtures/damaged/recording.jsonl").write_text("<<<<<<<")
    edit_json(tmp_path / "fixtures/newer/fixture.json", lambda manifest: manifest.update(format=4))
    plant(case, "+= 1", "+= 2")
    finished = workbench("check", "--json")
    answer = json.loads(finished.stdout)
    assert (finished.returncode, answer["error"]["code"]) == (1, "check_failed")
    damaged, changed, newer, sound = answer["data"]["fixtures"]
    assert "Line 1 of recording.jsonl" in damaged["problem"]
    assert "format 4" in newer["problem"]
    assert changed["differences"] == [
        {"format": "quiet", "budget": 4096, "path": "Data.Numbers", "old": 2, "new": 4}
    ]
    assert sound["status"] == "passed"
    assert workbench("check", "--update").returncode == 1


@pytest.mark.parametrize("command", ["check", "audit"])
def test_a_path_with_no_fixture_is_no_pass(case, command):
    finished = workbench(command, "fixtures", "typo", "--json")
    assert finished.returncode == 2
    assert "typo does not exist" in json.loads(finished.stdout)["error"]["message"]


def test_a_long_check_shows_progress_on_a_terminal_and_outlasts_a_loop(tmp_path, case):
    saved(run_of("lines"), tmp_path / "fixtures/next")
    plant(case, "int(record.text)", "while True: pass")
    terminal, stderr = pty.openpty()
    words = [*WORKBENCH, "check", "--patience", "0.4"]
    finished = subprocess.run(words, stdout=subprocess.PIPE, stderr=stderr, timeout=60)
    os.write(stderr, b".")  # so that the read cannot wait
    shown = os.read(terminal, 4096)
    os.close(terminal)
    os.close(stderr)
    assert b"Checking 2 of 2: fixtures/next" in shown
    assert b"2 fixtures: 1 passed, 1 failed." in finished.stdout


def test_a_hard_coded_claim_passes_check_and_fails_audit(case):
    honest = workbench("audit")
    assert (honest.returncode, honest.stdout) == (0, b"1 fixture: 1 passed.\n")
    plant(case, "capture.complete", "True")
    assert workbench("check").returncode == 0
    audited = workbench("audit")
    assert audited.returncode == 1
    assert audited.stdout.decode().splitlines()[:4] == [
        "FAILED fixtures/my case",
        "  Data.Complete is true when the run is cut short halfway.",
        "    Conditions: cut-short, killed, timed-out",
        "    Cure: Use capture.complete.",
    ]


def test_audit_as_json(tmp_path, case):
    (saved(run_of("lines"), tmp_path / "fixtures/damaged") / "recording.jsonl").unlink()
    plant(case, "capture.exact(self.count)", "print('noise') or self.count")
    answer = envelope("audit", "--json")
    assert (answer["schema"], answer["error"]["code"]) == ("workbench.audit/v1", "audit_failed")
    damaged, lying = answer["data"]["fixtures"]
    assert (damaged["status"], lying["status"]) == ("unreadable", "failed")
    (finding,) = lying["findings"]
    assert list(finding) == ["kind", "field", "faults", "message", "cure", "step"]
    assert (finding["kind"], finding["field"]) == ("wrong-count", "Data.Numbers")


def test_shrink_saves_a_fixture_with_the_same_pins(tmp_path):
    big = saved(
        run_of("counter.py", b"1\n" * 999 + b"x\n2\n", Ending(How.EXITED, 0)), tmp_path / "big"
    )
    finished = workbench("shrink", "big", "--out", "small")
    assert (finished.returncode, finished.stdout.splitlines()[0]) == (0, b"Cut 1,001 records to 1.")
    small = load_fixture(tmp_path / "small")
    assert (bytes_of(small.run.recordings[0]), small.pins) == (b"x\n", load_fixture(big).pins)


def test_shrink_refuses_a_fixture_that_does_not_fail(tmp_path, case):
    finished = workbench("shrink", case, "--out", "small")
    assert (finished.returncode, b"does not fail" in finished.stderr) == (2, True)
    assert not (tmp_path / "small").exists()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("check", "my case"), "Did you mean fixtures/my case?"),
        (("replay", "my case"), "Did you mean fixtures/my case?"),
        (("sweep", "fixtures"), "Name one fixture in it, such as fixtures/my case."),
        (("run", "fixtures/my case"), "For a fixture, use `workbench replay`."),
    ],
)
def test_a_near_miss_of_a_fixture_names_the_next_step(case, words, advice):
    finished = workbench(*words)
    assert finished.returncode == 2
    assert advice in finished.stderr.decode()


@pytest.mark.parametrize(
    ("command", "death", "cause"),
    [
        ("check", "__import__('os')._exit(0)", "ended without an answer"),
        ("check", "sum(range(10**14))", "could not be interrupted"),
        ("audit", "__import__('os').abort()", "ended without an answer"),
    ],
)
def test_a_companion_that_dies_or_hangs_in_c_costs_only_its_fixture(case, command, death, cause):
    for name in ("before", "next"):
        saved(run_of("lines"), case.with_name(name))
    plant(case, "int(record.text)", death)
    finished = workbench(command, "--json", "--patience", "0.5")
    before, lost, after = json.loads(finished.stdout)["data"]["fixtures"]
    assert (finished.returncode, before["status"], after["status"]) == (1, "passed", "passed")
    assert cause in lost["problem"]


@pytest.mark.parametrize(
    ("body", "hidden", "cause"),
    [
        ("return self.step('count', 'count', 'seq', '3').data", {"WORKBENCH_TRUST": ""}, "trust"),
        ("import extra; return extra.__name__", {"PYTHONPATH": ""}, "No module named 'extra'"),
    ],
)
def test_what_this_machine_lacks_is_named_and_never_accepted(tmp_path, body, hidden, cause):
    (tmp_path / "workbench.toml").touch()
    write_companion(tmp_path / "site/extra.py", "")
    count = "class Count(Companion):\n    def parse(self, capture): return len(capture.stdout)"
    write_companion(tmp_path / "companions/count.py", count)
    write_companion(tmp_path / "job.py", f"class Job(Task):\n    def body(self): {body}")
    env = {"WORKBENCH_TRUST": "1", "PYTHONPATH": str(tmp_path / "site")}
    assert workbench("record", "job.py", "--out", "f", cwd=tmp_path, env=env).returncode == 0
    updated = workbench("check", "f", "--update", cwd=tmp_path, env=env | hidden)
    assert updated.returncode == 1 and cause in updated.stdout.decode()
    assert workbench("check", "f", cwd=tmp_path, env=env).returncode == 0
