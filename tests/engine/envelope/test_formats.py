"""The three layouts, byte for byte, and the schemas that describe them."""

import json

import pytest
from jsonschema import Draft202012Validator

from engine import Companion, InvalidRequest, Result, render, run
from engine.version import __version__
from tests.engine.envelope.envelopes import FORMATS, preview, read, validator
from tests.support import ROOT, envelope, python, workbench

FOUND = Result("Found é.", data={"N": 3, "Items": preview("abc", 2)}, execution={"ExitCode": 0})
NO_EVIDENCE = Result(
    summary="No evidence.",
    outcome="Failed",
    data={"Files": None},
    command="audit",
    execution={"AnalysisComplete": False},
    error={"Code": "MissingEvidence", "Hint": "Run the scan first."},
)
EXACT = "The count is exact: no rerun needed."


@pytest.mark.parametrize(
    ("result", "format", "expected"),
    [
        (
            FOUND,
            "quiet",
            '{"SchemaVersion":1,"Summary":"Found é.","Outcome":"Success",'
            '"Data":{"N":3,"Items":["a","b"]},"Execution":{"ExitCode":0,"AnalysisComplete":true},'
            '"Error":null,"Truncation":{"Applied":true,"Reasons":["ItemLimit"],'
            '"Omitted":[{"Path":"Data.Items","Kept":2,"Total":3}]}}',
        ),
        (
            FOUND,
            "pump",
            '{"Summary":"Found é.","Outcome":"Success","Data":{"N":3,"Items":["a","b"]},'
            '"ExitCode":0,"Error":null,"RetryAdvice":"SafeToRetry","Truncation":{"Applied":true,'
            '"Reasons":["ItemLimit"],"ReturnedCount":2,"TotalCount":3,'
            f'"NextRequest":"{EXACT} For more examples, raise max-items."}}}}',
        ),
        (
            FOUND,
            "agentout",
            f'{{"schema":"workbench.local/v1","command":"local","cli_version":"{__version__}",'
            '"ok":true,"data":{"N":3,"Items":["a","b"]},"exit_code":0,"truncation":'
            '{"reasons":["ItemLimit"],"omitted":[{"path":"data.Items","kept":2,"total":3}]}}',
        ),
        (
            NO_EVIDENCE,
            "quiet",
            '{"SchemaVersion":1,"Summary":"MissingEvidence: No evidence.","Outcome":"Failed",'
            '"Data":{"Files":null},"Execution":{"AnalysisComplete":false},'
            '"Error":{"Code":"MissingEvidence","Hint":"Run the scan first."},'
            '"Truncation":{"Applied":false,"Reasons":[]}}',
        ),
        (
            NO_EVIDENCE,
            "pump",
            '{"Summary":"MissingEvidence: No evidence.","Outcome":"Failed",'
            '"Data":{"Files":null,"Items":[]},"ExitCode":null,'
            '"Error":{"Code":"MissingEvidence","Hint":"Run the scan first."},'
            '"RetryAdvice":"Unknown","Truncation":{"Applied":false,"Reasons":[],'
            '"ReturnedCount":0,"TotalCount":null,"NextRequest":null}}',
        ),
        (
            NO_EVIDENCE,
            "agentout",
            f'{{"schema":"workbench.audit/v1","command":"audit","cli_version":"{__version__}",'
            '"ok":false,"data":{"Files":null},"error":{"code":"missing_evidence",'
            '"message":"No evidence.","hint":"Run the scan first."}}',
        ),
    ],
)
def test_layout(result, format, expected):
    assert render(result, format) == expected.encode()
    read(result, format)


def test_quiet_is_the_default():
    assert render(FOUND) == render(FOUND, "quiet") == render(FOUND, "QUIET")


@pytest.mark.parametrize(
    ("format", "default", "largest"),
    [("quiet", 4096, 65_536), ("pump", 8192, 8192), ("agentout", 4096, 65_536)],
)
def test_budgets(format, default, largest):
    result = Result(data=preview(["x" * 97] * 1000))
    assert default - 100 < len(render(result, format)) <= default
    assert largest - 100 < len(render(result, format, largest)) <= largest
    for budget in (1023, largest + 1, 2048.0, "2048", True):
        with pytest.raises(InvalidRequest, match=f"{format} format.* 1,024 to {largest:,}"):
            render(result, format, budget)


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(InvalidRequest, match="quiet, pump, agentout"):
        render(FOUND, "yaml")


def test_a_real_run_in_each_format():
    result = run("lines", *python("import sys; print('ab'); sys.exit('bad')"))
    execution = read(result)["Execution"]
    assert list(execution.items()) == [
        ("ExitCode", 1),
        ("ElapsedMs", execution["ElapsedMs"]),
        ("AnalysisComplete", False),
        ("StdoutBytes", 3),
        ("StderrBytes", 4),
        ("Records", 2),
        ("LostRecords", 0),
    ]
    assert read(result, "pump")["Error"]["Stderr"] == "bad"
    document = read(result, "agentout", namespace="acme")
    assert (document["schema"], document["command"]) == ("acme.lines/v1", "lines")
    assert document["exit_code"] == 1
    assert "bad" in document["error"]["message"]
    assert document["error"]["hint"] == "Fix what the command reported, then rerun."


@pytest.mark.parametrize(
    ("quiet", "pump", "advice", "agentout"),
    [
        ("InvalidRequest", "InvalidRequest", "CorrectRequest", "invalid_request"),
        ("LoadFailed", "LoadFailed", "CorrectRequest", "load_failed"),
        ("Unsupported", "UnsupportedNativeArguments", "CorrectRequest", "unsupported"),
        ("NativeStartOrReadFailed", "StartFailed", "CorrectRequest", "native_start_or_read_failed"),
        ("Cancelled", "Cancelled", "Unknown", "cancelled"),
        ("Timeout", "Timeout", "Unknown", "timeout"),
        ("CaptureLimit", "CaptureLimit", "NarrowRequest", "capture_limit"),
        ("RecordLimit", "RecordLimit", "NarrowRequest", "record_limit"),
        ("NativeFailed", "CommandFailed", "CorrectRequest", "native_failed"),
        ("ParserFailed", "UnrecognizedFormat", "CorrectRequest", "parser_failed"),
        ("HTTPError", "HTTPError", "Unknown", "http_error"),
    ],
)
def test_each_format_spells_a_code_its_own_way(quiet, pump, advice, agentout):
    result = Result(f"{quiet}: Oh.", "Failed", error={"Code": quiet})
    assert read(result)["Summary"] == f"{quiet}: Oh."
    document = read(result, "pump")
    assert (document["Error"]["Code"], document["RetryAdvice"]) == (pump, advice)
    assert document["Summary"] == f"{pump}: Oh."
    assert read(result, "agentout")["error"]["code"] == agentout


def test_a_code_that_ends_like_a_secrets_name_leaves_the_summary_alone():
    result = Result("Credentials were refused.", "Failed", error={"Code": "BadPassword"})
    assert read(result)["Summary"] == "BadPassword: Credentials were refused."


@pytest.mark.parametrize(
    ("data", "shaped", "total"),
    [
        (None, {"Items": []}, None),
        (0, {"Value": 0, "Items": []}, None),
        ([], {"Items": []}, 0),
        ([1, 2], {"Items": [1, 2]}, 2),
        ({"A": 1}, {"A": 1, "Items": []}, None),
        ({"Items": [1], "A": 1}, {"Items": [1], "A": 1}, 1),
        ({"Items": "many"}, {"Value": {"Items": "many"}, "Items": []}, None),
    ],
)
def test_pump_data_is_always_an_object_with_items(data, shaped, total):
    document = read(Result(data=data), "pump")
    assert document["Data"] == shaped
    assert document["Truncation"]["ReturnedCount"] == len(shaped["Items"])
    assert document["Truncation"]["TotalCount"] == total


def test_pump_items_are_a_preview_declared_or_not():
    result = Result(data={"N": 50, "Items": ["x" * 100] * 50, "More": preview("abc", 1)})
    document = read(result, "pump", 1024)
    truncation = document["Truncation"]
    assert document["Data"]["N"] == truncation["TotalCount"] == 50
    assert 0 < truncation["ReturnedCount"] == len(document["Data"]["Items"]) < 50
    assert truncation["Omitted"] == [{"Path": "Data.More", "Kept": 1, "Total": 3}]
    assert truncation["NextRequest"] == f"{EXACT} For more examples, raise the budget."
    assert document["RetryAdvice"] == "SafeToRetry"
    assert read(result, "quiet", 1024)["Data"] is None


def test_pump_advises_narrowing_only_where_the_data_went_whole():
    document = read(Result(data={"A": "x" * 500, "B": "x" * 500}), "pump", 1024)
    assert (document["Data"], document["RetryAdvice"]) == ({"Items": []}, "NarrowRequest")
    assert "did not fit" in document["Truncation"]["NextRequest"]
    assert read(Result("日" * 500, data=[]), "pump", 1024)["RetryAdvice"] == "SafeToRetry"


def test_pump_does_not_pass_off_a_mapped_preview_as_the_total():
    renamed = FOUND.map(lambda data: [item.upper() for item in data["Items"]])
    assert read(renamed, "pump")["Truncation"]["TotalCount"] is None
    passed_on = FOUND.map(lambda data: data["Items"])
    assert read(passed_on, "pump")["Truncation"]["TotalCount"] == 3


def test_pump_holds_a_runs_plain_list_to_max_items():
    class Numbers(Companion):
        def parse(self, capture):
            return list(range(30))

    result = run(Numbers, "true", max_items=4)
    document = read(result, "pump")
    assert document["Data"]["Items"] == [0, 1, 2, 3]
    assert document["Truncation"]["Reasons"] == ["ItemLimit"]
    assert document["Truncation"]["TotalCount"] == len(read(result)["Data"]) == 30


@pytest.mark.parametrize(
    "fields", [{"outcome": "Timeout"}, {"execution": {"AnalysisComplete": False}}]
)
def test_no_total_is_given_for_an_incomplete_run(fields):
    result = Result(data={"Items": preview("abc", 2)}, **fields)
    assert read(result)["Truncation"]["Omitted"] == [
        {"Path": "Data.Items", "Kept": 2, "Total": None}
    ]
    truncation = read(result, "pump")["Truncation"]
    assert truncation["TotalCount"] is None
    assert "exact" not in truncation["NextRequest"]


def test_three_previews_are_listed_and_the_rest_counted():
    result = Result(data={"Whole": preview("a"), "Rows": [preview("ab", 1) for _ in range(5)]})
    truncation = read(result)["Truncation"]
    assert [each["Path"] for each in truncation["Omitted"]] == [f"Data.Rows[{n}]" for n in range(3)]
    assert truncation["MoreOmitted"] == 2
    assert read(result, "agentout")["truncation"]["more_omitted"] == 2


def test_agentout_leaves_out_only_what_does_not_apply():
    assert list(read(Result(), "agentout")) == ["schema", "command", "cli_version", "ok"]
    assert [read(Result(data=empty), "agentout")["data"] for empty in (0, "", [])] == [0, "", []]


def test_an_agentout_message_joined_from_many_fields_keeps_to_the_string_limit():
    result = Result(outcome="Failed", error={"Message": "m" * 2000, "Detail": "d" * 2000})
    document = read(result, "agentout")
    assert len(document["error"]["message"]) == 2048
    assert document["truncation"] == {"reasons": ["FieldLimit"]}


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_prints_a_valid_schema(format):
    schema = json.loads(workbench("schema", format).stdout)
    Draft202012Validator.check_schema(schema)
    assert schema == validator(format).schema
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("quiet", {"Outcome": "Fine"}),
        ("quiet", {"Outcome": "Failed"}),
        ("quiet", {"Extra": 1}),
        ("quiet", {"Data": {"A": ["x" * 2049]}}),
        ("quiet", {"Truncation": {"Applied": False, "Reasons": ["ItemLimit"]}}),
        ("quiet", {"Truncation": {"Applied": True, "Reasons": ["ItemLimit", "ItemLimit"]}}),
        ("quiet", {"Execution": {"AnalysisComplete": True, "OmittedIssues": 0}}),
        ("pump", {"Data": []}),
        ("pump", {"Data": {"N": 1}}),
        ("pump", {"RetryAdvice": "CorrectRequest"}),
        ("agentout", {"ok": False}),
        ("agentout", {"error": {"code": "x", "message": "y"}}),
        ("agentout", {"data": None}),
        ("agentout", {"truncation": {"reasons": []}}),
    ],
)
def test_a_schema_refuses_a_wrong_envelope(format, change):
    assert not validator(format).is_valid(read(FOUND, format) | change)


@pytest.mark.parametrize("format", FORMATS)
def test_the_envelopes_of_real_programs_match_their_schema(format):
    files = list(ROOT.glob(f"fixtures/**/expected.{format}.*.json"))
    assert files or format != "quiet"
    for file in files:
        validator(format).validate(json.loads(file.read_bytes()))


def test_the_agentout_schema_covers_our_own_replies(tmp_path):
    reply = envelope("check", "--json", cwd=tmp_path)
    validator("agentout").validate(reply)
    assert reply["ok"] is False


@pytest.mark.parametrize(("budget", "advice"), [(4096, "raise the budget"), (8192, "narrow the")])
def test_pumps_advice_can_be_followed(budget, advice):
    items = preview([f"example {number}" for number in range(1000)])
    envelope = json.loads(render(Result(data={"Items": items}), "pump", budget))
    assert advice in envelope["Truncation"]["NextRequest"]
