import json

from hypothesis import given
from hypothesis import strategies as st

from engine import Result, render
from engine.result.fault import Fault, Frame, error_report
from tests.engine.envelope.strategies import texts


def fault(text):
    return Fault("on_record", text, text, (Frame(f"/src/{text}.py", 99_999, "f"),), 10**12)


def test_it_names_the_cause_and_no_directory():
    error, reasons = error_report("ParserFailed", "It broke.", (), "\x1b[1mOh.\n", fault("Bad"))
    assert error == {
        "Code": "ParserFailed",
        "Message": "It broke.",
        "Stderr": "Oh.",
        "Type": "Bad",
        "File": "Bad.py",
        "Line": 99_999,
        "Record": 10**12,
    }
    assert reasons == set()


def test_the_start_of_the_message_and_the_end_of_stderr_are_kept():
    error, reasons = error_report("NativeFailed", "First" + "m" * 900, (), "s" * 900 + "last")
    assert error["Message"].startswith("Firstmmm")
    assert error["Stderr"].endswith("ssslast")
    assert reasons == {"FieldLimit"}


def test_a_secret_is_redacted_before_its_name_is_cut_off():
    error, reasons = error_report("NativeFailed", "", ["known secret"], "password=" + "Z" * 900)
    assert (error["Stderr"], reasons) == ("password=[REDACTED]", {"SensitiveData"})
    assert error_report("X", "a known secret", ["known secret"])[0]["Message"] == "a [REDACTED]"


@given(st.sampled_from(["Unsupported", "ParserFailed"]), texts, texts, st.none() | texts)
def test_it_stays_under_512_bytes_in_an_envelope(code, message, stderr, raised):
    error, _ = error_report(code, message, (), stderr, raised and fault(raised))
    shown = json.loads(render(Result(outcome="Failed", error=error), "pump"))["Error"]
    assert len(json.dumps(shown, ensure_ascii=False, separators=(",", ":")).encode()) < 512
