import pytest

from engine.redaction import known
from engine.redaction.arguments import argument_secrets
from engine.redaction.known import KnownSecrets
from engine.redaction.stream import StreamRedactor, redacted_word

WORD = "hunter" + "2hunter"


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("postgres", "src/postgres/conn.go: undefined: postgresql.Open"),
        ("postgres", 'password authentication failed for user "postgres"'),
        ("postgres", "postgres: starting as postgres"),
        ("password", "test_password_reset.py: wrong password"),
        ("production", "deploying to production"),
        ("test_password", "tests/test_password.py::test_password_reset"),
        ("123456", "91234567 0.123456 123456.7"),
    ],
)
def test_a_known_word_stays_where_it_is_not_the_secret(secret, text):
    assert redacted_word(text, [secret]) == text


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        *(("postgres", text) for text in ("{}", "a\n  {}\r\n", "+ echo {}", "the password is {}.")),
        ("123456", "ann,{},91234567"),
        ("open-sesame", "said {} twice"),
        (WORD, "x{}x"),
    ],
)
def test_a_known_secret_goes_where_it_stands_as_one(secret, text):
    assert redacted_word(text.format(secret), [secret]) == text.format("[REDACTED]")


@pytest.mark.parametrize("earlier", [0, 40])
def test_a_secret_that_one_stream_names_goes_from_both_from_then_on(earlier):
    secrets = KnownSecrets()
    out, err = StreamRedactor(secrets), StreamRedactor(secrets)
    err.feed(b"".join(b"password=another%dvalue\n" % number for number in range(earlier)))
    text = "before {0}\n+ STRIPE_KEY={1}\n+ charge {1}\n"
    assert err.feed(text.format(WORD, WORD).encode()).decode() == text.format(WORD, "[REDACTED]")
    assert out.feed(f"got ({WORD})\n".encode()) == b"got ([REDACTED])\n"


def test_only_so_many_are_remembered(monkeypatch):
    monkeypatch.setattr(known, "MOST_LEARNED", 1)
    clean = redacted_word(f"token={WORD}\ntoken=second2value\n{WORD} second2value", ())
    assert clean == "token=[REDACTED]\ntoken=[REDACTED]\n[REDACTED] second2value"


@pytest.mark.parametrize(
    "words",
    [
        ["env", f"DB_PASSWORD={WORD}", "sh", "-c", "echo $DB_PASSWORD"],
        ["sh", "-c", f"DB_PASSWORD={WORD} ./run"],
        ["tool", "--token", WORD, "next"],
        ["mysql", f"-p{WORD}"],
    ],
)
def test_the_arguments_give_their_secrets_away(words):
    assert min(argument_secrets(words), key=len) == WORD
