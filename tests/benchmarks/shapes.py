"""The cost of the shapes: CPU time against `lines` on 100,000 findings or tests, and peak memory.

Run it as `python tests/benchmarks/shapes.py`. Each workload is saved output, so no tool is timed.
"""

import json
import sys
import tempfile
from pathlib import Path

from measuring import WORKBENCH, Command, compare, peak_mib, report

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
    """Three lines each, and none that `lines` looks at twice: the hardest case for the ratio."""
    yield f"src/file_{n % 900}.c:{n}:9: warning: unused variable 'v{n}' [-Wunused-variable]"
    yield f"{n:5} |     int v{n};"
    yield "      |         ^~"


def pytest_events(n, result):
    test = f"tests/test_{n % 900}.py::test_case[{n}]"
    yield {"event": "running", "test": test}
    yield {"event": "result", **result, **({"test": test} if "phase" in result else {})}
    yield {"event": "running", "test": ""}


def passes(n):
    return pytest_events(n, {"outcome": "passed"})


def failures(n):
    words = {"message": f"AssertionError: assert {n} == 0", "detail": "a.py:1: assert f(n) == 0"}
    return pytest_events(
        n, {"outcome": "failed", "phase": "call", "location": f"a.py:{n}", **words}
    )


def saved(path, companion, events_of, count):
    finished = {"event": "finished", "status": 0, "collected": count, "not_run": 0}
    with path.open("w") as file:
        for event in (event for n in range(count) for event in events_of(n)):
            print(event if isinstance(event, str) else json.dumps(event), file=file)
        file.write(json.dumps(finished) + "\n" if companion == "pytest" else "")
    return path


def main():
    met = True
    workloads = [("ruff", ruff), ("mypy", mypy), ("pytest", passes), ("pytest", failures)]
    workloads.append((TEMPLATE, warnings))
    with tempfile.TemporaryDirectory() as folder:
        for companion, events_of in workloads:
            label = ", ".join(dict.fromkeys([Path(companion).stem, events_of.__name__]))
            large = saved(Path(folder, "large"), companion, events_of, COUNT)
            small = saved(Path(folder, "small"), companion, events_of, COUNT // 10)
            ours = Command([WORKBENCH, "run", companion, "--input", large], f":{COUNT},")
            timed = compare(ours, Command([WORKBENCH, "run", "lines", "--input", large]), pairs=3)
            most = None if companion == TEMPLATE else 3  # the target is for built-ins
            met &= report(f"{label}: CPU against lines", timed.ratio, most=most, detail=str(timed))
            growth = peak_mib(ours) - peak_mib(Command([*ours.words[:-1], small]))
            met &= report(f"{label}: memory over a tenth of it", growth, " MiB", most=2)
    return met


if __name__ == "__main__":
    sys.exit(not main())
