"""The live answer, the kept run's replay and the fixture's replay are the same bytes."""

import os
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.answer.answer import replay_for
from engine.answer.live import ExecRun
from engine.envelope.formats import Pin
from engine.execution.process import Attachment
from engine.execution.request import Options
from engine.fixtures.check import check_fixture
from engine.fixtures.fixture import load_fixture
from engine.fixtures.saving import save_fixture
from engine.recording.kept_run import find_run
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from engine.routing import Route
from tests.engine.answer.answers import NOISE, behind, gcc_warnings, pytest_report, tsc
from tests.support import write_companion

PIECES = [
    *map(str.encode, (NOISE, gcc_warnings(30), tsc(("a.ts", 1), ("b.ts", 2)))),
    behind("[test] ", pytest_report({"test_a": "KeyError: 'a'"})).encode(),
    b"DB_PASS" + b"WORD=hunter2x9Q\n",
    b"- name: API_TO" + b"KEN\n  value: k9x2m4p7q1\n",
    b"fatal: caf\xe9 is closed\r\n",
    b"\x1b[31m10%\r\x1b[0m99%\r",
    b"[wb] exit 0.\n",
    b"no last newline",
    b"\xef\xbb\xbf",
    b"x" * 70_000 + b"\n",
]
MEMBERS = [
    "def parse(self, capture): return {'Items': capture.stdout.split()[:50]}",
    "def on_record(self, record): 1 / 0",
    "def on_record(self, record): __import__('os')._exit(7)",
    "def parse(self, capture): return {'Items': 1}",
    "changes_form = True\n    def on_record(self, record): self.for_people(record.text[:9])",
    "def broken(:",
]
outputs = st.lists(st.tuples(st.sampled_from([1, 2]), st.sampled_from(PIECES)), max_size=4)
endings = st.sampled_from(["exit 0", "exit 1", "exit 3", "kill -KILL $$", "sleep 60"])
pins = st.builds(
    Pin,
    st.sampled_from(["answer"] * 4 + ["quiet"]),
    st.integers(1024, 16_384),
    st.just("workbench"),
)


@settings(max_examples=25)
@given(outputs, outputs, endings, pins, st.sampled_from(["log", "log", "cc", *MEMBERS]))
def test_live_kept_and_saved_agree(first, second, ending, pin, companion):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if is_own := companion in MEMBERS:
            source = f"class Own(Companion):\n    success_codes = range(256)\n    {companion}"
            companion = str(write_companion(folder / "own.py", source))
        route = Route(companion, ("sh",), (str(folder / "script"),), "", is_own=is_own)
        for pieces in (first, second):  # the second is compared with the first
            lines = [f"cat {folder}/{n} >&{stream}" for n, (stream, _) in enumerate(pieces)]
            (folder / "script").write_text("\n".join([*lines, ending]))
            for number, (_, piece) in enumerate(pieces):
                (folder / str(number)).write_bytes(piece)
            timeout = 0.2 if "sleep" in ending else None
            run = ExecRun(route, Options(), pin, timeout, current_store(), print, Attachment())
            live = run.answer().text
            run.close()

        os.environ["WORKBENCH_TRUST"] = "1"
        kept = replayable(find_run(current_store(), "last"))
        del os.environ["WORKBENCH_TRUST"]
        assert kept.pin == pin and pin.fit(replay_for(kept.run, [pin])).printed == live
        save_fixture(kept.run, folder / "fixture", [pin])
        assert pin.fit(replay_for(load_fixture(folder / "fixture").run, [pin])).printed == live
        assert check_fixture(folder / "fixture").passed
