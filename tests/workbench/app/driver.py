"""Drives the real app, with its real workers, through Textual's Pilot."""

import asyncio
import os
import re
import time
from contextlib import asynccontextmanager
from pathlib import Path

from textual.events import Key
from textual.keys import _character_to_key

from engine.envelope.formats import Pin
from engine.execution.request import Options, Request
from engine.fixtures.fixture import load_fixture
from tests.support import write_companion
from workbench.app import Workbench
from workbench.screens.inspector import Inspector
from workbench.session.commands import TypedCommand
from workbench.session.session import Session

WAIT_SECONDS = int(os.environ.get("WORKBENCH_TEST_WAIT", 60))

WARNINGS = '''
class Warnings(Companion):
    """Warning lines."""

    def __init__(self, word: str = "warning"):
        self.word = word
        self.count = 0
        self.examples = Preview()

    def on_record(self, record):
        if self.word in record.text:
            self.count += 1
            self.examples.add(record.text)

    def parse(self, capture):
        count = capture.exact(self.count)
        return {"Count": count, "Complete": capture.complete, "Items": self.examples}
'''


def warnings(old="", new=""):
    """Write companions/warnings.py, with one piece of it changed."""
    assert old in WARNINGS
    return write_companion(Path("companions/warnings.py"), WARNINGS.replace(old, new, 1))


def shell(script):
    """A command that counts its runs."""
    return "sh", "-c", f"echo >> runs; {script}"


def runs():
    return len(Path("runs").read_text()) if Path("runs").exists() else 0


def live(companion, *args, patience=5, spool_limit=2**30, **options):
    request = Request(str(companion), args, Options(**options))
    return Session(request, Pin.of("quiet"), patience, spool_limit)


def typed(*words):
    return Session(TypedCommand(words))


def stored(path):
    fixture = load_fixture(path)
    return Session(fixture, fixture.pins[0])


class Driver:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def session(self):
        return next(s for s in reversed(self.app.screen_stack) if isinstance(s, Inspector)).session

    @property
    def data(self):
        envelope = self.session.envelope.fitted
        return envelope and envelope.document["Data"]

    @property
    def printed(self):
        envelope = self.session.envelope.fitted
        return envelope and envelope.printed

    @property
    def selected_record(self):
        row = self.session.navigation.row
        return row.record.text if row else "(none yet)"

    def text(self):
        """What is on the screen."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        give_up = time.monotonic() + WAIT_SECONDS
        while not condition():
            assert time.monotonic() < give_up and self.app.is_running, _short(self.text())
            await asyncio.sleep(0.04)

    async def sees(self, *phrases):
        await self.until(lambda: all(phrase in self.text() for phrase in phrases))

    async def settles(self):
        await self.until(lambda: not self.session.recording.running and not self.session.replaying)

    async def studies(self):
        await self.until(lambda: self.session.readout and self.session.readout.studied)

    def bursts(self, *keys):
        """All at once, as a terminal delivers them. Pilot would wait after each."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            self.app.post_message(Key(name, character))

    async def press(self, *keys):
        """Then wait until the app is idle."""
        self.bursts(*keys[:-1])
        await self.pilot.press(keys[-1])

    async def does(self, action):
        """One of the actions that only the palette offers."""
        assert action in self.app.screen.PALETTE_ONLY
        await self.app.screen.run_action(action)
        await self.pilot.pause()

    async def types(self, text):
        await self.press(*text, "enter")


def _short(screen):
    return re.sub(r"(.)\1{5,}", r"\1\1\1", screen)


@asynccontextmanager
async def opened(session=None, size=(140, 44)):
    app = Workbench(session)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Driver(app, pilot)
