import re

import pytest

from engine import run
from tests.engine.companions.javascript import failure_of, path_with, read, run_in, write
from tests.support import workbench

pytestmark = pytest.mark.needs("tsc")

QUICK = {"strict": True, "types": [], "lib": ["es2015"], "skipLibCheck": True}
MISTAKES = """\
    export const quoted: number = "a.ts(1,1): error TS1234: only a string";
    export const show: (item: { id: string }) => void = (item: { id: number }) => {};
    export const order: { id: number } = {};
"""


def places(result):
    return [(item["Path"], item["Line"], item["Code"]) for item in result.data["Items"]]


@pytest.mark.parametrize("tools", [None, "older"])
def test_plain_and_pretty_in_another_locale_give_the_count_of_tsc(tools, tmp_path):
    env = {"PATH": path_with(tools)}
    path = "app/(shop)/my cart.ts"
    write(tmp_path, {path: MISTAKES, "tsconfig.json": {"compilerOptions": QUICK}})
    plain, _ = run_in(tmp_path, "tsc", "--noEmit", env=env)
    pretty, printed = run_in(tmp_path, "tsc", "--noEmit", "--pretty", "--locale", "fr", env=env)
    expected = [(path, 1, "TS2322"), (path, 2, "TS2322"), (path, 3, "TS2741")]
    assert places(plain) == places(pretty) == expected
    assert re.search(r"Erreurs\s3\b", printed) and pretty.data["ErrorCount"] == 3
    assert "'string' is not assignable to type 'number'" in plain.data["Items"][1]["Detail"]
    assert "export const order" in pretty.data["Items"][2]["Detail"]


SAVED = "a.ts(1,7): error TS2322: Type 'A' is not assignable.\n  Property 'id' is missing.\n"


@pytest.mark.parametrize("space", range(4))
def test_a_no_break_space_changes_no_count(space, tmp_path):
    *before, after = SAVED.split(" ", space + 1)
    result = read("tsc", f"{' '.join(before)}\xa0{after}", tmp_path)
    assert places(result) == [("a.ts", 1, "TS2322")]


@pytest.mark.parametrize(
    "line",
    ["  ● cart › totals", "  3:1  error  Unexpected var  no-var", "      at f (a.js:1:1)", " "],
)
def test_another_tools_indented_line_is_no_detail(line, tmp_path):
    result = read("tsc", f"{SAVED}{line}\n".replace("\n", " \r\n"), tmp_path)
    assert [item["Detail"].strip() for item in result.data["Items"]] == [
        "Property 'id' is missing."
    ]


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
    for words in (b"401 errors", b"a.ts:1:14", b"TS2322", b"a.ts:401:1: error TS2304"):
        assert words in finished.stdout


@pytest.mark.parametrize("flag", ["-v", "--WATCH", "--showConfig", "-listFiles"])
def test_a_flag_that_asks_for_something_else_is_unsupported(flag):
    assert run("tsc", flag).outcome == "Unsupported"
