import os
from pathlib import Path

import pytest

from engine.execution.context import Context
from engine.execution.events import Launch, Output
from engine.execution.request import Request
from engine.recording.kept_run import list_runs
from engine.recording.recorder import Recorder
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from tests.kept_runs import PIN, keep, numbered
from tests.runs import out
from tests.support import workbench
from tests.workbench.app.driver import opened, runs, shell, warnings
from workbench.session.session import Session


@pytest.mark.parametrize("size", [(140, 44), (80, 24)])
async def test_runs_appear_as_they_are_made_with_their_marks_and_answers(size):
    async with opened(size=size) as app:
        await app.types("runs")
        await app.sees("No run is kept yet")
        first = keep(numbered(3), args=("make", "[/bold]"))
        await app.sees(first.id, "make [/bold]", '"Lines": 3')
        broken = warnings("self.count += 1", "1 / 0")
        failed = keep(out(b"warning\n"), companion=broken, args=("cargo",))
        await app.sees("✖ 1 companion failed", "ZeroDivisionError")
        await app.press("j")
        keep(numbered(5), args=("ninja",))
        first.note_asked("show --grep needle")
        await app.sees("3 runs", "▲ 1 asked for more", "Came back for: show --grep needle")

        await app.press("m")
        await app.sees("2 of 3 runs")
        await app.press("slash", *"CARGO")
        await app.sees("1 of 3 runs", failed.id)
        assert first.id not in app.text()
        await app.press("x")
        await app.sees("No run matches")
        await app.press("escape", "escape", "escape")
        await app.sees("companion workbench")


async def test_a_run_without_an_answer_shows_its_last_lines():

    request = Request("lines", ("make",))
    keeper = Recorder(current_store(), request, PIN)
    source = keeper.attach(Context(lambda _: Output([numbered(500)], "utf-8"))).source
    next(iter(source(Launch((), (), ("make",), {}, request.options, 0)).events))
    async with opened() as app:
        await app.types("runs")
        await app.sees("● 1 running", "No answer yet", "500 line 500")
        keeper.finish(b"all done\n", 0)
        await app.sees("What the agent was told", "all done")


async def test_another_companion_is_tried_and_nothing_runs_unasked():
    run = keep(out(b"a\nwarning: b\n"), args=shell("true"))
    warnings()
    async with opened(Session(replayable(run)), size=(80, 24)) as app:
        await app.sees(f"run {run.id}", "· what the agent got")
        await app.press("c")
        await app.types("warnings")
        await app.until(lambda: app.data and app.data.get("Count") == 1)
        await app.sees("Against what the agent got", "Data.Count")
        await app.press("r")
        await app.sees("Run the stored command?")
        await app.press("n")
    assert runs() == 0


async def test_an_untrusted_projects_companion_is_not_loaded_for_its_run():
    Path("workbench.toml").touch()
    keep(numbered(2), companion=warnings("class ", "open('loaded', 'w').close()\nclass "))
    os.remove("loaded")
    async with opened() as app:
        await app.types("runs")
        await app.sees("1 run")
        await app.press("enter")
        await app.sees("was not loaded", "workbench trust", '"Lines": 2')
    assert not os.path.exists("loaded")


def route_sh_to(companion, monkeypatch):
    monkeypatch.setenv("WORKBENCH_TRUST", "1")
    monkeypatch.delenv("WORKBENCH_HOME")
    Path("workbench.toml").write_text(f'[routes]\n"sh" = "{companion}"\n')


async def test_an_agents_run_is_searched_mended_and_saved_having_run_once(monkeypatch):
    route_sh_to("warnings", monkeypatch)
    warnings("in record.text", "in record.text and 'late' not in record.text")
    command = shell("echo warning: early; seq 20000; echo warning: late")
    async with opened() as app:
        await app.types("runs")
        await app.sees("No run is kept yet")
        answer = workbench("exec", "--", *command).stdout.decode()
        assert "Count=1" in answer and "10000" not in answer
        found = workbench("show", "last", "--grep", "^10000$").stdout.decode()
        assert found.endswith("\n10001: 10000\n")

        await app.sees("1 run", "more asked", "Count=1")
        await app.press("enter")
        await app.sees("· what the agent got")
        warnings()
        await app.sees("Against what the agent got", "Count=2", "+ warning: late")
        await app.press("s")
        await app.sees("Nothing to redact")
        await app.press("enter")
        await app.sees("Saved fixtures/warnings/")
    assert b"1 passed" in workbench("check").stdout
    assert runs() == 1


@pytest.mark.parametrize("mistake", [("class ", "import nothing\nclass "), ("+= 1", "/= 0")])
async def test_a_companion_that_gave_way_is_mended_against_its_run(mistake, monkeypatch):
    route_sh_to("warnings", monkeypatch)
    warnings(*mistake)
    workbench("exec", "--", *shell("echo warning; seq 20000"))
    [run] = list_runs(current_store())
    assert (run.companion, run.gave_way, bool(run.failure)) == ("warnings", True, True)
    async with opened(Session(replayable(run))) as app:
        await app.sees("Error")
        warnings()
        await app.sees("Against what the agent got", "Count=1")
