"""What a companion's fields and hooks mean."""

import copy
import dataclasses
import json
import pickle
from pathlib import Path

import pytest

from engine import Block, Capture, Companion, InvalidRequest, Preview, Record, Unsupported, run
from engine.execution.events import Ending, How
from engine.execution.reducer import Reducer
from engine.result.scope import Remarks, Scope
from tests.runs import Document, Texts, err, having, out, reduce, rendered, sh


def test_native_arguments_are_appended_and_no_shell_reads_them():
    result = run(having(command=("printf", "%s\\n")), "a b", "$HOME", "*", ";", Path("p"), 7)
    assert result.data["Items"] == ["a b", "$HOME", "*", ";", "p", "7"]


def test_with_no_command_the_arguments_are_the_whole_command():
    assert run(Texts, "echo", "hi").data["Items"] == ["hi"]
    assert "Put it after --" in run(Texts).refusal


def test_argv_builds_the_command_and_may_set_the_fields():
    def argv(self, args):
        self.delimiter, self.env, self.success_codes = ",", {"WORD": args[0]}, (3,)
        return sh('printf "$WORD,b"; exit 3')

    assert run(having(argv=argv), "a").data == {"Count": 2, "Complete": True, "Items": ["a", "b"]}


def test_unsupported_in_argv_starts_nothing(tmp_path):
    def argv(self, args):
        raise Unsupported("--graph changes the form.")

    result = run(having(argv=argv), "touch", tmp_path / "started")
    assert (result.outcome, result.data, result.exit_code) == ("Unsupported", None, None)
    assert result.error == {"Code": "Unsupported", "Message": "--graph changes the form."}
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("hook", ["__init__", "argv"])
def test_a_companion_may_turn_a_request_down(hook):
    def refuse(self, *args):
        raise InvalidRequest("depth must be above 0.")

    result = run(having(**{hook: refuse}), "true")
    assert result.error == {"Code": "InvalidRequest", "Message": "depth must be above 0."}


def test_an_argv_that_returns_a_string_is_a_parser_failure():
    result = run(having(argv=lambda self, args: "echo hi"))
    assert result.error["Message"] == "argv raised TypeError: argv must return a list of words"


def test_stderr_is_counted_but_reaches_the_hooks_only_if_asked_for():
    chunks = out(b"a\n"), err(b"warning\n"), out(b"b\n")
    result = reduce(Texts, *chunks)
    assert result.data["Items"] == ["a", "b"]
    assert (result.execution["StderrBytes"], result.execution["Records"]) == (8, 2)
    both = having(streams=("stdout", "stderr"))
    assert reduce(both, *chunks).data["Items"] == ["a", "warning", "b"]
    assert reduce(having(streams=("stderr",)), *chunks).data["Items"] == ["warning"]


def test_an_oversized_record_on_a_stream_that_is_not_read_is_not_lost():
    assert reduce(Texts, err(b"x" * 70_000)).outcome == "Success"


@pytest.mark.parametrize(
    ("field", "option", "limit"), [(None, None, 65_536), (2000, None, 2000), (2000, 1500, 1500)]
)
def test_the_record_limit_is_the_callers_else_the_companions_else_the_default(field, option, limit):
    chunk = out(b"x" * limit + b"\n" + b"y" * (limit + 1) + b"\nz\n")
    result = reduce(having(record_limit=field), chunk, record_limit=option)
    assert result.data["Items"] == ["x" * limit, "y" * limit, "z"]
    assert result.execution["LostRecords"] == 1


def test_records_may_be_kept_and_never_change():
    kept = []
    companion = having(on_record=lambda self, record: kept.append(record))
    reduce(companion, out(b"\x1b[31ma\x1b[0m\n" + b"b" * 2000 + b"\nc\n"), record_limit=1024)
    assert all(isinstance(record, Record) for record in kept)
    assert [(r.stream, r.text, r.plain, r.clipped) for r in kept] == [
        ("stdout", "\x1b[31ma\x1b[0m", "a", False),
        ("stdout", "b" * 1024, "b" * 1024, True),
        ("stdout", "c", "c", False),
    ]


def test_blocks_hold_whole_records_and_a_clipped_one_comes_alone():
    kept = []
    companion = having(Companion, on_block=lambda self, block: kept.append(block))
    reduce(companion, out(b"a\r\nb\n" + b"c" * 2000 + b"\nd"), record_limit=1024)
    assert [(block.data, block.count, block.clipped) for block in kept] == [
        (b"a\nb\n", 2, False),
        (b"c" * 1024 + b"\n", 1, True),
        (b"d\n", 1, False),
    ]


def test_with_no_streaming_hook_parse_gets_the_text():
    result = reduce(Document, out(b"\xef\xbb\xbfcaf\xc3"), err(b"oh\n"), out(b"\xa9\n\xff"))
    assert result.data == {"Stdout": "café\n\udcff", "Stderr": "oh\n"}


def test_a_document_has_no_record_limit():
    assert reduce(Document, out(b"x" * 70_000)).outcome == "Success"


def test_a_document_may_fill_the_capture_limit_exactly():
    assert reduce(Document, out(b"x" * 1024), capture_limit=1024).data["Stdout"] == "x" * 1024


def test_a_documents_stderr_keeps_its_tail_and_never_fails_the_run():
    result = reduce(Document, *[err(b"x" * 60_000)] * 5, err(b"last"), capture_limit=1024)
    assert result.outcome == "Success"
    assert result.data["Stderr"] == "x" * (65_536 - 4) + "last"


def test_a_streaming_run_has_no_capture_limit():
    assert reduce(Texts, out(b"x\n" * 2000), capture_limit=1024).data["Count"] == 2000


@dataclasses.dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("returned", "data"),
    [({"A": 1}, {"A": 1}), ((1, 2), [1, 2]), (0, 0), (None, None), ([Point(1)], [{"x": 1}])],
)
def test_parse_may_return_any_value(returned, data):
    result = reduce(having(parse=lambda self, capture: returned))
    assert (result.outcome, result.data) == ("Success", data)


@pytest.mark.parametrize(
    ("data", "ending", "told"),
    [
        (b"a\n", Ending(How.EXITED, 0), [0, False, 0, True, 5]),
        (b"a\n", Ending(How.EXITED, 2), [2, False, 0, False, None]),
        (b"a\n", Ending(How.TIMED_OUT), [None, True, 0, False, None]),
        (b"a\n", Ending(How.CANCELLED), [None, False, 0, False, None]),
        (b"a" * 70_000, Ending(How.EXITED, 0), [0, False, 1, False, None]),
    ],
    ids=["success", "failed", "timed-out", "cancelled", "lost"],
)
def test_parse_is_told_the_truth(data, ending, told):
    def parse(self, c):
        return [c.exit_code, c.timed_out, c.lost_records, c.complete, c.exact(5)]

    assert reduce(having(parse=parse), out(data), ending=ending).data == told


def test_unrecognized_fails_the_run_but_analysis_goes_on():
    def on_record(self, record):
        if record.text.isdigit():
            self.texts.add(record.text)
        else:
            self.unrecognized(record)

    result = reduce(having(on_record=on_record), out(b"1\nwhat\n2\nelse\n3\n"))
    assert result.data == {"Count": None, "Complete": False, "Items": ["1", "2", "3"]}
    assert result.error == {"Code": "ParserFailed", "Message": "2 unrecognized, the first: what"}


def test_unrecognized_in_parse_turns_complete_false_at_once():
    def parse(self, capture):
        before = capture.complete
        self.unrecognized(b"caf\xc3\xa9")
        return [before, capture.complete]

    result = reduce(having(Document, parse=parse))
    assert (result.data, result.error["Message"]) == ([True, False], "1 unrecognized: café")


@pytest.mark.parametrize("hook", ["__init__", "argv", "on_record", "parse"])
def test_a_remark_is_heard_from_any_hook(hook):
    def remark(self, *args):
        self.note("Sampled")
        self.note("Sampled")
        self.unrecognized("this")
        return getattr(Texts, hook)(self, *args)

    result = reduce(having(**{hook: remark}), out(b"a\n"))
    assert result.reasons == ("UnrecognizedFormat", "Sampled")
    assert result.error["Message"] == "1 unrecognized: this"


def test_notes_do_not_fail_a_run_and_are_bounded():
    companion = having(on_record=lambda self, record: self.note(record.text))
    result = reduce(companion, out(b"".join(b"N%d\n" % n for n in range(1000))))
    assert result.outcome == "Success"
    assert result.reasons == ("FieldLimit", *(f"N{n}" for n in range(16)))


def test_summarize_gives_the_summary_unless_it_raises():
    counting = having(summarize=lambda self, data: f"{data['Count']} seen")
    assert reduce(counting, out(b"a\nb\n")).summary == "2 seen"
    result = reduce(having(summarize=lambda self, data: 1 / 0))
    assert (result.outcome, result.summary) == ("Success", "The texts of the records.")


def test_previews_hold_max_items_wherever_they_are_made():
    def parse(self, capture):
        last, few = Preview(keep="last"), Preview(limit=2)
        for number in range(10):
            last.add(number)
            few.add(number)
        return [self.texts, last, few]

    result = reduce(having(parse=parse), out(b"a\nb\nc\nd\n"), max_items=3)
    assert result.data == [["a", "b", "c"], [7, 8, 9], [0, 1]]
    assert result.reasons == ("ItemLimit",)
    assert len(reduce(Texts, out(b"a\n" * 21)).data["Items"]) == 20


@pytest.mark.parametrize(
    ("field", "value", "advice"),
    [
        ("command", "git status", "Write it as ('git', 'status')"),
        ("delimiter", "\r\n", "one ASCII character"),
        ("streams", "stdout", "a tuple of"),
        ("success_codes", 0, "a tuple of integers"),
        ("success_codes", ("0",), "a tuple of integers"),
        ("env", ["A=1"], "a dict of variables"),
        ("env", {1: "one"}, "a dict of variables"),
        ("record_limit", 10, "record_limit must be a whole number from 1,024"),
        ("env", property(lambda self: 1 / 0), "raised ZeroDivisionError"),
    ],
)
def test_a_field_that_cannot_work_is_named(field, value, advice):
    result = run(having(**{field: value}), "true")
    assert result.error["Code"] == "LoadFailed"
    assert advice in result.error["Message"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_reducer_is_a_checkpoint(clone):
    reducer = Reducer(Texts(), Scope(20, remarks=Remarks()))
    reducer.take(Block("stdout", b"a\n"))
    checkpoint = clone(reducer)
    reducer.take(Block("stdout", b"b\n"))
    checkpoint.take(Block("stdout", b"c\nd\n"))
    assert (reducer.records, reducer.parse(Capture())["Items"]) == (2, ["a", "b"])
    assert checkpoint.records == 3
    assert checkpoint.parse(Capture())["Items"] == ["a", "c", "d"]


def test_a_private_key_in_the_quoted_stderr_is_a_reason():
    key = "-----BEGIN " + "PRIVATE KEY-----\n" + "QUJD" * 16 + "\n"
    envelope = rendered(reduce(Texts, err(key.encode()), ending=Ending(How.EXITED, 1)))
    assert "QUJD" not in json.dumps(envelope)
    assert envelope["Truncation"]["Reasons"] == ["SensitiveData"]
