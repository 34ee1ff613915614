import json

import pytest

from engine import Result, render
from engine.redaction.stream import StreamRedactor

YAML = ["- name: DB_HOST", "  value: db", "- name: DB_PASSWORD", "  value: {}", "- name: PORT"]
JSON = ['  "name": "API_TOKEN",', '  "value": "{}"', '  "name": "MODE",', '  "value": "fast"']


def streamed(text, size):
    redactor, data = StreamRedactor(), text.encode()
    reads = (data[at : at + size] for at in range(0, len(data), size))
    return (b"".join(map(redactor.feed, reads)) + redactor.finish()).decode()


@pytest.mark.parametrize("around", ["{}", "{}\r", "+    {}", "k8s/app.yaml:12:  {}"], ids=ascii)
@pytest.mark.parametrize("document", [YAML, JSON], ids=["yaml", "json"])
def test_a_value_goes_if_the_line_above_names_a_secret(document, around):
    def lines(value):
        return [around.format(line.format(value)) for line in document]

    given, hidden = lines("two " + "words"), lines("[REDACTED]")
    assert json.loads(render(Result(data=given)))["Data"] == hidden
    for size in (1, 4096):
        assert streamed("\n".join(given), size) == "\n".join(hidden)


@pytest.mark.parametrize(
    "text",
    [
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-secret\n  key: pw",
        "- name: DB_PASSWORD\n  value: $(FROM_ABOVE)",
        "- name: DB_PASSWORD\n- name: MODE\n  value: fast",
        "- name: TOKEN_FILE\n  value: /run/token",
        "hostname: secret\nvalue: 12",
    ],
)
def test_other_values_stay(text):
    assert streamed(text, 4096) == text
