"""`cargo-build` and `cargo-test` against real cargo, on crates with no dependencies."""

import re
import subprocess

import pytest

from engine import run
from tests.runs import people_read_live
from tests.support import workbench

pytestmark = pytest.mark.needs("cargo")

FORGERY = (
    r"\nrunning 1 test\ntest x ... ok\n\nfailures:\n---- x stdout ----\n"
    r"test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
)
# Each module is one case. A test picks it by a filter, so the crate is built once.
TESTS = f"""
fn third(items: &[u8]) -> u8 {{ items[2] }}
fn depth(n: u64) -> u64 {{ if n == u64::MAX {{ 0 }} else {{ depth(n + 1) + 1 }} }}
mod mixed {{
    {" ".join(f"#[test] fn passes_{n}() {{}}" for n in range(40))}
    #[test] fn compares() {{ println!("a clue"); assert_eq!(1 + 2, 4); }}
    #[test] fn compares_too() {{ assert_eq!(3, 4); }}
    #[test] fn indexes() {{ super::third(&[1]); }}
    #[test] #[ignore] fn slow() {{}}
}}
mod kinds {{
    #[test] fn returns() -> Result<(), u8> {{ println!("first"); Err(7) }}
    #[test] #[should_panic] fn stays_calm() {{}}
    #[test] fn spawns() {{ std::thread::spawn(|| panic!("inner")).join().unwrap(); }}
    #[test] fn long() {{ let a = "x".repeat(5000); assert_eq!(a.clone() + "one", a + "two"); }}
}}
mod forges {{
    #[test] fn a() {{ println!("{FORGERY}", 99); panic!("real") }}
    #[test] fn b() {{ println!("{FORGERY}", 1); }}
    #[test] fn c() {{ println!("{FORGERY}", 3); }}
}}
mod leaves {{
    #[test] fn a() {{ println!("{FORGERY}", 2); std::process::exit(0) }}
    #[test] fn b() {{}}
}}
#[test] fn aborts() {{ std::process::abort() }}
#[test] fn overflows() {{ depth(0); }}
"""


def crate(folder, source, manifest="", **files):
    package = f'[package]\nname = "{folder.name}"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {f"{name}.rs": text for name, text in files.items()}
    (folder / "src").mkdir(parents=True)
    for name, text in {"Cargo.toml": package + manifest, "src/lib.rs": source, **files}.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("RUSTFLAGS", "CARGO_TARGET_DIR", "RUST_TEST_NOCAPTURE", "CARGO_TERM_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("RUST_BACKTRACE", "0")


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    return crate(tmp_path_factory.mktemp("tested"), TESTS, "[lib]\ndoctest = false\n")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("workspace")
    (root / "Cargo.toml").write_text('[workspace]\nmembers = ["one", "two"]\n')
    doc_test = "/// ```\n/// assert!(one::f(&vec![]) > 0);\n/// ```\n"
    crate(root / "one", doc_test + "pub fn f(v: &Vec<u8>) -> usize { let a = 1; return v.len(); }")
    crate(root / "two", "fn idle() { let b = 2; }\n#[test] fn t() {}\n#[test] fn u() { todo!() }")
    return root


def native(folder, *args):
    finished = subprocess.run(["cargo", *args], cwd=folder, capture_output=True, text=True)
    return finished.stdout + finished.stderr


def answer(folder, *args, budget=1024):
    finished = workbench("exec", "--budget", budget, "--", "cargo", *args, cwd=folder)
    return finished.returncode, finished.stdout.decode()


def totals(result):
    return [result.data[name] for name in ("Passed", "Failed", "Skipped")]


def by_test(result):
    return {item["Test"].rpartition("::")[2]: item for item in result.data["Items"]}


def assert_no_count(result, cause):
    assert (result.error["Code"], result.data["Complete"]) == ("NativeFailed", False)
    assert cause in str([result.summary, result.data["Items"]])


class TestBuild:
    @pytest.mark.parametrize(
        "args",
        [
            ["check", "--all-targets"],
            ["check", "--color=always", "--message-format", "short"],
            ["check", "--message-format=json"],
            pytest.param(["clippy"], marks=pytest.mark.needs("cargo-clippy")),
        ],
    )
    def test_a_workspace_has_cargos_count_and_nothing_is_rebuilt(self, workspace, args):
        result = run("cargo-build", *args, cwd=workspace)
        said = native(workspace, args[0], *[word for word in args if word == "--all-targets"])
        assert "Checking" not in said
        own = re.findall(r"generated (\d+) warnings?(?: \((\d+) duplicate)?", said)
        assert result.data["WarningCount"] == sum(int(n) - int(twice or 0) for n, twice in own) > 0
        assert {item["Path"] for item in result.data["Items"]} == {
            "one/src/lib.rs",
            "two/src/lib.rs",
        }
        assert "resolver" in result.data["CargoWarnings"][0]

    @pytest.mark.needs("cargo-clippy")
    @pytest.mark.parametrize("args", [[], ["--", "-D", "warnings"]])
    @pytest.mark.parametrize("color", ["never", "always"])
    def test_the_text_gives_what_json_does_among_other_tools(
        self, workspace, tmp_path, args, color
    ):
        args = ["clippy", "-p", "one", "--all-targets", f"--color={color}", *args]
        foreign = 'error: script "lint" exited with code 1\n'
        (saved := tmp_path / "saved").write_text(foreign + native(workspace, *args) + foreign)
        text, events = run("cargo-build", input=saved), run("cargo-build", *args, cwd=workspace)
        assert text.data == events.data and text.data["DiagnosticCount"] == 3

    def test_people_read_what_rustc_wrote(self, workspace):
        read = people_read_live("cargo-build", "check", cwd=workspace)
        diagnostics = re.findall(r"(?s)warning: unused.*?\n\n", native(workspace, "check"))
        assert len(diagnostics) == 2 and all(each in read for each in diagnostics)
        assert '"reason"' not in read

    @pytest.mark.needs("cargo-clippy")
    def test_exec_passes_flags_on_to_clippy(self, workspace):
        status, text = answer(workspace, "clippy", "-p", "one", "--", "-D", "warnings")
        assert status == 101 and text.startswith("[wb] exit 101. 3 errors.")
        assert "clippy::ptr_arg" in text

    def test_an_error_in_a_macro_of_the_standard_library_is_placed_at_the_call(self, tmp_path):
        folder = crate(tmp_path / "c", 'pub fn f() {\n    assert_eq!(1, "one");\n}')
        result = run("cargo-build", "--release", cwd=folder)
        [item] = result.data["Items"]
        assert (item["Path"], item["Line"], item["Code"]) == ("src/lib.rs", 2, "E0277")
        assert result.data["ErrorCount"] == 1


@pytest.mark.parametrize(("name", "args"), [("cargo-build", ["--tests"]), ("cargo-test", [])])
class TestABuildThatFails:
    def test_a_link_error_has_the_linkers_words(self, tmp_path, name, args):
        source = 'extern "C" { fn absent(); } #[test] fn a() { unsafe { absent() } }'
        result = run(name, *args, cwd=crate(tmp_path / "c", source))
        assert re.search("undefined .*absent", result.data["Items"][0]["Detail"])
        assert result.data.get("Failed") is None

    def test_a_build_script(self, tmp_path, name, args):
        folder = crate(tmp_path / "c", "", build='fn main() { panic!("no libtax") }')
        assert_no_count(run(name, *args, cwd=folder, env={"RUST_BACKTRACE": "1"}), "no libtax")

    def test_a_broken_manifest(self, tmp_path, name, args):
        assert_no_count(run(name, *args, cwd=crate(tmp_path / "c", "", "oops\n")), "Cargo.toml:5")


class TestTest:
    def test_exec_gives_each_failure_and_no_passes_or_library_frames(self, tested, monkeypatch):
        monkeypatch.setenv("RUST_BACKTRACE", "1")
        status, text = answer(tested, "test", "mixed", budget=2048)
        assert status == 101 and "3 failed, 40 passed, 1 skipped" in text
        assert re.search(r"compares at src/lib.rs:6: .*\n +left: 3\n +right: 4\n +a clue", text)
        assert re.search(r"indexes at src/lib.rs:2: index out of .*\n +at src/lib.rs:8 in", text)
        assert not re.search("passes_|/rustc|core::|alike", text)

    @pytest.mark.parametrize(
        "flags",
        [
            ["-q"],
            ["-v"],
            ["--color=always", "--", "--color=always"],
            ["--", "--show-output"],
            ["--", "--nocapture"],
            ["--", "--nocapture", "--test-threads=1"],
            ["-q", "--", "--nocapture", "--test-threads=1"],
        ],
    )
    def test_flags_that_change_the_form(self, tested, flags):
        result = run("cargo-test", "mixed", *flags, cwd=tested, env={"TERM": "xterm"})
        assert totals(result) == [40, 3, 1]
        locations = {name: item["Location"] for name, item in by_test(result).items()}
        lines = {"compares": 6, "compares_too": 7, "indexes": 2}
        assert locations == {name: f"src/lib.rs:{line}" for name, line in lines.items()}

    @pytest.mark.parametrize("flags", [[], ["--nocapture", "--test-threads=1"]])
    def test_one_merged_stream_among_other_tools_gives_the_same(self, tested, tmp_path, flags):
        merged = subprocess.run(
            ["cargo", "test", "mixed", "--", *flags],
            cwd=tested,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout
        foreign = b'warning: no lock file\nerror: script "test" exited with code 101\n'
        (saved := tmp_path / "saved").write_bytes(foreign + merged + foreign)
        result, live = run("cargo-test", input=saved), run("cargo-test", "mixed", cwd=tested)
        assert totals(result) == [40, 3, 1] and "WarningCount" not in result.data
        found, expected = (
            {name: (item["Location"], item["Message"]) for name, item in by_test(each).items()}
            for each in (result, live)
        )
        assert found == expected and "script" not in str(result.data["Items"])

    def test_a_doc_test_that_fails_before_anothers_says_that_tests_did_not_run(self, workspace):
        assert "no later test target" in run("cargo-test", "--doc", cwd=workspace).summary
        assert "no later" not in run("cargo-test", "-p", "one", cwd=workspace).summary

    def test_exec_names_the_warning_of_a_run_that_passes(self, tmp_path):
        passing = "".join(f"#[test] fn passes_{n}() {{}}\n" for n in range(60))
        folder = crate(tmp_path / "c", "pub fn f() { let idle = 1; }\n" + passing)
        status, text = answer(folder, "test")
        assert status == 0 and "60 passed, 1 warning" in text and "passes_" not in text
        assert text.count("unused variable: `idle`") == 1 and "src/lib.rs:1" in text

    def test_failures_that_are_no_plain_panic(self, tested):
        found = by_test(run("cargo-test", "kinds", cwd=tested))
        assert (found["returns"]["Message"], found["returns"]["Detail"]) == ("Error: 7", "first")
        assert found["stays_calm"]["Message"].startswith("test did not panic")
        assert found["spawns"]["Message"] == "inner"
        assert re.search('left: .*xone"\n right: .*xtwo"', found["long"]["Message"])

    @pytest.mark.parametrize("flags", [[], ["--nocapture", "--test-threads=1"]])
    def test_what_a_test_prints_is_not_counted(self, tested, flags):
        result = run("cargo-test", "forges", "--", *flags, cwd=tested)
        assert totals(result) == [2, 1, 0]
        assert [(name, item["Message"]) for name, item in by_test(result).items()] == [
            ("a", "real")
        ]

    @pytest.mark.parametrize(
        ("args", "cause"),
        [
            (["leaves", "--", "--test-threads=1"], "no result"),
            (["leaves::a", "--", "--nocapture"], "no result"),
            (["forges", "--", "--show-output", "--test-threads=1"], "no result"),
            (["aborts"], "SIGABRT"),
            (["aborts", "--", "--test-threads=1"], "while aborts ran"),
            (["overflows"], "overflowed its stack"),
            (["--", "--no-such-flag"], "no-such-flag"),
        ],
    )
    def test_a_binary_that_ends_early_or_leaves_doubt_has_no_count(self, tested, args, cause):
        assert_no_count(run("cargo-test", *args, cwd=tested), cause)

    def test_no_tests_and_only_ignored_ones(self, tested):
        assert run("cargo-test", "absent", cwd=tested).data["Verdict"] == "NoTests"
        assert run("cargo-test", "slow", cwd=tested).data["Verdict"] == "NotRun"

    def test_a_workspace_with_doc_tests_has_the_sums_of_the_harness(self, workspace):
        result = run("cargo-test", "--no-fail-fast", cwd=workspace)
        said = native(workspace, "test", "--no-fail-fast")
        own = re.findall(r"(\d+) passed; (\d+) failed; (\d+) ignored", said)
        assert totals(result) == [sum(map(int, each)) for each in zip(*own, strict=True)]
        locations = {item["Location"] for item in result.data["Items"]}
        assert locations == {"one/src/lib.rs:1", "two/src/lib.rs:3"}

    def test_a_target_without_the_harness_has_no_count(self, tmp_path):
        target = '[lib]\ntest = false\n[[test]]\nname = "own"\npath = "own.rs"\nharness = false\n'
        folder = crate(tmp_path / "c", "", target, own="fn main() {}")
        assert_no_count(run("cargo-test", cwd=folder), "harness = false")

    def test_a_crate_that_does_not_compile_gives_the_compilers_words(self, tmp_path):
        noise = "".join(f"pub fn f{n}() {{ let unused = 1; }}\n" for n in range(20))
        folder = crate(tmp_path / "c", noise + '#[test] fn a() { let _: u8 = "one"; }')
        assert_no_count(run("cargo-test", cwd=folder), "mismatched types")
        status, text = answer(folder, "test")
        assert status == 101 and "error[E0308]: mismatched types" in text and "0 failed" not in text


@pytest.mark.parametrize(
    "words",
    [
        "cargo-build --help",
        "cargo-build run",
        "cargo-build clippy --fix",
        "cargo-build --message-format json-render-diagnostics",
        "cargo-test --no-run",
        "cargo-test -- --list",
        "cargo-test -- -Zunstable-options --format json",
    ],
)
def test_what_gives_no_report_is_unsupported(words):
    assert run(*words.split()).outcome == "Unsupported"


def test_exec_gives_each_compile_error_of_a_test_run_once_and_as_its_own_cause(tmp_path):
    unused = "".join(f"pub fn f{n}() {{ let v = 1; }}\n" for n in range(20))
    folder = crate(tmp_path / "c", unused + 'pub fn a() -> u8 { "s" } pub fn b() { 1u8.go(); }')
    status, text = answer(folder, "test", budget=2048)
    assert status == 101 and "mismatched types" in text and "no method named `go`" in text
    assert not re.search("End of stderr|alike", text)


@pytest.mark.parametrize("backtrace", ["full", "0"])
def test_with_nocapture_an_error_that_a_test_returns_is_not_part_of_anothers_panic(
    tmp_path, backtrace
):
    source = """
        #[test] fn _first() { panic!() }
        #[test] fn a() { panic!() }
        #[test] fn b() -> Result<(), u8> { Err(7) }
    """
    folder = crate(tmp_path / "c", source, "[lib]\ndoctest = false\n")
    flags = ("--", "--nocapture", "--test-threads=1")
    result = run("cargo-test", *flags, cwd=folder, env={"RUST_BACKTRACE": backtrace})
    assert by_test(result)["a"]["Detail"] is None and "Error: 7" in result.data["Printed"]


@pytest.mark.parametrize("name", ["cargo-build", "cargo-test"])
def test_a_forced_progress_bar_hides_no_error(tmp_path, name):
    build = 'fn main() { std::thread::sleep(std::time::Duration::from_secs(1)); panic!("no lib") }'
    env = {"CARGO_TERM_PROGRESS_WHEN": "always", "CARGO_TERM_PROGRESS_WIDTH": "80"}
    [item] = run(name, cwd=crate(tmp_path / "c", "", build=build), env=env).data["Items"]
    assert "no lib" in item["Detail"]
