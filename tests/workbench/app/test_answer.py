"""From a command to its answer, and from there to a companion."""

import shutil
import sys
from pathlib import Path

import pytest

from engine.envelope.formats import Pin
from engine.execution.request import Options, Request
from engine.recording.kept_run import list_runs
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from tests.support import ROOT, is_running, workbench
from tests.workbench.app.driver import live, opened, runs, shell, typed, warnings
from workbench.scaffold import scaffold
from workbench.session.commands import TypedCommand
from workbench.session.session import Session

# A test runner that no companion knows.
GAUNTLET = """
import sys
open("runs", "a").write("x")
broken = {7: "expected 40, got 42", 90: "expected 'EUR', got None"} if len(sys.argv) < 2 else {}
for n in range(300):
    if n in broken:
        print(f"[broke] cart/case_{n}\\n    specs/cart.gt:{n + 3}: error: {broken[n]}")
    else:
        print(f"[held] cart/case_{n} (checked every branch of it)")
print(f"Gauntlet ran 300 specs: {len(broken)} broke, {300 - len(broken)} held")
sys.exit(bool(broken))
"""
TWO_TOOLS = """
for n in $(seq 150); do echo "[types] src/a.ts($n,7): error TS2322: Type 'x$n' is wrong."; done
for n in $(seq 40); do echo "[build] b.c:$n:1: warning: unused 'v' [-Wunused-variable]"; done
echo "[build] b.c:50:1: error: expected ';' before '}' token"
echo "runner: 2 tasks failed"; exit 1
"""


def last_run():
    return Session(replayable(list_runs(current_store())[0]))


async def test_from_an_unknown_runners_failing_run_to_a_recognized_companion_and_a_fixture(
    monkeypatch,
):
    Path("gauntlet.py").write_text(GAUNTLET)
    Path("editor.sh").write_text(
        """sed -i 's/(?P<passed>ok/&|held/; s/(?P<failed>not ok/&|broke/' "$1" """
    )
    monkeypatch.setenv("EDITOR", "sh editor.sh")
    async with opened(size=(80, 24)) as app:
        await app.types(f"{sys.executable} gauntlet.py")
        await app.sees("✖ exit 1", "No companion knows this tool", "Gauntlet ran 300 specs")
        await app.press("w")
        await app.sees("For a test runner")
        await app.press("enter")
        await app.sees("gauntlet", r"Gauntlet ran \d+ specs:")
        await app.press("enter")
        await app.sees("blind spot", "Press !")
        assert "✔ Complete" not in app.text()
        await app.press("e")
        await app.sees("✔ Complete", "Not trusted", "Press T")
        await app.press("T", "y")
        await app.sees("✔ Recognized")
        await app.press("s", "enter")
        await app.sees("✔ Complete", "✔ Recognized", "✔ 1 fixture passes · audit clean")
        shown = app.printed
    assert runs() == 1
    assert shown.startswith(b"[wb] exit 1. Failed: 2 failed, 298 passed.")
    (fixture,) = Path("fixtures/gauntlet").iterdir()
    assert workbench("replay", fixture).stdout == shown
    assert workbench("exec", "--no-keep", "--", sys.executable, "gauntlet.py").stdout == shown
    passing = workbench("exec", "--", sys.executable, "gauntlet.py", "--mended").stdout
    assert b"300 passed" in passing


@pytest.mark.needs("gcc")
@pytest.mark.needs("make")
async def test_a_kept_run_shows_the_agents_bytes_and_at_another_budget_what_it_would_have_got():
    shutil.copytree(ROOT / "docs/broken-build", "build")
    got = workbench("exec", "--", "make", "-kC", "build").stdout
    async with opened(last_run()) as app:
        await app.sees("Answer · what the agent got", "$ make -kC build", "✔ Complete")
        assert app.printed == got
        await app.press("tab", "enter")
        await app.until(lambda: "error" in app.selected_record)
        await app.sees("✔ err lexer.c:5:12: error", "─ sent ─")
        await app.press("]")
        assert app.session.envelope.fitted.is_whole_output
        budget = app.session.envelope.pin.budget
        assert app.printed == workbench("replay", "last", "--budget", budget).stdout


async def test_a_kept_run_that_fitted_is_shown_whole_and_a_companion_is_written_for_it():
    got = workbench("exec", "--", "printf", r"not ok 1 caf\351\r\nSpecs done: 1\n").stdout
    async with opened(last_run()) as app:
        await app.sees("Answer · what the agent got", "the agent gets all of it")
        assert app.printed == got
        await app.press("w")
        await app.sees("For a test runner")
        await app.types("plain")
        await app.types("mine")
        await app.sees('"MatchLines": 2')
        app.session.set_format("answer")
        await app.sees("─ Answer")
        await app.press("s")
        await app.sees("expected.answer.8192.txt", "expected.quiet.4096.json")
    assert 'recognized_by = r"Specs done:"' in Path("companions/mine.py").read_text()


async def test_each_line_is_shown_with_the_companion_that_read_it():
    Path("ci.sh").write_text(TWO_TOOLS)
    async with opened(typed("sh", "ci.sh")) as app:
        await app.sees("tsc + cc  $ sh ci.sh", "✔ cc  [build] b.c:50:1", "log runner: 2 tasks")
        shown = app.printed
        assert shown == workbench("exec", "--no-keep", "--", "sh", "ci.sh").stdout
        await app.press("g")
        await app.sees("1 ✔ tsc [types] src/a.ts(1,7)", "2   tsc [types]")
        await app.press("c", "down", "enter")
        await app.sees("41 / 41", "✔ b.c:50:1: error", "'error': 1, 'warning': 40")
        assert app.printed == shown


async def test_what_the_budget_takes_from_an_answer_is_struck_through_and_marked():
    frames = "".join(f"  at step {n} of a walk that is long enough to be cut\n" for n in range(18))
    failures = (f"FAIL {name}\n  {name.title()}Error: no\n{frames}" for name in ("key", "type"))
    Path("out").write_text("".join(failures).replace("walk", "stroll", 18) + "PASS one\n" * 1000)
    request = Request(str(scaffold("mine", "tests")), shell("cat out; exit 1"))
    async with opened(Session(request, Pin.of("answer"))) as app:
        await app.studies()
        app.session.navigation.jump_to(19)
        await app.sees("20 ✔   at step 17", "─ sent ─")
        await app.types("1024")
        await app.sees("21 ✔ FAIL type", "20 ✂   at step 17", "cut by the budget ─")
        assert b"step 17" not in app.printed


async def test_f_reaches_the_answer_and_the_usual_json_first():
    async with opened(live(warnings(), *shell("seq 9000; echo warning"))) as app:
        await app.sees("Envelope · quiet", "✔ Complete")
        await app.press("f")
        await app.sees("─ Answer", "9001 ✔ warning")
        words = "run", "companions/warnings.py", "--format", "answer", "--budget", 4096
        assert app.printed == workbench(*words, "--", *shell("seq 9000; echo warning")).stdout
    async with opened(typed("echo", "hello")) as app:
        await app.sees("─ Answer", "exit 0")
        await app.press("f")
        await app.sees("Envelope · quiet", '"Text": "hello"')


async def test_a_typed_command_is_stopped_run_again_and_ended_with_the_app():
    async with opened(typed(*shell("trap '' TERM; echo $$; sleep 600"))) as app:
        await app.sees("1 / 1", "Under way")
        first = app.selected_record
        await app.press("x")
        await app.sees("Cancelled")
        await app.press("r")
        await app.until(lambda: app.selected_record not in (first, "(none yet)"))
        pids = first, app.selected_record
    assert runs() == 2
    assert not any(map(is_running, pids))


async def test_a_typed_command_that_cannot_start_says_why():
    async with opened(typed("no-such-program")) as app:
        await app.sees("─ Answer", "[wb] No such program: no-such-program")
        assert "✔ Complete" not in app.text()
    async with opened(Session(TypedCommand(shell("true"), Options(params={"bogus": "1"})))) as app:
        await app.sees("bogus", "not run")
    assert runs() == 0


async def test_a_recognized_companion_that_raises_is_shown_beside_the_agents_bytes(monkeypatch):
    monkeypatch.setenv("WORKBENCH_TRUST", "1")
    Path("workbench.toml").touch()
    path = scaffold("mine", "tests", recognized_by="Specs done")
    source = path.read_text()
    path.write_text(source.replace('if found["skip"]', 'if int(found["test"])'))
    got = workbench(
        "exec", "--", *shell("seq 9000; echo FAIL adds; echo Specs done; exit 1")
    ).stdout
    async with opened(last_run()) as app:
        await app.sees("Exception at record 9,001", "gave way to log", "· what the agent got")
        assert app.printed == got
        path.write_text(source)
        await app.sees("Against what the agent got", "+ [wb] exit 1. Failed: 1 failed.")


async def test_output_that_is_sent_whole_has_one_size():
    async with opened(typed("echo", "hi")) as app:
        await app.sees("3 B → 3 B")


@pytest.mark.parametrize(
    ("settings", "pin", "flags"),
    [
        ("", Pin.of("answer"), ""),
        ("", Pin.of("quiet"), "--format quiet --budget 4096 "),
        ("budget = 2048", Pin.of("answer"), "--budget 8192 "),
        ("budget = 2048", Pin.of("answer", 2048), ""),
    ],
)
def test_the_copied_line_names_any_budget_that_is_not_execs_own(settings, pin, flags):
    Path("workbench.toml").write_text(settings)
    assert Session(TypedCommand(("make",)), pin).command_line == f"workbench exec {flags}-- make"
