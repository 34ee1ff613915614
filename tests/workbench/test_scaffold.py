import os
import re
import resource
import shlex
import subprocess
from pathlib import Path

import pytest

from engine import InvalidRequest, run
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from tests.support import envelope, python, workbench
from workbench.scaffold import name_for, next_command, pattern_for, scaffold


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_new_writes_a_companion_and_prints_a_command_that_works():
    finished = workbench("new", "make-warnings")
    program, command, *words = shlex.split(finished.stdout.decode().splitlines()[-1])
    assert (finished.returncode, program, command) == (0, "workbench", "open")
    assert words[0] == "companions/make-warnings.py"
    assert envelope("run", *words)["Data"]["MatchLines"] == 2  # a total, and one folder


@pytest.mark.parametrize(
    ("shape", "summary"), [("diagnostics", "1 warning."), ("tests", "Failed: 1 failed, 1 passed.")]
)
def test_a_new_shape_reads_its_first_try_and_passes_audit(shape, summary):
    said = workbench("new", "mine", "--shape", shape).stdout.decode()
    path, *words = shlex.split(said.splitlines()[-1])[2:]
    assert run(path, *words[1:]).summary == summary
    assert workbench("record", path, "--out", "fixtures/a", *words).returncode == 0
    finished = workbench("audit")
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_copy_of_pytest_works(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    Path("test_it.py").write_text("def test_it(): ...")
    assert run(scaffold("mine", "pytest")).summary == "Passed: 1 passed."


@pytest.mark.parametrize(("words", "room"), [((), 0), (("--from", "pytest"), 9500)])
def test_a_full_disk_leaves_nothing_behind(words, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    finished = workbench("new", "mine", *words, preexec_fn=limit, env=env)
    assert (finished.returncode, os.listdir()) == (2, [])
    assert b"Free some space" in finished.stderr


def test_the_plain_companion_counts_truthfully():
    path, code = scaffold("mine"), "print('a note\\nother\\nnote')"
    assert run(path, *python(code), params={"word": "note"}).data["MatchLines"] == 2
    failed = run(path, *python(code + "; exit(1)")).data
    assert (failed["MatchLines"], failed["ObservedMatchLines"]) == (None, 3)


def test_the_plain_companion_passes_audit():
    path = scaffold("mine")
    assert workbench("record", path, "--out", "fixtures/a", "--", "seq", "30").returncode == 0
    finished = workbench("audit")
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize("source", built_in_names())
def test_a_copy_of_each_built_in_stands_alone(source):
    path = scaffold(source, source)
    assert load(str(path)).summary == load(source).summary
    assert not re.search(r"(from|import) (engine\.|workbench)", path.read_text())


@pytest.mark.parametrize(
    "source",
    ["lines", "log", "cc", "jc", "jsonl", pytest.param("rg-search", marks=pytest.mark.needs("rg"))],
)
def test_the_next_command_has_the_arguments_that_its_source_needs(source):
    line = next_command(scaffold("mine", source, Path("my companions")), source)
    assert envelope("run", *shlex.split(line)[2:])["Outcome"] == "Success"


@pytest.mark.needs("ruff")
def test_the_next_command_of_a_transform_works():
    line = next_command(scaffold("mine", "sarif"), "sarif")
    assert b'"Complete":true' in subprocess.check_output(line, shell=True)


@pytest.mark.parametrize(
    "name", ["", " ", "../up", "a/b", "a b", "-x", ".", "_x", "a\nb", "x" * 65]
)
def test_a_bad_name_writes_nothing(name):
    with pytest.raises(InvalidRequest, match="cannot name a companion"):
        scaffold(name)
    assert os.listdir() == []


def test_a_name_may_be_given_as_a_file_name():
    assert scaffold("größe.py") == Path("companions/größe.py")


def test_nothing_is_overwritten():
    scaffold("mine").write_text("my work")
    finished = workbench("new", "mine", "--from", "lines")
    assert (finished.returncode, Path("companions/mine.py").read_text()) == (2, "my work")
    assert b"already exists" in finished.stderr


def test_a_mistyped_built_in_gets_a_suggestion():
    with pytest.raises(InvalidRequest, match="Did you mean rg-search"):
        scaffold("mine", "rg_serch")
    assert os.listdir() == []


def test_a_file_in_the_folders_place_is_named():
    Path("companions").touch()
    with pytest.raises(InvalidRequest, match="Make companions a folder"):
        scaffold("mine")


@pytest.mark.parametrize(
    ("line", "alike", "unlike"),
    [
        ("Checked 12 specs: 3 broke, 9 held", "Checked 1 specs: 1 held", "Checked 3 files: ok"),
        ("==== gauntlet 2.10 ====", "====== gauntlet 3.0.1 ======", "==== pytest 8.0 ===="),
        ('src/a.zig:3:1: oops: "x" (E1)', 'b/c.zig:30:7: oops: "x" (E22)', "a.c:3:1: error: x"),
        ("  [suite]\tdone\\", "  [suite] done\\", "[suite] done"),
    ],
)
def test_a_pattern_made_from_a_line_knows_its_like(line, alike, unlike):
    path = scaffold("mine", "tests", recognized_by=pattern_for(line))
    pattern = load(str(path)).cls.recognized_by
    assert [bool(re.match(pattern, each)) for each in (line, alike, unlike)] == [True, True, False]


@pytest.mark.parametrize("pattern", ["(", ".*"])
def test_a_bad_pattern_writes_nothing(pattern):
    with pytest.raises(InvalidRequest, match=r"pattern|expression"):
        scaffold("mine", "tests", recognized_by=pattern)
    assert os.listdir() == []


def test_a_name_is_proposed_after_the_script_and_is_no_built_ins():
    commands = "python3 -u tests/run_specs.py -v", "/usr/bin/zig build", "pytest -x"
    assert list(map(name_for, commands)) == ["run-specs", "zig", "my-pytest"]
