import sys

import pytest

from engine import Preview, Result, Task, Unsupported, run
from engine.result.result import output_bytes
from tests.runs import FORMATS, Document, Texts, having, rendered, sh
from tests.support import write_companion

COUNTERS = ("Steps", "Failed", "Timeouts", "Unsupported", "Truncated", "ScriptErrors")


def refuse(self, args):
    raise Unsupported("no")


Refusing = having(argv=refuse)


def task(body, **members):
    return having(Task, body=body, __doc__="A task.", **members)


def counters(result, budget=None):
    """Those that are not zero."""
    execution = rendered(result, budget=budget)["Execution"]
    return {name: execution[name] for name in COUNTERS if execution[name]}


def issues(result, budget=None):
    listed = rendered(result, budget=budget)["Execution"]["Issues"]
    return [(issue["Step"], issue["Code"]) for issue in listed]


def test_a_step_returns_its_result_and_the_body_returns_the_data():
    def body(self):
        return {"Count": self.step("count", Texts, "seq", "3").data["Count"]}

    result = run(task(body))
    assert (result.outcome, result.summary, result.data) == ("Success", "A task.", {"Count": 3})
    assert (result.provenance.exit_status, counters(result)) == (0, {"Steps": 1})


def test_yielded_values_make_a_list_and_results_among_them_are_steps():
    def body(self):
        yield '{"Outcome": "Failed"}'
        yield self.step("one", Texts, "true")
        yield Result(summary="By hand.")
        yield None

    result = run(task(body))
    assert (result.data, counters(result)) == (['{"Outcome": "Failed"}', None], {"Steps": 2})


@pytest.mark.parametrize(("wrap", "data"), [(lambda r: r, None), (lambda r: [r, 1], [1])])
def test_a_returned_result_is_a_step_and_not_data(wrap, data):
    result = run(task(lambda self: wrap(Result(outcome="Failed"))))
    assert (result.data, counters(result)) == (data, {"Steps": 1, "Failed": 1})


def test_a_result_counts_once_however_often_it_is_yielded_filtered_or_mapped():
    def body(self):
        step = self.step("one", Texts, "false")
        yield from [step, step, step.filter(lambda data: True), step.map(lambda data: 1), step]

    assert counters(run(task(body))) == {"Steps": 1, "Failed": 1}


@pytest.mark.parametrize(
    "fail",
    [
        lambda self: self.step("inner", Texts, "false"),
        lambda self: run(Texts, "false"),
        lambda self: self.step("inner", "no-such-companion"),
        lambda self: self.step("inner", Texts, "true", max_items=0),
        lambda self: self.step("inner", Texts, "true").map(lambda data: 1 / 0),
        lambda self: self.step("inner", task(lambda s: [s.step(n, Texts, "false") for n in "ab"])),
    ],
    ids=["step", "run", "unknown", "wrong call", "map", "nested task"],
)
def test_a_failure_that_is_only_assigned_fails_the_task(fail):
    def body(self):
        _ = fail(self)
        return "fine"

    result = run(task(body))
    assert (result.outcome, result.error["Code"], result.data) == ("Failed", "TaskFailed", "fine")
    assert (counters(result)["Steps"], counters(result)["Failed"]) == (1, 1)
    assert result.provenance.exit_status == 1 and result.summary.startswith("TaskFailed")


STEPS = {
    "Success": lambda self: self.step("success", Texts, "true"),
    "Unsupported": lambda self: self.step("unsupported", Refusing),
    "Failed": lambda self: self.step("failed", Texts, "false"),
    "Timeout": lambda self: self.step("timeout", Texts, "sleep", "60", timeout=0.05),
}


@pytest.mark.parametrize(("count", "status"), [(1, 0), (2, 1), (3, 1), (4, 124)])
def test_the_worst_step_gives_the_outcome(count, status):
    outcomes = list(STEPS)[:count]
    result = run(task(lambda self: [STEPS[outcome](self) for outcome in outcomes]))
    assert (result.outcome, result.provenance.exit_status) == (outcomes[-1], status)
    assert [name for name, _ in issues(result)] == [each.lower() for each in outcomes[:0:-1]]
    assert (result.error or {}).get("Code") == ("TaskFailed" if count > 1 else None)


def test_the_raw_output_of_a_task_is_that_of_all_its_steps():
    inner = task(lambda self: self.step("two", Texts, *sh("echo a; echo bc >&2")))
    result = run(task(lambda self: [self.step("one", Texts, "echo"), self.step("inner", inner)]))
    assert output_bytes(result) == 6


def test_the_error_quotes_the_step_to_blame():
    result = run(task(lambda self: self.step("build", Texts, *sh("echo no rule >&2; exit 2"))))
    message = "The step build gave NativeFailed. sh exited with code 2. no rule"
    assert result.error["Message"] == message


@pytest.mark.parametrize("error", [lambda: 1 / 0, sys.exit], ids=["raises", "exits"])
def test_a_script_error_keeps_the_steps_and_values_so_far(error):
    def body(self):
        yield self.step("one", Texts, "echo", "a").data["Items"]
        error()

    result = run(task(body))
    assert (result.outcome, result.data) == ("Failed", [["a"]])
    assert counters(result) == {"Steps": 1, "ScriptErrors": 1}
    assert result.error["File"] == "test_task_run.py"


def test_a_value_that_exits_while_it_is_read_is_a_script_error():
    hostile = having(object, __str__=lambda self: sys.exit())
    result = run(task(lambda self: hostile()))
    assert (result.error["Type"], counters(result)) == ("SystemExit", {"ScriptErrors": 1})


def test_steps_inherit_options_and_may_add_their_own(tmp_path):
    (tmp_path / "sub").mkdir()
    script = sh('echo "$A$B"; basename "$PWD"; echo dropped')

    def body(self):
        yield self.step("inherits", Texts, *script).data["Items"]
        yield self.step("adds", Texts, *script, cwd="sub", env={"B": "b"}).data["Items"]

    result = run(task(body), cwd=tmp_path, env={"A": "a"}, max_items=2)
    assert result.data == [["a", tmp_path.name], ["ab", "sub"]]


def test_parameters_arguments_filter_and_map_are_the_tasks_own():
    class Greeting(Task):
        def __init__(self, times: int):
            self.times = times

        def body(self, word):
            return {"Text": self.step("say", Document, "printf", word).data["Stdout"] * self.times}

        def summarize(self, data):
            return f"Said {data['Text']}."

    result = run(Greeting, "hi", params={"times": "2"}, filter="Text == 'hihi'", map="Text")
    assert (result.outcome, result.data, result.summary) == ("Success", "hihi", "Said hihi.")
    assert "Wrong native arguments" in run(Greeting, params={"times": 2}).refusal


def test_steps_share_the_deadline_and_none_starts_after_it(tmp_path):
    def body(self):
        self.step("slow", Texts, "sleep", "10", timeout=600)
        self.step("late", Texts, "touch", tmp_path / "started")

    result = run(task(body), timeout=0.1)
    assert (result.outcome, counters(result)["Timeouts"]) == ("Timeout", 2)
    assert not (tmp_path / "started").exists()


def test_an_endless_loop_of_steps_ends_after_the_deadline():
    def body(self):
        while True:
            self.step("again", Texts, "true")

    assert run(task(body), timeout=0.05).outcome == "Timeout"


def test_a_task_that_runs_itself_fails():
    result = run(task(lambda self: self.step("again", type(self))))
    assert (result.outcome, counters(result)["Failed"]) == ("Failed", 1)


def test_a_steps_file_is_found_beside_the_task(tmp_path):
    write_companion(tmp_path / "five.py", "class Five(Companion):\n def parse(self, c): return 5")
    source = "class Both(Task):\n def body(self): return self.step('a', 'five.py', 'true').data"
    assert run(write_companion(tmp_path / "both.py", source)).data == 5


def test_a_task_refuses_saved_output():
    assert "--input cannot stand for them" in run(task(lambda self: 1), input="-").refusal


def test_step_outside_a_body_says_so():
    with pytest.raises(RuntimeError, match="running task"):
        Task().step("one", Texts, "true")


def test_yielded_values_are_a_preview():
    result = run(task(lambda self: (yield from range(5))), max_items=2)
    assert (result.data, result.reasons) == ([0, 1], ("TaskItemLimit",))
    assert rendered(result, "pump")["Truncation"]["TotalCount"] == 5


def test_a_preview_keeps_its_total_whether_it_is_a_steps_or_the_bodys():
    def body(self):
        own = Preview()
        own.skip(7)
        return {"Passed": self.step("seq", Texts, "seq", "9").data["Items"], "Own": own}

    truncation = rendered(run(task(body), max_items=2))["Truncation"]
    assert truncation["Reasons"] == ["ItemLimit", "IntermediateTruncation"]
    totals = {each["Path"]: each["Total"] for each in truncation["Omitted"]}
    assert totals == {"Data.Passed": 9, "Data.Own": 7}


def test_a_failure_after_many_truncated_successes_is_listed_first():
    def body(self):
        for number in range(19):
            self.step(f"cut {number}", Texts, "seq", "30")
        self.step("broken", Texts, "false")

    result = run(task(body))
    assert counters(result, 1024) == {"Steps": 20, "Failed": 1, "Truncated": 19}
    assert issues(result, 1024)[0] == ("broken", "NativeFailed")
    execution = rendered(result, budget=1024)["Execution"]
    assert len(execution["Issues"]) + execution["OmittedIssues"] == 20


def three_failures(self, name="step"):
    for number in range(3):
        self.step(f"{name} {number}", Texts, "false")


def test_counters_and_code_survive_the_smallest_budget():
    result = run(task(lambda self: three_failures(self) or ["x" * 400]))
    assert counters(result, 1024) == {"Steps": 3, "Failed": 3}
    assert rendered(result, budget=1024)["Error"]["Code"] == "TaskFailed"
    assert rendered(result, "pump", 1024)["Data"]["Status"]["Failed"] == 3


def test_a_timeout_after_three_failures_is_the_outcome_and_is_listed():
    result = run(task(lambda self: three_failures(self) or STEPS["Timeout"](self)))
    assert (result.outcome, issues(result)[0]) == ("Timeout", ("timeout", "Timeout"))


@pytest.mark.parametrize("format", FORMATS)
def test_long_step_names_fit(format):
    result = run(task(lambda self: three_failures(self, "n" * 900)))
    assert "n" * 65 not in str(rendered(result, format, 1024))


def test_a_result_among_an_objects_values_is_a_step_too():
    class Local(Task):
        def body(self):
            return {"Kept": 1, "Audit": Result(outcome="Failed")}

    result = run(Local)
    assert (result.outcome, result.data) == ("Failed", {"Kept": 1})
