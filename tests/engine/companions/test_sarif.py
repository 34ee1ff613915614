import json
import subprocess

import pytest

from engine.execution.transform_run import run_transform


@pytest.fixture
def reduce(tmp_path):
    def reduce(document, **options):
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        (path := tmp_path / "log.sarif").write_bytes(data)
        return run_transform("sarif", input=path, **options)

    return reduce


def ruff(folder, form):
    command = ["ruff", "check", "--isolated", "--no-cache", "--select=F", f"--output-format={form}"]
    return subprocess.run([*command, folder], capture_output=True).stdout


def log(*runs):
    return {"version": "2.1.0", "runs": list(runs)}


@pytest.mark.needs("ruff")
def test_results_are_those_that_ruff_reports_as_json(tmp_path, reduce):
    (tmp_path / "a b é 100%.py").write_text("import os\nprint(größe)\n")
    (tmp_path / "plain.py").write_text("\n\nimport sys\n")
    items = [
        {
            "Path": each["filename"],
            "Line": each["location"]["row"],
            "Rule": each["code"],
            "Message": each["message"],
        }
        for each in json.loads(ruff(tmp_path, "json"))
    ]
    sarif = ruff(tmp_path, "sarif")
    expected = {"ResultCount": 3, "ByLevel": {"error": 3}, "Complete": True, "Items": items}
    assert reduce(sarif).data == expected
    assert reduce(b"\xef\xbb\xbf\r\n" + sarif.replace(b"\n", b"\r\n\r\n").strip()).data == expected
    assert reduce(sarif, max_items=1).data == {**expected, "Items": items[:1]}
    assert reduce(sarif).summary == "3 results: 3 at level error."


@pytest.mark.needs("ruff")
def test_a_clean_log_is_a_complete_zero(tmp_path, reduce):
    (tmp_path / "clean.py").touch()
    result = reduce(ruff(tmp_path, "sarif"))
    assert result.data == {"ResultCount": 0, "ByLevel": {}, "Complete": True, "Items": []}


def test_what_a_result_leaves_out_comes_from_its_run(reduce):
    rule = {
        "id": "R1",
        "defaultConfiguration": {"level": "Note"},
        "messageStrings": {"m": {"text": "{1} before {0} in {{0}}"}},
    }
    location = {"artifactLocation": {"index": 0}, "region": {"startLine": 7}}
    indirect = {
        "ruleIndex": 0,
        "message": {"id": "m", "arguments": ["a", "b"]},
        "locations": [{"physicalLocation": location}],
    }
    first = {
        "tool": {"driver": {"rules": [rule]}},
        "artifacts": [{"location": {"uri": "src/a%20b.c"}}],
        "results": [indirect, {"ruleIndex": -1, "message": {"text": "nowhere"}}],
    }
    data = reduce(log(first, {"results": [{"ruleId": "R1", "kind": "pass"}]})).data
    assert data["ByLevel"] == {"note": 1, "warning": 1, "none": 1}
    assert data["Items"][:2] == [
        {"Path": "src/a b.c", "Line": 7, "Rule": "R1", "Message": "b before a in {0}"},
        {"Path": None, "Line": None, "Rule": None, "Message": "nowhere"},
    ]


@pytest.mark.parametrize(
    "document",
    [
        log(),
        {"version": "2.1.0", "runs": None},
        log({"results": []}, {"tool": {}}),
        log({"results": [], "invocations": [{"executionSuccessful": False}]}),
        log({"results": [], "invocations": [{"toolExecutionNotifications": [{"level": "error"}]}]}),
        log({"results": [], "externalPropertyFileReferences": {"results": [{"guid": "x"}]}}),
    ],
)
def test_an_analysis_that_did_not_finish_is_not_a_clean_one(reduce, document):
    result = reduce(document)
    assert result.data == {"ResultCount": None, "ByLevel": None, "Complete": False, "Items": []}
    assert "unknown" in result.summary


@pytest.mark.parametrize(
    "document",
    [[], "2.1.0", {"runs": []}, {"version": "2.0"}, {"version": "1.0.0", "runs": []}, log(1)],
)
def test_other_documents_are_unsupported(reduce, document):
    result = reduce(document)
    assert (result.outcome, result.data) == ("Unsupported", None)


def described(name, level, **more):
    message = {"m": {"text": f"{level} {{{{x}}}}"}}
    return {"id": name, "defaultConfiguration": {"level": level}, "messageStrings": message, **more}


def overriding(descriptor, level):
    override = {"descriptor": descriptor, "configuration": {"level": level}}
    return {"ruleConfigurationOverrides": [override]}


TOOL = {
    "driver": {"rules": [described("R1", "note"), described("R1", "error", guid="twin")]},
    "extensions": [
        {"name": "other"},
        {"name": "pack", "guid": "g", "rules": [described("R1", "none"), described("X", "error")]},
    ],
}


@pytest.mark.parametrize(
    ("result", "name", "level"),
    [
        ({"ruleId": "R1"}, "R1", "note"),
        ({"ruleId": "R1/md5"}, "R1/md5", "note"),
        ({"ruleId": "R1/md5", "ruleIndex": 1}, "R1/md5", "error"),
        ({"ruleIndex": -1, "rule": {"guid": "twin"}}, "R1", "error"),
        ({"rule": {"index": 1, "toolComponent": {"index": 1}}}, "X", "error"),
        ({"ruleIndex": 0, "rule": {"toolComponent": {"guid": "g"}}}, "R1", "none"),
        ({"rule": {"id": "R1", "toolComponent": {"name": "pack"}}}, "R1", "none"),
        ({"ruleId": "X"}, "X", "error"),
    ],
)
def test_a_result_finds_its_rule_as_the_specification_says(reduce, result, name, level):
    data = reduce(log({"tool": TOOL, "results": [{**result, "message": {"id": "m"}}]})).data
    assert data["ByLevel"] == {level: 1}
    assert (data["Items"][0]["Rule"], data["Items"][0]["Message"]) == (name, f"{level} {{x}}")


@pytest.mark.parametrize(
    ("invocations", "more", "level"),
    [
        ([overriding({"index": 0}, "error")], {}, "error"),
        ([overriding({"id": "R1"}, "error")], {"level": "warning"}, "warning"),
        ([overriding({"id": "R1"}, "error")], {"kind": "pass"}, "none"),
        ([overriding({"index": 0, "toolComponent": {"index": 1}}, "error")], {}, "note"),
        ([{}, overriding({"id": "R1"}, "error")], {"provenance": {"invocationIndex": 1}}, "error"),
        ([{}, overriding({"id": "R1"}, "error")], {}, "note"),
    ],
)
def test_an_invocation_overrides_the_level_of_a_rule(reduce, invocations, more, level):
    run = {"tool": TOOL, "invocations": invocations, "results": [{"ruleId": "R1", **more}]}
    assert reduce(log(run)).data["ByLevel"] == {level: 1}


def test_a_result_that_only_the_baseline_had_is_not_counted(reduce):
    results = [{"ruleId": state, "baselineState": state} for state in ("absent", "new")]
    data = reduce(log({"results": results})).data
    assert (data["ResultCount"], [item["Rule"] for item in data["Items"]]) == (1, ["new"])
