"""`supervising` takes over its process's signals and children, so each test has its own process."""

import ast
import subprocess

from tests.support import python


def supervised(job, options=""):
    """The messages of a job with this body, and what it returns or why it was lost."""
    code = f"""
    import os, signal, sys, time
    from engine.isolation.child import ChildLost, supervising
    def job(channel):
        {job}
    with supervising(job, {options}) as child:
        messages = list(child.messages())
    try:
        answer = child.result()
    except ChildLost as lost:
        answer = vars(lost)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL or child.cancelled_by
    print((messages, answer))
    """
    return ast.literal_eval(subprocess.check_output(python(code), text=True, timeout=60))


def test_an_answer_may_be_large_and_may_look_like_heartbeats():
    job = "channel.send('.'); time.sleep(0.25); return ['.' * 1_000_000, b'=']"
    assert supervised(job) == (["."], ["." * 1_000_000, b"="])


def test_the_messages_of_a_job_that_dies_are_kept_in_order():
    job = "channel.send(1); time.sleep(0.15); channel.send('x' * 100_000); os._exit(3)"
    messages, lost = supervised(job)
    assert "exit code 3" in lost["cause"]
    assert (messages, lost["timed_out"]) == ([1, "x" * 100_000], False)


def test_a_death_is_noticed_although_a_fork_holds_the_pipe():
    assert "exit code 3" in supervised("os.fork() or time.sleep(600); os._exit(3)")[1]["cause"]


def test_a_signal_reaches_the_job_as_keyboard_interrupt():
    assert supervised("os.kill(os.getppid(), signal.SIGTERM); time.sleep(600)")[1]["signal"] == 15


def test_a_job_that_falls_silent_is_killed_when_patience_runs_out():
    assert supervised("sum(range(10**15))", "patience=0.1")[1]["timed_out"]
