"""Blind spots, origins and marks, as the inspector shows them."""

from pathlib import Path

import pytest

from tests.support import write_companion
from tests.workbench.app.driver import live, opened, runs, shell, warnings

GCC = """
import re

SEVERITY = "error: |warning: |(?=undefined reference)"
HEADING = re.compile(rf"(?P<place>\\S+): (?:{SEVERITY})(?P<text>.*)")


class Gcc(Companion):
    success_codes = (0, 1)
    streams = ("stdout", "stderr")

    def __init__(self):
        self.lines = 0
        self.open = None
        self.items = Preview()

    def on_record(self, record):
        self.lines += 1
        found = HEADING.fullmatch(record.plain)
        if found and found["place"] != "collect2":
            self.flush()
            self.open = {"Place": found["place"], "Message": found["text"], "Detail": ""}
        elif self.open and record.plain.startswith(" "):
            self.open["Detail"] += record.plain + "\\n"

    def flush(self):
        if self.open:
            self.items.add(self.open)
        self.open = None

    def parse(self, capture):
        self.flush()  # the last
        count = capture.exact(self.items.total)
        return {"Count": count, "Lines": self.lines, "Complete": True, "Items": self.items}
"""
BUGS = {
    "stream": ('("stdout", "stderr")', '("stdout",)'),
    "link errors": ("|(?=undefined reference)", ""),
    "last": ("self.flush()  # the last", ""),
}
TENTHS = """seq 500 | awk '{print ($1 % 10 ? "line" : "warning"), $1, "of a build that is long"}'"""


def gcc(*bugs):
    source = GCC
    for bug in bugs:
        source = source.replace(*BUGS[bug])
    return write_companion(Path("companions/gcc.py"), source)


@pytest.mark.needs("gcc")
async def test_the_app_points_at_each_of_three_bugs_in_a_companion_for_gcc():
    Path("main.c").write_text(
        "int helper(void);\n"
        "int one(void) { int first; return 1; }\n"
        "int main(void) { int last; return helper(); }\n"
    )
    session = live(gcc(*BUGS), *shell("LC_ALL=C gcc -Wall main.c"))
    async with opened(session) as app:
        await app.sees("✖ 3 blind spots", "Press !")
        await app.press("!")
        await app.sees("blind spot: never given to a hook", 'Add "stderr"')

        gcc("link errors", "last")
        await app.sees("✖ 2 blind spots")
        assert "✔ Complete" not in app.text()
        await app.press("g", "!")
        await app.sees("blind spot: gathered, but never added")
        assert "unused variable 'last'" in app.selected_record
        await app.press("!")
        await app.sees("blind spot: ignored")
        assert "undefined reference to `helper'" in app.selected_record
        await app.press("v")
        await app.sees("Suspect records · 2 / 2")

        gcc()
        await app.sees("No record is suspect. Press v", "Count 3")
        await app.press("escape", "escape", "!")
        await app.sees("No record is suspect.")

        await app.press("g", "tab", "down", "enter")
        await app.until(lambda: "unused variable 'last'" in app.selected_record)
        await app.sees("sent in Data.Items[1]", "|                      ^~~~\\n", "✔ Complete")
    assert runs() == 1


async def test_marks_follow_the_slider_in_every_format_on_a_small_screen():
    async with opened(live(warnings(), *shell(TENTHS), max_items=40), (80, 24)) as app:
        await app.studies()
        navigation = app.session.navigation
        for format in ("quiet", "text", "pump", "agentout"):
            app.session.set_format(format)
            navigation.jump_to(399)
            app.bursts(*"4096", "enter")
            await app.sees(f"· {format}", "400 ✔ warning 400 of a build that is long", "s[39]")
            app.bursts(*"1024", "enter")
            await app.sees("400 ✂", "Items by the budget", "B, OutputBudget ")
            navigation.jump_to(409)
            await app.sees("Items by max-items")
            app.bursts("j")
            await app.sees("─ not used ─")


async def test_a_small_screen_names_each_list_that_lost_items_and_keeps_the_advice():
    path = warnings('"Items": self.examples', '"Items": self.examples, "Problems": self.examples')
    async with opened(live(path, *shell(TENTHS)), (80, 24)) as app:
        await app.settles()
        app.bursts(*"1024", "enter")
        await app.sees(
            "1,024 B",
            "in Items (max-items, budget);",
            "in Problems",
            "→ The count is exact",
            "q quit",
        )


async def test_a_ranked_item_and_a_struck_one_lead_to_their_records():
    path = warnings("add(record.text)", "add(record.text, rank=self.count)")
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.studies()
        app.session.set_format("text")
        await app.press("left", "tab", "enter")
        await app.sees("Envelope · text", "State after 310")
        app.session.set_format("quiet")
        await app.types("1024")
        pane = app.app.screen.query_one("EnvelopePane")
        for line in [each for each in pane.entries if each.key][-5:]:
            pane.select(line.key)
            await app.press("enter")
            await app.until(lambda line=line: app.selected_record in line.plain)
        assert any(line.parts[0][1] == "struck" for line in pane.entries if line.key)


async def test_the_item_of_a_cut_record_is_shown_whole():
    path = warnings("add(record.text)", "add(f'{record.text} {\"word \" * 60}end{self.count}.')")
    async with opened(live(path, *shell(TENTHS), max_items=40)) as app:
        await app.studies()
        app.session.navigation.jump_to(299)
        await app.sees("300 ✂", "end30.")


async def test_the_note_of_a_replay_goes_at_the_next_step():
    async with opened(live(warnings(), *shell(TENTHS)), (80, 24)) as app:
        await app.studies()
        warnings("+= 1", "+= 2")
        await app.sees("Replayed", "Data.Count  50 → 100")
        await app.press("k")
        await app.until(lambda: "Replayed" not in app.text())


async def test_filters_leave_out_what_only_counts_as_a_line():
    path = warnings("if self.word", "self.n = getattr(self, 'n', 0) + 1\n        if self.word")
    async with opened(live(path, *shell(TENTHS))) as app:
        await app.studies()
        await app.press("g", "v", "v")
        await app.sees("Used records · 1 / 50", "State after 10 ")
        await app.press("j", "j", "k")
        await app.sees("Used records · 2 / 50", "State after 20 ")
        assert " line 1" not in app.text()
        await app.press("v")
        await app.sees("Unused records · 19 / 450")
        await app.press("v", "j")
        await app.sees("Records · 22 / 500")


async def test_a_step_s_blind_spot_is_reached_from_the_task():
    warnings("    def __init__", "    success_codes = (0, 1)\n\n    def __init__")
    source = """
        class Both(Task):
            def body(self):
                self.step("good", "lines", "echo", "fine")
                script = "echo start; echo 'a.c:1: error: lost'; exit 1"
                self.step("bad", "companions/warnings.py", "sh", "-c", script)
        """
    async with opened(live(write_companion(Path("both.py"), source))) as app:
        await app.sees("2 records · 1 suspect")
        await app.press("!")
        await app.sees("Records of bad", "▶2 ! a.c:1: error: lost")


RUNNER = """
class Runner(TestReport):
    def on_record(self, record):
        if record.text.startswith("FAIL "):
            self.report("failed", record.text[5:], heading=record)
        else:
            self.gather(record)

    def explain(self, lines):
        return None, lines[-1], lines[:-1]
"""


def runner(old="", new=""):
    return write_companion(Path("companions/runner.py"), RUNNER.replace(old, new))


def failures(count, frames):
    lines = []
    for n in range(count):
        stack = [f"  in frame {depth} of the {n}th test's long stack" for depth in range(frames)]
        lines += [f"FAIL test_{n}", "Traceback (most recent call last):", *stack]
        lines.append(f"{['Key', 'Type', 'Value'][n]}Error: bad input")
    Path("out").write_text("\n".join([*lines, ""]))
    return shell("cat out; exit 1")


async def test_a_line_that_the_budget_took_out_of_a_sent_item_is_marked_as_cut():
    path = runner("lines[-1], lines[:-1]", '"".join(lines[-1:]), lines[:-1]')
    async with opened(live(path, *failures(1, 15))) as app:
        await app.studies()
        app.session.navigation.jump_to(15)
        await app.sees("16 ✔", "sent in Data.Items[0]")
        await app.types("1024")
        await app.sees(" 1 ✔", "16 ✂", "cut from Data.Items[0] by the budget")


async def test_an_exception_on_half_a_failure_is_shown_and_the_marks_stay():
    path = runner("return None, lines[-1]", "return None, [e for e in lines if 'Error' in e][0]")
    async with opened(live(path, *failures(3, 2))) as app:
        await app.sees("✖ 1 exception", " 1 ✔ FAIL test_0", " 6 ✔ FAIL test_1", "11 ✔ FAIL test_2")
        await app.press("!")
        await app.sees("Exception, if cut short at record", "IndexError", "runner.py:")


async def test_data_that_is_suspect_as_a_whole_is_not_green():
    path = runner("lines[-1], lines[:-1]", '"".join(lines[:1]), lines[1:]')
    async with opened(live(path, *failures(3, 2))) as app:
        await app.sees("✖ Failures share one Message")
        assert "✔ Complete" not in app.text()
    async with opened(live(warnings(), "seq", "11")) as app:
        await app.sees("✖ No record was used")
        await app.press("!")
        await app.sees("None of the 11 records changed the data", "Check the pattern")


async def test_enter_on_an_item_that_has_left_the_envelope_asks_for_another():
    warnings()
    session = live("companions/warnings.py", *shell("seq -f 'warning %g' 3000"))
    async with opened(session) as app:
        await app.studies()
        await app.press("f")
        await app.sees("[wb] exit 0")
        await app.press("tab", "down", "down")
        await app.sees("⏎ its record")
        warnings('"Items"', '"Found"')
        await app.sees("Replayed")
        assert "⏎ its record" not in app.text()
        await app.press("enter")
        await app.sees("Select a line")
