import pytest

from engine.execution.context import Context
from engine.execution.events import Launch, Output
from engine.execution.request import Request
from engine.runs.keeper import Keeper
from engine.runs.location import current_store
from engine.runs.replaying import replayable
from tests.kept_runs import PIN, keep, numbered
from tests.runs import out
from tests.workbench.app.driver import opened, runs, shell, warnings
from workbench.session.kept_session import KeptSession


@pytest.mark.parametrize("size", [(140, 44), (80, 24)])
async def test_runs_appear_as_they_are_made_with_their_marks_and_answers(size):
    async with opened(size=size) as app:
        await app.press("r")
        await app.sees("No run is kept yet")
        first = keep(numbered(3), args=("make", "[/bold]"))
        await app.sees(first.id, "make [/bold]", '"Lines": 3')
        broken = warnings("self.count += 1", "1 / 0")
        failed = keep(out(b"warning\n"), companion=broken, args=("cargo",))
        await app.sees("✖ 1 companion failed", "ZeroDivisionError")
        await app.press("j")
        keep(numbered(5), args=("ninja",))
        first.note_asked("show --grep needle")
        await app.sees("3 runs", "▲ 1 more asked", "Came back for: show --grep needle")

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
    keeper = Keeper(current_store(), request, PIN)
    source = keeper.attach(Context(lambda _: Output([numbered(500)], "utf-8"))).source
    next(iter(source(Launch((), (), ("make",), {}, request.options, 0)).events))
    async with opened() as app:
        await app.press("r")
        await app.sees("● 1 running", "No answer yet", "500 line 500")
        keeper.finish("all done\n", 0)
        await app.sees("What the agent was told", "all done")


async def test_another_companion_is_tried_and_nothing_runs_unasked():
    run = keep(out(b"a\nwarning: b\n"), args=shell("true"))
    warnings()
    async with opened(KeptSession(replayable(run)), size=(80, 24)) as app:
        await app.sees(f"run {run.id}", "Against what the agent got · no change")
        await app.press("C", "home", "enter")
        await app.until(lambda: app.data and app.data.get("Count") == 1)
        await app.sees("Against what the agent got", "changes")
        await app.press("r")
        await app.sees("Run the stored command?")
        await app.press("n")
    assert runs() == 0
