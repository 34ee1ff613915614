import json
import subprocess
from pathlib import Path

from engine import Record
from tests.support import workbench, write_companion
from tests.workbench.app.driver import live, opened, shell, warnings
from workbench.scaffold import scaffold
from workbench.workers.row_text import row_texts


def test_a_json_row_shows_what_tells_it_from_its_neighbours():
    events = [
        {"Time": f"2026-01-02T03:04:0{n}Z", **event, "Package": "example.com/shop"}
        for n, event in enumerate([{"Action": "run"}, {"Action": "output", "Output": "got 3\n"}])
    ]
    records = [Record("stdout", text) for text in (*map(json.dumps, events), "{not JSON")]
    assert row_texts(records) == [
        "Action: run",
        "Action: output  Output: got 3",
        "{not JSON",
    ]


async def test_a_json_record_and_the_state_open():
    Path("out").write_text(json.dumps({"kind": "warning", "at": {"text": "one\ntwo"}}) + "\n")
    path = warnings("add(record.text)", "add(record.json)")
    async with opened(live(path, "cat", "out")) as app:
        await app.studies()
        await app.press("enter")
        await app.sees('    "kind": "warning",', "        one\\n  ", '        two"  ')
        await app.press("escape", "tab", "tab")
        for shown in ("[0] ▸", "'at': ▸", "'text': ▸"):
            await app.press("enter")
            await app.sees(shown)
            await app.press("down")
        await app.press("enter")
        await app.sees("│one  ", "│two  ")


async def test_a_traceback_shows_locals_without_their_secrets():
    secret = "hunter" + "2-and-more"
    path = warnings("self.count += 1", "name, value = record.text.split('='); int(name)")
    Path("out").write_text(f"warning password={secret}\n")
    async with opened(live(path, "cat", "out")) as app:
        await app.sees("name = 'warning password'", "value = '[REDACTED]'")
        notice = app.app.screen.query_one("NoticePane")
        assert secret not in "".join(line.plain for line in notice.entries)


async def test_a_breakpoint_shows_its_record_and_d_stops_there_in_pdb(monkeypatch):
    path = warnings("self.count += 1", "size = len(record.text); breakpoint()")
    async with opened(live(path, *shell("echo fine; echo warning"))) as app:
        await app.sees("Breakpoint at record 2", "size = 7", "Press D")
        await app.settles()
        real, sessions = subprocess.run, []

        def at_the_keyboard(*args, **keywords):
            typed = {"input": "p size * 6\nq\n", "text": True, "capture_output": True}
            sessions.append(real(*args, **keywords, **typed))

        monkeypatch.setattr(subprocess, "run", at_the_keyboard)
        await app.press("D")
        assert "(Pdb) 42" in sessions[0].stdout
        assert (sessions[0].returncode, sessions[0].stderr) == (0, "")


def test_a_breakpoint_on_the_command_line_says_how_to_get_a_debugger():
    finished = workbench(
        "run", warnings("self.count += 1", "breakpoint()"), "--", "echo", "warning"
    )
    assert "`workbench open` and press D" in json.loads(finished.stdout)["Error"]["Message"]


async def test_an_exception_in_a_task_shows_its_locals():
    source = """
        class Broken(Task):
            def body(self):
                lines = self.step("count", "lines", "seq", "3").data["Lines"]
                return lines / 0
        """
    async with opened(live(write_companion(Path("broken.py"), source))) as app:
        await app.sees("body raised ZeroDivisionError", "lines = 3")


async def test_the_state_of_a_shape_is_the_authors_own_and_the_counts():
    async with opened(live(scaffold("mine", "tests"), "printf", "ok 1 a\\nnot ok 2 b\\n")) as app:
        await app.sees("counts", "'failed': 1, 'passed': 1")
        names = [each.name for each in app.session.readout.moment.attributes]
        assert not [name for name in names if name.startswith("_")]
