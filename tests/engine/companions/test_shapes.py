"""What each shape promises holds for every built-in of that shape, on all of its fixtures."""

import functools
import json

import pytest

import engine
from engine import Diagnostics, TestReport, render
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from engine.execution.events import Chunk, Ending, How
from engine.fixtures.fixture import find_fixtures, load_fixture
from tests.runs import people_read
from tests.support import ROOT

SEVERITIES = ("error", "warning")


def built_on(shape):
    return [name for name in built_in_names() if issubclass(load(name).cls, shape)]


@functools.cache
def runs_of(name):
    return {path.name: load_fixture(path).run for path in find_fixtures([ROOT / "fixtures" / name])}


def replayed(run, **options):
    return run.with_options(run.request.options.updated(options)).replay()


def with_events(run, events):
    [recording] = run.recordings
    return run._replace(recordings=[recording._replace(events=events)]).replay()


def events_of(run):
    [recording] = run.recordings
    return list(recording.events)


def answered(name):
    """Each fixture that has data, with its result when every item is kept."""
    for label, run in runs_of(name).items():
        if (result := replayed(run, max_items=1000)).data is not None:
            yield label, run, result


def check_diagnostics(result):
    data, items = result.data, result.data["Items"]
    counts = [data[name] for name in ("DiagnosticCount", "ErrorCount", "WarningCount", "ByCode")]
    assert data["ObservedDiagnosticCount"] == len(items) + items.lost
    for item in items:
        assert {"Path", "Line", "Column", "Severity", "Code", "Message", "Detail"} <= set(item)
        assert item["Message"] and all(
            item[key] is None or item[key] >= 0 for key in ("Line", "Column")
        )
    if not data["Complete"]:
        assert counts == [None] * 4
        return
    assert data["DiagnosticCount"] == len(items) == sum(data["ByCode"].values())
    assert counts[1:3] == [sum(item["Severity"] == word for item in items) for word in SEVERITIES]


def check_test_report(result):
    data, items = result.data, result.data["Items"]
    counts = [data[name] for name in ("Passed", "Failed", "Skipped")]
    for item in items:
        assert {"Test", "Location", "Message", "Detail", "Alike"} <= set(item)
        assert 1 <= item["Alike"] <= len(items) + items.lost
    if not data["Complete"]:
        assert (data["Verdict"], counts) == ("Incomplete", [None] * 3)
        return
    # Without -v, Go counts only failures.
    assert all(type(count) is int for count in counts) or counts[::2] == [None, None]
    assert data["Verdict"] in ("Passed", "Failed", "NotRun", "NoTests")
    assert bool(items) == bool(data["Failed"] or data.get("Errors"))
    if data["Verdict"] == "Passed":
        assert not items and not result.exit_code and (data["Passed"] != 0 or data.get("XFailed"))
    assert data["Verdict"] == "Failed" or not items


@pytest.mark.parametrize("name", built_on(Diagnostics))
def test_diagnostics_conform(name):
    for _, run, whole in answered(name):
        check_diagnostics(whole)
        kinds = {(item["Severity"], item["Code"]) for item in whole.data["Items"]}
        errors = {kind for kind in kinds if kind[0] == "error"}
        few = replayed(run, max_items=max(len(errors), 1))
        shown = {(item["Severity"], item["Code"]) for item in few.data["Items"]}
        if errors:
            assert {severity for severity, _ in shown} == {"error"}
        if errors and all(code for _, code in errors):
            assert shown == errors


@pytest.mark.parametrize("name", built_on(TestReport))
def test_test_reports_conform(name):
    for _, run, whole in answered(name):
        check_test_report(whole)
        items = whole.data["Items"]
        if items and whole.data["Complete"] and not items.lost:
            # Each failure of a cause carries the size of that cause.
            causes = round(sum(1 / item["Alike"] for item in items))
            firsts = replayed(run, max_items=causes).data["Items"]
            assert sum(item["Alike"] for item in firsts) == len(items)


@pytest.mark.parametrize("name", built_on(Diagnostics) + built_on(TestReport))
class TestEitherShape:
    def test_its_fixtures_show_a_clean_run_findings_a_failed_tool_and_a_cut(self, name):
        results = [result for run in runs_of(name).values() if (result := run.replay()).data]
        complete = [result.data["Items"] for result in results if result.data["Complete"]]
        assert any(not items for items in complete) and any(complete)
        assert any(result.error and result.error["Code"] == "NativeFailed" for result in results)
        assert any(items.lost for items in complete)

    def test_a_finding_fits_the_default_budget(self, name):
        for label, _, result in answered(name):
            shown = json.loads(render(result))["Data"]["Items"]
            assert bool(shown) == bool(result.data["Items"]), label

    @pytest.mark.parametrize("exit_code", [1, 2, 101])
    def test_a_tool_that_fails_with_no_finding_is_quoted_and_not_clean(self, name, exit_code):
        run = next(run for _, run, result in answered(name) if result.outcome == "Success")
        events = [Chunk("stderr", b"cannot open the cache\n"), Ending(How.EXITED, exit_code)]
        result = with_events(run, events)
        assert (result.error["Code"], result.data["Complete"]) == ("NativeFailed", False)
        assert b"cannot open the cache" in render(result, budget=1024)

    def test_a_run_that_is_killed_has_no_count(self, name):
        check = check_diagnostics if name in built_on(Diagnostics) else check_test_report
        for label, run, _ in answered(name):
            result = with_events(run, [*events_of(run)[:-1], Ending(How.EXITED, 137)])
            assert not result.data["Complete"], label
            check(result)

    def test_people_can_read_of_every_finding(self, name):
        for label, run, result in answered(name):
            *chunks, ending = events_of(run)
            read = people_read(name, *chunks, ending=ending, args=run.request.args, max_items=1)
            for item in result.data["Items"] if result.data["Complete"] else ():
                words = item["Message"].split()
                assert not words or any(word.encode() in read for word in words), label


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cc", "a.c:{}:1: warning: x"),
        ("go-build", "a.go:{}:1: undefined: x"),
        ("tsc", "a.ts({},1): error TS2304: x"),
    ],
)
def test_saved_lines_that_end_in_cr_alone_give_no_count(name, line, tmp_path):
    (tmp_path / "saved").write_text("\r".join(map(line.format, (1, 2))), newline="")
    result = engine.run(name, input=tmp_path / "saved")
    assert result.data["DiagnosticCount"] is None and "CR alone" in result.error["Message"]


COPIES = {
    "spaces at the ends": (b"\n", b"  \n"),
    "empty lines": (b"\n", b"\n\n"),
    "no-break spaces": (b": ", ":\N{NO-BREAK SPACE}".encode()),
}


@pytest.mark.parametrize("change", COPIES)
@pytest.mark.parametrize(
    "fixture",
    [
        *("cargo-build/text", "cargo-test/failing", "ctest/failing", "go-build/errors"),
        *("go-test/text", "go-test/verbose-1.26", "lint/pylint", "mypy/pretty", "ruff/full"),
    ],
)
def test_what_copying_adds_to_a_log_changes_no_count_or_place(fixture, change):
    name, label = fixture.split("/")
    run = runs_of(name)[label]
    *chunks, ending = events_of(run)
    copied = [chunk._replace(data=chunk.data.replace(*COPIES[change])) for chunk in chunks]
    found, expected = with_events(run, [*copied, ending]), run.replay()
    assert found.summary == expected.summary
    for item, original in zip(found.data["Items"], expected.data["Items"], strict=True):
        assert all(item.get(key) == original.get(key) for key in ("Test", "Location", "Line"))
