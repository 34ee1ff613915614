"""Real tools behind real runners, and the answer's way from `exec` to a fixture."""

import json
import shutil

import pytest

from tests.support import ROOT, workbench

GO_TEST = """package shop

import "testing"

func TestTotal(t *testing.T) {
	for n := 0; n < 40; n++ {
		t.Logf("pricing item %d of the basket", n)
	}
	t.Fatal("the total is 3, and should be 4")
}
"""
CMAKE = """cmake_minimum_required(VERSION 3.10)
project(shop NONE)
enable_testing()
foreach(n RANGE 1 20)
  add_test(NAME fine${n} COMMAND true)
endforeach()
add_test(NAME total COMMAND sh -c "echo 'total.c:9: the total is 3'; exit 1")
"""


def answer(folder, *command, budget=1024, **env):
    done = workbench("exec", "--budget", budget, "--", *command, cwd=folder, env=env)
    return done.stdout.decode()


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


@pytest.mark.needs("concurrently")
def test_three_tools_side_by_side_under_npm(tmp_path):
    check = "concurrently -n types,lint,test 'tsc --noEmit sum.ts' 'eslint sum.js' jest"
    write(
        tmp_path,
        {
            "package.json": {"scripts": {"check": check}},
            "sum.ts": "const total: number = 'three';\n",
            "sum.js": "const spare = 1;\n",
            "eslint.config.js": "module.exports = [{rules: {'no-unused-vars': 'error'}}];\n",
            "sum.test.js": "test('fine', () => {});\n"
            "test.each([1, 2, 3, 4, 5])('adds %i', () => expect(1 + 1).toBe(3));\n",
        },
    )
    said = answer(tmp_path, "npm", "run", "check", budget=2048)
    totals = said.partition("\n")[0]
    assert "tsc: 1 error." in totals and "eslint: 1 error." in totals
    assert "jest: Failed: 5 failed, 1 passed." in totals
    assert "sum.ts:1:7: error TS2322" in said and "no-unused-vars" in said
    assert said.count("Expected: 3") == 1


@pytest.mark.needs("ctest")
def test_ctest_under_make(tmp_path):
    write(tmp_path, {"CMakeLists.txt": CMAKE})
    answer(tmp_path, "cmake", "-G", "Unix Makefiles", ".")
    said = answer(tmp_path, "make", "test", CTEST_OUTPUT_ON_FAILURE="1")
    assert said.startswith("[wb] exit 2. Failed: 1 failed, 20 passed.") and "total is 3" in said


@pytest.mark.needs("go")
@pytest.mark.needs("mise")
def test_go_test_under_mise(tmp_path):
    tasks = '[tasks.vet]\nrun = "true"\n[tasks.test]\nrun = "go test -v ./..."\n'
    write(tmp_path, {"go.mod": "module shop\n", "shop_test.go": GO_TEST, "mise.toml": tasks})
    env = {f"MISE_{name}_DIR": str(tmp_path / ".mise") for name in ("DATA", "CACHE", "STATE")}
    env |= {"MISE_TRUSTED_CONFIG_PATHS": str(tmp_path), "MISE_OFFLINE": "1", "GOPROXY": "off"}
    said = answer(tmp_path, "mise", "run", "vet", ":::", "test", **env)
    assert "go-test: Failed: 1 failed" in said and "the total is 3, and should be 4" in said


@pytest.mark.needs("gcc")
def test_the_agents_bytes_are_those_of_replay_a_fixture_and_a_copy(tmp_path):
    shutil.copytree(ROOT / "docs/broken-build", tmp_path / "build")
    (tmp_path / "workbench.toml").touch()
    first, second = (answer(tmp_path, "make", "-kC", "build", budget=8192) for _ in range(2))
    assert (
        first.startswith("[wb] exit 2. 1 error, 60 warnings.\nlexer.c:5:12") and len(first) < 1500
    )
    assert ": 0 new, 0 gone, 61 as before.\n" in second

    workbench("record", "--from", "last", "--out", "fixture", cwd=tmp_path)
    workbench("new", "mycc", "--from", "cc", cwd=tmp_path)
    for words in (["last"], ["fixture"], ["last", "--companion", "companions/mycc.py"]):
        assert workbench("replay", *words, cwd=tmp_path).stdout.decode() == second
    assert (tmp_path / "fixture/expected.answer.8192.txt").read_text() == second

    write(tmp_path, {"workbench.toml": '[routes]\n"make" = "mycc"\n'})
    routed = answer(tmp_path, "make", "-kC", "build", budget=8192, WORKBENCH_TRUST="1")
    assert [line for line in routed.split("\n") if "Since" not in line][:-2] == first.split("\n")[
        :-2
    ]


def test_a_copy_of_log_answers_as_log_does(tmp_path):
    workbench("new", "mylog", "--from", "log", cwd=tmp_path)
    (tmp_path / "saved").write_text("fine\n" * 3000 + "a.ts(1,7): error TS2322: No.\n")
    options = ["--format", "answer", "--input", "saved", "--exit-code", "1"]
    own, copy = (
        workbench("run", name, *options, cwd=tmp_path) for name in ("log", "companions/mylog.py")
    )
    assert own.stdout == copy.stdout == b"[wb] exit 1. 1 error.\na.ts:1:7: error TS2322: No.\n"


def test_lines_that_the_last_success_printed_too_are_not_taken_for_the_cause(tmp_path):
    script = "seq 3000; echo 'ERROR: no telemetry'; seq 3000; cat more; test ! -s more"
    (tmp_path / "more").write_text("")
    answer(tmp_path, "sh", "-c", script)
    (tmp_path / "more").write_text("ERROR: the disk is full\n")
    said = answer(tmp_path, "sh", "-c", script)
    assert "1 new, 0 gone, 0 as before" in said and "disk is full" in said
    assert workbench("replay", "last", cwd=tmp_path).stdout.decode() == said
    unkept = workbench("exec", "--no-keep", "--", "sh", "-c", script, cwd=tmp_path)
    assert b"Since" not in unkept.stdout
