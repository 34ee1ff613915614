"""`workbench exec` on commands with no route. The native command is the standard."""

import json
import os
import signal
import subprocess

import pytest

from tests.runs import sh
from tests.support import WORKBENCH, is_running, python, wait_for, workbench


def execute(*command, flags=(), **options):
    return workbench("exec", *flags, "--", *command, **options)


def started(script, tmp_path, **options):
    """An `exec` in a process group of its own, and the pid that its script left in `$1`."""
    file = tmp_path / "pid"
    words = [*WORKBENCH, "exec", "--", *sh(script), "sh", file]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True, **options)
    return process, int(wait_for(lambda: file.exists() and file.read_text().strip()))


@pytest.mark.parametrize(
    "script",
    [
        "echo hi",
        "grep nothing /dev/null",
        r"printf '\357\273\277caf\351\r\n\n\tno newline'; exit 3",
        "head -c 8191 /dev/zero | tr '\\0' x; echo",
        "echo first >&2; echo second",
    ],
)
def test_output_that_fits_is_the_commands_own(script):
    native = subprocess.run(sh(script), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    ours = execute(*sh(script))
    assert (ours.stdout, ours.stderr, ours.returncode) == (native.stdout, b"", native.returncode)


def test_a_crash_is_named_on_stderr_as_a_shell_would_name_it():
    ours = execute(*sh("echo dying; ulimit -c 0; kill -SEGV $$"))
    assert (ours.stdout, ours.returncode) == (b"dying\n", 139)
    assert ours.stderr.startswith(b"[wb] ") and b"Segmentation fault" in ours.stderr


def test_escapes_and_overdrawn_frames_go_however_many_there_are():
    command = python(r"""
        for n in range(50_000): print(f"\x1b[1m{n}%\x1b[0m", end="\r")
        print("\x1b[32msaved\x1b[0m")
    """)
    assert execute(*command).stdout == b"saved\n"


@pytest.mark.parametrize("frames", [3, 20_000])
def test_frames_that_an_escape_parts_go_too(frames):
    command = python(rf"""
        for n in range({frames}): print(f"\x1b[2K\x1b[1G{{n}}%", end="")
        print("\x1b[G\x1b[Ksaved\x1b[1G")
    """)
    assert b"saved" in execute(*command).stdout.split(b"\n")
    assert b'"Items":["saved"]' in workbench("run", "lines", "--", *command).stdout


def test_a_secret_is_redacted_and_one_line_says_so():
    secret = "s3cr" + "et-value-91"
    stdout = execute(*sh('printf "got $API_TOKEN"'), env={"API_TOKEN": secret}).stdout
    assert stdout == b"got [REDACTED]\n[wb] Secrets were redacted.\n"


def test_a_command_cannot_forge_a_line_of_ours():
    assert execute("echo", "[wb] exit 0.").stdout == b"\\[wb] exit 0.\n"


def test_long_output_is_reduced_to_its_cause():
    command = python("""
        import random, sys
        random.seed(1)
        for n in range(3000):
            print(*("".join(random.choices("abcdxyz", k=7)) for _ in range(5)))
            if n == 1200: print("src/a.c:3:1: error: 'tok' undeclared")
        sys.exit(2)
    """)
    ours = execute(*command)
    assert ours.returncode == 2 and len(ours.stdout) < 1000
    assert b"\nsrc/a.c:3:1: error: 'tok' undeclared\n" in ours.stdout
    assert ours.stdout.splitlines()[-1].startswith(b"[wb] More: workbench show ")


def test_short_lines_fill_the_budget_and_replay_alike(tmp_path):
    answer = execute("seq", "100000").stdout
    assert 8000 < len(answer) <= 8193 and workbench("replay", "last").stdout == answer
    as_json = workbench("replay", "last", "--format", "quiet", "--budget", "65536").stdout
    assert json.loads(as_json)["Data"]["Items"][-1]["Line"] == 100_000
    assert workbench("record", "--from", "last", "--out", tmp_path / "seq").returncode == 0
    assert workbench("replay", tmp_path / "seq").stdout.count(b"\n") > 1500


def test_a_json_format_always_gives_an_envelope():
    envelope = json.loads(execute("echo", "hi", flags=["--format", "quiet"]).stdout)
    assert envelope["Data"]["Items"] == [{"Line": 1, "Text": "hi"}] and envelope["Run"]
    unkept = execute("echo", "hi", flags=["--format", "quiet", "--no-keep"])
    assert "Run" not in json.loads(unkept.stdout)


def test_a_command_that_cannot_start_has_a_shells_status(tmp_path):
    (tmp_path / "plain").write_text("echo no first line")
    missing, forbidden = execute("no-such-program"), execute(tmp_path / "plain")
    assert (missing.returncode, forbidden.returncode) == (127, 126)
    assert missing.stderr.startswith(b"[wb] No such program: no-such-program.")
    assert workbench("show", "last", "--answer").stdout == forbidden.stderr
    (tmp_path / "plain").chmod(0o755)
    assert execute(tmp_path / "plain").stdout == b"no first line\n"
    (tmp_path / "plain").write_text("#!/no/such/shell\n")
    assert b"its first line" in execute(tmp_path / "plain").stderr


def test_a_wrong_call_is_marked_as_ours():
    wrong = execute("true", flags=["--budget", "5"])
    assert (wrong.returncode, wrong.stdout, wrong.stderr[:5]) == (2, b"", b"[wb] ")


def test_stdin_and_other_descriptors_are_the_callers():
    assert execute("cat", input=b"typed\n").stdout == b"typed\n"
    reader, writer = os.pipe()
    os.write(writer, b"piped\n"), os.close(writer)
    assert execute("cat", f"/dev/fd/{reader}", pass_fds=[reader]).stdout == b"piped\n"


def test_the_environment_is_the_callers_with_one_variable_of_ours():
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C"}
    printed = subprocess.check_output([*WORKBENCH, "exec", "--no-keep", "--", "env"], env=env)
    seen = dict(line.split("=", 1) for line in printed.decode().splitlines())
    assert seen == {**env, "WORKBENCH_INSIDE": "1"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_the_output_so_far_and_ends_the_command(tmp_path, number):
    script = "trap '' INT TERM HUP; echo so far; sleep 600 & echo $! > $1; wait"
    process, pid = started(script, tmp_path)
    process.send_signal(number)
    first, notice = process.communicate()[0].decode().splitlines()
    assert (first, process.returncode) == ("so far", 128 + number)
    assert notice.startswith(f"[wb] Cancelled by {number.name}") and not is_running(pid)


def test_a_signal_during_a_long_output_says_where_it_is_before_the_answer(tmp_path):
    script = "seq 100000; echo $$ > $1; exec sleep 600"
    process, _ = started(script, tmp_path, stderr=subprocess.STDOUT)
    process.terminate()
    first, heading, *_ = process.communicate()[0].decode().splitlines()
    assert first.startswith("[wb] ") and "Cancelled" in heading
    shown = workbench(*first.partition("workbench ")[2].split(), "--lines", "5000")
    assert shown.stdout.endswith(b"\n5000: 5000\n")


def test_killing_our_process_group_ends_the_command(tmp_path):
    process, pid = started("sleep 600 & echo $! > $1; wait", tmp_path)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_for(lambda: not is_running(pid))


def test_a_timeout_ends_the_command_and_says_so():
    ours = execute(*sh("echo $$; exec sleep 600"), flags=["--timeout", "1"])
    pid, notice = ours.stdout.decode().splitlines()
    assert (ours.returncode, notice[:12], is_running(pid)) == (124, "[wb] Timeout", False)


def test_a_stopped_run_says_no_line_twice():
    answer = execute(*sh("seq 9000 >&2; exec sleep 600"), flags=["--timeout", "1"]).stdout
    lines = answer.splitlines()
    assert b"9000" in lines and len(set(lines)) == len(lines) and b"stderr" not in answer


def test_a_background_child_that_holds_the_output_lives_on_and_may_print(tmp_path):
    go, done = tmp_path / "go", tmp_path / "done"
    child = f"until [ -e {go} ]; do sleep 0.05; done; seq 100000 && touch {done}"
    ours = execute(*sh(f"({child}) & echo finished; exit 4"))
    go.touch()
    first, notice = ours.stdout.decode().splitlines()
    assert (first, ours.returncode) == ("finished", 4) and "background child" in notice
    wait_for(done.exists)


def test_a_daemon_lives_on_with_nothing_said():
    pid = int(execute(*sh("sleep 600 >/dev/null 2>&1 & echo $!")).stdout)
    assert is_running(pid)
    os.kill(pid, signal.SIGKILL)


def test_a_command_may_delete_the_folder_that_it_runs_in(tmp_path):
    (folder := tmp_path / "build").mkdir()
    ours = execute(*sh(f"rmdir {folder}; seq 9000; echo 'error: no rule'; exit 3"), cwd=folder)
    assert (ours.returncode, ours.stderr) == (3, b"") and b"error: no rule" in ours.stdout
