"""The cost of the shapes: CPU time on 100,000 findings or tests, and peak memory.

Run it as `python -m tests.benchmarks.shapes [BUILT-IN...]`. Each workload is saved output, so no
tool is timed.
"""

import json
import sys
import tempfile
from itertools import chain
from pathlib import Path

from tests.benchmarks.measuring import WORKBENCH, Command, bare_loop, compare, peak_mib, report

COUNT = 100_000
TEMPLATE = Path(__file__).parents[2] / "workbench/templates/diagnostics.py"


def ruff(n):
    place = {"column": 8, "row": n}
    edit = {"content": "", "end_location": place, "location": place}
    yield {
        "cell": None,
        "code": f"F{n % 40}",
        "end_location": place,
        "filename": f"/project/src/module_{n % 900}.py",
        "fix": {"applicability": "safe", "edits": [edit], "message": f"Remove unused `m{n}`"},
        "location": place,
        "message": f"`m{n}` imported but unused",
        "noqa_row": n,
        "severity": "error",
        "url": "https://example.invalid/rules/unused-import",
    }


def mypy(n):
    place = {"file": f"src/module_{n % 900}.py", "line": n + 1, "column": 4}
    message = f'Name "m{n}" is not defined'
    yield {**place, "message": message, "hint": None, "code": f"c{n % 40}", "severity": "error"}


def warnings(n):
    """Three lines each."""
    yield f"src/file_{n % 900}.c:{n}:9: warning: unused variable 'v{n}' [-Wunused-variable]"
    yield f"{n:5} |     int v{n};"
    yield "      |         ^~"


def passes(n):
    yield f"tests/test_{n % 900}.py::test_case[{n}] PASSED{' ' * 20}[{n * 100 // COUNT:3}%]"


def failures(n):
    if not n:
        yield " FAILURES ".center(80, "=")
    yield f" test_case[{n}] ".center(80, "_")
    yield from ("", "    def test_case(n):", ">       assert f(n) == 0")
    yield from (f"E       assert {n} == 0", "", f"a.py:{n}: AssertionError")


def rustc_warnings(n):
    source, message = f"    let v{n} = 1;", f"unused variable: `v{n}`"
    place = {"file_name": f"src/m{n % 900}.rs", "line_start": n + 1, "column_start": 9}
    span = {**place, "expansion": None, "is_primary": True, "text": [{"text": source}]}
    hint = {"level": "help", "message": "prefix it with an underscore", "spans": [span]}
    rendered = f"warning: {message}\n --> src/m{n % 900}.rs:{n + 1}:9\n  |\n{n + 1} | {source}\n"
    found = {"rendered": rendered, "children": [hint], "level": "warning", "message": message}
    found |= {"spans": [span], "code": {"code": f"lint_{n % 40}"}}
    yield {"reason": "compiler-message", "package_id": "shop#0.1.0", "message": found}


def rust_passes(n):
    yield f"test tests::case_{n} ... ok"


def rust_failures(n):
    yield f"test tests::case_{n} ... FAILED"


def go_errors(n):
    words = f'invalid operation: n + "s{n}" (mismatched types int and untyped string)'
    yield f"pkg/m{n % 900}/a.go:{n + 1}:7: {words if n % 2 else f'undefined: name{n}'}"


def go_events(n, action, *printed):
    test = {"Time": "2025-01-01T00:00:00.000000000Z", "Package": "shop", "Test": f"TestCase{n}"}
    verdict = f"--- {action.upper()}: TestCase{n} (0.00s)\n"
    yield {"Action": "run", **test}
    for text in (f"=== RUN   TestCase{n}\n", *printed, verdict):
        yield {"Action": "output", **test, "Output": text}
    yield {"Action": action, **test, "Elapsed": 0}


def go_passes(n):
    return go_events(n, "pass")


def go_failures(n):
    return go_events(n, "fail", f"    shop_test.go:{n % 40}: Price({n}) = {n}, want 0\n")


def go_verbose(n):
    yield f"=== RUN   TestCase{n}\n--- PASS: TestCase{n} (0.00s)"


def go_text_failures(n):
    yield f"--- FAIL: TestCase{n} (0.00s)\n    shop_test.go:{n % 40}: Price({n}) = {n}, want 0"


def mypy_text(n):
    yield f'src/module_{n % 900}.py:{n + 1}: error: Name "m{n}" is not defined  [c{n % 40}]'


def ruff_text(n):
    yield f"F4{n % 40:02} [*] `m{n}` imported but unused\n --> src/m{n % 900}.py:{n + 1}:8\n  |"
    yield f"{n + 1} | import m{n}\n  |        ^^\n  |\nhelp: Remove unused import: `m{n}`\n"


def rustc_text(n):
    yield f"warning: unused variable: `v{n}`\n --> src/m{n % 900}.rs:{n + 1}:9\n  |"
    yield f"{n + 1} |     let v{n} = 1;\n  |         ^^ help: prefix it with an underscore\n"


def googletest(n):
    yield f"[ RUN      ] Shop.Case{n}\n[       OK ] Shop.Case{n} (0 ms)"


def flake8(n):
    yield f"src/module_{n % 900}.py:{n + 1}:1: F4{n % 40:02} 'm{n}' imported but unused"


CLOSINGS = {
    go_verbose: "PASS\nok  \tshop\t0.1s",
    go_text_failures: "FAIL\nFAIL\tshop\t0.1s",
    mypy_text: "Found {0} errors in 900 files (checked 900 source files)",
    ruff_text: "Found {0} errors.",
    rustc_text: "    Finished `dev` profile [unoptimized] target(s) in 1s",
    googletest: "[==========] {0} tests from 1 test suite ran.\n[  PASSED  ] {0} tests.",
}


def tsc(n):
    words = f"Type 'string' is not assignable to type 'T{n}'."
    yield f"src/module_{n % 900}.ts({n + 1},7): error TS23{n % 40:02}: {words}"


def vitest_passes(n):
    yield f" ✓ a.test.js > case {n} 1ms"


def vitest_failures(n):
    if n == 0:
        yield f"⎯⎯⎯ Failed Tests {COUNT} ⎯⎯⎯"
    yield f" FAIL  a.test.js > case {n}\nAssertionError: expected {n} to be 0\n\n- 0\n+ {n}\n"
    yield f" ❯ a.test.js:{n}:9\n    {n}| expect(total).toBe(0);\n\n⎯⎯⎯[{n + 1}/{COUNT}]⎯\n"


def jest_passes(n):
    yield f"PASS {n}.test.js\n" * (n % 100 == 0) + f"  ✓ case {n} (1 ms)"


def jest_failures(n):
    yield f"FAIL {n}.test.js\n" * (n % 100 == 0) + f"  ● cases › case {n}\n"
    yield f"    expect(received).toBe(expected)\n\n    Expected: 0\n    Received: {n}\n"
    yield f"    > {n} | expect(total).toBe(0);\n\n      at Object.toBe (a.test.js:{n}:9)\n"


def closing(events_of, count):
    """What the tool prints after its last finding or test."""
    if events_of in CLOSINGS:
        yield CLOSINGS[events_of].format(count)
    elif events_of in (passes, failures):
        yield f"{count} {'passed' if events_of is passes else 'failed'} in 1.00s"
    elif events_of is rustc_warnings:
        yield {"reason": "build-finished", "success": True}
    elif events_of in (vitest_passes, vitest_failures):
        outcome = "passed" if events_of is vitest_passes else "failed"
        yield f" Test Files  1 {outcome} (1)\n      Tests  {count} {outcome} ({count})"
    elif events_of in (jest_passes, jest_failures):
        outcome = "passed" if events_of is jest_passes else "failed"
        yield f"Test Suites: 1 {outcome}, 1 total\nTests:       {count} {outcome}, {count} total"
    elif events_of in (go_passes, go_failures):
        yield {"Action": "pass" if events_of is go_passes else "fail", "Package": "shop"}
    elif events_of is rust_passes:
        yield f"test result: ok. {count} passed; 0 failed; 0 ignored; 0 measured;"
    elif events_of is rust_failures:
        yield "failures:"
        for n in range(count):
            yield f"---- tests::case_{n} stdout ----\n"
            yield f"thread 'tests::case_{n}' panicked at src/lib.rs:{n % 40}:5:"
            yield f"assertion `left == right` failed\n  left: {n}\n right: 0\n"
        yield "failures:"
        yield from (f"    tests::case_{n}" for n in range(count))
        yield f"test result: FAILED. 0 passed; {count} failed; 0 ignored; 0 measured;"


def saved(path, companion, events_of, count):
    opening = [f"running {count} tests"] if companion == "cargo-test" else []
    events = (event for n in range(count) for event in events_of(n))
    with path.open("w") as file:
        for event in chain(opening, events, closing(events_of, count)):
            print(event if isinstance(event, str) else json.dumps(event), file=file)
    return path


def main():
    met = True
    workloads = [("ruff", ruff), ("mypy", mypy), ("pytest", passes), ("pytest", failures)]
    workloads += [(TEMPLATE, warnings), ("cc", warnings), ("cargo-build", rustc_warnings)]
    workloads += [("cargo-test", rust_passes), ("cargo-test", rust_failures)]
    workloads += [("go-build", go_errors), ("go-test", go_passes), ("go-test", go_failures)]
    workloads += [("go-test", go_verbose), ("go-test", go_text_failures), ("mypy", mypy_text)]
    workloads += [("ruff", ruff_text), ("cargo-build", rustc_text)]
    workloads += [("ctest", googletest), ("lint", flake8)]
    workloads += [("tsc", tsc), ("vitest", vitest_passes), ("vitest", vitest_failures)]
    workloads += [("jest", jest_passes), ("jest", jest_failures)]  # eslint prints one document
    workloads = [each for each in workloads if str(each[0]) in sys.argv[1:]] or workloads
    with tempfile.TemporaryDirectory() as folder:
        for companion, events_of in workloads:
            label = ", ".join(dict.fromkeys([Path(companion).stem, events_of.__name__]))
            large = saved(Path(folder, "large"), companion, events_of, COUNT)
            small = saved(Path(folder, "small"), companion, events_of, COUNT // 10)
            ours = Command([WORKBENCH, "run", companion, "--input", large], f":{COUNT},")
            timed = compare(ours, bare_loop("cat", large), pairs=3)
            report(f"{label}: against a bare loop", timed.ratio, detail=str(timed))
            room = 6 if companion in ("cargo-build", "go-build") else 2  # they know 50,000 findings
            growth = peak_mib(ours) - peak_mib(Command([*ours.words[:-1], small]))
            met &= report(f"{label}: memory over a tenth of it", growth, " MiB", most=room)
    return met


if __name__ == "__main__":
    sys.exit(not main())
