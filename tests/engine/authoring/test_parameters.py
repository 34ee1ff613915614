import dataclasses
import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import pytest

from engine import Companion, InvalidRequest
from engine.authoring.parameters import keywords_for
from tests.runs import reduce


class Level(enum.Enum):
    HIGH = "high"


def taking(kind):
    def __init__(self, value): ...

    __init__.__annotations__["value"] = kind
    return type("Taker", (Companion,), {"__init__": __init__})


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, " 007 ", " 007 "),
        (int, "-7", -7),
        (float, "0.5", 0.5),
        (bool, "False", False),
        (bool, "YES", True),
        (bytes, "é", b"\xc3\xa9"),
        (Path, "a/b", Path("a/b")),
        (int | None, "7", 7),
        (int | str, "seven", "seven"),
        (Literal["a", "b"], "B", "b"),
        (Level, "High", Level.HIGH),
        (list[int], "1, 2, ", [1, 2]),
        (Sequence[str], "a,b", ("a", "b")),
        (Annotated[bool, "why"], "no", False),
        ("int", "7", 7),
        ("OnlyForTypeCheckers", "7", "7"),
        ("enum.Missing", "7", "7"),
    ],
)
def test_text_is_converted_to_the_annotated_type(kind, text, value):
    converted = keywords_for(taking(kind), {"value": text})["value"]
    assert (converted, type(converted)) == (value, type(value))


@pytest.mark.parametrize(
    ("kind", "expects"),
    [
        (int, "a whole number"),
        (bool, "true or false"),
        (Literal["a", "b"], "one of a, b"),
        (list[float], "values separated by commas"),
        (type("Port", (), {"__init__": lambda self, text: self.missing}), "a Port"),
    ],
)
def test_text_that_does_not_convert_says_what_is_expected(kind, expects):
    with pytest.raises(InvalidRequest, match=f"value takes {expects}, not 'maybe'"):
        keywords_for(taking(kind), {"value": "maybe"})


@dataclasses.dataclass
class Search(Companion):
    word: str
    max_depth: int = 1

    def parse(self, capture):
        return [self.word, self.max_depth]


def test_parameters_reach_a_companion_that_never_calls_super():
    assert reduce(Search, params={"word": "a"}).data == ["a", 1]
    assert reduce(Search, params={"word": "a", "max-depth": "3"}).data == ["a", 3]


def test_a_value_from_python_is_passed_as_it_is():
    assert reduce(Search, params={"word": ["a"], "max_depth": 2.5}).data == [["a"], 2.5]


def test_a_missing_or_unknown_parameter_is_named():
    assert reduce(Search).refusal == "Search needs a parameter: add --param word=VALUE."
    unknown = reduce(Search, params={"wrod": "a"})
    assert unknown.refusal == "Search has no parameter 'wrod'. It takes word, max_depth."


def test_a_built_in_base_class_brings_no_parameters():
    assert keywords_for(type("Tally", (Companion, dict), {}), {}) == {}
