"""Real commands: their streams, their environment and their end."""

import glob
import os
import signal
import sys
import time

import pytest

from engine import render, run, system
from tests.runs import Document, Texts, having, rendered, sh, valid
from tests.support import is_running, python, wait_for

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def test_a_million_lines_are_all_counted():
    envelope = rendered(run("lines", "seq", "-f", "%.0f", "1000000"))
    assert envelope["Data"]["Lines"] == 1_000_000
    assert envelope["Execution"]["StdoutBytes"] == 6_888_896
    kept = {"Path": "Data.Items", "Kept": len(envelope["Data"]["Items"]), "Total": 1_000_000}
    assert kept in envelope["Truncation"]["Omitted"]


def test_both_streams_are_drained_together():
    flood = "yes 123456789 | head -c 5000000"
    result = run("lines", *sh(f"{flood} & {flood} >&2; wait; exit 7"), env={"LC_ALL": "C"})
    execution = result.execution
    assert (execution["StdoutBytes"], execution["StderrBytes"]) == (5_000_000, 5_000_000)
    assert (result.exit_code, result.data["ObservedLines"]) == (7, 1_000_000)


@pytest.mark.parametrize("noise", ["seq 50000", "yes compiling a unit | head -n 700000"])
def test_the_error_after_the_noise_is_shown_at_the_smallest_budget(noise):
    envelope = rendered(run("lines", *sh(f"{noise}; echo 'error: link'; exit 1")), budget=1024)
    assert (envelope["Outcome"], envelope["Execution"]["ExitCode"]) == ("Failed", 1)
    assert envelope["Data"]["Problems"] == ["error: link"]


def test_output_with_no_newline_is_a_lost_record_and_an_unknown_count():
    result = run(Texts, "head", "-c", "30000000", "/dev/zero")
    assert (result.error["Code"], result.data["Count"]) == ("RecordLimit", None)
    assert result.execution["StdoutBytes"] == 30_000_000


def test_wide_characters_fit_at_every_budget():
    result = run("lines", "echo", "日" * 9000)
    for budget in range(1024, 1031):
        text = render(result, budget=budget)
        assert len(text) <= budget and valid(text)["Data"]["Lines"] == 1


def test_a_file_name_that_is_not_utf8_reaches_the_command_and_comes_back_escaped():
    envelope = rendered(run("lines", "echo", b"caf\xe9"))
    assert (envelope["Data"]["Lines"], envelope["Data"]["Items"]) == (1, ["caf\\xe9"])
    assert envelope["Truncation"]["Reasons"] == ["UnsupportedEncoding"]


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[2K\x1b[31merror: x\x1b[0m",
        "\x1b]0;a title\x07error: x",
        "\x1b]8;;file:///a\x1b\\error\x1b]8;;\x1b\\: x",
    ],
)
def test_escape_sequences_do_not_hide_an_error(line):
    data = rendered(run("lines", "printf", "%s", line))["Data"]
    assert data["Items"] == data["Problems"] == ["error: x"]


def test_the_deadline_ends_the_tree_and_keeps_what_arrived():
    started = time.monotonic()
    result = run("lines", *sh("sleep 60 & echo hi; echo $!; wait"), timeout=1)
    took_ms = (time.monotonic() - started) * 1000
    hi, child = result.data["Items"]
    assert (result.outcome, result.exit_code, result.data["Lines"]) == ("Timeout", None, None)
    assert hi == "hi" and not is_running(child)
    # The deadline counts from the call, and ElapsedMs from the start of the command.
    assert 1000 <= took_ms < 30_000 and 0 < result.execution["ElapsedMs"] <= took_ms


HIDING = {
    "ignores SIGTERM": "trap '' TERM; sleep 60 & echo $!",
    "is stopped": "sleep 60 & kill -STOP $!; echo $!",
    "has its own session": "setsid sleep 60 & echo $!",
    "is an orphan with only its environment": "(setsid sleep 60 >/dev/null 2>&1 & echo $!)",
    "is an orphan with only our pipe": "(setsid env -i sleep 60 & echo $!)",
    "has only its parent": "setsid env -i sleep 60 >/dev/null 2>&1 & echo $!",
}


@linux_only
def test_no_child_hides_from_the_deadline():
    script = "".join(f"({each}; exec sleep 60) & " for each in HIDING.values()) + "wait"
    result = run(Texts, *sh(script), timeout=1)
    assert len(result.data["Items"]) == len(HIDING)
    assert not any(map(is_running, result.data["Items"]))


@linux_only
def test_a_child_whose_main_thread_has_ended_is_not_taken_for_dead():
    code = """
    import ctypes, os, threading, time
    os.setsid()
    threading.Thread(target=time.sleep, args=[60]).start()
    print(os.getpid(), flush=True)
    ctypes.CDLL(None).pthread_exit(None)
    """
    companion = having(on_record=stop_once_it_is_a_zombie)
    with pytest.raises(KeyboardInterrupt) as caught:
        run(companion, *sh('"$@" & wait'), "sh", *python(code))
    wait_for(lambda: len(glob.glob(f"/proc/{caught.value}/task/*")) <= 1)


def stop_once_it_is_a_zombie(self, record):
    wait_for(lambda: not is_running(record.text))
    raise KeyboardInterrupt(record.text)


def test_with_only_posix_the_process_group_is_ended(monkeypatch):
    monkeypatch.setattr(system.posix, "_LINUX", False)
    result = run(Texts, *sh("trap '' TERM; sleep 60 & echo $!; wait"), timeout=0.4)
    assert result.outcome == "Timeout"
    wait_for(lambda: not is_running(result.data["Items"][0]))


def test_a_command_is_asked_to_end_before_it_is_killed():
    result = run(Texts, *sh("trap 'echo tidied; exit' TERM; sleep 60 & wait"), timeout=0.5)
    assert (result.data["Items"], result.exit_code) == (["tidied"], None)


def test_a_command_that_never_stops_printing_meets_its_deadline():
    assert run("lines", "yes", timeout=0.2).outcome == "Timeout"


def test_a_deadline_spares_the_callers_other_children():
    bystander = os.posix_spawnp("sleep", ["sleep", "60"], os.environ)
    try:
        run(Texts, "sleep", "60", timeout=0.1)
        assert is_running(bystander)
    finally:
        os.kill(bystander, signal.SIGKILL)
        os.waitpid(bystander, 0)


def test_the_run_waits_for_the_end_of_both_streams_after_the_exit():
    result = run(Document, *sh("(exec >&-; sleep 0.2; echo late >&2) &"))
    assert (result.outcome, result.data["Stderr"]) == ("Success", "late\n")


def test_the_run_waits_for_the_exit_after_the_end_of_both_streams():
    assert run(Texts, *sh("exec >&- 2>&-; sleep 0.2; exit 3")).exit_code == 3


def test_a_command_that_closes_its_streams_and_stays_meets_its_deadline():
    assert run(Texts, *sh("exec sleep 60 >&- 2>&-"), timeout=0.2).outcome == "Timeout"


def test_a_child_left_in_the_background_does_not_outlive_the_run():
    result = run(Texts, *sh("sleep 60 >/dev/null 2>&1 & echo $!"))
    assert result.outcome == "Success"
    wait_for(lambda: not is_running(result.data["Items"][0]))


def test_death_by_signal_is_128_plus_its_number():
    result = run(Texts, *sh("kill -KILL $$"))
    assert (result.error["Code"], result.exit_code) == ("NativeFailed", 137)


def test_after_a_hook_raises_the_command_runs_to_its_end():
    result = run(having(on_record=lambda self, record: 1 / 0), *sh("seq 100000 && exit 0"))
    assert (result.error["Code"], result.exit_code) == ("ParserFailed", 0)
    assert (result.execution["StdoutBytes"], result.execution["Records"]) == (588_895, 1)


def test_ctrl_c_in_a_host_program_ends_the_command_and_reaches_the_host():
    def on_record(self, record):
        raise KeyboardInterrupt(record.text)

    with pytest.raises(KeyboardInterrupt) as caught:
        run(having(on_record=on_record), *sh("echo $$; exec sleep 60"))
    assert not is_running(str(caught.value))


def test_a_host_that_discards_exit_codes_gets_an_unknown_one_and_never_a_false_zero():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        result = run(Texts, "false")
    finally:
        signal.signal(signal.SIGCHLD, previous)
    assert result.exit_code is None and "exit code unknown" in result.summary


def variables(companion=Texts, **options):
    items = run(having(companion, delimiter="\0"), "env", "-0", max_items=1000, **options).data
    return dict(item.split("=", 1) for item in items["Items"])


def test_the_command_is_told_that_there_is_no_terminal(monkeypatch):
    monkeypatch.setenv("PAGER", "less")
    monkeypatch.setenv("INHERITED", "yes")
    expected = {
        "NO_COLOR": "1",
        "TERM": "dumb",
        "PAGER": "cat",
        "GIT_PAGER": "cat",
        "GIT_TERMINAL_PROMPT": "0",
        "INHERITED": "yes",
    }
    assert expected.items() <= variables().items()


def test_the_callers_env_overrides_the_companions_which_overrides_ours(monkeypatch):
    monkeypatch.setenv("INHERITED", "yes")
    companion = having(env={"TERM": "vt100", "PAGER": "more", "NO_COLOR": None})
    found = variables(companion, env={"PAGER": "most", "INHERITED": None})
    assert (found["TERM"], found["PAGER"]) == ("vt100", "most")
    assert "NO_COLOR" not in found and "INHERITED" not in found
    assert os.environ["INHERITED"] == "yes"


def test_the_command_runs_in_cwd(tmp_path):
    code = "import os; print(os.getcwd()); print(os.environ['PWD'])"
    assert run(Texts, *python(code), cwd=tmp_path).data["Items"] == [str(tmp_path)] * 2


def test_stdin_may_be_a_file(tmp_path):
    (tmp_path / "in").write_text("a\nb\n")
    assert run(Texts, "cat", stdin=tmp_path / "in").data["Items"] == ["a", "b"]
    assert "Cannot read the stdin file" in run(Texts, "cat", stdin=tmp_path / "none").refusal


def test_a_command_that_cannot_start_names_the_cause(tmp_path):
    assert "No such program: no-such-program" in run(Texts, "no-such-program").error["Message"]
    result = run(Texts, "true", cwd=tmp_path / "gone")
    assert "Cannot enter the directory" in result.error["Message"]
    assert (result.exit_code, result.provenance.exit_status) == (None, 126)
    assert "null byte" in run(Texts, "echo", "a\0b").error["Message"]
