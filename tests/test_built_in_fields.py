"""The manual's table of fields says what the built-ins' recorded envelopes show."""

import json
import re
from collections import defaultdict

import pytest

from engine.authoring.names import built_in_names
from tests.support import ROOT, envelope

COMPLETENESS = {"Complete", "AnswerComplete"}  # stated once, above the table
WARNINGS = {"WarningCount", "Warnings"}  # of a test runner: likewise
FOREIGN_ITEMS = {"jc", "jsonl"}  # the keys of their items are the command's
HEADER = "| Built-in | Field | Unit and scope | Null when |\n| --- | --- | --- | --- |\n"
SARIF_LOGS = [{"results": [{"ruleId": "R1"}]}, {"results": None}]


@pytest.fixture(scope="module")
def table():
    """For each built-in and field: the keys of its items, and when it is null."""
    page = (ROOT / "docs/built-ins.md").read_text(encoding="utf-8")
    fields = defaultdict(dict)
    for section in page.split("\n## "):
        above, _, table = section.partition(HEADER)
        for line in table.partition("\n\n")[0].splitlines():
            built_in, names, _, null_when = (cell.strip() for cell in line.split("|")[1:-1])
            if built_in == "All above":
                built_ins = re.findall(r"^\| `([\w-]+)`", above, re.MULTILINE)
            elif built_in:
                built_ins = [built_in.strip("`")]
            for field, keys in re.findall(r"`(\w+)(?:\{(.*?)\})?`", names):
                for name in built_ins:
                    fields[name][field] = set(re.findall(r"\w+", keys)), null_when
    return fields


def recorded_data(name):
    if name == "sarif":  # a transform has no fixtures
        logs = (json.dumps({"version": "2.1.0", "runs": [run]}) for run in SARIF_LOGS)
        envelopes = [envelope("transform", name, input=log.encode()) for log in logs]
    else:
        files = (ROOT / "fixtures" / name).glob("*/expected.quiet.*.json")
        envelopes = [json.loads(file.read_bytes()) for file in files]
    return [each["Data"] for each in envelopes if each["Data"]]


def item_keys(value):
    items = value if isinstance(value, list) else []
    return {key for item in items if isinstance(item, dict) for key in item}


def test_the_table_has_every_built_in(table):
    assert sorted(table) == sorted(built_in_names())


@pytest.mark.parametrize("name", built_in_names())
def test_the_table_names_each_field_and_when_it_is_null(name, table):
    found = defaultdict(set)
    for data in recorded_data(name):
        (is_complete,) = (data.pop(field) for field in COMPLETENESS & set(data))
        if "Verdict" in data:
            data = {field: value for field, value in data.items() if field not in WARNINGS}
        assert set(data) == set(table[name])
        for field, value in data.items():
            found[field] |= set() if name in FOREIGN_ITEMS else item_keys(value)
            _, null_when = table[name][field]
            if null_when == "never" or (null_when == "incomplete" and is_complete):
                assert value is not None, field
            if null_when.startswith("incomplete") and not is_complete:
                assert value is None, field
    assert found == {field: keys for field, (keys, _) in table[name].items()}
