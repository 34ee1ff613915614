"""Replays a fixture and compares its envelopes with those expected."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from engine.envelope.pin import Pin
from engine.errors import FixtureError
from engine.replay.difference import Difference, differences
from engine.replay.fixture import expected_name, indented, load_fixture
from engine.replay.saving import replace_file, replayable_result, uninterrupted


class Mismatch(NamedTuple):
    pin: Pin
    expected: Any
    actual: Any
    differences: list[Difference]
    unreadable: str | None = None  # why there is no expected envelope to compare with


class Check(NamedTuple):
    path: Path
    mismatches: tuple[Mismatch, ...] = ()
    problem: str | None = None  # why it could not be replayed at all

    @property
    def passed(self) -> bool:
        return not self.mismatches and self.problem is None


def check_fixture(path: Path) -> Check:
    try:
        fixture = load_fixture(path)
        result = replayable_result(fixture.run)
    except FixtureError as error:
        return Check(path, problem=str(error))
    compared = (_compare(fixture.path, pin, pin.fit(result).document) for pin in fixture.pins)
    return Check(fixture.path, tuple(mismatch for mismatch in compared if mismatch))


def accept(check: Check) -> None:
    """Expect the actual envelopes from now on. Only the files that differ are written."""
    with uninterrupted():
        for mismatch in check.mismatches:
            replace_file(check.path / expected_name(mismatch.pin), indented(mismatch.actual))


def _compare(folder: Path, pin: Pin, actual: Any) -> Mismatch | None:
    name = expected_name(pin)
    try:
        expected = json.loads((folder / name).read_bytes())
        orjson.dumps(expected)  # refuses what no envelope holds, such as a 100-digit number
    except OSError as error:
        return Mismatch(pin, None, actual, [], f"Cannot read {name}: {error.strerror}.")
    except (ValueError, TypeError, RecursionError) as error:
        return Mismatch(pin, None, actual, [], f"{name} is damaged: {error}.")
    found = differences(expected, actual)
    return Mismatch(pin, expected, actual, found) if found else None
