"""`run()`, as a host program meets it."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import run
from engine.execution.request import Options
from tests.runs import Texts, having, rendered, sh


def handlers():
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


def test_no_signal_handler_or_timer_is_installed():
    during = []
    look = having(on_record=lambda *_: during.extend([handlers(), signal.getitimer(0)]))
    before = handlers()
    run(look, "echo")
    assert during == [before, (0, 0)]


def test_runs_in_threads_keep_their_own_limits_remarks_and_deadlines():
    together = threading.Barrier(4, timeout=30)

    def on_record(self, record):
        if not self.texts.total:
            together.wait()
            self.note(f"From{record.text}")
        self.texts.add(record.text)

    def one(number):
        script = f"seq {number} 9" + "; sleep 60" * (number == 4)
        timeout = 0.5 if number == 4 else 60
        return run(having(on_record=on_record), *sh(script), max_items=number, timeout=timeout)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(one, [1, 2, 3, 4]))
    assert [result.outcome for result in results] == ["Success"] * 3 + ["Timeout"]
    assert [len(result.data["Items"]) for result in results] == [1, 2, 3, 4]
    assert [result.reasons[-1] for result in results] == ["From1", "From2", "From3", "From4"]


def test_a_run_inside_a_hook_keeps_its_remarks_to_itself():
    def argv(self, args):
        self.note("Inner")
        return args

    outer = having(parse=lambda self, capture: run(having(argv=argv), "true").reasons)
    result = run(outer, "true")
    assert (result.data, result.reasons) == (["Inner"], ())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_items": 0}, "from 1 to 1,000"),
        ({"max_items": 1001}, "from 1 to 1,000"),
        ({"max_items": "5"}, "a whole number"),
        ({"timeout": 0}, "at most 86,400"),
        ({"timeout": 86_400.5}, "at most 86,400"),
        ({"timeout": float("nan")}, "at most 86,400"),
        ({"record_limit": 1023}, "from 1,024 to 16,777,216"),
        ({"record_limit": 2**24 + 1}, "from 1,024 to 16,777,216"),
        ({"capture_limit": 1023}, "from 1,024 to 268,435,456"),
        ({"capture_limit": 2**28 + 1}, "from 1,024 to 268,435,456"),
        ({"budget": 1024}, "Unknown option 'budget'"),
        ({"encoding": "klingon"}, "Unknown encoding"),
        ({"encoding": "base64"}, "Unknown encoding"),
        ({"env": ["A=1"]}, "env must map"),
        ({"env": {1: "a"}}, "name of a variable"),
        ({"env": {"A=B": "a"}}, "name of a variable"),
        ({"cwd": ""}, "cwd must be a path"),
        ({"input": "a\0b"}, "input must be a path"),
        ({"exit_code": 1}, "needs --input"),
        ({"input": "a", "stdin": "b"}, "nothing can read --stdin"),
        ({"filter": "a =="}, "is not JMESPath"),
        ({"map": 5}, "is not JMESPath"),
    ],
)
def test_a_wrong_call_is_a_failed_result_and_starts_nothing(options, cause, tmp_path):
    result = run(Texts, "touch", tmp_path / "started", **options)
    assert rendered(result)["Error"]["Code"] == "InvalidRequest"
    assert cause in result.refusal
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"max_items": 1, "timeout": 30.5, "record_limit": 1024, "capture_limit": 1024},
        {"max_items": 1000, "timeout": 86_400, "record_limit": 2**24, "capture_limit": 2**28},
    ],
)
def test_the_ends_of_each_range_are_legal(options):
    assert run(Texts, "true", **options).outcome == "Success"


def test_the_defaults_are_the_stated_ones():
    assert (Options().timeout, Options().capture_limit) == (600, 4 * 2**20)


def test_a_list_of_words_and_an_instance_are_explained():
    assert "Pass each word as its own argument" in run(Texts, ["echo", "a"]).refusal
    assert "each run makes its own instance" in run(Texts(), "true").refusal


@pytest.mark.parametrize(
    ("keep", "reshape"),
    [("Count > `1`", "Items[0]"), (lambda data: data["Count"] > 1, lambda data: data["Items"][0])],
)
def test_the_filter_comes_before_the_map(keep, reshape):
    assert run(Texts, "seq", "2", filter=keep, map=reshape).data == "1"
    dropped = run(Texts, "seq", "1", filter=keep, map=reshape)
    assert (dropped.outcome, dropped.data, dropped.reasons) == ("Success", None, ("Filtered",))
