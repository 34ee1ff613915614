"""Under `exec`, a command does what it would do without us."""

import os
import signal
import subprocess
import sys

import pytest

from engine.routing.table import BUILT_IN_ROUTES
from tests.runs import sh
from tests.support import WORKBENCH, wait_for, workbench

# Each notes its words and variables. A shell's own variables differ from one start to the next.
SPY = """#!/bin/sh
{ printf '%s\\n' "$0" "$@"; /usr/bin/env | /usr/bin/sort; } >> "$SEEN"
echo done
"""
TRAPPING = """
trap 'echo caught >> "$1/caught"; sleep 0.5; echo > "$1/cleaned"; exit 7' TERM INT
echo ready; echo > "$1/ready"; while :; do sleep 0.05; done
"""


def test_every_routed_program_gets_the_same_words_and_variables(tmp_path):
    commands = [[*words, "some/argument", "-x"] for words in BUILT_IN_ROUTES]
    for program, *_ in commands:
        (tmp_path / program).write_text(SPY)
        (tmp_path / program).chmod(0o755)
    # The variables that exec once changed: a translated locale, forced colour, Python's path.
    env = {"PATH": str(tmp_path), "LANG": "de_DE.UTF-8", "FORCE_COLOR": "1", "PYTHONPATH": "src"}
    env |= {"SEEN": str(seen := tmp_path / "seen"), "XDG_STATE_HOME": str(tmp_path)}
    # One process serves all the commands, since to start Python for each would take a minute.
    many = "import sys; from workbench.cli import main\nfor line in sys.argv[1:]: "
    many += "assert main(['exec', '--no-keep', '--', *line.split()]) == 0"

    for command in commands:
        subprocess.run(command, env=env, cwd=tmp_path, stdout=subprocess.DEVNULL)
    bare = seen.read_text()
    seen.unlink()
    lines = map(" ".join, commands)
    through = subprocess.run(
        [sys.executable, "-P", "-c", many, *lines], env=env, cwd=tmp_path, capture_output=True
    )
    assert through.returncode == 0, through.stderr
    assert seen.read_text().replace("WORKBENCH_INSIDE=1\n", "") == bare


def test_with_one_file_for_both_streams_their_order_is_exact():
    script = "for n in $(seq 200); do echo out $n; echo err $n >&2; done"
    bare, ours = (
        subprocess.run([*words, *sh(script)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for words in ([], [*WORKBENCH, "exec", "--"])
    )
    assert ours.stdout == bare.stdout


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_arrives_once_and_the_clean_up_may_finish(tmp_path, send, number):
    words = [*WORKBENCH, "exec", "--", *sh(TRAPPING), "sh", tmp_path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as process:
        wait_for((tmp_path / "ready").exists)
        send(process.pid, number)
        assert b"Cancelled" in process.stdout.read()
    assert (tmp_path / "caught").read_text() == "caught\n" and (tmp_path / "cleaned").exists()
    assert process.returncode == 7


def test_the_tool_behind_a_wrapper_that_dies_of_the_signal_may_clean_up(tmp_path):
    words = [*WORKBENCH, "exec", "--", *sh('"$@"; echo after'), "sh", *sh(TRAPPING), "sh", tmp_path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as process:
        wait_for((tmp_path / "ready").exists)
        process.terminate()
        assert b"Cancelled" in process.stdout.read()
    assert (tmp_path / "caught").read_text() == "caught\n" and (tmp_path / "cleaned").exists()


def test_at_the_deadline_the_command_may_say_where_it_was(tmp_path):
    (tmp_path / "slow.py").write_text("import time\n\n\ntime.sleep(600)\n")
    ours = workbench(
        "exec", "--timeout", 3, "--", sys.executable, "-I", "-S", "slow.py", cwd=tmp_path
    )
    assert ours.returncode == 124 and b'slow.py", line 4' in ours.stdout


def test_a_prompt_is_shown_while_the_command_waits():
    script = "printf 'Build ... '; sleep 2.2; printf 'done\\nOverwrite? [y/N] '; read a; echo $a"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*WORKBENCH, "exec", "--", *sh(script)], **pipes) as process:
        assert process.stderr.readline().endswith(b": Overwrite? [y/N] \n")
        assert process.communicate(b"y\n") == (b"Build ... done\nOverwrite? [y/N] y\n", b"")


def test_a_parameter_that_no_companion_takes_is_refused(tmp_path):
    for command in ("make", "touch"):
        ours = workbench("exec", "--param", "bogus=1", "--", command, "made", cwd=tmp_path)
        assert ours.returncode == 2 and b"no parameter 'bogus'" in ours.stderr
    assert not (tmp_path / "made").exists()


def test_a_script_with_no_first_line_runs_under_run_too(tmp_path):
    (tmp_path / "plain").write_text("echo hi")
    (tmp_path / "plain").chmod(0o755)
    assert b'"Items":["hi"]' in workbench("run", "lines", "--", tmp_path / "plain").stdout
