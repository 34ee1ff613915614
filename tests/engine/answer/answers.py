"""Answers to output that is made up on the spot, in the forms that the real tools print."""

from engine.answer.answer import answer_to
from engine.envelope.formats import Pin
from engine.execution.events import Chunk, Ending, How
from engine.execution.request import Options, Request
from engine.recording.recording import RecordedRun, Recording

NOISE = "".join(f"step {number} of the build went well\n" for number in range(400))


def run_of(text, exit_code=1, companion="log", how=How.EXITED, skip=0, **call):
    events = [Chunk("stdout", text.encode()), Ending(how, exit_code)]
    call = {"through": "exec", "format": "answer", "run_id": "k3f9a", "is_routed": False} | call
    request = Request(str(companion), (), Options(skip=skip))
    return RecordedRun(request, [Recording(events, is_redacted=True)], call=call)


def said(text, exit_code=1, budget=8192, **call):
    return answer_to(run_of(text, exit_code, **call)).printed(Pin("answer", budget)).decode()


def tsc(*places, message="Type 'string' is not assignable to type 'number'.", code=2322):
    return "".join(f"{path}({line},7): error TS{code}: {message}\n" for path, line in places)


def gcc_warnings(count, path="sizes.c"):
    return "".join(
        f"{path}:{line}:24: warning: unused variable 'spare{line}' [-Wunused-variable]\n"
        f"{line:5} | int size(void) {{ int spare{line}; return 0; }}\n"
        "      |                      ^~~~~\n"
        for line in range(1, count + 1)
    )


def pytest_report(failures, passed=3, ending=""):
    """`failures` maps a test's name to its exception."""

    def rule(title, letter="="):
        return f" {title} ".center(80, letter)

    lines = [
        rule("test session starts"),
        f"collected {len(failures) + passed + bool(ending)} items",
        "",
    ]
    marks = "." * passed + "F" * len(failures) + " [100%]" * (not ending)
    lines += [f"test_a.py {marks}", ""]
    lines += [rule("FAILURES")] * bool(failures)
    for line, (name, error) in enumerate(failures.items(), 10):
        lines += [rule(name, "_"), "", f"    def {name}():", ">       work()", f"E       {error}"]
        lines += ["", f"test_a.py:{line}: {error.partition(':')[0]}"]
    lines += [rule("short test summary info")] * bool(failures)
    lines += [f"FAILED test_a.py::{name} - {error}" for name, error in failures.items()]
    lines += [rule(ending, "!")] * bool(ending)
    totals = ", ".join([f"{len(failures)} failed"] * bool(failures) + [f"{passed} passed"])
    return "\n".join([*lines, rule(f"{totals} in 0.12s"), ""])


def behind(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))
