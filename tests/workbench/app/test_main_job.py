import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from engine import render
from engine.fixtures.fixture import load_fixture
from tests.support import WORKBENCH, envelope, is_running, wait_for, workbench
from tests.workbench.app.driver import live, opened, runs, shell, stored, warnings
from workbench.screens.inspector.bars import BudgetSlider

MANY = (
    "for i in $(seq 30); do echo warning $i of a kind that takes many bytes to describe fully; done"
)
GATE = "while [ ! -e go ]; do sleep 0.02; done"


@pytest.mark.parametrize("size", [(80, 24), (140, 44)])
async def test_watch_a_slow_command_slide_the_budget_save_and_check(size):
    command = shell(f"echo first; echo oops >&2; {GATE}; {MANY}")
    async with opened(live(warnings(), *command), size) as app:
        await app.sees("2 / 2", "err oops", "provisional", "running", "count")
        Path("go").touch()
        await app.settles()
        await app.sees("exit 0", "✔ Complete", "20 of 30 examples")
        assert "provisional" not in app.text()
        while "OutputBudget" not in app.session.envelope.fitted.contents.reasons:
            await app.press("left")
        shown = app.session.envelope.fitted
        await app.sees("budget)", f"Budget {shown.budget:>6,} B", f"→ {len(shown.text):,} B")
        await app.press("s", "enter")
        await app.sees("Saved fixtures/warnings/")
    (saved,) = Path("fixtures/warnings").iterdir()
    assert workbench("check").returncode == 0
    assert workbench("replay", saved).stdout == shown.text + b"\n"
    assert runs() == 1


async def test_the_budget_follows_keys_the_mouse_and_a_typed_number():
    async with opened(live(warnings(), *shell(MANY))) as app:
        await app.press("left", "left", "right")  # before there is anything to fit
        await app.settles()
        current = app.session.envelope
        assert current.pin.budget == 3840
        await app.types("1100")
        assert current.pin.budget == 1100
        assert current.fitted.text == render(
            app.session.recording.handle.run().replay(), budget=1100
        )
        kept = len(app.data["Items"])
        await app.sees(f"✂ {20 - kept} items", "✂ 10 items, ItemLimit")
        await app.press("]")
        assert len(app.data["Items"]) == kept + 1
        assert len(current.fitted.text) == current.pin.budget
        await app.press("[")
        assert len(app.data["Items"]) == kept
        await app.types("99")
        await app.sees("from 1,024 to 65,536")
        await app.press("escape")
        slider = app.app.screen.query_one(BudgetSlider)
        track = slider.render().plain
        await app.pilot.click(slider, offset=(track.rindex("━"), 0))
        assert current.pin.budget == 65_536
        await app.press("f", "f")
        assert (current.pin.budget, current.fitted.document["RetryAdvice"]) == (
            8192,
            "SafeToRetry",
        )
        await app.press("f")
        assert (current.pin.budget, current.fitted.document["ok"]) == (65_536, True)
    assert runs() == 1


async def test_neither_command_nor_companion_runs_in_the_app():
    path = warnings('"Count": count', '"Pid": __import__("os").getpid()')
    async with opened(live(path, "sh", "-c", "echo $PPID")) as app:
        await app.settles()
        assert os.getpid() not in (
            app.data["Pid"],
            int(app.session.readout.listing.rows[0].record.text),
        )


async def test_stop_keeps_what_arrived_and_r_reruns():
    async with opened(live(warnings(), *shell(f"echo warning $$; {GATE}"))) as app:
        await app.sees("1 / 1")
        pid = app.session.readout.listing.rows[0].record.text.split()[1]
        await app.press("x")
        await app.settles()
        assert app.data == {"Count": None, "Complete": False, "Items": [f"warning {pid}"]}
        assert not is_running(pid)
        Path("go").touch()
        await app.press("r")
        await app.until(lambda: app.data and app.data["Count"] == 1)
    assert runs() == 2


async def test_saving_while_a_server_runs_offers_to_stop_it():
    async with opened(live(warnings(), *shell(f"echo warning up; {GATE}"))) as app:
        await app.sees("1 / 1")
        await app.press("s", "x")
        await app.sees("The command is still running")
        await app.press("y", "enter")
        await app.sees("Saved fixtures/warnings/sh-c")
    (saved,) = Path("fixtures/warnings").iterdir()
    assert load_fixture(saved).run.replay().data["Items"] == ["warning up"]


async def test_a_failed_command_is_not_green_and_an_unlisted_exit_code_names_success_codes():
    async with opened(live(warnings(), *shell(f"{MANY}; exit 30")), (80, 24)) as app:
        await app.sees("✖ exit 30", "add it to success_codes")
        warnings("    def __init__", "    success_codes = (0, 30)\n\n    def __init__")
        await app.sees("✖ exit 30", "✔ Complete")
        assert app.app.screen.query_one("Records").rows_in_view == 8


async def test_quitting_mid_run_leaves_no_process_and_no_file(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    monkeypatch.setattr("tempfile.tempdir", None)
    path = warnings("self.count = 0", 'self.count = 0; print(__import__("os").getpid())')
    async with opened(live(path, *shell("trap '' TERM; sleep 600 & echo $!; wait"))) as app:
        await app.until(
            lambda: app.session.readout and app.session.readout.listing.rows and app.session.log
        )
        pids = [app.session.readout.listing.rows[0].record.text, app.session.log.split()[0]]
        await app.press("s", "ctrl+q")
    assert not any(map(is_running, pids))
    assert not list(Path("temporary").iterdir())


async def test_a_fixture_opens_without_its_command_and_asks_before_running_it():
    workbench("record", warnings(), "--out", "fixtures/a", "--budget", 2000, "--", *shell(MANY))
    async with opened(stored("fixtures/a"), (80, 24)) as app:
        await app.sees("fixtures/a", "2,000 B", "20 of 30")
        await app.press("r")
        await app.sees("Run the stored command?", "echo >> runs")
        await app.press("enter")
        assert "Run the stored command?" in app.text() and not app.session.has_run
        await app.press("n")
        assert runs() == 1
        await app.press("r", "y")
        await app.until(lambda: runs() == 2)


async def test_the_save_dialog_shows_what_it_will_write_and_keeps_to_its_folder():
    secret = "ghp" + "_" + "a1" * 18
    async with opened(live(warnings(), "echo", "warning", secret), (80, 24)) as app:
        await app.settles()
        await app.press("s")
        await app.sees("Redacted secrets in 1 output line, 1 argument", "recording.jsonl", "in all")
        await app.types("../out")
        await app.sees("cannot lead out of fixtures/")
        await app.press("escape", "s", "enter")
        await app.sees("Saved fixtures/warnings/echo-warning")
        await app.press("left", "s")
        await app.types("warnings/echo-warning")
        await app.sees("Enter again to replace")
        await app.press("enter")
        await app.until(Path("fixtures/warnings/echo-warning/expected.quiet.3840.json").exists)
    assert not Path("out").exists()
    assert not any(secret in file.read_text() for file in Path("fixtures").rglob("*.json*"))


async def test_past_the_spool_limit_the_analysis_goes_on():
    async with opened(live("lines", "seq", "200000", spool_limit=200_000)) as app:
        await app.settles()
        await app.sees("The recording is incomplete")
        assert app.data["Lines"] == 200_000
        assert 0 < app.session.readout.records < 40_000
        await app.press("s")
        await app.sees("Narrow the command")


async def test_a_missing_program_is_named():
    async with opened(live("lines", "no-such-program"), (80, 24)) as app:
        await app.sees("No such program: no-such-program", "Press r")


async def test_a_companion_that_will_not_load_starts_nothing_until_r():
    async with opened(live(warnings("self.count = 0", "self.count = ="), *shell(MANY))) as app:
        await app.sees("SyntaxError", "warnings.py:8", "not run")
        warnings()
        await app.sees("Press r to run the command")
        assert runs() == 0
        await app.press("r")
        await app.until(lambda: app.data and app.data["Count"] == 30)
        warnings("self.count = 0", "self.count = =")
        await app.sees("SyntaxError")
        await app.press("r")
        await app.settles()
        warnings("+= 1", "+= 2")
        await app.until(lambda: app.data and app.data["Count"] == 60)  # the recording was kept
    assert runs() == 1


async def test_what_is_copied_gives_the_envelope_on_view():
    session = live(warnings(), "printf", "it's a note\\n", params={"word": "note"}, map="Items")
    async with opened(session) as app:
        await app.settles()
        await app.press("left", "f", "f")
        await app.does("copy_envelope")
        shown = json.loads(app.app.clipboard)
        await app.does("copy_command")
        words = shlex.split(app.app.clipboard)
    assert shown["Data"] == {"Items": ["it's a note"]}
    assert envelope(*words[1:]) == shown
    assert "3840" in words


async def test_inject_shrink_export_and_undo():
    path = warnings("self.count += 1", "self.count += int(record.text.split()[1])")
    script = "seq 300 | sed 's/^/warning /'; echo warning x; seq 100"
    async with opened(live(path, *shell(script))) as app:
        await app.sees("Exception at record 301")
        await app.does("shrink")
        await app.sees("shrunk from 401 records", "Exception at record 1 ")
        await app.press("escape")
        await app.sees("301 / 401")
        warnings()
        await app.until(lambda: app.data and app.data["Count"] == 301)
        await app.does("inject")
        await app.types("timed")
        await app.sees("Altered: timed-out", "Analysis incomplete: Timeout")
        await app.does("export")
        await app.sees("Wrote warnings-")
        await app.press("s", "enter")
        await app.sees("Saved")
    (saved,) = Path("fixtures/warnings").glob("*-timed-out")
    assert load_fixture(saved).run.replay().outcome == "Timeout"
    assert sorted(file.suffix for file in Path().glob("*-report.*")) == [".html", ".md"]
    assert runs() == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["git-stats"], "Did you mean git-status?"),
        (["gone.py"], "There is no file gone.py"),
        (["fixtures/gone"], "is not a fixture"),
        (["lines", "--budget", "7"], "from 1,024 to 65,536"),
        (["lines", "--input", "-"], "name the file"),
        (["--input", "log.txt", "--", "make"], "need a companion"),
        (["demo"], "needs a terminal"),
    ],
)
def test_a_wrong_call_is_refused_before_the_app_opens(words, cause):
    finished = workbench("open", *words)
    assert finished.returncode == 2
    assert cause in finished.stderr.decode()


def test_the_app_and_its_command_end_when_the_terminal_closes_without_a_signal():
    terminal, its_end = os.openpty()
    words = [*WORKBENCH, "open", "lines", "--", "sh", "-c", "echo $$ >pid; echo up; exec sleep 600"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    app = subprocess.Popen(words, start_new_session=True, **streams)
    os.close(its_end)
    try:
        while not Path("pid").exists() or not Path("pid").read_text():
            os.read(terminal, 65536)
        os.close(terminal)
        assert app.wait(30) == 1
    finally:
        app.kill()
    wait_for(lambda: not is_running(Path("pid").read_text().strip()))
