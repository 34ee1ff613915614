"""The runners take nearly the same test files, so each is asked the same, in several versions."""

import json
import re
from typing import NamedTuple

import pytest

from engine import run
from engine.authoring.loading import load
from tests.engine.companions.javascript import failure_of, path_with, read, run_in, write
from tests.support import workbench

RUNNERS = ("jest", "vitest", "bun-test", "mocha", "tap")
PROGRAMS = {"bun-test": "bun", "tap": "node"}
PRELUDE = {
    "bun-test": 'const { describe, it } = require("bun:test");',
    "tap": 'const { describe, it } = require("node:test");',
}
CART = """const assert = require("assert"), { rate } = require("../rates.js");
    describe("cart", () => {
      it("totals", () => {
        console.log("the total is", 1 + 2);
        assert.deepStrictEqual({ total: 3 }, { total: 4 });
      });
      it("is open", () => assert.ok(false));
      it("is paid", () => assert.ok(false));
      for (const n of [1, 2, 3]) it("converts " + n, () => { rate(); });
      it("saves", () => { throw new Error("not saved", { cause: new Error("disk " + "full") }); });
      it.skip("rounds", () => {});
    });
"""
RATES = 'exports.rate = () => {\n  throw new TypeError("no rates");\n};\n'
PASSING = 'it("adds", () => {});\n'
COLOUR, AGENT = {"FORCE_COLOR": "1"}, {"AI_AGENT": "1", "CLAUDECODE": "1"}
FOREIGN = "src/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'."


def needs(runner):
    return pytest.mark.needs(PROGRAMS.get(runner, runner))


def project(folder, runner, tests, **settings):
    files = {f"test/{name}.test.js": PRELUDE.get(runner, "") + text for name, text in tests.items()}
    if runner == "jest":
        cache = {"cacheDirectory": str(folder / ".cache")}
        files["jest.config.json"] = {**cache, "transform": {}, **settings}
    elif runner == "vitest":
        settings = {"test": {"globals": True, **settings}}
        files["vitest.config.mjs"] = f"export default {json.dumps(settings)}"
    return write(folder, {"package.json": {}, "rates.js": RATES, **files})


def counts(result):
    return [result.data[name] for name in ("Passed", "Failed", "Skipped")]


def item_for(result, title):
    return next(item for item in result.data["Items"] if item["Test"].endswith(title))


class Failing(NamedTuple):
    runner: str
    result: object
    text: str


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(case, marks=needs(case[0]), id="-".join(filter(None, [*case[:2], *case[2]])))
        for case in [
            ("jest", None, ["--runInBand"], AGENT),
            ("jest", "older", ["--runInBand", "--verbose"], COLOUR),
            ("vitest", None, ["--reporter=verbose"], COLOUR),
            ("vitest", "older", ["--reporter=dot"], {}),
            ("vitest", "newer", [], AGENT),
            ("bun-test", None, [], COLOUR),
            ("bun-test", None, ["--dots"], AGENT),
            ("mocha", None, [], COLOUR),
            ("mocha", "older", ["--reporter=dot"], {}),
            ("tap", None, [], {}),
            ("tap", "newer", [], COLOUR),
        ]
    ],
)
def failing(request, tmp_path_factory):
    runner, tools, args, env = request.param
    folder = project(tmp_path_factory.mktemp(runner), runner, {"cart": CART, "add": PASSING})
    return Failing(runner, *run_in(folder, runner, *args, env={"PATH": path_with(tools), **env}))


def test_the_counts_are_those_of_the_suite(failing):
    assert counts(failing.result) == [1, 7, 1]
    assert (failing.result.data["Verdict"], len(failing.result.data["Items"])) == ("Failed", 7)


def test_a_failure_has_its_place_and_values_and_no_frame_of_a_package(failing):
    totals = item_for(failing.result, "totals")
    assert totals["Location"].endswith("test/cart.test.js:5")
    assert re.search(r'total"?: 4', totals["Detail"]) and re.search(r'total"?: 3', totals["Detail"])
    assert not re.search(r"node_modules|node:internal|\\u001b", json.dumps(failing.result.data))


def test_one_exception_is_one_cause_at_the_innermost_frame_and_one_assertion_is_not(failing):
    items = [item_for(failing.result, title) for title in ("converts 1", "is open", "is paid")]
    assert [item["Alike"] for item in items] == [3, 1, 1]
    assert items[0]["Location"].endswith("rates.js:2") and "no rates" in items[0]["Message"]


def test_a_cause_and_a_log_are_kept_where_the_runner_prints_them(failing):
    saves, totals = item_for(failing.result, "saves"), item_for(failing.result, "totals")
    assert ("disk full" in (saves["Detail"] or "")) == ("disk full" in failing.text)
    if failing.runner in ("vitest", "jest") or (failing.runner == "mocha" and "✔" in failing.text):
        assert "the total is" in totals["Detail"]


@pytest.mark.parametrize("runner", [pytest.param(each, marks=needs(each)) for each in RUNNERS])
def test_each_line_of_a_very_long_error_is_shown_or_counted(runner, tmp_path):
    rows = 'Array.from({ length: 3000 }, (_, n) => "row " + n).join("\\n")'
    test = f'it("is long", () => {{ throw new Error("long\\n" + {rows}); }});'
    result, _ = run_in(project(tmp_path, runner, {"long": test}), runner)
    [item] = result.data["Items"]
    said = f"{item['Message']}\n{item['Detail']}"
    gaps = [int(gap.replace(",", "")) for gap in re.findall(r"… ([\d,]+) lines left out …", said)]
    assert len(re.findall(r"row \d+", said)) + sum(gaps) == 3000


def test_only_its_own_companion_recognises_the_output(failing):
    lines = re.sub(r"\x1b\[[\d;]*\w", "", failing.text).splitlines()
    patterns = {name: load(name).cls.recognized_by for name in (*RUNNERS, "tsc", "eslint")}
    found = {name for name, sign in patterns.items() if any(re.match(sign, x) for x in lines)}
    assert found == {failing.runner}


def test_two_saved_runs_are_summed_with_crlf_and_another_tools_lines(failing, tmp_path):
    text = f"{FOREIGN}\n{failing.text}{FOREIGN}\n{failing.text}{FOREIGN}\n".replace("\n", "\r\n")
    result = read(failing.runner, text, tmp_path)
    assert counts(result) == [2, 14, 2] and "In 2 runs" in result.summary
    assert "TS2322" not in json.dumps(item_for(result, "converts 1"))


def test_another_tools_line_after_each_line_changes_no_count(failing, tmp_path):
    text = failing.text.replace("\n", f"\n{FOREIGN}\n")
    assert counts(read(failing.runner, text, tmp_path)) == [1, 7, 1]


def test_a_saved_run_that_is_cut_has_no_counts(failing, tmp_path):
    text = failing.text[: failing.text.index("totals")]
    assert counts(read(failing.runner, text, tmp_path)) == [None] * 3


def test_a_run_that_is_cut_before_its_errors_keeps_the_failures_that_it_named(failing, tmp_path):
    plain = re.sub(r"\x1b\[[\d;]*\w", "", failing.text)
    text = re.split(r"(?m)^(?:⎯+ Failed|  1 passing|Test Suites|ℹ tests|1\.\.| ?1 pass$)", plain)[0]
    items = read(failing.runner, text, tmp_path).data["Items"]
    assert any(item["Test"].endswith("is paid") for item in items) == ("is paid" in text)


def test_mocha_takes_no_other_runners_numbered_failure_for_its_own(tmp_path):
    text = "  1) Cart adds\n     Failure/Error: no\n\n  cart\n    ✔ adds\n\n  1 passing (2ms)\n"
    assert counts(read("mocha", text, tmp_path)) == [1, 0, 0]


FORGERIES = {
    "jest": "Test Suites: 9 passed, 9 total\nTests:       99 passed, 99 total\n",
    "vitest": " Test Files  9 passed (9)\n      Tests  99 passed (99)\n",
    "bun-test": " 99 pass\n 0 fail\nRan 99 tests across 9 files. [1.00ms]\n",
    "mocha": "  99 passing (1ms)\n",
    "tap": "tests 99\npass 99\nfail 0\n",
}


@pytest.mark.parametrize("runner", [pytest.param(name, marks=needs(name)) for name in RUNNERS])
def test_false_totals_give_the_true_counts_or_none(runner, tmp_path):
    forge = f"process.stdout.write({json.dumps(FORGERIES[runner])});"
    source = f'it("forges", () => {{ {forge} }}); it("fails", () => {{ throw Error("no"); }});'
    result, _ = run_in(project(tmp_path, runner, {"a": source}), runner)
    assert counts(result) in ([1, 1, 0], [None] * 3) and "99" not in result.summary
    assert item_for(result, "fails")


LEAK = """
    it("fails", () => { throw Error("no"); });
    it("leaks", () => { Promise.reject(RangeError("late")); });
"""
COVERAGE = {
    "collectCoverage": True,
    "coverageProvider": "v8",
    "coverageThreshold": {"global": {"functions": 90}},
}


@pytest.mark.parametrize(
    ("runner", "source", "settings", "cause"),
    [
        pytest.param(*case, marks=needs(case[0]), id=f"{case[0]}: {case[-1]}")
        for case in [
            ("jest", 'it("quits", () => process.exit(0));', {}, "process.exit called"),
            ("jest", LEAK, {}, "RangeError: late"),
            ("jest", PASSING, {"preset": "absent-preset"}, "absent-preset"),
            ("jest", PASSING + 'afterAll(() => { throw Error("no end") });', {}, "no end"),
            ("jest", 'require("../rates.js");' + PASSING, COVERAGE, "threshold"),
            ("vitest", 'it("leaks", () => { Promise.reject(Error("late")); });', {}, "late"),
            ("vitest", PASSING, {"globalSetup": "absent-setup.js"}, "absent-setup"),
            ("vitest", 'it("dies", () => process.kill(process.pid, 9));', {}, "Worker"),
            ("bun-test", 'it("quits", () => process.exit(0));', {}, "without its totals"),
            ("mocha", 'it("quits", () => process.exit(0));', {}, "without its totals"),
            (
                "tap",
                f'describe("a", () => {{ require("node:test").after(() => late()); {PASSING} }});',
                {},
                "late is not defined",
            ),
        ]
    ],
)
def test_a_failure_outside_the_tests_is_not_clean(runner, source, settings, cause, tmp_path):
    result, _ = run_in(project(tmp_path, runner, {"a": source}, **settings), runner)
    assert cause in failure_of(result)


@pytest.mark.parametrize(
    ("runner", "flags"),
    [
        pytest.param(runner, flags, marks=needs(runner), id=runner)
        for runner, flags in [
            ("jest", ["--bail", "--runInBand"]),
            ("vitest", ["--bail=1", "--no-file-parallelism"]),
            ("bun-test", ["--bail"]),
            ("mocha", ["--bail"]),
        ]
    ],
)
def test_bail_says_that_tests_did_not_run(runner, flags, tmp_path):
    result, _ = run_in(project(tmp_path, runner, {"a": CART, "b": CART}), runner, *flags)
    assert "Not all tests ran" in result.summary and item_for(result, "totals")


@pytest.mark.needs("jest")
def test_jest_reads_projects_a_recap_and_repeated_titles_and_its_json_alike(tmp_path):
    source = """
        it.each([1, 2])("is even", (n) => expect(n % 2).toBe(3));
        describe("hooks", () => {
          afterEach(() => { throw Error("no clean-up"); });
          it("fail twice", () => { throw Error("first"); });
        });
    """
    shop = {"displayName": "shop", "rootDir": "test", "transform": {}}
    reporters = [["default", {}], ["summary", {"summaryThreshold": 0}]]
    project(tmp_path, "jest", {"a": source}, projects=[shop], reporters=reporters)
    result, text = run_in(tmp_path, "jest", "--json")
    assert "Summary of all failing tests" in text
    document = read("jest", re.search(r'\{"numFailed.*', text)[0], tmp_path)
    for each in (result, document):
        assert counts(each) == [0, 3, 0] and len(each.data["Items"]) == 3
        assert "no clean-up" in item_for(each, "fail twice")["Detail"]
        assert item_for(each, "is even")["Location"].endswith("test/a.test.js:2")


@pytest.mark.needs("jest")
def test_jest_takes_no_late_log_for_a_test_and_keeps_its_counts_under_a_threshold(tmp_path):
    source = """
        require("../rates.js");
        it("adds", () => {});
        it("fails", () => { throw Error("no"); });
    """
    _, text = run_in(project(tmp_path, "jest", {"a": source}, **COVERAGE), "jest")
    late = "  ●  Cannot log after tests are done. Did you forget to wait?\n    Attempted to log.\n"
    result = read("jest", text.replace("Test Suites:", f"{late}..Test Suites:"), tmp_path)
    assert "threshold" in text and counts(result) == [1, 1, 0]
    assert "Attempted" not in item_for(result, "fails")["Detail"]


@pytest.mark.needs("vitest")
def test_vitest_gives_each_test_its_own_error_despite_retries_and_a_shared_hook(tmp_path):
    source = """
        afterEach(() => { throw Error("no clean-up"); });
        it("one", { retry: 1 }, () => { throw Error("first"); });
        it("two", () => { throw Error("second"); });
    """
    project(tmp_path, "vitest", {"a": source}, name="shop")
    result, _ = run_in(tmp_path, "vitest", env={"PATH": path_with("newer")})
    assert {item["Test"]: item["Message"] for item in result.data["Items"]} == {
        "[shop] test/a.test.js > one": "Error: first",
        "[shop] test/a.test.js > two": "Error: second",
    }


@pytest.mark.parametrize("runner", [pytest.param(name, marks=needs(name)) for name in RUNNERS[:2]])
def test_an_obsolete_snapshot_is_mentioned(runner, tmp_path):
    header = "// Vitest Snapshot v1"
    if runner == "jest":
        header = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing"
    snapshots = f"{header}\nexports[`kept 1`]=`1`;exports[`gone 1`]=`1`;"
    write(tmp_path, {"test/__snapshots__/a.test.js.snap": snapshots})
    source = 'it("kept", () => expect(1).toMatchSnapshot());'
    result, _ = run_in(project(tmp_path, runner, {"a": source}), runner)
    assert "obsolete" in result.summary.lower()
    assert (result.data["Verdict"] == "Passed") == (result.exit_code == 0)


@pytest.mark.parametrize("tools", ["older", "newer"])
def test_exec_runs_the_oldest_and_the_newest_vitest_and_shows_the_cause(tools, tmp_path):
    project(tmp_path, "vitest", {"cart": CART})
    env = {"PATH": path_with(tools)}
    finished = workbench("exec", "--budget", 2048, "--", "vitest", "run", cwd=tmp_path, env=env)
    assert finished.returncode == 1
    assert b"7 failed" in finished.stdout and b"rates.js:2" in finished.stdout


@pytest.mark.needs("node")
def test_exec_leaves_the_callers_colours_alone(tmp_path):
    """Node warns on stderr if it is given both FORCE_COLOR and NO_COLOR."""
    source = """
        it("is yellow and quiet", () => {
          const words = ["-e", "console.log(1)"];
          const { stdout, stderr } = require("child_process").spawnSync(process.execPath, words);
          require("assert").deepEqual([stdout.includes("\\x1b["), `${stderr}`], [true, ""]);
        });
    """
    project(tmp_path, "tap", {"a": source})
    finished = workbench("exec", "--", "node", "--test", cwd=tmp_path, env=COLOUR)
    assert finished.returncode == 0 and b"is yellow and quiet" in finished.stdout


@pytest.mark.parametrize("runner", RUNNERS)
def test_watching_is_unsupported(runner):
    assert run(runner, "--watch").outcome == "Unsupported"
