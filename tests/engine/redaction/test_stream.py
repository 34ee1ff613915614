import json
import tracemalloc

import pytest

from engine.redaction import stream
from engine.redaction.arguments import redacted_arguments
from engine.redaction.stream import StreamRedactor
from tests.engine.redaction.test_private_keys import key, leaks
from tests.engine.redaction.test_secrets import ORDINARY, SETTINGS, TOKENS, WORD


def through(data, size, known=()):
    redactor = StreamRedactor(known)
    pieces = [redactor.feed(data[start : start + size]) for start in range(0, len(data), size)]
    return b"".join([*pieces, redactor.finish()]), redactor.count


@pytest.mark.parametrize("size", [7, 65_536])
def test_a_stream_is_redacted_as_an_envelope_is_and_counts_the_lines_it_changed(size):
    # A line of JSON loses all that is under such a key, as data does: the word Bearer too.
    settings = [each for each in SETTINGS if "Proxy-Authorization" not in each[0]]
    lines = [*ORDINARY, *(setting.format(secret) for setting, secret in settings)]
    expected = [*ORDINARY, *(setting.format("[REDACTED]") for setting, _ in settings)]
    clean, count = through("\n".join(lines).encode() + b"\n\xff", size)
    assert clean.split(b"\n") == [*map(str.encode, expected), b"\xff"]
    assert count == len(settings)


def test_secrets_that_span_lines_are_followed_across_reads():
    lines = [*key(), "password: |", f"  {WORD}", "after"]
    clean, count = through("\n".join(lines).encode(), 5)
    assert not leaks(clean.decode())
    assert clean.endswith(b"-----\npassword: |\n  [REDACTED]\nafter")
    assert count == len(key()) - 1


def test_a_block_scalar_inside_a_string_of_json():
    clean, _ = through(json.dumps({"out": f"password: |\n  {WORD}\nuser: me"}).encode(), 99)
    assert json.loads(clean) == {"out": "password: |\n  [REDACTED]\nuser: me"}


@pytest.mark.parametrize("filler", range(0, 90, 7))
def test_no_secret_is_parted_where_a_very_long_line_is(monkeypatch, filler):
    monkeypatch.setattr(stream, "LONGEST_LINE", 4096)
    monkeypatch.setattr(stream, "_HELD_BACK", 1024)
    unit = "é" * filler + " password={} {} {} "
    line = unit.format(WORD, TOKENS[0], "known-välue") * 150
    clean, count = through(line.encode(), 333, ["known-välue"])
    assert (clean.decode(), count) == (unit.format(*["[REDACTED]"] * 3) * 150, 1)


@pytest.mark.parametrize("start", [b"", b"password="])
def test_a_line_that_never_ends_is_not_held(start):
    redactor, size = StreamRedactor(), 0
    tracemalloc.start()
    for data in [start, *[b"0123456789" * 6500] * 250]:
        size += len(redactor.feed(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * stream.LONGEST_LINE
    assert size + len(redactor.finish()) == (len("password=[REDACTED]") if start else 16_250_000)


@pytest.mark.parametrize(
    "words",
    [
        ["curl", "-u", "admin:{}", "https://example.invalid"],
        ["curl", "--user=admin:{}"],
        ["mysql", "-p{}", "db"],
        ["sshpass", "-p", "{}", "ssh", "host"],
    ],
)
def test_a_password_that_only_the_words_before_it_give_away(words):
    clean = redacted_arguments([word.format(f"{WORD} too") for word in words], ())
    assert list(clean) == [word.format("[REDACTED]") for word in words]
