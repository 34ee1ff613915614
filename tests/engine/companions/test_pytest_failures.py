"""What the pytest built-in tells of a failure."""

import re
import textwrap
from pathlib import Path

import pytest

from engine import run
from tests.runs import rendered

FAILURES = """
    import json, logging

    def load(text):
        try:
            return json.loads(text)
        except ValueError as error:
            raise RuntimeError("cannot load") from error

    def test_chain():
        load("{")

    def test_printing():
        print("noise\\n" * 5000 + "last words")
        logging.getLogger("db").warning("pool is empty")
        assert False

    def test_list():
        numbers = list(range(300))
        assert numbers == [*numbers[:217], -1, *numbers[218:]]

    def test_text():
        ours, theirs = ("ab" * 400 + middle + "cd" * 99 for middle in "XY")
        assert ours == theirs

    def test_no_space():
        raise ValueError("x" * 900)

    def test_group():
        raise ExceptionGroup("many", [KeyError("one"), OSError("two")])
"""


def write(source, name="test_it.py"):
    Path(name).write_text(textwrap.dedent(source).lstrip("\n"))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.mark.parametrize("args", [("-vv",), ("-vv", "--tb=native")])
def test_a_failure_tells_enough(args):
    write(FAILURES)
    items = rendered(run("pytest", *args), budget=8192)["Data"]["Items"]
    detail = {item["Test"].partition("::test_")[2]: item["Detail"] for item in items}
    assert detail["chain"].startswith("Caused by test_it.py:5: json.decoder.JSONDecodeError: ")
    assert 'test_it.py:10: load("{")' in detail["chain"]
    assert "last words" in detail["printing"] and "pool is empty" in detail["printing"]
    assert re.search(r"-  +-1,\n +\+  +217,", detail["list"]) and "100," not in detail["list"]
    assert "abXcd" in detail["text"] and "abYcd" in detail["text"]
    assert items[4]["Message"] == "ValueError: " + "x" * 228 + "…"
    assert "KeyError: 'one'" in items[5]["Message"]


def test_a_doctest_that_raises_shows_the_projects_frames_and_not_pythons():
    write('def half(n):\n    """\n    >>> half(1)\n    """\n    return n / 0\n', "maths.py")
    [item] = run("pytest", "--doctest-modules").data["Items"]
    assert (item["Location"], item["Message"]) == (
        "maths.py:5",
        "ZeroDivisionError: division by zero",
    )
    assert item["Detail"] == "maths.py:3: >>> half(1)\nmaths.py:5: return n / 0"


def test_each_cause_is_shown_with_its_number_in_a_small_budget():
    write("""
        import pytest
        def connect(n): raise ConnectionError(f"no database for shard {n}")
        def wrap(error): raise RuntimeError("cannot start") from error
        @pytest.mark.parametrize("n", range(22))
        def test_a(n): wrap(KeyError(n) if n < 12 else OSError("disk full"))
        @pytest.mark.parametrize("n", range(40))
        def test_b(n): print("noise\\n" * 99); connect(n)
    """)
    items = rendered(run("pytest", "--tb=line"), budget=1400)["Data"]["Items"]
    assert [item["Alike"] for item in items[:3]] == [40, 12, 10]


def test_a_conftest_that_cannot_load_is_quoted():
    write("import absent_module", "conftest.py")
    result = run("pytest")
    assert result.error["Code"] == "NativeFailed" and "absent_module" in result.summary
