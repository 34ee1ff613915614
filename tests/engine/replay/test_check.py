import os
import signal

import pytest

from engine.envelope.pin import Pin
from engine.replay.check import accept, check_fixture
from tests.engine.replay.made_runs import COUNTER, QUIET, edit_json, run_of, saved
from tests.support import write_companion

EXPECTED = "expected.quiet.4096.json"


@pytest.fixture
def case(tmp_path):
    counter = write_companion(tmp_path / "counter.py", COUNTER)
    return saved(run_of(counter, b"1\r\n2\n"), tmp_path / "case", QUIET, Pin.of("agentout", 1024))


def plant(case, old, new):
    write_companion(case.parent / "counter.py", COUNTER.replace(old, new))


def test_a_one_character_bug_fails_every_pin(case):
    assert check_fixture(case).passed
    plant(case, "+= 1", "+= 2")
    assert [mismatch.differences for mismatch in check_fixture(case).mismatches] == [
        [(("Data", "Numbers"), 2, 4)],
        [(("data", "Numbers"), 2, 4)],
    ]


def test_accepting_rewrites_only_what_changed(case):
    edit_json(case / "expected.agentout.1024.json", lambda old: old.update(cli_version="0"))
    plant(case, "Lines that", "Those that")  # agentout has no Summary
    before = {file.name: file.stat().st_ino for file in case.iterdir()}
    accept(check_fixture(case))
    assert [f.name for f in case.iterdir() if f.stat().st_ino != before[f.name]] == [EXPECTED]
    assert check_fixture(case).passed


def test_an_interrupt_does_not_leave_half_of_the_pins_updated(case, monkeypatch):
    replace = os.replace

    def interrupted(source, destination):
        replace(source, destination)
        signal.raise_signal(signal.SIGINT)

    plant(case, "+= 1", "+= 2")
    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        accept(check_fixture(case))
    assert check_fixture(case).passed


def test_accepting_does_not_write_through_a_link(case, tmp_path):
    (tmp_path / "outside").write_text("{}")
    (case / EXPECTED).unlink()
    (case / EXPECTED).symlink_to(tmp_path / "outside")
    accept(check_fixture(case))
    assert ((tmp_path / "outside").read_text(), check_fixture(case).passed) == ("{}", True)


def test_a_checkout_with_crlf_and_a_bom_passes(case):
    for file in case.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert check_fixture(case).passed


def test_a_pin_added_by_hand_is_filled_in_by_accepting(case):
    pin = {"format": "pump", "budget": 2048}
    edit_json(case / "fixture.json", lambda manifest: manifest["expected"].append(pin))
    check = check_fixture(case)
    assert "Cannot read expected.pump.2048.json" in check.mismatches[0].unreadable
    accept(check)
    assert check_fixture(case).passed


@pytest.mark.parametrize("content", ["", "<<<<<<<", "9" * 100, "[" * 500 + "]" * 500, '"\\ud800"'])
def test_a_damaged_expected_file_is_named(case, content):
    (case / EXPECTED).write_text(content)
    (mismatch,) = check_fixture(case).mismatches
    assert mismatch.unreadable.startswith(f"{EXPECTED} is damaged")


def test_a_companion_that_will_not_load_is_nothing_to_accept(case):
    plant(case, "def parse", "df parse")
    check = check_fixture(case)
    assert (check.mismatches, "SyntaxError" in check.problem) == ((), True)
