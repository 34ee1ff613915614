import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib

import pytest

from engine import Result, render
from engine.result.data import plain_data


@dataclasses.dataclass
class Row:
    Name: str
    Tags: tuple = ()


@dataclasses.dataclass
class Unfinished:
    Count: int = dataclasses.field(init=False)


class Unspeakable:
    def __str__(self):
        raise RuntimeError


class Unreadable(dict):
    def items(self):
        raise RuntimeError


Level = enum.StrEnum("Level", {"HIGH": "high"})
Point = collections.namedtuple("Point", "X Y")


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (Row("a", ("b",)), {"Name": "a", "Tags": ["b"]}),
        (Point(1, 2), {"X": 1, "Y": 2}),
        (collections.Counter("aab"), {"a": 2, "b": 1}),
        (collections.deque([1]), [1]),
        ({"b": 1, "a": 2}.keys(), ["b", "a"]),
        ({"b", "a", "c"}, ["a", "b", "c"]),
        ({1, "a"}, ["a", 1]),
        ({Level.HIGH: Level.HIGH}, {"high": "high"}),
        (pathlib.PurePosixPath("a/b"), "a/b"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (decimal.Decimal("0.10"), "0.10"),
        (object(), "[object object]"),
        ([Unspeakable(), 1], ["[Unspeakable object]", 1]),
        ([Unreadable(), 1], ["[Unreadable object]", 1]),
        ([Unfinished(), 1], ["[Unfinished object]", 1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_an_author_returns_becomes_plain(value, plain):
    assert repr(plain_data(value)) == repr(plain)


def test_a_cycle_is_marked_and_a_shared_part_is_not():
    shared = [1]
    value = {"A": shared, "B": shared}
    value["Self"] = value
    assert plain_data(value) == {"A": [1], "B": [1], "Self": "[cycle]"}


def test_nesting_past_pythons_own_limit_is_no_crash():
    value = []
    for _ in range(5000):
        value = [value]
    assert b'"[too deep]"' in render(Result(data=value))


def test_shared_parts_that_multiply_past_any_memory_are_cut():
    value = [0] * 1000
    for _ in range(10):
        value = [value] * 1000
    assert b'["FieldLimit","OutputBudget"]' in render(Result(data=value))
