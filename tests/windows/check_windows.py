"""What is promised of Windows. `.ci/windows` runs this file, and it needs nothing but Python."""

import _winapi
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import engine
from engine import system
from engine.fixtures.storage import locked
from tests.support import ROOT, WORKBENCH, envelope, python, wait_for, workbench, write_companion
from tests.workbench.app.driver import live, opened, stored, warnings

SHARED = os.environ.get("SHARED_FIXTURES")
CRASH = 0xC0000005
BUILD = python(r"""
    import sys
    sys.stdout.reconfigure(encoding="utf-8")
    for n in range(900): print(f"compiling module {n}")
    print(r"C:\src\a.c(3,1): error C2065: 'größe': undeclared identifier")
    print(r"C:\src\b.c:7:2: error: expected ';' before '}' token")
    sys.exit(2)
""")
# Prints the id of a grandchild whose parent has gone, and writes it to the file `orphan`.
ORPHANING = """
    import subprocess, sys, time
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(600)']"
    parent = f"import subprocess, sys; open('id', 'w').write(str(subprocess.Popen({sleeper}).pid))"
    subprocess.run([sys.executable, "-c", parent], stdout=sys.stdout)
    print(open("id").read(), flush=True)
    __import__("os").rename("id", "orphan")
"""
HANGING = python(ORPHANING + "    time.sleep(600)")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def is_running(pid):
    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
    except OSError:
        return False
    return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT


def orphan():
    wait_for(Path("orphan").exists, 120)
    return int(Path("orphan").read_text())


def succeeds(*words):
    finished = workbench(*words)
    assert (finished.returncode, finished.stderr) == (0, b""), finished.stdout
    return finished.stdout


def keep_for_linux():
    """`.ci/windows` checks these fixtures with the Python of Linux."""
    if SHARED:
        shutil.copytree(".", Path(SHARED, "windows"), dirs_exist_ok=True)


async def test_a_failing_command_goes_from_exec_to_show_to_a_fixture_to_the_inspector():
    answered = workbench("exec", "--", *BUILD)
    assert (answered.returncode, answered.stderr) == (2, b"")
    assert b"2 errors" in answered.stdout and "größe".encode() in answered.stdout
    assert rb"C:\src\b.c:7:2" in answered.stdout and b"\r" not in answered.stdout
    run_id = re.search(rb"workbench show (\w+)", answered.stdout)[1].decode()
    assert run_id.encode() in succeeds("runs")
    shown = succeeds("show", run_id, "--grep", "module 899")
    assert b"compiling module 899" in shown and b"\r" not in shown
    assert workbench("record", "--from", run_id, "--out", "fixtures/build").returncode == 0
    assert workbench("replay", "fixtures/build").stdout == answered.stdout
    async with opened(stored("fixtures/build")) as app:
        await app.settles()
        await app.sees("exit 2", "C2065")
    keep_for_linux()


def test_a_fixture_of_an_own_companion_is_recorded_replaced_checked_audited_and_swept():
    record = ["record", warnings(), "--out", "fixtures/own/one", "--cwd", "companions"]
    Path("fixtures/own/one").mkdir(parents=True)
    succeeds(*record, "--", *python("print('warning: one')"))
    succeeds(*record, "--force", "--", *python("print('warning: two')"))
    manifest = json.loads(Path("fixtures/own/one/fixture.json").read_bytes())
    assert manifest["companion"] == "../../../companions/warnings.py"
    assert manifest["folder"] == "../../../companions"
    assert os.listdir("fixtures/own") == ["one"]
    assert b"1 passed" in succeeds("check")
    succeeds("audit")
    assert b"No budget cuts anything" in succeeds("sweep", "fixtures/own/one")
    tested = [sys.executable, "-m", "pytest", "-p", "workbench", "--workbench", "fixtures"]
    assert b"1 passed" in subprocess.run(tested, capture_output=True).stdout
    keep_for_linux()


def test_the_fixtures_from_linux_pass_after_git_has_changed_their_line_ends():
    shutil.copytree(ROOT / "fixtures", "fixtures", ignore=shutil.ignore_patterns("jc"))
    if SHARED:  # an answer, and a fixture whose companion is a file
        shutil.copytree(Path(SHARED, "linux"), "recorded")
    for path in filter(Path.is_file, Path().rglob("*")):
        path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))
    succeeds("check", ".")


def test_an_exit_code_past_255_is_reported_and_passed_on():
    crash = python(f"import _winapi; _winapi.ExitProcess({CRASH})")
    assert workbench("exec", "--", *crash).returncode == CRASH
    finished = workbench("run", "lines", "--keep", "--", *crash)
    assert json.loads(finished.stdout)["Execution"]["ExitCode"] == finished.returncode == CRASH
    assert envelope("replay", "last")["Execution"]["ExitCode"] == CRASH


def test_an_output_too_long_for_memory_reaches_its_companion():
    code = "print('compiling a module\\n' * 90_000); print('a.c:1:1: error: late'); exit(1)"
    assert b"1 error" in workbench("exec", "--", *python(code)).stdout


@pytest.mark.parametrize("words", [["run", "lines"], ["exec"]])
def test_a_deadline_ends_the_whole_tree(words):
    assert workbench(*words, "--timeout", "15", "--", *HANGING).returncode == 124
    assert not is_running(orphan())


def test_ctrl_c_ends_the_whole_tree_and_still_gives_an_envelope():
    code = """
        import os, signal, sys, threading, time, companion_workbench
        def press():
            while not os.path.exists("orphan"): time.sleep(0.05)
            signal.raise_signal(signal.SIGINT)
        threading.Thread(target=press, daemon=True).start()
        companion_workbench.main()
    """
    finished = subprocess.run([*python(code), "run", "lines", "--", *HANGING], capture_output=True)
    assert finished.returncode == 128 + signal.SIGINT
    assert json.loads(finished.stdout)["Data"]["Items"] == [str(orphan())]
    assert not is_running(orphan())


def test_a_killed_run_leaves_no_process():
    with subprocess.Popen([*WORKBENCH, "run", "lines", "--", *HANGING]) as process:
        assert is_running(orphan())
        process.kill()
    wait_for(lambda: not is_running(orphan()))


def test_under_exec_a_background_child_lives_on():
    assert workbench("exec", "--", *python(ORPHANING)).returncode == 0
    assert is_running(orphan())
    os.kill(orphan(), signal.SIGTERM)


@pytest.mark.parametrize(
    ("hang", "said"),
    [("while True: pass", b"did not return within 1 s"), ("sum(range(10**15))", b"was killed")],
)
def test_a_companion_that_hangs_is_stopped(hang, said):
    path = warnings("self.count += 1", hang)
    workbench("exec", "--", *python("print('warning')"))
    replay = ["replay", "last", "--companion", path, "--format", "quiet"]
    assert said in workbench(*replay, "--patience", "1").stdout


def test_a_task_runs_its_steps_in_a_child_of_a_program():
    source = """
        class Twice(Task):
            def body(self, *args):
                return {"Said": [self.step(name, "lines", *args).data["Items"] for name in "ab"]}
    """
    task = write_companion(Path("twice.py"), source)
    assert engine.start(task, *python("print(1)")).result().data == {"Said": [["1"], ["1"]]}


@pytest.fixture
def batch_file(monkeypatch):
    Path("my tools").mkdir()
    Path("my tools/say.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    Path("my tools/say.cmd").write_text(f'@"{sys.executable}" "%~dp0say.py" %*\n')
    monkeypatch.setenv("PATH", os.path.abspath("my tools"), prepend=os.pathsep)


def test_a_batch_file_is_found_and_its_arguments_stay_text(batch_file):
    words = [
        "a b",
        "",
        "c&echo d",
        "e|f",
        "(^g)",
        "h>i",
        'j"&echo k&"',
        "l m\\",
        "!PATH!",
        "é☃",
    ]
    assert json.loads(engine.run("lines", "say", *words).data["Items"][0]) == words


@pytest.mark.parametrize("word", ["%PATH%", "5%", "a\nb"])
def test_what_cmd_would_change_is_refused(batch_file, word):
    assert "batch file" in engine.run("lines", "say", word).error["Message"]


def test_a_program_in_the_working_directory_does_not_stand_in_for_one_on_the_path():
    Path("missing.cmd").write_text("@echo here\n")
    assert "No such program" in engine.run("lines", "missing").error["Message"]
    assert engine.run("lines", r".\missing").data["Items"] == ["here"]


def test_saved_output_is_read_as_bytes():
    Path("saved.log").write_bytes(b"one\r\n\x1a\r\nthree\r\n")
    assert engine.run("lines", input="saved.log").execution["StdoutBytes"] == 15


def test_runs_are_kept_in_the_local_application_data(monkeypatch):
    monkeypatch.delenv("WORKBENCH_HOME")
    monkeypatch.delenv("XDG_STATE_HOME")
    workbench("exec", "--", *python("print(1)"), env={"LOCALAPPDATA": os.path.abspath("local")})
    assert len(list(Path("local/workbench/runs").glob("*-*-*-*"))) == 1


def test_a_lock_keeps_others_out_until_it_is_released():
    with locked(Path()):
        assert system.OpenFolder(".").is_locked()
    assert not system.OpenFolder(".").is_locked()


def test_a_file_that_is_being_read_can_be_removed():
    Path("read").write_bytes(b"text")
    folder = system.OpenFolder(".")
    with open(folder.open("read", os.O_RDONLY), "rb") as file:
        folder.call(os.unlink, "read")
        assert file.read() == b"text"
    assert folder.names() == []


def test_what_cannot_work_says_so():
    refused = workbench("shell")
    assert (refused.returncode, refused.stdout) == (2, b"") and b"Windows" in refused.stderr
    Path("workbench.toml").touch()
    assert b"Windows" in succeeds("setup", "claude")
    assert "workbench exec" in Path("CLAUDE.md").read_text("utf-8")


async def test_the_app_runs_a_command_and_reloads_its_companion():
    async with opened(live(warnings(), *python("print('warning: one'); exit(30)"))) as app:
        await app.sees("exit 30", "add it to success_codes")
        warnings("    def __init__", "    success_codes = (0, 30)\n\n    def __init__")
        await app.sees("exit 30", "✔ Complete")
        await app.press("s", "enter")
        await app.sees("Saved fixtures")
