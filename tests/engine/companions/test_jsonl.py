import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import render, run
from tests.support import python

TEXT = st.lists(st.sampled_from('aé日 "\\\n\r\0\u2028')).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("jsonl") / "saved"

    def read(text, **options):
        path.write_bytes(text.encode())
        return run("jsonl", input=path, **options)

    return read


@settings(max_examples=30)
@given(st.lists(VALUES, max_size=8), st.sampled_from(["\n", "\r\n", "\n \n"]), st.booleans())
def test_values_come_back_however_the_file_was_saved(read, values, gap, has_bom):
    text = "\ufeff" * has_bom + gap.join(json.dumps(each, ensure_ascii=False) for each in values)
    assert read(text).data == {"RecordCount": len(values), "Complete": True, "Items": values}


def test_a_command_is_counted_past_the_preview_and_its_stderr_is_not():
    code = "import sys; print('[1]\\n' * 500, end=''); print('warning', file=sys.stderr)"
    result = run("jsonl", *python(code), max_items=2)
    assert result.data == {"RecordCount": 500, "Complete": True, "Items": [[1], [1]]}
    assert result.summary == "500 JSON records."


@pytest.mark.parametrize("broken", ['{"id": oops}', "{} {}", "[" * 5000, "1" * 5000])
@pytest.mark.parametrize("before", [1, 100])
def test_a_broken_line_is_quoted_and_the_good_ones_are_kept(read, broken, before):
    result = read('{"id": 1}\n' * before + broken + '\n{"id": 2}\n')
    assert (result.outcome, result.data["RecordCount"]) == ("Failed", None)
    assert result.data["Items"][0] == {"id": 1}
    message = json.loads(render(result, budget=1024))["Error"]["Message"]
    assert f"line {before + 1} " in message
    assert broken[:20] in message


@pytest.mark.parametrize("document", [{"a": 1}, [1, 2]])
def test_an_indented_document_is_named_as_the_cause(read, document):
    result = read(json.dumps(document, indent=2))
    assert result.data["RecordCount"] is None
    assert "indented document" in result.error["Message"]


def test_the_start_of_an_oversized_record_is_not_taken_for_a_value(read):
    result = read("1" * 2000 + "\n2\n", record_limit=1024)
    assert result.error["Code"] == "RecordLimit"
    assert result.data == {"RecordCount": None, "Complete": False, "Items": [2]}


def test_values_that_json_cannot_hold_still_make_an_envelope(read):
    document = json.loads(render(read(f'"\\ud800"\nNaN\n{2**70}\n')))
    assert document["Data"]["RecordCount"] == 3
    assert document["Data"]["Items"][1:] == ["NaN", str(2**70)]
