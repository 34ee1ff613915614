"""Field limits, and what is done to every string before anything is cut."""

import pytest

from engine import Result
from tests.engine.envelope.envelopes import (
    FORMATS,
    LARGEST,
    preview,
    read,
    reasons,
    step,
    task_result,
)
from tests.engine.envelope.strategies import nested

TOKEN = "ghp" + "_" + "a1B2" * 9


def shown(value, format="quiet"):
    document = read(Result(data={"V": value}), format, LARGEST[format])
    return document.get("Data", document.get("data"))["V"], reasons(document)


@pytest.mark.parametrize(("format", "most"), [("quiet", 2048), ("pump", 512), ("agentout", 2048)])
def test_strings_and_keys_are_limited_in_characters(format, most):
    assert shown("日" * most, format) == ("日" * most, [])
    assert shown("日" * (most + 1), format) == ("日" * (most - 1) + "…", ["FieldLimit"])
    assert shown({"k" * (most + 1): 1}, format) == ({"k" * (most - 1) + "…": 1}, ["FieldLimit"])


@pytest.mark.parametrize(("format", "most"), [("quiet", 160), ("pump", 512)])
def test_the_summary_has_its_own_limit(format, most):
    assert reasons(read(Result("s" * most), format)) == []
    document = read(Result("s" * (most + 1)), format)
    assert (document["Summary"], reasons(document)) == ("s" * (most - 1) + "…", ["FieldLimit"])


def test_a_long_summary_still_says_that_the_exit_code_is_unknown():
    summary = read(Result("s" * 200 + " (exit code unknown)"))["Summary"]
    assert summary.endswith("s… (exit code unknown)")


@pytest.mark.parametrize("format", FORMATS)
def test_lists_and_objects_are_limited(format):
    assert shown([0] * 1000, format) == ([0] * 1000, [])
    assert shown([0] * 1000 + [1], format) == ([0] * 1000, ["FieldLimit"])
    most = {str(number): 0 for number in range(128)}
    assert shown(most, format) == (most, [])
    assert shown({**most, "more": 1}, format) == (most, ["FieldLimit"])


@pytest.mark.parametrize(("format", "most"), [("quiet", 16), ("pump", 12), ("agentout", 16)])
def test_depth_is_limited(format, most):
    inside = most - 1  # the data's own object is the first level
    assert shown(nested(0, inside), format) == (nested(0, inside), [])
    assert shown(nested(0, inside + 1), format) == (nested("[too deep]", inside), ["FieldLimit"])


def test_a_preview_over_the_list_limit_still_keeps_its_own_end():
    examples = preview(range(1200), 1200, "last")
    assert shown(examples) == (list(range(200, 1200)), ["FieldLimit"])


def test_the_keys_that_readers_rely_on_outlast_the_key_limit():
    crowd = {str(number): 0 for number in range(200)}
    result = Result(data={**crowd, "Items": [1]}, execution={**crowd, "ExitCode": 7})
    assert read(result, "pump")["Data"]["Items"] == [1]
    assert read(result)["Execution"]["ExitCode"] == 7


def test_names_are_cut_to_64_bytes():
    name, short = "é" * 40, "é" * 30 + "…"
    result = Result(outcome="Failed", command=name, error={"Code": name}, reasons=[name])
    document = read(result, "agentout", namespace=name)
    assert document["schema"] == f"{short}.{short}/v1"
    assert document["command"] == document["error"]["code"] == short
    assert reasons(document) == ["FieldLimit", short]


def test_a_code_that_grows_past_64_bytes_in_snake_case_gives_a_reason():
    document = read(Result(outcome="Failed", error={"Code": "Ab" * 30}), "agentout")
    assert (document["error"]["code"][-1], reasons(document)) == ("…", ["FieldLimit"])


def test_each_reason_is_given_once():
    result = Result(data=["x" * 3000] * 2, reasons=["Mine", "FieldLimit", "\x1b[1mMine"])
    assert reasons(read(result, budget=8192)) == ["FieldLimit", "Mine"]


def test_bytes_that_are_not_utf_8_are_written_as_escapes():
    assert shown("caf\udce9") == shown(b"caf\xe9") == ("caf\\xe9", ["UnsupportedEncoding"])
    assert shown({"\ud800": 1}) == ({"\\ud800": 1}, ["UnsupportedEncoding"])


def test_escape_sequences_go_without_a_reason_and_before_the_cut():
    assert shown({"\x1b[1mA": "\x1b[31mx" * 2048}) == ({"A": "x" * 2048}, [])


@pytest.mark.parametrize("format", FORMATS)
def test_every_string_is_sanitized(format):
    text = f"{TOKEN[:9]}\x1b[0m{TOKEN[9:]}"
    error = {"Code": text, "Message": text, text: [text]}
    local = Result(text, "Failed", {text: [text]}, text, {text: text}, error, [text])
    for result in (local, task_result([step(text, "Failed", [text], text)])):
        document = read(result, format, namespace=text)
        assert "a1b2" not in str(document).lower()
        assert "SensitiveData" in reasons(document)


def test_a_secret_is_redacted_before_a_field_limit_can_split_it():
    assert shown("x " * 1017 + TOKEN) == ("x " * 1017 + "[REDACTED]", ["SensitiveData"])


@pytest.mark.parametrize(
    "key", ["db_password", "accessToken", "api-key", "API Key", "Authorization", "pass\x1b[mword"]
)
def test_strings_under_a_secrets_name_are_redacted(key):
    value, why = shown({key: "two words", "in": {key: ["a", {"Old": "b", "Age": 3}]}})
    assert list(value.values()) == [
        "[REDACTED]",
        {next(iter(value)): ["[REDACTED]", {"Old": "[REDACTED]", "Age": 3}]},
    ]
    assert why == ["SensitiveData"]


def test_ordinary_keys_are_left_alone():
    value = {"Environment": "prod", "TokenCount": "12", "Author": "A", "Key": "k", "token": None}
    assert shown(value) == (value, [])


@pytest.mark.parametrize(
    "keys",
    [
        (TOKEN, TOKEN + "x", "[REDACTED]"),
        (1, "1", "1 #3"),
        ("\x1b[1ma", "a", "\x1b[2ma"),
        ("k" * 3000, "k" * 3001, "k" * 3002),
    ],
    ids=["redacted", "converted", "stripped", "cut"],
)
def test_keys_that_come_out_alike_stay_apart(keys):
    value, _ = shown({key: number for number, key in enumerate(keys)})
    assert list(value.values()) == [0, 1, 2]


def test_a_private_key_is_followed_from_item_to_item_and_keys_are_no_part_of_it():
    lines = ["-----BEGIN PRIVATE" + " KEY-----", "Q" * 64, "R" * 64, "Sw=="]
    value, _ = shown([{"Text": line} for line in lines])
    assert value[1:] == [{"Text": "[REDACTED]"}] * 3


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (float("nan"), "NaN"),
        (float("-inf"), "-Infinity"),
        (2**64 - 1, 2**64 - 1),
        (2**64, "18446744073709551616"),
        (object(), "[object object]"),
        ({None: 1, 2.5: 2, (1, 2): 3}, {"null": 1, "2.5": 2, "[1, 2]": 3}),
    ],
    ids=type,
)
def test_what_json_cannot_hold_becomes_a_string(value, written):
    assert shown(value) == (written, [])


def test_an_integer_too_long_to_write_becomes_a_marker():
    assert shown(2**20_000) == ("[integer of 20,001 bits]", ["FieldLimit"])


def test_a_foreign_value_put_into_a_result_afterwards_is_still_written():
    result = Result(data={})
    result.data["Seen"] = {2, 1}
    assert read(result)["Data"] == {"Seen": [1, 2]}


def test_a_preview_outside_the_data_loses_nothing_silently():
    assert reasons(read(Result(execution={"Hosts": preview("abc", 1)}))) == ["ItemLimit"]
