"""What TestReport's default `explain` makes of a stack trace."""

import subprocess
import sys

import pytest

from engine import TestReport
from tests.runs import out, reduce, rendered


class OneFailureAParagraph(TestReport):
    def on_record(self, record):
        if record.text.startswith("FAIL "):
            self.report("failed", record.text[5:], heading=record)
        else:
            self.gather(record)


def result_of(*traces):
    text = "".join(f"FAIL test_{n}\n{trace}\n" for n, trace in enumerate(traces))
    return reduce(OneFailureAParagraph, out(text.encode()))


def explained(trace):
    [item] = result_of(trace).data["Items"]
    return item["Location"], item["Message"], item["Detail"]


@pytest.fixture
def crash(tmp_path):
    def printed_by(program, name, source):
        (tmp_path / name).write_text(source)
        said = subprocess.run([program, name], cwd=tmp_path, capture_output=True, text=True).stderr
        return said.replace(f"{tmp_path}/", "")

    return printed_by


PYTHON = """import json
def load(text):
    try: return json.loads(text)
    except Exception as error: raise OSError("cannot load") from error
load({})
"""


def test_python_gives_the_exception_the_projects_frame_and_the_chain(crash):
    location, message, detail = explained(crash(sys.executable, "a.py", PYTHON.format("''")))
    assert (location, message) == ("a.py:4", "OSError: cannot load")
    cause = "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
    assert detail == f"Caused by a.py:3: {cause}\na.py:5: load('')"


def test_failures_with_other_root_causes_are_not_alike(crash):
    traces = [crash(sys.executable, "a.py", PYTHON.format(text)) for text in ("''", "' '", "None")]
    assert [item["Alike"] for item in result_of(*traces).data["Items"]] == [2, 1, 2]


def test_junits_comparisons_at_one_place_are_alike():
    trace = "AssertionError: expected: <a> but was: <{}>\n\tat shop.ATest.p(ATest.java:3)"
    assert result_of(*map(trace.format, "bc")).data["Items"][0]["Alike"] == 2


def test_under_a_tight_budget_the_exception_stays_and_frames_go(crash):
    calls = "".join(f"def step_{n}(): step_{n + 1}()  # {'and so on ' * 20}\n" for n in range(30))
    trace = crash(sys.executable, "a.py", calls + "step_0()")
    [item] = rendered(result_of(trace), budget=1024)["Data"]["Items"]
    assert item["Message"].startswith("NameError: name 'step_30' is not defined")
    assert item["Location"] == "a.py:30"


@pytest.mark.needs("node")
def test_javascript(crash):
    source = """function load() {
        try { require("fs").readFileSync("absent"); }
        catch (cause) { throw new TypeError("cannot load", { cause }); }
    }
    load();"""
    location, message, detail = explained(crash("node", "a.js", source))
    assert (location, message) == ("a.js:3", "TypeError: cannot load")
    assert detail.startswith("Caused by a.js:2: Error: ENOENT") and "node:internal" not in detail


@pytest.mark.parametrize(
    ("trace", "location", "message"),
    [
        (
            "com.acme.json.ParseException: no value\n"
            "\tat com.acme.json.Parser.read(Parser.java:90)\n"
            "\tat app//com.shop.cart.Cart.<init>(Cart.java:12) ~[classes/:na]\n"
            "\tat com.shop.CartTest.loads(CartTest.java:7)\n"
            "\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)\n"
            "\tat io.runner.Main.main(Main.java:3)",
            "Cart.java:12",
            "com.acme.json.ParseException: no value",
        ),
        (
            "Traceback (most recent call last):\n"
            '  File "C:\\shop\\cart.py", line 3, in load\n    parse()\n'
            '  File "C:\\Python312\\Lib\\json\\decoder.py", line 9, in parse\n    raise Bad\nBad',
            "C:\\shop\\cart.py:3",
            "Bad",
        ),
        (
            "Error: boom\n    at x (C:\\shop\\node_modules\\x.js:1:1)\n"
            "    at async file:///C:/shop/cart.mjs:4:2",
            "C:/shop/cart.mjs:4",
            "Error: boom",
        ),
        ('Traceback (most recent call last):\n  File "a.py", line 3, in load', "a.py:3", ""),
    ],
)
def test_libraries_are_told_from_the_project(trace, location, message):
    assert explained(trace)[:2] == (location, message)
