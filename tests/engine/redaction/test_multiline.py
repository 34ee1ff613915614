import json

import pytest

from engine import Result, render, run
from engine.redaction.stream import StreamRedactor

YAML = ["- name: DB_HOST", "  value: db", "- name: DB_PASSWORD", "  value: {}", "- name: PORT"]
JSON = ['  "name": "API_TOKEN",', '  "value": "{}"', '  "name": "MODE",', '  "value": "fast"']
ASIDE = ["- name: DB_PASSWORD # rotated", "  # see the wiki", "  value: {}"]
BLOCK = ["- name: DB_PASSWORD", "  value: |", "    {}", "- name: MODE", "  value: |", "    fast"]
TYPED = ['"Name": "/app/db/password",', '"Type": "SecureString",', '"Value": "{}",']
KEYED = ['"ParameterKey": "DbPassword",', '"ParameterValue": "{}"']
TERRAFORM = ['"dsn": {{', '  "sensitive": true,', '  "type": "string",', '  "value": "{}"', "}},"]
TERRAFORM += ['"zone": {{', '  "sensitive": false,', '  "value": "north"', "}}"]
NESTED = ['"a": {{', '  "sensitive": true, ', '  "value": [', '    "{}"', "  ]", "}}", '"b": "c"']
UNDER = ['"db_password": {{', '  "type": "string", ', '  "value": "{}"', "}},", '"value": "b"']
PLIST = ["<key>Password</key>", "<string>{}</string>", "<key>User</key>", "<string>me</string>"]
DUMP = ['  ["password"]=>', '  string(9) "{}"', '  ["user"]=>', '  string(2) "me"']
BELOW = ["password:", '  "{}"', "user:", "  me"]
DOCUMENTS = [YAML, JSON, ASIDE, BLOCK, TYPED, KEYED, TERRAFORM, NESTED, UNDER, PLIST, DUMP, BELOW]


def streamed(text, size):
    redactor, data = StreamRedactor(), text.encode()
    reads = (data[at : at + size] for at in range(0, len(data), size))
    return (b"".join(map(redactor.feed, reads)) + redactor.finish()).decode()


@pytest.mark.parametrize("around", ["{}", "{}\r", "+    {}", "k8s/app.yaml:{n}:  {}"], ids=ascii)
@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda each: each[1])
def test_a_value_goes_if_the_line_above_names_a_secret(document, around):
    def lines(value):
        return [around.format(line.format(value), n=n) for n, line in enumerate(document, 12)]

    given, hidden = lines("two " + "words"), lines("[REDACTED]")
    assert json.loads(render(Result(data=given)))["Data"] == hidden
    for size in (1, 4096):
        assert streamed("\n".join(given), size) == "\n".join(hidden)


@pytest.mark.parametrize(
    "text",
    [
        "- value: {}\n  name: DB_PASSWORD\n- value: fast\n  name: MODE\n- value: last\n",
        '{{\n  "value": "{}",\n  "name": "API_TOKEN"\n}}',
        "passwords:\n- {}\nusers:\n- ann2000bob",
        "api_keys:\n  - {}\n  - none",
        "password:\n  {}\nuser: me",
        "^1a2b3c4 (Ann 2025-01-02 1) password: |\n^1a2b3c4 (Ann 2025-01-02 2)   {}",
    ],
)
def test_a_value_above_its_name_or_in_a_list_below_it(text):
    given, hidden = text.format("hunter" + "2hunter"), text.format("[REDACTED]")
    assert [streamed(given, size) for size in (1, 4096)] == [hidden] * 2
    assert run("lines", "printf", "%s", given).data["Items"] == hidden.splitlines()


def test_a_name_may_follow_the_frames_of_a_progress_bar():
    text = "10%\r99%\r- name: API_TOKEN\n  value: {}\n"
    assert streamed(text.format("letmein"), 4096) == text.format("[REDACTED]")


def test_a_diff_shows_neither_the_old_value_nor_the_new():
    diff = "   - name: DB_PASSWORD\n-    value: {}\n+    value: {}\n   - name: A\n     value: b\n"
    for size in (1, 4096):
        assert streamed(diff.format("old", "new"), size) == diff.format(*["[REDACTED]"] * 2)


def test_a_line_of_json_may_name_the_value_after_it():
    line = '{"env": [{"value": "%s", "type": 1, "name": "DB_PASSWORD"}, {"value": "b"}]}\n'
    assert streamed(line % "letmein", 4096) == line % "[REDACTED]"


def test_a_doubtful_name_beside_a_value_does_not_outrank_a_secrets_key_above_it():
    line = '{"credentials": [{"value": "letmein", "name": "tls.key"}]}\n'
    assert "letmein" not in streamed(line, 4096)


@pytest.mark.parametrize(
    "text",
    [
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-secret\n  key: pw",
        "- name: DB_PASSWORD\n  value: $(FROM_ABOVE)",
        "- name: DB_PASSWORD\n- name: MODE\n  value: fast",
        "- name: TOKEN_FILE\n  value: /run/token",
        "hostname: secret\nvalue: 12",
        "- name: MODE\n  value: fast\n- name: DB_PASSWORD",
        "password:\n  type: string\n  description: The one to log in with",
        "- value: # none\n  name: DB_PASSWORD",
        "secrets:\n  - db_password",
        "password: [\n  'required',\n  Validators.min,\n]",
        '"jsonwebtoken": {\n  "integrity": "sha512-a1B2c3D4e5F6g7H8i9J0=="\n}',
    ],
)
def test_other_values_stay(text):
    assert streamed(text, 4096) == text
