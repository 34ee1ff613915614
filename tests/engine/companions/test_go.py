import json
import re
import subprocess
from pathlib import Path

import pytest

from engine import render, run
from engine.execution.events import Ending, How
from tests.runs import out, reduce
from tests.support import workbench

pytestmark = pytest.mark.needs("go")

FORMS = ["-v=false", "-v", "-json"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GOCACHE", str(cache))
    monkeypatch.setenv("GOFLAGS", "-buildvcs=false")
    Path("go.mod").write_text("module ex\n\ngo 1.19\n")


def write(path, body, *imports, package=None):
    Path(path).parent.mkdir(exist_ok=True)
    lines = [f"package {package or Path(path).parent}", *(f'import "{i}"' for i in imports), body]
    Path(path).write_text("\n".join(lines) + "\n")


def native(*args):
    return subprocess.run(
        ["go", *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


MIXED = """
func TestOk(t *testing.T) { t.Log("quiet") }
func TestSkip(t *testing.T) { t.Skip("no") }
func TestTable(t *testing.T) {
    for _, n := range []string{"a", "b", "c"} {
        n := n
        t.Run(n, func(t *testing.T) { t.Parallel(); t.Log("step"); if n > "a" { t.Errorf("bad") } })
    }
}
"""


def test_the_counts_of_several_packages_are_those_of_go_test():
    for name in ("a", "b"):
        write(f"{name}/x_test.go", MIXED, "testing")
    write("c/c.go", "")
    verbose, result = native("test", "-v", "./...").stdout, run("go-test", "./...")
    theirs = [verbose.count(f"--- {word}: ") for word in ("PASS", "FAIL", "SKIP")]
    assert [result.data[key] for key in ("Passed", "Failed", "Skipped")] == theirs == [4, 6, 2]
    first = result.data["Items"][0]
    assert (first["Location"], first["Message"], first["Alike"]) == ("x_test.go:9", "bad", 4)
    assert (first["Detail"], result.exit_code) == ("    x_test.go:9: step", 1)


def read(*args):
    """What the built-in makes of the output of `go test` as it was typed."""
    finished = native("test", *args)
    Path("saved").write_text(finished.stdout)
    return run("go-test", input="saved", exit_code=finished.returncode)


def counts(result):
    return [result.data[key] for key in ("Passed", "Failed", "Skipped")]


def causes(result):
    keys = ("Test", "Package", "Location", "Message", "Alike")
    return sorted(tuple(item[key] for key in keys) for item in result.data["Items"])


def test_each_form_gives_the_same_failures_and_only_a_verbose_one_counts_passes():
    write("a/x_test.go", MIXED, "testing")
    write("b/x_test.go", "func TestB(t *testing.T) {}", "testing")
    plain, verbose, events = read("./..."), read("-v", "./..."), read("-json", "./...")
    assert (counts(plain), counts(verbose), counts(events)) == ([None, 3, None], *[[3, 3, 1]] * 2)
    assert causes(plain) == causes(verbose) == causes(events) and len(causes(plain)) == 2
    assert (plain.data["Verdict"], plain.summary) == (
        "Failed",
        "Failed: 3 failed, in 1 of 2 packages.",
    )
    passing = read("./b")
    assert (passing.data["Verdict"], counts(passing)) == ("Passed", [None, 0, None])
    assert read("-run=Absent", "./b").data["Verdict"] == "NoTests"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("lingers", [0, "2e8"], ids=["in turn", "both log before either ends"])
def test_two_parallel_tests_of_one_name_are_two(form, lingers):
    body = 'func TestTotal(t *testing.T) {{ t.Parallel(); time.Sleep({}); t.Error("{}"); {} }}'
    write("shop/a_test.go", body.format(0, "quick", f"time.Sleep({lingers})"), "testing", "time")
    write("shop/b_test.go", body.format("5e7", "slow", ""), "testing", "time", package="shop_test")
    result = read(form, "./shop")
    assert result.data["Failed"] == 2
    assert {item["Message"] for item in result.data["Items"]} == {"quick", "slow"}


@pytest.mark.parametrize("form", FORMS)
def test_a_fatal_is_found_among_what_is_logged_before_it_and_by_deferred_calls(form):
    body = """
func log(t *testing.T, n int) { for i := 0; i < n; i++ { t.Logf("step %d went on, no error", i) } }
func TestLong(t *testing.T) {
    defer func() { for i := 0; i < 150; i++ { t.Log("released", i) } }()
    log(t, 3000)
    t.Fatal("the total is 3")
}
func TestA(t *testing.T) { defer bye(t); t.Fatal("no price") }
func TestB(t *testing.T) { defer bye(t); t.Fatal("empty cart") }
func TestC(t *testing.T) { defer bye(t); t.Fatal("tax is off") }
func bye(t *testing.T) { t.Log("cleanup: the database is closed") }"""
    write("a/x_test.go", body, "testing")
    items = read(form, "./a").data["Items"]
    messages = ["the total is 3", "no price", "empty cart", "tax is off"]
    assert [(item["Message"], item["Alike"]) for item in items] == [(m, 1) for m in messages]
    left_out = re.findall(r"([\d,]+) lines left out", items[0]["Detail"])
    assert left_out == ["2,996", "146"]


def events(*rows):
    keys = ("Action", "Test", "Output")
    lines = (row if isinstance(row, str) else json.dumps(dict(zip(keys, row))) for row in rows)  # noqa: B905
    return out("".join(f"{line}\n" for line in lines).encode())


PASSES = [("run", "TestA"), ("output", "TestA", "--- PASS: TestA (0.00s)\n"), ("pass", "TestA")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([*PASSES, ("output", "TestA", "panic: late\n"), ("fail",)], "panic: late"),
        (
            [("run", "TestA"), ("output", "TestA", "    a_test.go:3: odd\n"), ("fail", "TestA")],
            "odd",
        ),
        (
            ["# ex/a", "a/a.go:2:9: undefined: x", "   ", "FAIL\tex/a [build failed]"],
            "undefined: x",
        ),
    ],
    ids=["panic after the pass", "no package", "compile error"],
)
def test_events_that_name_the_wrong_test_or_no_package_still_give_the_cause(rows, cause):
    result = reduce("go-test", events(*rows), ending=Ending(How.EXITED, 1))
    assert [item["Message"] for item in result.data["Items"]] == [cause]


@pytest.mark.parametrize("form", FORMS)
def test_a_test_that_runs_failing_tests_of_its_own_and_passes_has_passed(form):
    inner = 'testing.InternalTest{Name: "TestInner", F: func(t *testing.T) { t.Error("meant") }}'
    match = "func(_, _ string) (bool, error) { return true, nil }"
    call = f"testing.RunTests({match}, []testing.InternalTest{{{inner}}})"
    body = f"func TestA(t *testing.T) {{ {call} }}"
    write("a/x_test.go", body, "testing")
    data = read(form, "./a").data
    assert (data["Verdict"], data["Failed"], data["Items"]) == ("Passed", 0, [])


@pytest.mark.parametrize("form", FORMS)
def test_what_a_failed_subtest_printed_is_shown(form):
    inner = 'func(t *testing.T) { println("dial: connection refused"); println("bye"); t.Fail() }'
    write("a/x_test.go", f'func TestA(t *testing.T) {{ t.Run("b", {inner}) }}', "testing")
    [item] = read(form, "./a").data["Items"]
    assert (item["Test"], item["Message"]) == ("TestA/b", "dial: connection refused")
    assert item["Detail"].endswith("bye")


def test_failfast_says_that_tests_did_not_run():
    write("a/x_test.go", MIXED, "testing")
    assert "Not all tests ran" in run("go-test", "-failfast", "./a").summary


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "forged", [r"--- FAIL: TestX (0.00s)", r"=== RUN   TestX\n--- PASS: TestX (0.00s)"]
)
def test_what_a_test_prints_gives_no_wrong_count(forged, form):
    write("a/x_test.go", f'func TestA(t *testing.T) {{ println("{forged}") }}', "testing")
    assert counts(read(form, "./a"))[:2] in [[1, 0], [None, 0], [None, None]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("func TestA(t *testing.T) { absent() }", "undefined: absent"),
        ("func TestA(t *testing.T) { var m map[int]int; m[1] = 2 }", "entry in nil map"),
        ("func TestA(t *testing.T) { os.Exit(3) }", "TestA"),
        ('func TestMain(m *testing.M) { println("no database"); os.Exit(1) }', "no database"),
    ],
)
@pytest.mark.parametrize("form", ["-v", "-json"])
def test_a_package_that_does_not_finish_leaves_no_count_beside_anothers_failures(body, cause, form):
    write("a/x_test.go", MIXED, "testing")
    write("b/x_test.go", f"var _ = os.Args\n{body}", "testing", "os")
    result = read(form, "./...")
    assert (result.error["Code"], result.data["Failed"]) == ("NativeFailed", None)
    text = render(result, "text").decode()
    assert cause in text and "runtime/" not in text


def test_no_tests_and_a_broken_module_are_not_passes():
    write("a/a.go", "")
    assert run("go-test", "./...").data["Verdict"] == "NoTests"
    Path("go.mod").write_text("modul ex\n")
    for name in ("go-test", "go-build"):
        assert b"unknown directive" in render(failed := run(name, "./..."))
        assert failed.error["Code"] == "NativeFailed"


@pytest.mark.parametrize("subcommand", ["build", "vet"])
def test_diagnostics_are_those_that_go_prints(subcommand):
    write("a/a.go", "func G(int) {}\nfunc F() { G(1, 2) }")
    write("b/b.go", 'func F() { fmt.Printf("%d", "s") }', "fmt")
    write("c/c.go", "var x = absent")
    places = re.findall(r"(\w/\w\.go):(\d+):\d+: ", native(subcommand, "./...").stdout)
    data = run("go-build", subcommand, "./...").data
    assert sorted((item["Path"], str(item["Line"])) for item in data["Items"]) == sorted(places)
    assert data["ErrorCount"] == len(places) == {"build": 2, "vet": 3}[subcommand]
    assert any("have (number, number)" in (item["Detail"] or "") for item in data["Items"])


def test_a_link_error_is_shown_beside_another_packages_errors():
    write("a/a.go", "", package="main")
    assert "main is undeclared" in run("go-build", "-o", "out", "./a").summary
    write("b/b.go", "var x = absent")
    printed = native("build", "-o", "out", "./a").stdout + native("build", "./b").stdout
    Path("saved").write_text(printed)
    result = run("go-build", input="saved", exit_code=1)
    assert result.data["ErrorCount"] is None and "main is undeclared" in result.error["Message"]


def test_a_list_that_the_compiler_cut_short_has_no_count():
    write("a/a.go", "\n".join(f"var x{n} = absent{n}" for n in range(12)))
    data = run("go-build", "./a").data
    assert (data["ErrorCount"], len(data["Items"])) == (None, 10)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("go-test", "-list=."),
        ("go-build", "-gcflags=-m"),
        ("go-build", "-n"),
    ],
)
def test_a_flag_that_asks_for_another_report_is_unsupported(name, flag):
    assert run(name, flag).outcome == "Unsupported"


def test_exec_routes_go_vet_and_go_test():
    write("a/a.go", "\n".join(f'func F{n}() {{ fmt.Printf("%d", "s") }}' for n in range(40)), "fmt")
    write("b/x_test.go", MIXED.replace('"c"}', '"c"' + ', "d"' * 60 + "}"), "testing")
    vet = workbench("exec", "--budget", 1024, "--", "go", "vet", "./a").stdout.decode()
    test = workbench("exec", "--budget", 1024, "--", "go", "test", "./b").stdout.decode()
    assert "40 errors" in vet and "63 failed" in test


def test_a_failure_is_told_from_what_is_logged_after_it_and_a_hang_is_placed_in_its_test():
    body = 'func TestA(t *testing.T) { t.Error("got 1, want 2"); t.Log("cleaning up") }'
    hang = "func TestB(t *testing.T) { time.Sleep(time.Hour) }"
    write("a/x_test.go", f"{body}\n{hang}", "testing", "time")
    hung, failed = run("go-test", "-timeout=1s", "./a").data["Items"]
    assert failed["Message"] == "got 1, want 2" and hung["Location"].endswith("x_test.go:5")


def test_errors_that_differ_only_in_a_name_do_not_hide_another_kind():
    names = [
        f"a/a.go:1:1: undefined: {first}{second}\n" for first in "abcdef" for second in "abcde"
    ]
    Path("saved").write_text("".join(names) + "z/z.go:1:1: missing return\n")
    assert run("go-build", input="saved").data["Items"][-1]["Message"] == "missing return"


@pytest.mark.parametrize("form", ["-v", "-json"])
def test_text_with_no_newline_before_the_harnesss_line_loses_no_test(form):
    body = """
func TestA(t *testing.T) { print("a") }
func TestB(t *testing.T) {
    for _, n := range []string{"x", "y", "z"} {
        t.Run(n, func(t *testing.T) { if n == "y" { t.Error("bad") }; print(n) })
    }
}
func TestC(t *testing.T) { print("c"); t.Parallel() }
func TestD(t *testing.T) {}"""
    write("a/x_test.go", body, "testing")
    data = read(form, "./a").data
    assert (data["Passed"], data["Failed"]) == (5, 2)
    assert {item["Test"]: item["Message"] for item in data["Items"]}["TestB/y"] == "bad"


def test_a_test_that_prints_its_own_pass_and_fails_is_not_counted_as_passed():
    forges = 'func TestA(t *testing.T) { println("x--- PASS: TestA (0.00s)"); t.Fail() }'
    write("a/x_test.go", forges + "\nfunc TestB(t *testing.T) { t.Fail() }", "testing")
    assert run("go-test", "./a").data["Failed"] in (2, None)


def test_vet_with_json_in_goflags_is_not_a_clean_result():
    write("a/a.go", 'func F() { fmt.Printf("%d", "s") }', "fmt")
    assert run("go-build", "vet", "./a", env={"GOFLAGS": "-json"}).outcome == "Unsupported"


def test_exec_leads_with_a_panic_and_its_place_beside_larger_groups_of_failures():
    write("a/x_test.go", MIXED, "testing")
    write("b/y_test.go", "func TestA(t *testing.T) { var m map[int]int; m[1] = 2 }", "testing")
    text = workbench("exec", "--budget", 1024, "--", "go", "test", "-v", "./...").stdout.decode()
    first = next(line for line in text.splitlines() if not line.startswith("[wb]"))
    assert re.match(r"TestA at \S*y_test.go:3: panic: assignment to entry in nil map", first)


def answer(*words):
    finished = workbench("exec", "--budget", 1024, "--", *words)
    return finished.returncode, finished.stdout.decode()


def test_exec_runs_go_test_as_typed():
    example = 'func Example() { if testing.Verbose() { fmt.Println("more") }\n// Output:\n}'
    write("a/x_test.go", example, "testing", "fmt")
    assert native("test", "./a").returncode == 0
    assert answer("go", "test", "./a") == (0, "ok  \tex/a\t(cached)\n")


def test_exec_shows_no_log_line_of_a_test_that_passed():
    tests = [f"func Test{n}(t *testing.T) {{}}" for n in range(40)]
    alarm = 'func TestA(t *testing.T) { t.Log("error: connection refused") }'
    write("a/x_test.go", "\n".join([*tests, alarm]), "testing")
    status, text = answer("go", "test", "-v", "./a")
    assert status == 0 and "41 passed" in text and "refused" not in text


@pytest.mark.needs("make")
def test_exec_gives_vet_and_the_tests_behind_make_each_their_part_and_a_compile_error_once():
    write("a/a.go", "\n".join(f'func F{n}() {{ fmt.Printf("%d", "s") }}' for n in range(20)), "fmt")
    write("b/x_test.go", MIXED, "testing")
    Path("Makefile").write_text("check:\n\t-go vet ./a\n\tgo test ./b\n")
    _, text = answer("make", "check")
    assert "20 errors" in text and "3 failed" in text and re.search(r"x_test.go:9.*: bad", text)
    write("c/x_test.go", "func TestC(t *testing.T) { absent() }", "testing")
    write("b/x_test.go", MIXED.replace('"c"}', '"c"' + ', "d"' * 20 + "}"), "testing")
    _, text = answer("go", "test", "./b", "./c")
    assert "x_test.go:3: undefined: absent" in text and "1 error" not in text
