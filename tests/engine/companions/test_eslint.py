import re
import shutil
import subprocess

import pytest

from engine import run
from tests.engine.companions.javascript import failure_of, path_with, read, run_in, write
from tests.support import workbench

pytestmark = pytest.mark.needs("eslint")

PROJECT = {
    "eslint.config.js": """
        console.log("[] loading the config");
        module.exports = [{ files: ["src/*"], rules: { "no-var": "warn", "no-undef": "error" } }];
    """,
    "src/cart.js": "var a = 1;\r\nvar b = 2;\r\n  absent(a, b); // é\r\n",
    "src/broken.js": "let x = ;\n",
    "src/old.js": "var a = 1;\n",
}


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, PROJECT)


def test_the_counts_are_those_of_eslint(project):
    own = subprocess.run(["eslint", "."], cwd=project, capture_output=True, text=True)
    counts = re.search(r"(\d+) problems \((\d+) errors, (\d+) warnings\)", own.stdout).groups()
    result, printed = run_in(project, "eslint", ".", env={"FORCE_COLOR": "1"})
    names = ("DiagnosticCount", "ErrorCount", "WarningCount")
    assert [result.data[name] for name in names] == list(map(int, counts)) == [5, 2, 3]
    [undefined] = [item for item in result.data["Items"] if item["Code"] == "no-undef"]
    assert (undefined["Line"], undefined["Column"]) == (3, 3)
    assert undefined["Detail"] == "3 | absent(a, b); // é"
    assert "Parsing error" in printed and "loading the config" in printed


@pytest.mark.parametrize("tools", [None, "older"])
def test_the_default_format_gives_what_the_document_does(project, tools, tmp_path):
    env = {"PATH": path_with(tools), "FORCE_COLOR": "1"}
    document, _ = run_in(project, "eslint", "src", env=env)
    stylish, text = run_in(project, "eslint", "src", "--format", "stylish", env=env)
    for item in document.data["Items"]:
        item.update(Message=item["Message"].removesuffix("."), Detail=None)
    assert stylish.data == document.data and stylish.summary == document.summary

    twice = read("eslint", f"{text}  ● a test\n{text}".replace("\n", "\r\n"), tmp_path)
    assert twice.data["DiagnosticCount"] == 10
    assert "before its totals" in failure_of(read("eslint", text.partition("✖")[0], tmp_path))


def test_exec_runs_the_typed_program_and_says_why_warnings_failed_it(project):
    words = [shutil.which("eslint"), "src/old.js", "--max-warnings", 0]
    finished = workbench("exec", "--", *words, cwd=project)
    assert finished.returncode == 1
    assert b"Unexpected var" in finished.stdout
    assert b"too many warnings" in finished.stdout and b"filePath" not in finished.stdout


@pytest.mark.needs("yarn")
@pytest.mark.parametrize("words", [["yarn", "eslint"], ["npx", "--no", "eslint", "src/old.js"]])
def test_exec_adds_no_flag_that_could_reach_another_program(project, words):
    write(project, {"package.json": {"scripts": {"eslint": "eslint src/old.js && tsc --version"}}})
    (project / "node_modules/.bin").mkdir(parents=True)
    (project / "node_modules/.bin/eslint").symlink_to(shutil.which("eslint"))
    bare = subprocess.run(words, cwd=project, capture_output=True)
    watched = workbench("exec", "--", *words, cwd=project)
    assert watched.returncode == bare.returncode == 0
    lines = bare.stdout.partition(b"Done in")[0].splitlines()
    assert set(lines) <= set(watched.stdout.splitlines()) and b"no-var" in bare.stdout


def test_exec_names_a_crash_beside_the_errors_of_another_tool(project):
    script = "seq 500; echo 'a.ts(1,1): error TS2304: Cannot find name.'; eslint absent.js"
    finished = workbench("exec", "--budget", 1024, "--", "sh", "-c", script, cwd=project)
    assert b"TS2304" in finished.stdout and b'the pattern "absent.js"' in finished.stdout


def test_too_many_warnings_that_are_not_listed_are_not_clean(project):
    result, _ = run_in(project, "eslint", "src/old.js", "--quiet", "--max-warnings=0")
    assert "too many warnings" in failure_of(result)


@pytest.mark.parametrize(
    ("config", "cause"),
    [("require('absent-plugin')", "absent-plugin"), ("module.exports = [{ bad: 1 }]", "bad")],
)
def test_a_broken_config_is_not_clean(project, config, cause):
    result, _ = run_in(write(project, {"eslint.config.js": config}), "eslint", ".")
    assert cause in failure_of(result)


@pytest.mark.parametrize("flag", ["-f", "--format=html", "-o", "--print-config"])
def test_a_flag_that_changes_the_form_is_unsupported(flag):
    assert run("eslint", flag).outcome == "Unsupported"
