import re

import pytest

from engine import run
from tests.engine.companions.javascript import failure_of, run_in, write
from tests.support import workbench

pytestmark = pytest.mark.needs("tsc")

QUICK = {"strict": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
MISTAKES = """\
    export const quoted: number = "a.ts(1,1): error TS1234: only a string";
    export const show: (item: { id: string }) => void = (item: { id: number }) => {};
    export const order: { id: number } = {};
"""


def places(result):
    return [(item["Path"], item["Line"], item["Code"]) for item in result.data["Items"]]


def test_plain_and_pretty_in_another_locale_give_the_count_of_tsc(tmp_path):
    path = "app/(shop)/my cart.ts"
    write(tmp_path, {path: MISTAKES, "tsconfig.json": {"compilerOptions": QUICK}})
    plain, _ = run_in(tmp_path, "tsc", "--noEmit")
    write(tmp_path, {"tsconfig.json": {"compilerOptions": {**QUICK, "pretty": True}}})
    pretty, printed = run_in(tmp_path, "tsc", "--noEmit", "--locale", "fr")
    expected = [(path, 1, "TS2322"), (path, 2, "TS2322"), (path, 3, "TS2741")]
    assert places(plain) == places(pretty) == expected
    assert re.search(r"Erreurs\s3\b", printed) and pretty.data["ErrorCount"] == 3
    assert "'string' is not assignable to type 'number'" in plain.data["Items"][1]["Detail"]
    assert "export const order" in pretty.data["Items"][2]["Detail"]


def test_a_build_counts_the_errors_of_every_project(tmp_path):
    files = {"tsconfig.json": {"files": [], "references": [{"path": "a"}, {"path": "b"}]}}
    for name in "ab":
        files[f"{name}/tsconfig.json"] = {"compilerOptions": {**QUICK, "composite": True}}
        files[f"{name}/index.ts"] = "export const price: number = '';"
    result, _ = run_in(write(tmp_path, files), "tsc", "-b", "-v")
    assert places(result) == [("a/index.ts", 1, "TS2322"), ("b/index.ts", 1, "TS2322")]
    assert result.data["ErrorCount"] == 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "no tsconfig.json"), ({"tsconfig.json": {"compilerOptions": QUICK}}, "No inputs")],
)
def test_a_run_that_checks_nothing_has_no_count(tmp_path, files, cause):
    assert cause in failure_of(run_in(write(tmp_path, files), "tsc")[0])


def test_exec_shows_one_late_error_after_400_of_another_kind(tmp_path):
    source = "".join(f"export const v{n}: number = '';\n" for n in range(400)) + "absent();"
    write(tmp_path, {"a.ts": source, "tsconfig.json": {"compilerOptions": QUICK}})
    finished = workbench("exec", "--budget", 1024, "--", "tsc", cwd=tmp_path)
    assert finished.returncode == 2
    for words in (b"401 errors", b"a.ts:1:14: error TS2322", b"a.ts:401:1: error TS2304"):
        assert words in finished.stdout


@pytest.mark.parametrize("flag", ["-v", "--WATCH", "--showConfig", "-listFiles"])
def test_a_flag_that_asks_for_something_else_is_unsupported(flag):
    assert run("tsc", flag).outcome == "Unsupported"
