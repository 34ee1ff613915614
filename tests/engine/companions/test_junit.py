from pathlib import Path

import pytest

from engine import run
from tests.support import python

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="99"><testsuite name="cart"><testsuite name="inner">
  <testcase classname="cart" name="is empty"/>
  <testcase classname="cart" name="refunds"><skipped/></testcase>
  <testcase name="later" status="notrun"/></testsuite>
  <testcase classname="cart" name="adds &amp; rounds"><failure message="4 is not 5">
    at add (/shop/cart.js:3:9)
    at run (/shop/node_modules/runner/index.js:1:1)</failure>
    <system-out>\x1b[31m2 items\x00</system-out></testcase>
  <testcase classname="till" name="opens" file="till.rb" line="7"><error message="shut"/></testcase>
</testsuite></testsuites>"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text):
    Path("saved.xml").write_bytes(text.encode())
    return run("junit", input="saved.xml")


def counts(result):
    return tuple(result.data[name] for name in ("Failed", "Passed", "Skipped"))


@pytest.mark.parametrize("text", [REPORT, "\ufeff\r\n" + REPORT.replace("\n", "\r\n")])
def test_cases_are_counted_and_explained(text):
    result = read(text)
    assert counts(result) == (2, 1, 2)
    assert [list(item.values())[:4] for item in result.data["Items"]] == [
        ["cart.adds & rounds", "/shop/cart.js:3", "4 is not 5", "system-out:\n2 items"],
        ["till.opens", "till.rb:7", "shut", None],
    ]


def test_a_report_cut_anywhere_has_no_count():
    assert {counts(read(REPORT[:n])) for n in range(0, len(REPORT), 7)} == {(None, None, None)}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (REPORT[:200], "is cut short"),
        ("<coverage><testcase/></coverage>", "is no JUnit report: its root is <coverage>"),
        ('{"tests": 3}', "is no XML"),
        ('<testsuite failures="2"><testcase/></testsuite>', "counts failures, but has no test"),
    ],
)
def test_a_bad_report_among_good_ones_is_refused_by_name(text, why):
    script = f"open('a.xml', 'w').write({REPORT!r}); open('b.xml', 'w').write({text!r})"
    result = run("junit", *python(script), params={"reports": "*.xml"})
    assert counts(result) == (None, None, None) and f"b.xml {why}" in result.summary


def test_an_external_entity_is_not_read():
    Path("notes.txt").write_text("our notes")
    result = read(
        '<!DOCTYPE testsuite [<!ENTITY notes SYSTEM "notes.txt">]>'
        "<testsuite><testcase><failure>&notes;</failure></testcase></testsuite>"
    )
    assert result.data["Verdict"] == "Incomplete" and "our notes" not in repr(result)


def test_a_stale_report_is_no_result():
    Path("a.xml").write_text(REPORT)
    result = run("junit", "true", params={"reports": "*.xml"})
    assert counts(result) == (None, None, None) and "no report that matches *.xml" in result.summary
