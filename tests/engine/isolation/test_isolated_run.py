import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import start
from tests.runs import Texts, having, rendered, sh
from tests.support import is_running, wait_for, write_companion


def waiting_command(tmp_path):
    """A command that prints a line and never ends, and the way to wait for its pid."""
    file = tmp_path / "pid"
    command = sh(f"echo first; echo $$ > {file}; exec sleep 600")
    return command, lambda: wait_for(lambda: file.exists() and file.read_text().strip())


def test_a_result_crosses_over_with_its_totals():
    result = start(Texts, "seq", "50", max_items=2).result()
    omitted = rendered(result)["Truncation"]["Omitted"]
    assert (result.data["Items"], omitted[0]["Total"]) == (["1", "2"], 50)


def test_one_thread_cancels_what_another_waits_for(tmp_path):
    command, pid = waiting_command(tmp_path)
    with ThreadPoolExecutor() as threads:
        handle = threads.submit(start, Texts, *command).result()
        waiting = threads.submit(handle.result)
        running = pid()
        handle.cancel()
        result = waiting.result()
    assert (result.error["Code"], result.data["Items"]) == ("Cancelled", ["first"])
    assert not is_running(running) and handle.result() is result


async def test_runs_are_awaited_side_by_side():
    results = await asyncio.gather(start("lines", "seq", "3"), start("lines", "seq", "4"))
    assert [result.data["Lines"] for result in results] == [3, 4]


async def test_cancelling_the_task_that_waits_ends_the_command(tmp_path):
    command, pid = waiting_command(tmp_path)
    waiting = asyncio.ensure_future(start(Texts, *command))
    running = await asyncio.to_thread(pid)
    waiting.cancel()
    await asyncio.to_thread(wait_for, lambda: not is_running(running))


@pytest.mark.parametrize(
    ("hook", "code"),
    [("__import__('os')._exit(3)", "ParserFailed"), ("sum(range(10**15))", "Timeout")],
)
def test_a_companion_that_takes_its_process_down_gives_a_result(tmp_path, hook, code):
    source = f"class Bad(Companion):\n    def on_record(self, record): {hook}"
    path = write_companion(tmp_path / "bad.py", source)
    result = start(path, "echo", timeout=2).result()
    assert (result.error["Code"], result.data, result.command) == (code, None, "bad")


def test_a_lost_task_keeps_the_steps_that_it_had_made(tmp_path):
    source = """
    class Dies(Task):
        def body(self):
            self.step("one", "lines", "false")
            __import__("os")._exit(1)
    """
    execution = rendered(start(write_companion(tmp_path / "t.py", source)).result())["Execution"]
    assert (execution["Steps"], execution["Failed"], execution["ScriptErrors"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("companion", "options"),
    [(having(), {}), ("lines", {"map": lambda data: data}), ("lines", {"timeout": -1})],
)
def test_a_wrong_call_is_a_failed_result(companion, options):
    assert start(companion, "true", **options).result().error["Code"] == "InvalidRequest"
