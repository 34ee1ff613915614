"""Each way in which a run can end, in each format."""

import json
import sys
from typing import NamedTuple

import pytest

from engine import Companion, Unsupported, run
from engine.execution.events import Ending, How
from tests.runs import Document, Texts, err, having, out, reduce, rendered, sh
from tests.support import write_companion

PARTIAL = {"Count": None, "Complete": False, "Items": ["a"]}
LINE, LONG = out(b"a\n"), out(b"x" * 70_000 + b"\n")


def raising(error):
    def hook(self, *args):
        raise error

    return hook


def exited(code):
    return Ending(How.EXITED, code)


Unsure = having(on_record=lambda self, record: (self.texts.add("a"), self.unrecognized(record)))
Broken = having(on_record=raising(ValueError("no")))


class Row(NamedTuple):
    run: object
    code: str
    pump: str
    data: object
    status: int
    reasons: tuple = ()
    outcome: str = "Failed"


ROWS = {
    "wrong call": Row(
        lambda: run("lnes"), "InvalidRequest", "InvalidRequest CorrectRequest", None, 2,
    ),
    "will not load": Row(
        lambda: run("none.py"), "LoadFailed", "LoadFailed CorrectRequest", None, 2,
    ),
    "unsupported": Row(
        lambda: reduce(having(parse=raising(Unsupported("why"))), LINE, ending=exited(3)),
        "Unsupported", "UnsupportedNativeArguments CorrectRequest", None, 125, (), "Unsupported",
    ),
    "no program": Row(
        lambda: run(Texts, "no-such-program"),
        "NativeStartOrReadFailed", "StartFailed CorrectRequest", None, 127,
    ),
    "not executable": Row(
        lambda: run(Texts, __file__),
        "NativeStartOrReadFailed", "StartFailed CorrectRequest", None, 126,
    ),
    "interrupted": Row(
        lambda: reduce(Texts, LINE, ending=Ending(How.CANCELLED, signal=2)),
        "Cancelled", "Cancelled Unknown", PARTIAL, 130,
    ),
    "terminated": Row(
        lambda: reduce(Texts, LINE, ending=Ending(How.CANCELLED, signal=15)),
        "Cancelled", "Cancelled Unknown", PARTIAL, 143,
    ),
    "deadline": Row(
        lambda: reduce(Texts, LINE, ending=Ending(How.TIMED_OUT)),
        "Timeout", "Timeout Unknown", PARTIAL, 124, ("Timeout",), "Timeout",
    ),
    "capture limit": Row(
        lambda: reduce(Document, out(b"x" * 1025), capture_limit=1024),
        "CaptureLimit", "CaptureLimit NarrowRequest", None, 125, ("CaptureLimit",),
    ),
    "capture limit before exit code": Row(
        lambda: reduce(Document, LONG, capture_limit=1024, ending=exited(3)),
        "CaptureLimit", "CaptureLimit NarrowRequest", None, 3, ("CaptureLimit",),
    ),
    "lost record": Row(
        lambda: reduce(Texts, LINE, LONG, max_items=1),
        "RecordLimit", "RecordLimit NarrowRequest", PARTIAL, 125, ("ItemLimit", "RecordLimit"),
    ),
    "exit code": Row(
        lambda: reduce(Texts, LINE, ending=exited(3)),
        "NativeFailed", "CommandFailed CorrectRequest", PARTIAL, 3,
    ),
    "zero is no success code": Row(
        lambda: reduce(having(success_codes=(1,)), LINE),
        "NativeFailed", "CommandFailed CorrectRequest", PARTIAL, 125,
    ),
    "hook raised": Row(
        lambda: reduce(Broken, LINE),
        "ParserFailed", "UnrecognizedFormat CorrectRequest", None, 125, ("UnrecognizedFormat",),
    ),
    "hook exited": Row(
        lambda: reduce(having(parse=lambda self, capture: sys.exit(0)), LINE),
        "ParserFailed", "UnrecognizedFormat CorrectRequest", None, 125, ("UnrecognizedFormat",),
    ),
    "unrecognized": Row(
        lambda: reduce(having(Unsure, success_codes=(1,)), LINE, ending=exited(1)),
        "ParserFailed", "UnrecognizedFormat CorrectRequest", PARTIAL, 1, ("UnrecognizedFormat",),
    ),
}  # fmt: skip


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_failure_has_its_codes_data_and_exit_status(row):
    result = row.run()
    assert result.provenance.exit_status == row.status
    quiet, pump, agentout = (rendered(result, name) for name in ("quiet", "pump", "agentout"))
    assert (quiet["Outcome"], quiet["Error"]["Code"]) == (row.outcome, row.code)
    assert (quiet["Data"], quiet["Execution"]["AnalysisComplete"]) == (row.data, False)
    assert quiet["Truncation"]["Reasons"] == list(row.reasons)
    assert f"{pump['Error']['Code']} {pump['RetryAdvice']}" == row.pump
    assert quiet["Summary"].startswith(row.code)
    assert pump["Summary"].startswith(pump["Error"]["Code"])
    code = agentout["error"]["code"]
    assert code.islower() and code.title().replace("_", "") == row.code


def test_a_hook_may_change_the_success_codes():
    companion = having(on_record=lambda self, record: setattr(self, "success_codes", (2,)))
    assert reduce(companion, LINE, ending=exited(2)).outcome == "Success"


def test_a_success_passes_on_the_native_exit_code():
    result = run(having(success_codes=(0, 1)), *sh("echo a; exit 1"))
    assert (result.outcome, result.error, result.provenance.exit_status) == ("Success", None, 1)
    assert result.data == {"Count": 1, "Complete": True, "Items": ["a"]}
    assert rendered(result, "pump")["RetryAdvice"] == "SafeToRetry"


@pytest.mark.parametrize(
    ("ending", "chunk", "code", "reasons"),
    [
        (Ending(How.CANCELLED), LONG, "Cancelled", {"RecordLimit"}),
        (Ending(How.TIMED_OUT), LONG, "Timeout", {"Timeout", "RecordLimit"}),
        (exited(3), LONG, "RecordLimit", {"RecordLimit"}),
        (exited(3), LINE, "NativeFailed", set()),
    ],
)
@pytest.mark.parametrize("companion", [Unsure, Broken])
def test_the_first_failure_gives_the_code_and_every_reason_is_kept(
    companion, ending, chunk, code, reasons
):
    result = reduce(companion, LINE, chunk, ending=ending)
    assert result.error["Code"] == code
    assert set(result.reasons) == {*reasons, "UnrecognizedFormat"}
    assert (result.data is None) == (companion is Broken)


def test_the_error_of_an_exception_says_where_and_on_which_record(tmp_path):
    source = """
    import json
    class Numbers(Companion):
        def on_record(self, record):
            json.loads(record.text)
    """
    path = write_companion(tmp_path / "numbers.py", source)
    error = reduce(str(path), out(b"1\n2\n"), err(b"careful\n"), out(b"3\nx\n5\n")).error
    assert error.pop("Message").startswith("on_record raised JSONDecodeError: Expecting value")
    assert error == {
        "Code": "ParserFailed",
        "Stderr": "careful",
        "Type": "JSONDecodeError",
        "File": "numbers.py",
        "Line": 6,
        "Record": 4,
    }


def test_a_record_number_is_not_guessed_within_a_block():
    companion = having(Companion, on_block=raising(ValueError()))
    assert "Record" not in reduce(companion, out(b"a\nb\n")).error
    assert reduce(companion, LINE).error["Record"] == 1


def test_an_exception_that_cannot_say_what_it_is_is_still_reported():
    mute = type("Mute", (Exception,), {"__str__": raising(TypeError())})
    result = reduce(having(parse=raising(mute())))
    assert result.error["Message"] == "parse raised Mute."


@pytest.mark.parametrize("format", ["quiet", "pump"])
def test_an_error_is_under_512_bytes_and_keeps_the_last_of_stderr(format):
    companion = having(on_record=raising(type("E" * 300, (Exception,), {})('"日' * 5000)))
    result = reduce(companion, LINE, err("語\n".encode() * 50_000 + b"the cause\n"))
    error = rendered(result, format)["Error"]
    assert len(json.dumps(error, ensure_ascii=False, separators=(",", ":")).encode()) < 512
    assert error["Stderr"].endswith("語\nthe cause")
