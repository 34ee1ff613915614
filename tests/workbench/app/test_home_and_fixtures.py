import json
from pathlib import Path

from tests.support import workbench
from tests.workbench.app.driver import opened, warnings


def record(name, text, *options):
    finished = workbench(
        "record",
        "companions/warnings.py",
        "--out",
        f"fixtures/{name}",
        *options,
        "--",
        "echo",
        text,
    )
    assert finished.returncode == 0


async def test_one_key_runs_the_demo_and_q_quits():
    async with opened(size=(80, 24)) as app:
        await app.sees("for a demo", "git-status", "None yet")
        await app.press("d")
        await app.sees("compiling", "provisional")
        await app.press("q")
        await app.until(lambda: app.app.return_code == 0)


async def test_a_typed_command_runs_and_escape_asks_before_dropping_it():
    async with opened() as app:
        await app.press("c")
        await app.types("ls | wc")
        await app.sees("No shell runs this line")
        await app.press("ctrl+u")
        await app.types("echo 'q d'")
        await app.sees("out q d", "exit 0")
        await app.press("escape")
        await app.sees("This run is not saved")
        await app.press("enter")
        await app.sees("for a demo")


async def test_home_lists_files_and_fixtures_without_importing_them():
    warnings()
    record("one", "warning")
    warnings("\nclass", "\nopen('imported', 'w').close()\nclass")
    async with opened() as app:
        await app.sees("companions/warnings.py", "Warning lines.", "1 fixture")
        assert not Path("imported").exists()
        await app.press("tab", "enter")
        await app.sees("fixtures/one", "out warning")


async def test_a_new_companion_is_ready_for_a_command():
    async with opened() as app:
        await app.press("n", "enter")
        await app.sees("Name the new companion")
        await app.types("mine")
        await app.sees("companions/mine.py --")
        await app.types("echo hello")
        await app.sees("out hello", "Analysis complete")


async def test_the_browser_rechecks_on_save_and_review_accepts_skips_and_opens():
    warnings()
    record("a", "warning")
    record("b", "warning")
    record("c", "nothing")
    async with opened(size=(80, 24)) as app:
        await app.press("f")
        await app.sees("3 passed")
        warnings("+= 1", "+= 7")
        await app.sees("2 failed", "✖ a", "✔ c", "Data.Count  1 → 7")
        await app.press("enter")
        await app.sees("Review 1 of 2", '-     "Count": 1', '+     "Count": 7')
        await app.press("a")
        await app.sees("Review 2 of 2")
        await app.press("o")
        await app.sees("fixtures/b", "0 → 7")
        await app.press("escape")
        await app.sees("Review 2 of 2")
        await app.press("s")
        await app.sees("2 passed", "1 failed")
    counts = [
        json.loads(Path(f"fixtures/{n}/expected.quiet.4096.json").read_text())["Data"]["Count"]
        for n in "ab"
    ]
    assert counts == [7, 1]


async def test_a_companion_that_kills_its_worker_fails_only_its_own_fixture():
    warnings()
    record("a", "warning")
    record("b", "nothing")
    warnings("self.count += 1", "__import__('os')._exit(0)")
    async with opened() as app:
        await app.press("f")
        await app.sees("1 passed", "1 failed", "ended without an answer")
