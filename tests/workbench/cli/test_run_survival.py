"""Whatever a companion or a task does, `workbench run` prints one envelope and leaves nothing."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from engine import run
from tests.runs import cli, only_envelope, sh
from tests.support import (
    WORKBENCH,
    envelope,
    is_running,
    python,
    wait_for,
    workbench,
    write_companion,
)

PRELUDE = """
import os, signal, subprocess, sys, time
def loop():
    while True: pass
def loop_in_c():
    sum(range(10**15))
def swallow():
    try: loop()
    except BaseException: pass
def swallow_for_ever():
    while True: swallow()
"""
STAYS = sh("echo $$ > pid.new; mv pid.new pid; echo a; exec sleep 60")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def companion(tmp_path):
    def write(at_import="", init="", on_record="", parse=""):
        source = f"""{at_import}
class Counter(Companion):
    def __init__(self):
        self.count = 0; {init}
    def on_record(self, record):
        self.count += 1; {on_record}
    def parse(self, capture):
        pass; {parse}
        return {{"Count": capture.exact(self.count), "ObservedCount": self.count}}
"""
        return write_companion(tmp_path / "counter.py", PRELUDE + source)

    return write


@pytest.fixture
def task(tmp_path):
    def write(then):
        source = f"""
class Two(Task):
    def body(self, *args):
        self.step("first", "lines", "false")
        {then}
"""
        return write_companion(tmp_path / "two.py", PRELUDE + source)

    return write


def command_pid():
    wait_for(lambda: os.path.exists("pid"))
    with open("pid") as file:
        return int(file.read())


@contextmanager
def started(*words, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*WORKBENCH, "run", *map(str, words)], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    envelope = only_envelope(*process.communicate(timeout=30))
    return process.returncode, envelope


def test_what_a_companion_prints_goes_to_stderr(companion):
    path = companion(
        at_import="print('import')",
        on_record="os.write(1, b'descriptor\\n'); os.system('echo child')",
        parse="print('parse', end='')",
    )
    finished = workbench("run", path, "--", "echo")
    assert only_envelope(finished.stdout)["Data"]["Count"] == 1
    assert finished.stderr.split() == [b"import", b"descriptor", b"child", b"parse"]


@pytest.mark.parametrize(
    "mischief",
    [
        "sys.stdout.close()",
        "sys.stderr = None",
        "self.count = 1 if os.fork() and os.wait() else 99",
        "__import__('threading').Thread(target=time.sleep, args=[600]).start()",
    ],
)
def test_the_answer_survives_what_a_companion_does_to_its_process(companion, mischief):
    status, envelope = cli("run", companion(parse=mischief), "--", "echo")
    assert (status, envelope["Data"]["Count"]) == (0, 1)


@pytest.mark.parametrize(
    ("hooks", "data"),
    [
        ({"at_import": "loop()"}, None),
        ({"at_import": "swallow()"}, None),
        ({"init": "time.sleep(600)"}, None),
        ({"on_record": "loop()"}, {"Count": None, "ObservedCount": 1}),
        ({"on_record": "swallow()"}, {"Count": None, "ObservedCount": 1}),
        ({"parse": "loop()"}, None),
    ],
    ids=str,
)
def test_a_companion_that_loops_is_stopped_at_the_deadline(companion, hooks, data):
    timeout = 0.1 if "at_import" in hooks else 0.4
    status, envelope = cli("run", companion(**hooks), "--timeout", timeout, "--", "printf", "a")
    assert (status, envelope["Outcome"], envelope["Data"]) == (124, "Timeout", data)
    assert "was still running when the deadline passed" in envelope["Error"]["Message"]


def test_parse_has_time_to_answer_after_the_deadline(companion):
    status, envelope = cli("run", companion(parse="time.sleep(0.5)"), "--timeout=.4", "--", *STAYS)
    assert (status, envelope["Data"]) == (124, {"Count": None, "ObservedCount": 1})
    assert not is_running(command_pid())


def test_a_companion_that_cannot_be_interrupted_is_killed_with_its_command(companion):
    path = companion(on_record="loop_in_c()")
    status, envelope = cli("run", path, "--timeout", 0.4, "--", *STAYS)
    assert (status, envelope["Outcome"], envelope["Data"]) == (124, "Timeout", None)
    assert not is_running(command_pid())


@pytest.mark.parametrize(
    ("death", "cause"),
    [
        ("os._exit(0)", "exit code 0"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "signal 9"),
        ("raise KeyboardInterrupt", "without an answer"),
    ],
)
def test_a_companion_that_dies_leaves_an_envelope_with_no_false_count(companion, death, cause):
    status, envelope = cli("run", companion(on_record=death), "--", *STAYS)
    assert (status, envelope["Error"]["Code"]) == (125, "ParserFailed")
    assert cause in envelope["Error"]["Message"]
    assert (envelope["Execution"]["StdoutBytes"], envelope["Execution"]["Records"]) == (None, None)
    assert not is_running(command_pid())


def test_a_dead_companions_envelope_has_its_format_and_its_name(companion):
    _, envelope = cli("run", companion(at_import="os._exit(0)"), "--", "true", format="agentout")
    assert (envelope["ok"], envelope["command"]) == (False, "counter")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")
def test_a_daemon_that_leaves_no_trace_of_its_descent_is_ended():
    script = sh("(setsid env -i sleep 60 >/dev/null 2>&1 & echo $!; sleep 0.1)")
    status, envelope = cli("run", "lines", "--", *script)
    assert status == 0 and not is_running(envelope["Data"]["Items"][0])


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGHUP, os.kill)],
    ids=["ctrl-c", "term", "hangup"],
)
def test_a_signal_cancels_the_run_and_keeps_what_arrived(companion, number, send):
    path = companion(on_record="open('seen', 'w').close()")
    options = {"process_group": 0, "preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with started(path, "--", *STAYS, **options) as process:
        wait_for(lambda: os.path.exists("seen"))
        send(process.pid, number)
        status, envelope = finish(process)
    assert (status, envelope["Error"]["Code"]) == (128 + number, "Cancelled")
    assert envelope["Data"] == {"Count": None, "ObservedCount": 1}
    assert envelope["Execution"]["ExitCode"] is None
    assert not is_running(command_pid())


def test_a_signal_stops_a_companion_that_loops(companion):
    path = companion(on_record="os.kill(os.getppid(), signal.SIGINT); loop()")
    status, envelope = cli("run", path, "--", *STAYS)
    assert (status, envelope["Error"]["Code"]) == (130, "Cancelled")
    assert envelope["Data"]["ObservedCount"] == 1 and not is_running(command_pid())


def test_the_command_ends_even_if_we_are_killed_outright():
    with started("lines", "--", *STAYS) as process:
        pid = command_pid()
        process.kill()
        wait_for(lambda: not is_running(pid))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_command_ends_even_if_we_are_killed_as_it_starts():
    code = f"""
        import os, subprocess, time, engine
        start = subprocess.Popen.__init__
        def start_and_die(self, argv, **options):
            start(self, argv, **options)
            if list(argv) == {list(STAYS)}:
                while not os.path.exists("pid"): time.sleep(0.01)
                os.kill(os.getpid(), 9)
        subprocess.Popen.__init__ = start_and_die
        engine.run("lines", *{STAYS})
    """
    assert subprocess.run(python(code)).returncode == -signal.SIGKILL
    wait_for(lambda: not is_running(command_pid()))


def test_signals_that_our_caller_ignores_or_blocks_cost_no_exit_code_and_no_deadline(companion):
    def meddle():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

    words = ["--timeout", 0.4, "--", *sh("printf a; exit 3")]
    _, envelope = cli("run", companion(on_record="loop()"), *words, preexec_fn=meddle)
    assert (envelope["Execution"]["ExitCode"], envelope["Data"]["ObservedCount"]) == (3, 1)


@pytest.mark.parametrize(
    ("then", "timeout", "status", "outcome"),
    [
        ("print('noise'); sys.exit(0)", 60, 1, "Failed"),
        ("os._exit(0)", 60, 1, "Failed"),
        ("swallow()", 0.4, 124, "Timeout"),
        ("os.kill(os.getppid(), signal.SIGTERM); swallow_for_ever()", 60, 143, "Failed"),
    ],
)
def test_a_task_reports_its_steps_whatever_its_body_does(task, then, timeout, status, outcome):
    found, envelope = cli("run", task(then), "--timeout", timeout)
    assert (found, envelope["Outcome"], envelope["Error"]["Code"]) == (
        status,
        outcome,
        "TaskFailed",
    )
    execution = envelope["Execution"]
    assert (execution["Steps"], execution["Failed"], execution["ScriptErrors"]) == (1, 1, 1)
    assert execution["Issues"][0]["Step"] == "first"


def test_a_signal_cancels_a_tasks_step_and_starts_no_other(task):
    path = task("self.step('slow', 'lines', *args); self.step('late', 'lines', 'touch', 'late')")
    with started(path, "--", *STAYS) as process:
        pid = command_pid()
        process.send_signal(signal.SIGINT)
        status, envelope = finish(process)
    codes = [issue["Code"] for issue in envelope["Execution"]["Issues"]]
    assert (status, codes) == (130, ["NativeFailed", "Cancelled", "Cancelled"])
    assert not is_running(pid) and not os.path.exists("late")


def test_a_run_in_another_thread_of_a_task_fails_it_and_starts_nothing(tmp_path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from engine import run

        class Threaded(Task):
            def body(self):
                ThreadPoolExecutor().submit(run, "lines", "touch", "ran").result()
    """
    document = envelope("run", write_companion(tmp_path / "a.py", source), cwd=tmp_path)
    assert "only in the thread of the task's body" in document["Error"]["Message"]
    assert not (tmp_path / "ran").exists()


def test_a_body_that_outlasts_the_deadline_has_that_reason(tmp_path):
    source = "class Slow(Task):\n def body(self):\n  while True: pass"
    document = envelope("run", write_companion(tmp_path / "a.py", source), "--timeout", 0.5)
    assert (document["Outcome"], document["Truncation"]["Reasons"]) == ("Timeout", ["Timeout"])


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGKILL])
def test_a_signal_to_our_process_group_ends_the_command(tmp_path, number):
    file = tmp_path / "pid"
    words = [*WORKBENCH, "run", "lines", "--", *sh(f"sleep 600 & echo $! > {file}; wait")]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        pid = wait_for(lambda: file.exists() and file.read_text().strip())
        os.killpg(process.pid, number)
    wait_for(lambda: not is_running(pid))


@pytest.mark.parametrize("start", ["sleep", "setsid env -i sleep"])
@pytest.mark.needs("setsid")
def test_a_daemon_that_is_ended_is_reported(start):
    status, envelope = cli("run", "lines", "--", *sh(f"{start} 600 >/dev/null 2>&1 & echo $!"))
    assert (status, envelope["Truncation"]["Reasons"]) == (0, ["ChildrenEnded"])
    assert not is_running(envelope["Data"]["Items"][0])


def test_a_child_that_holds_the_output_is_named_as_the_cause_of_the_timeout():
    _, envelope = cli("run", "lines", "--timeout", "1", "--", *sh("sleep 600 & echo finished"))
    assert "exited with code 0, but a child" in envelope["Error"]["Message"]


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}, {}])
def test_the_command_has_the_callers_locale(locale):
    env, command = {"PATH": os.environ["PATH"], **locale}, sh("printf '\\303\\251' | wc -m")
    native = subprocess.check_output(command, env=env, text=True)
    ours = subprocess.check_output([*WORKBENCH, "run", "lines", "--", *command], env=env)
    assert only_envelope(ours)["Data"]["Items"] == native.splitlines()


@pytest.mark.parametrize(
    ("words", "cure"), [(["cd", "x"], "--cwd"), (["FOO=1", "ls"], "--env"), (["a && b"], "sh -c")]
)
def test_a_line_meant_for_a_shell_is_told_what_to_use(words, cure):
    assert cure in run("lines", *words).error["Message"]


def test_a_transform_stops_reading_at_its_limit():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        _, envelope = cli("transform", "sarif", "--capture-limit", "99999", stdin=endless.stdout)
        endless.kill()
    assert envelope["Error"]["Code"] == "CaptureLimit"
