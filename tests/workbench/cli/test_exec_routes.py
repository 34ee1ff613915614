"""`workbench exec` through a project's own companion, however that behaves."""

import subprocess
import sys
import textwrap

import pytest

from engine.answer import parts
from engine.answer.answer import answer_to
from engine.envelope.formats import Pin
from engine.execution.events import Chunk, Ending, How
from engine.execution.request import Request
from engine.recording.recording import RecordedRun, Recording
from tests.support import WORKBENCH, wait_for, workbench, write_companion

TOOL = """#!/bin/sh
echo "$@" >> starts
seq -f 'step %g of the build went well' "${STEPS:-2000}"
echo 'src/a.c:3:1: error: the real cause' >&2
exit 2
"""
COUNTING = """
    success_codes = (0, 2)
    streams = ("stderr",)
    def __init__(self):
        self.items = Preview()
    def on_record(self, record):
        self.items.add("seen by acme: " + record.text)
    def parse(self, capture):
        return {"Complete": capture.complete, "Items": self.items}
"""


@pytest.fixture
def build(tmp_path):
    """Runs `./tool all -v` through a companion with these members. The tool must start once."""
    (tmp_path / "workbench.toml").write_text('[routes]\n"./tool" = "acme"\n')
    (tmp_path / "tool").write_text(TOOL)
    (tmp_path / "tool").chmod(0o755)

    def run(members="", flags=(), started="all -v\n", **env):
        source = f"class Acme(Companion):{COUNTING}{textwrap.indent(members, '    ')}"
        write_companion(tmp_path / "companions" / "acme.py", source)
        (tmp_path / "starts").write_text("")
        words = ("exec", *flags, "--", "./tool", "all", "-v")
        done = workbench(*words, cwd=tmp_path, env={"WORKBENCH_TRUST": "1", **env})
        assert (tmp_path / "starts").read_text() == started
        assert done.returncode == (2 if started else 0)
        return done.stdout.decode() + done.stderr.decode()

    return run


def test_the_routed_companion_answers(build):
    answer = build()
    assert "seen by acme: src/a.c:3:1" in answer and "went well" not in answer
    assert answer.splitlines()[-1].startswith("[wb] More: workbench show ")


def test_output_that_fits_is_printed_whole_all_the_same(build):
    assert build(STEPS="0") == "src/a.c:3:1: error: the real cause\n"


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ("def on_record(self, record): 1 / 0", "ZeroDivisionError"),
        ("def on_record(self, record): __import__('os')._exit(7)", "exit code 7"),
        ("def parse(self, capture): self.unrecognized('odd')", "ParserFailed"),
        ("success_codes = (0,)", "acme does not count"),
        ("def parse(self, capture): return {'Errors': 0}", "lists nothing"),
        ("def broken(:", "SyntaxError"),
    ],
)
def test_a_companion_that_fails_gives_way_to_the_log_and_the_answer_says_so(build, members, said):
    answer = build(members)
    assert "\nsrc/a.c:3:1: error: the real cause\n" in answer
    assert any(line.startswith("[wb]") and said in line for line in answer.splitlines())


@pytest.mark.parametrize(
    "refusal", ["raise Unsupported('-v changes the form')", "self.note('ArgumentIgnored')"]
)
def test_a_companion_that_cannot_honour_an_argument_is_passed_over(build, refusal):
    members = f"def argv(self, args):\n    {refusal}\n    return [*args, '--json']"
    assert "acme" not in build(members)
    assert "acme cannot honour" in build(members, ["--explain"], started="")


@pytest.mark.parametrize(
    ("members", "started"),
    [
        ("command = ('tool', 'all')", "all -v\n"),
        ("command = ('tool', '-k')", "-k all -v\n"),
        ("command = ('tool', 'clean')", "all -v\n"),
        ("command = ('make', '-k')", "all -v\n"),
        ("def argv(self, args): return ['./tool', *args]", "all -v\n"),
        ("def argv(self, args): return ['./tool', 'all']", "all -v\n"),
    ],
)
def test_what_runs_is_what_was_typed_with_no_more_than_flags_added(build, members, started):
    assert "seen by acme" in build(members, started=started)


def test_a_changed_form_is_replaced_by_what_the_companion_gives_for_people(build):
    members = """
changes_form = True
streams = ("stdout",)
def on_record(self, record):
    if " 7 " in record.text:
        self.for_people("only step seven")
"""
    assert sorted(build(members).splitlines()) == [
        "only step seven",
        "src/a.c:3:1: error: the real cause",
    ]


def test_what_a_companion_prints_is_no_part_of_the_answer(build):
    assert "debugging" not in build("print('debugging', flush=True)")


@pytest.mark.parametrize(
    "members", ["time.sleep(600)", "def on_record(self, record): time.sleep(0.2)"]
)
def test_a_companion_that_takes_too_long_is_stopped(monkeypatch, tmp_path, members):
    monkeypatch.setattr(parts, "_SECONDS", 0.1)
    source = f"import time\nclass Slow(Companion):\n    {members}\n    def parse(self, capture): 1"
    request = Request(str(write_companion(tmp_path / "slow.py", source)))
    output = b"".join(b"%d\n" % number for number in range(1, 9001))
    recording = Recording([Chunk("stdout", output), Ending(How.EXITED, 0)], is_redacted=True)
    run = RecordedRun(request, [recording], call={"through": "exec", "is_own": True})
    answer = answer_to(run).printed(Pin.of("answer"))
    assert b"\n9000\n" in answer and b"slow gave Timeout" in answer


def test_without_trust_the_log_serves_and_a_line_says_why(build):
    answer = build(WORKBENCH_TRUST="")
    assert "seen by acme" not in answer and "[wb] acme was not used" in answer


def test_what_pytest_was_asked_to_print_follows_its_verdict(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('n', range(60))\n"
        "def test_quiet(n): pass\n"
        "def test_talks(): print('\\nthe pool has', 'seven', 'connections')\n"
    )
    words = ["exec", "--budget", 2048, "--", sys.executable, "-m", "pytest", "-sv"]
    answer = workbench(*words, cwd=tmp_path).stdout.decode()
    assert "61 passed" in answer and "the pool has seven connections" in answer
    assert "test_quiet" not in answer


def test_a_stopped_pytest_names_the_test_that_hangs_and_those_that_failed(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import time\n"
        "def test_wrong(): raise ValueError('the ' + 'cause')\n"
        "def test_hangs(): open('ready', 'w'); time.sleep(600)\n"
    )
    words = [*WORKBENCH, "exec", "--", sys.executable, "-m", "pytest", "-v"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        wait_for((tmp_path / "ready").exists)
        wait_for(lambda: b"test_wrong" in workbench("show", "last", cwd=tmp_path).stdout)
        process.terminate()
        answer = process.stdout.read()
    assert "test_it.py::test_hangs" in answer and "test_it.py::test_wrong" in answer


def test_a_teams_companion_needs_no_route_and_its_fixture_no_trust_or_report(tmp_path):
    source = """
    class Acme(Companion):
        recognized_by = "acme wrote its report"
        report_files = ("*.report",)

        def parse(self, capture):
            return {"Items": list(capture.reports.values())}
    """
    write_companion(tmp_path / "companions/acme.py", source)
    (tmp_path / "workbench.toml").touch()
    script = "seq 9000; printf 'no price' > a.report; echo acme wrote its report; exit 1"
    trusted = {"cwd": tmp_path, "env": {"WORKBENCH_TRUST": "1"}}
    answer = workbench("exec", "--", "sh", "-c", script, **trusted).stdout
    assert b"Items=[no price]" in answer
    (tmp_path / "a.report").unlink()
    workbench("record", "--from", "last", "--out", "fixture", **trusted)
    assert workbench("replay", "fixture", cwd=tmp_path).stdout == answer


@pytest.mark.parametrize(
    ("pattern", "is_named"), [("'acme 1'", True), ("'other'", False), ("'('", False), ("X", False)]
)
def test_a_companion_that_will_not_load_is_named_if_its_line_was_printed(
    tmp_path, pattern, is_named
):
    source = f"import no_such_module\nclass Acme(Companion):\n    recognized_by = {pattern}\n"
    write_companion(tmp_path / "companions/acme.py", source)
    (tmp_path / "workbench.toml").touch()
    script = "echo acme 1; seq 9000; echo 'error: no price'; exit 3"
    done = workbench("exec", "--", "sh", "-c", script, cwd=tmp_path, env={"WORKBENCH_TRUST": "1"})
    assert done.returncode == 3 and b"error: no price" in done.stdout
    assert (b"no_such_module" in done.stdout) == is_named


@pytest.mark.parametrize("lines", [1, 9000])
def test_a_companion_that_takes_down_the_search_for_tools_is_not_passed_over(tmp_path, lines):
    source = "import os; os._exit(9)\nclass Acme(Companion):\n    recognized_by = 'acme'\n"
    write_companion(tmp_path / "companions/acme.py", source)
    (tmp_path / "workbench.toml").touch()
    script = f"seq {lines}; echo 'a.c:1:1: error: no price'; exit 3"
    done = workbench("exec", "--", "sh", "-c", script, cwd=tmp_path, env={"WORKBENCH_TRUST": "1"})
    assert done.returncode == 3 and b"error: no price" in done.stdout
    assert (done.stdout + done.stderr).count(b"Loading the companion acme crashed") == 1


def test_an_interrupt_while_a_companion_reads_is_not_called_its_crash(build):
    both = "[os.kill(pid, 2) for pid in (os.getppid(), os.getpid())]"  # as Ctrl+C does
    answer = build(f"def on_record(self, record): import os; {both}")
    assert "the real cause" in answer and "stopped before its end" in answer
    assert "ParserFailed" not in answer


def test_data_of_an_odd_form_still_gives_an_answer_and_the_status(build):
    assert "the real cause" in build("def parse(self, capture): return {'Items': 1}")
