import os
from pathlib import Path

import pytest
from textual import events

from tests.support import ROOT, write_companion
from tests.workbench.app.driver import WARNINGS, live, opened, runs, shell, warnings
from workbench.app import Workbench
from workbench.screens.inspector import Inspector
from workbench.screens.inspector.records import Records

# Record n is "warning n" for each tenth n, and "line n" otherwise.
TENTHS = """seq 500 | awk '{print ($1 % 10 ? "line" : "warning"), $1}'"""


async def test_step_through_the_run():
    async with opened(live(warnings(), *shell(TENTHS))) as app:
        await app.sees("500 / 500", "49 → 50")
        await app.press("g", *"j" * 8, "down")
        await app.sees("State after 10", "0 → 1", "10 ✔ warning 10", "9   line 9")
        await app.press("k", "up")
        await app.sees("State after 8")
        assert "0 → 1" not in app.text()
        records = app.app.screen.query_one(Records)
        await app.press("pagedown", "pagedown", "pageup")
        assert app.session.navigation.cursor == 7 + records.size.height - 1
        await app.press("g")
        await app.sees("State after 1 ")
        await app.pilot.click(records, offset=(10, 5))
        await app.sees("State after 5")
        records.post_message(events.MouseScrollDown(records, 5, 5, 0, 0, 0, False, False, False))
        await app.sees("State after 8")
        await app.does("go_to")
        await app.types("250")
        await app.does("cut_here")
        await app.sees("cut off at 250", "Analysis incomplete")
        assert (app.data["Count"], app.session.envelope.fitted.contents.execution["Records"]) == (
            None,
            250,
        )
        await app.press("escape", "G")
        await app.until(lambda: app.data["Count"] == 50 and app.session.navigation.cursor == 499)


async def test_the_list_follows_the_stream_until_the_user_moves():
    gates = "; ".join(f"seq 5; while [ ! -e {n} ]; do sleep 0.02; done" for n in (1, 2, 3))
    async with opened(live("lines", "sh", "-c", gates)) as app:
        await app.sees("5 / 5 · following")
        Path("1").touch()
        await app.sees("10 / 10 · following")
        await app.press("k")
        Path("2").touch()
        await app.sees("9 / 15")
        await app.press("G")
        await app.sees("15 / 15 · following")


async def test_the_scrollbar_moves_the_cursor_and_a_resize_does_not():
    async with opened(live(warnings(), *shell(TENTHS))) as app:
        await app.sees("500 / 500")
        await app.pilot.resize_terminal(140, 60)
        await app.pilot.pause()
        assert app.session.navigation.view.cursor is None
        records = app.app.screen.query_one(Records)
        await app.pilot.click(records.vertical_scrollbar, offset=(0, 1))
        await app.sees(f"State after {500 - records.rows_in_view} ")


async def test_a_click_on_an_item_goes_to_its_record_and_a_double_click_opens_a_record():
    async with opened(live(warnings(), *shell(TENTHS))) as app:
        await app.studies()
        await app.sees('"warning 30"')
        row = next(y for y, line in enumerate(app.text().splitlines()) if '"warning 30"' in line)
        await app.pilot.click(offset=(90, row))
        await app.sees("State after 30 ")
        row = next(y for y, line in enumerate(app.text().splitlines()) if " line 31 " in line)
        await app.pilot.double_click(offset=(20, row))
        await app.sees("Record 31")


async def test_find():
    path = warnings(
        "if self.word", "if record.text == 'odd': self.unrecognized(record)\n        if self.word"
    )
    script = f"{TENTHS}; echo odd; echo last; sleep 0.1; echo hm >&2"
    async with opened(live(path, *shell(script))) as app:
        await app.settles()
        await app.press("g", "/")
        await app.types("line 49")
        await app.sees("State after 49 ")
        await app.press("n")
        await app.sees("State after 491")
        await app.press("N")
        await app.sees("State after 49 ")
        await app.does("find_change")
        await app.types("cou")
        await app.sees("State after 50 ", "4 → 5")
        await app.studies()
        await app.press("!")
        await app.sees("▶501 !     odd", "unrecognized, which fails the run")
        await app.does("find_stderr")
        await app.sees("err hm ", "not given to a hook")
        await app.until(lambda: app.session.navigation.cursor == 502)
        await app.press("/")
        await app.types("[/b]")
        await app.sees("No record holds '[/b]'")


async def test_outside_text_is_shown_as_text():
    text = r"[/bold]x[name]y \033]0;title\007 caf\351 "
    path = write_companion(
        Path("[b]\x1b.py"), WARNINGS.replace("self.count += 1", "raise KeyError(record.text)")
    )
    async with opened(live(path, "printf", f"warning {text}\\n")) as app:
        await app.sees(r"[/bold]x[name]y \x1b]0;title\x07 caf\xe9", r"[b]\x1b.py:", "KeyError")
        assert "\x1b" not in app.text()
        await app.press("enter")
        await app.sees(
            "Record 1", r"caf\xe9·", "1b 5d 30 3b", "record.plain: warning [/bold]x[name]y"
        )
        await app.press("escape", "s")
        await app.sees("Save as a fixture")


def save_in_place(path, source):
    path.write_text(source)


def save_by_rename(path, source):
    path.with_suffix(".new").write_text(source)
    os.replace(path.with_suffix(".new"), path)


def save_with_backup(path, source):
    path.rename(path.with_suffix(".py~"))
    path.write_text(source)


async def test_saving_the_companion_replays_and_never_reruns():
    path = warnings()
    source = path.read_text()
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.settles()
        await app.press("g", *"j" * 9, "left")
        for step, save in enumerate(
            (save_by_rename, save_in_place, save_with_backup, save_by_rename), 2
        ):
            save(path, source.replace("+= 1", f"+= {step}"))  # the same size, within a second
            await app.sees(f"Data.Count  {50 * (step - 1)} → {50 * step}", f"0 → {step}")
        assert (app.session.navigation.cursor, app.session.envelope.pin.budget) == (9, 3840)
        path.write_text(source.replace("+= 1", "+= )"))
        await app.sees("SyntaxError", "warnings.py:13", "last good")
        await app.press("j", "left")
        await app.sees("State after 11")
        assert app.data["Count"] == 250
    assert runs() == 1


async def test_a_module_beside_the_companion_is_watched_too():
    path = warnings("self.count += 1", "from weights import WEIGHT; self.count += WEIGHT")
    Path("companions/weights.py").write_text("WEIGHT = 1")
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.settles()
        Path("companions/weights.py").write_text("WEIGHT = 2")
        await app.sees("Data.Count  50 → 100")


async def test_an_exception_moves_the_cursor_and_e_opens_its_line(monkeypatch):
    Path("editor").write_text('echo "$@" > edited')
    monkeypatch.setenv("EDITOR", "sh editor")
    path = warnings(
        "self.count += 1",
        "print('at', record.text); self.count += 1 if record.text != 'warning 250' else int('x')",
    )
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.sees("Exception at record 250", "ValueError", "warnings.py:13 in on_record")
        await app.sees("State just before 250", "20 of 24", "▶250 !", "at warning 250")
        assert "reducer.py" not in app.text()
        await app.press(*"k" * 30)
        await app.sees("State after 220")
        assert app.session.log.count("at warning 220") == 1
        await app.press("e")
        assert Path("edited").read_text() == f"+13 {path.resolve()}\n"
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await app.press("e")
        await app.sees("Cannot start no-such-editor")


@pytest.mark.parametrize(
    ("hang", "named"),
    [
        ("while True: pass", "Stuck at record 10"),
        ("sum(__import__('itertools').count())", "could not be interrupted"),
        ("__import__('os')._exit(3)", "exit code 3"),
    ],
)
async def test_a_reducer_that_never_returns_is_named_and_the_next_save_recovers(hang, named):
    async with opened(live(warnings("self.count += 1", hang), *shell(TENTHS), patience=1)) as app:
        await app.sees(named, "/ 500")
        warnings()
        await app.until(lambda: app.data and app.data["Count"] == 50)
        assert named not in app.text()
    assert runs() == 1


async def test_options_replay_and_a_wrong_one_changes_nothing():
    async with opened(live(warnings(), *shell(TENTHS)), (80, 24)) as app:
        await app.settles()
        await app.press("o", "2", "down", *"Complete", "down", *"Items[", "enter")
        await app.sees("is not JMESPath")
        await app.press("]", "down", "down", *"line", "enter")
        await app.until(lambda: app.data == ["line 1", "line 2"])
        await app.press("o", "0", "enter")
        await app.sees("from 1 to 1,000")
    assert runs() == 1


async def test_a_missing_or_wrong_parameter_is_corrected_in_the_options():
    path = warnings('word: str = "warning"', 'least: int, word: str = "warning"')
    async with opened(live(path, *shell(TENTHS)), (80, 24)) as app:
        await app.sees("needs a parameter", "o options")
        await app.press("o", *["down"] * 4, "3", "enter", "r")
        await app.sees("✔ Complete")
        await app.press("o", *["down"] * 4, *"abc", "enter")
        await app.sees("takes a whole number, not 'abc'")
        await app.press("o")
        await app.sees("least          abc")
        await app.press("escape", "escape")
        await app.until(lambda: "abc" not in app.text())
        assert app.session.request.options.params == {"least": "3"}
    assert runs() == 1


async def test_a_state_that_grows_with_the_input_is_flagged():
    path = warnings(
        "if self.word",
        "self.seen = [*getattr(self, 'seen', []), record.text]\n        if self.word",
    )
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.sees("The state grows with the input")
        warnings()
        await app.sees("Replayed · no change")
        assert "grows with the input" not in app.text()


async def test_a_task_lists_its_steps_and_enter_opens_one():
    source = """
        class Both(Task):
            def body(self):
                yield self.step("good", "lines", "echo", "fine").data["Lines"]
                self.step("bad", "lines", "sh", "-c", "echo broken >&2; exit 3")
                yield Result(command="local")
        """
    async with opened(live(write_companion(Path("both.py"), source)), (80, 24)) as app:
        await app.sees(
            "3 steps", "✔ good", "✖ bad  NativeFailed", "local  Success · no command", "q quit"
        )
        await app.press("v")
        await app.sees("open a step first")
        await app.press("j", "enter")
        await app.sees("Records of bad", "err broken", "of this step")
        await app.press("escape")
        await app.sees("3 steps", "TaskFailed")
        await app.press("s", "enter")
        await app.sees("Saved fixtures/both/default")


async def test_help_palette_zoom_and_theme():
    async with opened(live(warnings(), *shell(TENTHS))) as app:
        await app.settles()
        await app.press("?")
        await app.sees(*(binding.tooltip for binding in Inspector.BINDINGS), "It is suspect")
        await app.press("escape", "z")
        await app.until(lambda: "Envelope" not in app.text() and "Budget" in app.text())
        await app.press("z", "ctrl+p", *"light and")
        await app.sees("Switch between light and dark")
        await app.press("enter")
        await app.until(lambda: not app.app.current_theme.dark)
        await app.press("ctrl+p", *"choose a f")
        await app.sees("Choose a format")
        await app.press("enter")
        await app.sees("type to filter")
        await app.types("pu")
        await app.sees("Envelope · pump")


def test_the_manual_names_every_key():
    manual, app = (ROOT / "docs/app.md").read_text(encoding="utf-8"), Workbench()
    for binding in Inspector.BINDINGS:
        if binding.tooltip:
            assert f"`{app.get_key_display(binding)}`" in manual
