"""`supervise` takes over its process's signals and children, so each test has a process to give."""

import ast
import subprocess

from tests.support import python


def supervised(job, options=""):
    """What `supervise` returns for a job with this body, as plain values."""
    code = f"""
    import os, signal, sys, time
    from workbench.supervisor import Lost, leave_word, supervise
    def job():
        {job}
    answer = supervise(job, {options})
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL or answer.signal
    print(answer._asdict() if isinstance(answer, Lost) else answer)
    """
    return ast.literal_eval(subprocess.check_output(python(code), text=True, timeout=60))


def test_an_answer_may_be_large_and_may_look_like_heartbeats():
    job = "leave_word('.'); time.sleep(0.25); return ['.' * 1_000_000, b'=']"
    assert supervised(job) == ["." * 1_000_000, b"="]


def test_the_words_of_a_job_that_dies_are_kept_in_order():
    lost = supervised("leave_word(1); time.sleep(0.15); leave_word('x' * 100_000); os._exit(3)")
    assert "exit code 3" in lost["cause"]
    assert (lost["words"], lost["timed_out"]) == ((1, "x" * 100_000), False)


def test_a_death_is_noticed_although_a_fork_holds_the_pipe():
    assert "exit code 3" in supervised("os.fork() or time.sleep(600); os._exit(3)")["cause"]


def test_a_signal_reaches_the_job_as_keyboard_interrupt():
    assert supervised("os.kill(os.getppid(), signal.SIGTERM); time.sleep(600)")["signal"] == 15


def test_a_job_that_falls_silent_is_killed_when_patience_runs_out():
    assert supervised("sum(range(10**15))", "patience=0.1")["timed_out"]
