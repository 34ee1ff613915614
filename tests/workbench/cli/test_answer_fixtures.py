"""The commands that keep fixtures, on those that came from `exec`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import envelope, workbench, write_companion

# It is right about everything but `Complete`, and raises on one line.
RUNNER = """
    class Runner(Companion):
        recognized_by = r"RUNNER started"

        def on_record(self, record):
            assert record.text != "777"

        def parse(self, capture):
            return {"Complete": True}
"""
SCRIPTS = {
    "read": 'echo "RUNNER started $NO_COLOR"; seq 700',
    "crash": "echo RUNNER started; seq 900; exit 1",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The companion is found by its output. Later commands run where it is not trusted."""
    root = tmp_path_factory.mktemp("answers") / "project"
    write_companion(root / "companions/runner.py", RUNNER)
    (root / "workbench.toml").touch()
    home = {name: str(root.parent / name) for name in ("WORKBENCH_HOME", "XDG_STATE_HOME")}
    there = {"cwd": root, "env": {**home, "NO_COLOR": ""}}
    workbench("trust", **there)
    for name, script in SCRIPTS.items():
        answer = workbench("exec", "--budget", 1024, "--", "sh", "-c", script, **there).stdout
        (root / f"{name}.txt").write_bytes(answer)
        workbench("record", "--from", "last", "--out", name, **there)
    return root


@pytest.fixture(autouse=True)
def copy(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "copy"))
    monkeypatch.delenv("NO_COLOR", raising=False)


def test_rerecord_runs_the_words_as_typed_and_keeps_the_call():
    assert workbench("pin", "read", "answer:8192").returncode == 0  # the whole output
    before = {name: Path(name, "fixture.json").read_text() for name in SCRIPTS}
    listed = workbench("rerecord", *SCRIPTS, "--yes").stdout.decode()
    assert f"workbench exec -- sh -c '{SCRIPTS['crash']}'" in listed
    assert listed.endswith("2 unchanged.\n")
    assert workbench("rerecord", *SCRIPTS, "--yes", "--update").returncode == 0
    for name in SCRIPTS:
        assert Path(name, "fixture.json").read_text() == before[name]
        assert workbench("replay", name).stdout == Path(f"{name}.txt").read_bytes()


def test_audit_examines_the_companion_that_was_recognized():
    [entry] = envelope("audit", "read", "--json")["data"]["fixtures"]
    assert [(each["kind"], each["companion"]) for each in entry["findings"]] == [
        ("false-claim", "runner")
    ]


def test_shrink_finds_the_line_on_which_a_recognized_companion_raised():
    assert workbench("shrink", "crash", "--out", "small").stdout.startswith(b"Cut 901 records to 1")
    lines = map(json.loads, Path("small/recording.jsonl").read_text().splitlines())
    assert [line["out"] for line in lines if "out" in line] == ["777\n"]
    assert envelope("replay", "small")["Error"]["Code"] == "ParserFailed"


def test_sweep_shows_the_answer_of_a_companion_that_crashed():
    printed = envelope("sweep", "crash", "--json")["data"]["printed"]
    assert printed == Path("crash.txt").read_text() and "runner gave ParserFailed" in printed
