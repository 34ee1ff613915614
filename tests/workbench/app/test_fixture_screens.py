"""The fixture browser, the review and the save dialog."""

import json
from pathlib import Path

from engine.envelope.formats import Pin
from engine.fixtures.fixture import load_fixture
from engine.fixtures.saving import save_fixture
from tests.engine.made_runs import QUIET, files_in, run_of
from tests.support import is_running
from tests.workbench.app.driver import live, opened, runs, shell, stored, warnings
from workbench.session.session import Session

PUMP = Pin.of("pump", 1024)


def record(name, text, *pins, note=None):
    command = shell("echo warning; echo warning; sleep 0.01")
    run = run_of("companions/warnings.py", text.encode(), args=command)
    return save_fixture(run, Path("fixtures", name), pins or [QUIET], True, note).path


def expected(name):
    return json.loads(Path(f"fixtures/{name}/expected.quiet.4096.json").read_text())["Data"]


async def test_the_browser_rechecks_on_save_and_the_review_accepts_whole_envelopes():
    warnings()
    for name, text in {"a": "warning", "b": "warning", "c": "nothing"}.items():
        record(name, text)
    async with opened(size=(80, 24)) as app:
        await app.types("fixtures")
        await app.sees("3 passed")
        warnings('{"Count": count,', '{"Count": count * 7, "Unit": "line",')
        await app.sees("3 failed", "✖ a", "Data.Count  1 → 7")
        await app.press("enter")
        await app.sees("Review 1 of 2", "1 of 2 envelopes", "Data.Count changed · Data.Unit added")
        await app.sees('-     "Count": 1', '+     "Count": 7')
        await app.press("n", "o")
        await app.sees("fixtures/b", "Against what the fixture expects", "Data.Count  1 → 7")
        await app.press("escape", "escape")
        await app.sees("Review 1 of 2")
        await app.press("t")
        await app.sees("fixtures/a")
        await app.press("s")
        await app.sees("fixtures/c", '+     "Unit": "line"')
        await app.press("a")
        await app.sees("2 passed", "1 failed")
    assert [(expected(name)["Count"], expected(name).get("Unit")) for name in "abc"] == [
        (1, None),
        (7, "line"),
        (0, "line"),
    ]


async def test_a_review_of_text_opens_on_its_change_as_a_plain_diff():
    warnings()
    lines = [f"warning {n}" for n in range(60)]
    run = run_of("companions/warnings.py", "\n".join(lines).encode(), max_items=60)
    save_fixture(run, Path("fixtures/a"), [Pin.of("text")])
    warnings("add(record.text)", "add(record.text.replace('55', 'fifty-five'))")
    async with opened(size=(80, 24)) as app:
        await app.types("fixtures")
        await app.sees("1 failed")
        await app.press("enter")
        await app.sees("  warning 54", "- warning 55", "+ warning fifty-five", "  warning 56")


async def test_the_companions_other_fixtures_are_checked_at_each_save_and_f_goes_there_and_back():
    warnings()
    for name, text in {"a": "warning", "b": "a warning", "c": "warning too"}.items():
        record(name, text)
    save_fixture(run_of("lines", b"x"), Path("fixtures/other"), [QUIET])
    async with opened(live("companions/warnings.py", *shell("echo warning")), (80, 24)) as app:
        await app.sees("✔ 3 fixtures pass · audit clean")
        warnings("self.word in record.text", "record.text.startswith(self.word)")
        await app.sees("✖ 1 of 3 fixtures fails · audit", "Press F to open fixtures/b")
        await app.press("F")
        await app.sees("Against what the fixture expects", "Data.Count  1 → 0", "F to go back")
        warnings("capture.exact(self.count)", "self.count")
        await app.sees("3 fixtures pass · 3 fail audit", "Audit: Data.Count is")
        await app.press("F")
        await app.sees("Press F to open fixtures/a")
        assert app.session.has_run
    assert runs() == 1


async def test_a_fixture_opened_from_the_review_stays_open_once_its_companion_is_mended():
    warnings()
    record("a", "warning")
    warnings("+= 1", "+= 7")
    async with opened() as app:
        await app.types("fixtures")
        await app.sees("1 failed")
        await app.press("enter", "o")
        await app.sees("not what the fixture expects")
        warnings()
        await app.sees("· what the fixture expects", "1 fixture passes · audit clean")
        await app.press("escape", "escape")
        await app.sees("Fixtures", "1 passed")


async def test_a_review_does_not_overwrite_what_was_recorded_since():
    warnings()
    case = record("a", "warning")
    warnings("+= 1", "+= 7")
    async with opened() as app:
        await app.types("fixtures")
        await app.sees("1 failed")
        await app.press("enter")
        await app.sees("Review 1 of 1")
        before = files_in(record("a", "warning\nwarning"))
        await app.press("a")
        await app.sees("not accepted", "1 passed")
    assert files_in(case) == before


async def test_the_browser_pins_unpins_and_records_again():
    warnings()
    case = record("a", "warning", note="Just one.")
    async with opened(size=(80, 24)) as app:
        await app.types("fixtures")
        await app.sees("1 passed", "Just one.")
        await app.press("p")
        await app.types("pump:1024")
        await app.sees("Pins: quiet:4096, pump:1024")
        await app.press("u", "enter")
        await app.sees("Pins: pump:1024")
        await app.press("R", "enter")
        await app.sees("echo warning", "run it")
        await app.press("y")
        await app.sees("Data.Count  1 → 2")
        assert "ElapsedMs" not in app.text()  # no two runs take as long
        assert load_fixture(case).run.replay().data["Count"] == 1
        await app.press("s")
        await app.sees("Saved fixtures/a")
    fixture = load_fixture(case)
    assert (fixture.pins, fixture.note, runs()) == ((PUMP,), "Just one.", 1)
    assert fixture.run.replay().data["Count"] == 2


async def test_saving_an_opened_fixture_proposes_to_update_it():
    warnings()
    case = record("a", "warning", QUIET, PUMP, note="Just one.")
    warnings("+= 1", "+= 7")
    async with opened(stored(case), size=(80, 24)) as app:
        await app.press("s")
        await app.sees("Update the fixture", "Just one.", "expected.pump.1024.json")
        await app.press("enter")
        await app.sees("Saved fixtures/a")
    assert (expected("a")["Count"], load_fixture(case).note) == (7, "Just one.")


async def test_an_update_leaves_the_pins_in_their_order():
    case = warnings() and record("a", "warning", QUIET, PUMP)
    async with opened(Session(load_fixture(case), PUMP)) as app:
        await app.press("s")
        await app.sees("Update the fixture · pump", "expected.quiet.4096.json")
        await app.press("enter")
        await app.sees("Saved fixtures/a")
    assert load_fixture(case).pins == (QUIET, PUMP)


async def test_saving_over_another_fixture_lists_the_pins_that_it_keeps():
    case = warnings() and record("a", "warning", PUMP)
    async with opened(live("companions/warnings.py", "true")) as app:
        await app.settles()
        await app.press("s")
        await app.types("a")
        await app.sees("Press Enter again", "expected.pump.1024.json", "expected.quiet.4096.json")
        await app.press("enter")
        await app.sees("Saved fixtures/a")
    assert load_fixture(case).pins == (QUIET, PUMP)


async def test_a_companion_that_kills_its_worker_fails_only_its_own_fixture():
    warnings()
    record("a", "warning")
    record("b", "nothing")
    warnings("self.count += 1", "__import__('os')._exit(0)")
    async with opened() as app:
        await app.types("fixtures")
        await app.sees("1 passed", "1 failed", "ended without an answer")


async def test_an_opened_fixture_runs_again_in_its_own_folder():
    Path("src").mkdir()
    case = save_fixture(run_of("lines", args=("pwd",), cwd="src"), Path("case"), [QUIET]).path
    async with opened(stored(case)) as app:
        await app.press("r", "y")
        await app.until(lambda: app.data and app.data["Items"] == [str(Path("src").resolve())])


async def test_the_keys_of_an_empty_browser_do_nothing_and_a_damaged_fixture_says_so():
    async with opened(size=(80, 24)) as app:
        await app.types("fixtures")
        await app.sees("No fixtures yet")
        await app.press("enter", "o", "p", "u", "R")
        assert "re-record" not in app.text()
        warnings()
        (record("a", "warning") / "fixture.json").write_text("{")
        await app.press("r")
        await app.sees("1 failed", "re-record")
        await app.press("o")
        await app.until(lambda: app.app.screen.query("Toast.-warning"))


async def test_leaving_the_dialog_ends_a_command_that_is_being_recorded_again():
    run = run_of("lines", b"x", args=("sh", "-c", "echo $$ > new; mv new pid; sleep 600"))
    save_fixture(run, Path("fixtures/a"), [QUIET])
    async with opened(size=(80, 24)) as app:
        await app.types("fixtures")
        await app.sees("1 passed")
        await app.press("R", "y")
        await app.until(Path("pid").exists)
        await app.press("escape")
        await app.until(lambda: not is_running(Path("pid").read_text().strip()))
