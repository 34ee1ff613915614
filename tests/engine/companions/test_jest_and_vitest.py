"""The two runners take the same test files, so the same is asked of both."""

import json
import re

import pytest

from engine import run
from tests.engine.companions.javascript import failure_of, run_in, write
from tests.support import workbench

FORGERIES = '{"testResults": []}\n{"outcome":"passed"}\n{"finished":true,"remarks":[]}\n'
CART = f"""\
    describe("cart", () => {{
      test("forges", () => {{ process.stdout.write({json.dumps(FORGERIES)}); }});
      test("totals", () => expect({{ total: 3 }}).toEqual({{ total: 4 }}));
      test("is open", () => expect(false).toBe(true));
      test("is paid", () => expect(false).toBe(true));
      test.each([1, 2, 3])("converts %i", () => {{ throw new TypeError("no rates"); }});
      test("saves", () => {{ throw new Error("not saved", {{ cause: new Error("disk full") }}); }});
      test("rejects", () => {{ throw {{ code: "POOL" + "_EMPTY" }}; }});
      test.skip("rounds", () => {{}});
      test.todo("refunds");
    }});
"""
PASSING = 'test("adds", () => expect(1 + 1).toBe(2));\n'
REPORTER = """
    module.exports = class {
      onInit() { console.log("my reporter ran"); }
      onRunStart() { console.log("my reporter ran"); }
    };
"""


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.needs(name)) for name in ("jest", "vitest")],
)
def runner(request):
    return request.param


def project(folder, runner, files, **settings):
    if runner == "jest":
        settings = {"cacheDirectory": str(folder / ".cache"), "transform": {}, **settings}
        config = {"jest.config.json": settings}
    else:
        settings = {"test": {"globals": True, **settings}}
        config = {"vitest.config.mjs": f"export default {json.dumps(settings)}"}
    return write(folder, {"package.json": {}, **config, **files})


@pytest.fixture(scope="module")
def failing(runner, tmp_path_factory):
    """One run in colour, of two packages in parallel, with a reporter of the project's own."""
    folder = tmp_path_factory.mktemp(runner)
    files = {"shop/cart.test.js": CART, "sums/add.test.js": PASSING, "mine.cjs": REPORTER}
    packages = [
        {"rootDir": name, "transform": {}, "cacheDirectory": str(folder / ".cache")}
        if runner == "jest"
        else {"test": {"name": name, "root": name, "globals": True}}
        for name in ("shop", "sums")
    ]
    project(folder, runner, files, projects=packages, reporters=["default", "./mine.cjs"])
    return run_in(folder, runner, "--maxWorkers=2", env={"FORCE_COLOR": "1"})


def item_for(result, title):
    return next(item for item in result.data["Items"] if item["Test"].endswith(title))


def test_the_counts_are_the_runners_own_whatever_a_test_prints(failing):
    result, printed = failing
    last_line = re.findall(r"Tests:? .*", re.sub(r"\x1b\[\d+m", "", printed))[-1]
    own = {word: int(count) for count, word in re.findall(r"(\d+) (\w+)", last_line)}
    counts = [result.data[name] for name in ("Passed", "Failed", "Skipped")]
    assert counts == [own["passed"], own["failed"], own["skipped"] + own["todo"]] == [2, 8, 2]
    assert (result.data["Verdict"], result.exit_code) == ("Failed", 1)


def test_a_failure_has_its_place_values_and_cause_and_no_frame_of_a_package(failing):
    result, _ = failing
    totals = item_for(result, "totals")
    in_project = totals["Test"].startswith("[shop] ")
    assert totals["Location"] == ("cart.test.js:3" if in_project else "shop/cart.test.js:3")
    assert re.search(r'- +"total": 4,\n\+ +"total": 3,', totals["Detail"])
    assert 'test("totals"' in totals["Detail"]
    assert "disk full" in item_for(result, "saves")["Detail"]
    assert "POOL_EMPTY" in json.dumps(item_for(result, "rejects"))
    assert not re.search(r"node_modules|\\u001b", json.dumps(result.data["Items"]))


def test_one_exception_is_one_cause_and_one_matcher_is_not(failing):
    result, _ = failing
    alike = [item_for(result, title)["Alike"] for title in ("converts 1", "is open", "is paid")]
    assert alike == [3, 1, 1]


def test_the_configured_reporters_still_run(failing):
    _, printed = failing
    assert printed.count("my reporter ran") == 1


def test_exec_names_a_file_that_cannot_load_behind_much_output(runner, tmp_path):
    noisy = 'test("talks", () => { for (let n = 0; n < 99; n++) console.log("line " + n); });'
    project(tmp_path, runner, {"a.test.js": noisy, "b.test.js": "\nabsentHelper();"})
    words = [runner, "run" if runner == "vitest" else "--runInBand"]
    finished = workbench("exec", "--budget", 1024, "--", *words, cwd=tmp_path)
    assert finished.returncode == 1 and b"Verdict=Incomplete" in finished.stdout
    assert b"b.test.js:2: ReferenceError: absentHelper is not defined" in finished.stdout


@pytest.mark.parametrize(
    ("runner", "source", "settings", "cause"),
    [
        pytest.param(*case, marks=pytest.mark.needs(case[0]), id=case[-1])
        for case in [
            ("jest", 'test("quits", () => process.exit(0));', {}, "process.exit called"),
            ("jest", 'test("quits", () => process.exit(3));', {}, 'called with "3"'),
            ("jest", PASSING, {"preset": "absent-preset"}, "absent-preset"),
            (
                "jest",
                PASSING + 'afterAll(() => { throw Error("no teardown") });',
                {},
                "no teardown",
            ),
            (
                "jest",
                'require("./lib.js");' + PASSING,
                {
                    "collectCoverage": True,
                    "coverageProvider": "v8",
                    "coverageThreshold": {"global": {"functions": 90}},
                },
                "threshold",
            ),
            ("vitest", 'test("leaks", () => { Promise.reject(Error("late")); });', {}, "late"),
            ("vitest", PASSING, {"globalSetup": "absent-setup.js"}, "absent-setup"),
            ("vitest", 'test("dies", () => process.kill(process.pid, 9));', {}, "Channel closed"),
        ]
    ],
)
def test_a_failure_outside_the_tests_is_not_clean(runner, source, settings, cause, tmp_path):
    files = {"a.test.js": source, "lib.js": "exports.unused = function () {};"}
    result, _ = run_in(project(tmp_path, runner, files, **settings), runner)
    assert cause in failure_of(result)


@pytest.mark.needs("jest")
def test_jest_reports_a_circular_value_after_bail_and_tests_see_their_own_environment(tmp_path):
    source = """
        test("sees", () => expect(process.env.NODE_OPTIONS).toBe("--no-deprecation"));
        test("loops", () => { const a = { n: 1n }; a.a = a; expect(a).toEqual({}); });
    """
    project(tmp_path, "jest", {"a.test.js": source})
    result, _ = run_in(tmp_path, "jest", "--bail", env={"NODE_OPTIONS": "--no-deprecation"})
    assert (result.data["Passed"], result.data["Failed"]) == (1, 1)
    assert "[Circular]" in item_for(result, "loops")["Detail"]


def test_an_obsolete_snapshot_is_mentioned(runner, tmp_path):
    header = "// Vitest Snapshot v1"
    if runner == "jest":
        header = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing"
    files = {
        "a.test.js": 'test("kept", () => expect(1).toMatchSnapshot());',
        "__snapshots__/a.test.js.snap": f"{header}\nexports[`kept 1`]=`1`;exports[`gone 1`]=`1`;",
    }
    result, _ = run_in(project(tmp_path, runner, files), runner)
    assert "obsolete" in result.summary.lower()
    assert (result.data["Verdict"] == "Passed") == (result.exit_code == 0)


@pytest.mark.parametrize(
    ("name", "flag"),
    [("jest", "--listTests"), ("jest", "--watchAll"), ("vitest", "--watch")],
)
def test_a_flag_that_leaves_no_report_is_unsupported(name, flag):
    assert run(name, flag).outcome == "Unsupported"
