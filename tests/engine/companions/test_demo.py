import subprocess
from collections import Counter

import pytest

from engine import run
from engine.companions.demo import Demo


def test_the_counts_are_those_of_the_builds_own_output():
    output = subprocess.run(Demo(pace=0).argv([]), capture_output=True, text=True).stdout
    kinds = Counter(line.split("[-W")[1][:-1] for line in output.splitlines() if "warning" in line)
    result = run("demo", params={"pace": 0})
    assert result.summary == "40 warnings in 120 files."
    assert (result.data["ByKind"], result.data["WarningCount"]) == (kinds, kinds.total())


@pytest.mark.parametrize(
    ("fail", "code", "has_data"),
    [
        ("exit", "NativeFailed", True),
        ("timeout", "Timeout", True),
        ("oversized", "RecordLimit", True),
        ("garbage", "ParserFailed", True),
        ("crash", "ParserFailed", False),
        ("unsupported", "Unsupported", False),
        ("missing", "NativeStartOrReadFailed", False),
    ],
)
def test_it_fails_in_each_way_and_then_claims_no_count(fail, code, has_data):
    timeout = 0.3 if fail == "timeout" else 60
    result = run("demo", params={"pace": 0, "fail": fail}, timeout=timeout)
    assert (result.error["Code"], result.data is not None) == (code, has_data)
    if has_data:
        claims = [result.data[key] for key in ("CompiledFiles", "WarningCount", "ByKind")]
        assert (claims, result.data["Complete"]) == ([None] * 3, False)


@pytest.mark.parametrize("params", [{"files": -1}, {"pace": -1}, {"pace": "nan"}])
def test_impossible_parameters_start_nothing(params):
    assert run("demo", params=params).outcome == "Unsupported"
