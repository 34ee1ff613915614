"""What must go and what must stay. Each secret is put together here, so none stands whole."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Result, render, run
from engine.redaction.secrets import Redactor, environment_secrets
from tests.support import python

RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
WORD = "hunter" + "2hunter"

TOKENS = [
    *(f"gh{kind}_{RANDOM}" for kind in "pousr"),
    f"github_pat_11{RANDOM}_{RANDOM}",
    f"glpat-{RANDOM[:20]}",
    f"glpat-{RANDOM}.01.1a2b3c4d5",
    *(f"xox{kind}-1234-5678-{RANDOM}" for kind in "bpa"),
    f"xapp-1-{RANDOM}",
    *(prefix + RANDOM[:16].upper() for prefix in ("AKIA", "ASIA")),
    f"sk-{RANDOM}",
    f"sk-proj-{RANDOM}_-x",
    "sk-" + "abcdefghijklmnopqrstuvwx",
    f"sk_live_{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}-_",
    *(prefix + RANDOM for prefix in ("AIza", "npm_", "hf_", "pypi-AgE")),
]
# Each with {} where the secret stands.
SETTINGS = [
    ("Authorization: Bearer {}", WORD),
    ("curl -H 'authorization: basic {}' host", "dTpw"),
    ('{{"Proxy-Authorization": "Bearer {}"}}', WORD),
    ("map[Authorization:[Bearer {} more", WORD),
    ("('Authorization', 'Bearer {}')", WORD),
    ("headers['Authorization'] = 'Bearer {}'", WORD),
    ("DB_PASSWORD_PROD={}", WORD),
    ("PASSWORD2={}", WORD),
    ("sent Bearer {} twice", RANDOM),
    ("sent Basic {} twice", "dXNlcjpw" + "YXNzd29yZA=="),
    ("https://user:{}@example.invalid/a@b", WORD),
    ("postgresql+psycopg://app:{}@db:5432/x", "p@ss:w0rd"),
    ("redis://:{}@cache", "1234"),
    ("amqp://app:{}@queue", "with/slash"),
    ("amqp://app:{}@queue", "slash/and@sign"),
    ("ftp://app:{}@files", "12#34"),
    ("https://hooks.slack.com/services/{}", f"T000/B000/{RANDOM}"),
    ("mysql --password={} db", WORD),
    ("mysql --password {} db", WORD),
    ("tool --db-password='{}' db", "two words"),
    ("AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/+x"),
    ("aws_secret_access_key = {}", RANDOM),
    ('export DB_PASS="{}"', "two words"),
    ("PGPASSWORD={} psql", "x"),
    ("POSTGRES_PASSWORD={}", "password"),
    ("password={}", "!@#$%^*"),
    ("password={}", "Xk(9f2"),
    ("password={}", "$uperSecret1"),
    ("Server=db;Password={}", "mypassword;"),
    ("Server=db;Pwd={}", WORD),
    ("GET /x?access_token={}&page=2", WORD),
    ("//registry.example.invalid/:_authToken={}", WORD),
    ('{{"password": "{}", "user": "a"}}', "two words"),
    ('{{"password":"{}"}}', r"with \" quote"),
    (r'"{{\"password\": \"{}\"}}"', "two words"),
    ("{{'api_key': '{}'}}", "two words"),
    ("  password: {}", WORD),
    ("X-Api-Key: {}", WORD),
    ("reading secret: password: {}", WORD),
    (":password => '{}'", WORD),
    ('password = b"{}"', WORD),
    ('password: str = "{}"', WORD),
    ('config["password"] = "{}"', WORD),
    ("<password>{}</password>", WORD),
]
ORDINARY = [
    "Add basic tests",
    "Basic authentication",
    "the bearer of news",
    "token: }",
    "Unexpected token: ';'",
    "error: token: unexpected EOF",
    "test_auth.py::test_password: failed",
    "Missing --password option",
    "TOKEN_EXPIRY_MS=86400000 PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=8",
    "authorization, token refresh and logout",
    "TokenCount: 12",
    "Environment: production",
    "3f786850e387550fdab836ed7e6dc881de23001b",
    "123e4567-e89b-12d3-a456-426614174000",
    "task-0123456789abcdef",
    "risk-assessment-and-mitigation sk-learn-based-model-for-text",
    "http://localhost:8080/@scope/name",
    "ssh://git@example.invalid:22/a.git",
    "git@example.invalid:a/b.git",
    "cat: /etc/passwd: Permission denied",
    "src/token.py:12:import tokenize",
    "5 passed, tests/test_password.py::test_reset PASSED",
    "PWD=/srv/app max_tokens=4096",
    "usage: login --password <value> [--token=<value>]",
    "def login(user, password: str, token=None, api_key: Optional[str] = None):",
    "connect(password=password, token=self.token, access_token=access_token)",
    'secret = os.environ["APP_SECRET"]',
    'call(token=read("file"))',
    "token = next_token",
    "if token == expected or password != other:",
    'getpass("Password: ")',
    'password = ""',
    "PASSWORD=$DB_PASSWORD token: ${{ secrets.TOKEN }}",
    'log("token=%s password=******")',
    'f"password={password}"',
]


def clean(text, known=()):
    return Redactor(known).clean(text)


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
def test_a_token_is_known_by_its_shape(token):
    for setting in ("{}", "using {} now", '"{}",', r"line\n{}"):
        assert clean(setting.format(token)) == setting.format("[REDACTED]")


@pytest.mark.parametrize(("setting", "secret"), SETTINGS, ids=[each for each, _ in SETTINGS])
def test_a_secret_is_known_by_what_surrounds_it(setting, secret):
    assert clean(setting.format(secret)) == setting.format("[REDACTED]")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert clean(text) == text


def test_secrets_are_counted_once():
    redactor = Redactor()
    redactor.clean(redactor.clean(f"token={TOKENS[0]} and password={WORD}"))
    assert redactor.count == 2


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "PGPASSWORD", "db_pass", "STRIPE_KEY", "OPENAI_API_KEY_2", "SECRET_KEY_BASE"],
)
def test_a_variables_name_marks_its_value_of_8_characters_or_more(name):
    assert environment_secrets({name: "12345678"}) == {"12345678"}
    assert environment_secrets({name: "1234567"}) == set()


@pytest.mark.parametrize(
    "name", ["PATH", "PWD", "OLDPWD", "SSH_AUTH_SOCK", "TOKEN_FILE", "MAX_TOKENS", "GIT_ASKPASS"]
)
def test_other_variables_are_no_secret(name):
    assert environment_secrets({name: "/some/long/value"}) == set()


def test_the_environments_secrets_are_redacted_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("OURS_TOKEN", "first line\r\n  second line\n")
    assert b'"Data":"x[REDACTED]x"' in render(Result(data="xsecond linex"))
    result = run("lines", "echo", "first line, plain words", env={"ITS_SECRET": "plain words"})
    assert json.loads(render(result))["Data"]["Items"] == ["[REDACTED], [REDACTED]"]


def test_a_known_secret_that_holds_another_goes_whole():
    assert clean("abcdefgh-and-more", ["abcdefgh", "abcdefgh-and-more"]) == "[REDACTED]"


def test_a_secret_split_between_two_reads_is_redacted():
    script = f"""
        import os, sys
        for byte in {TOKENS[0]!r}:
            os.write(1, byte.encode()), os.write(2, byte.encode()), os.sched_yield()
        sys.exit(1)
    """
    document = json.loads(render(run("lines", *python(script))))
    assert document["Data"]["Items"] == ["[REDACTED]"] * 2
    assert document["Error"]["Stderr"] == "[REDACTED]"


pieces = st.sampled_from(
    [
        *("password", "token", "Authorization", "Bearer ", "--", "://", "@", "=", ": ", '"', "'"),
        *("\\", " ", ",", ")", "\n", "\0", "\x1b[0m", "\x1b", "[REDACTED]", "é", WORD, TOKENS[0]),
    ]
)
texts = st.lists(pieces, max_size=14).map("".join)


@given(texts)
def test_redacting_twice_changes_nothing_more(text):
    assert clean(clean(text)) == clean(text)


@given(texts)
def test_a_text_is_redacted_as_its_lines_would_be(text):
    assert clean(text) == "\n".join(map(clean, text.split("\n")))
    assert TOKENS[0] not in clean(text)
