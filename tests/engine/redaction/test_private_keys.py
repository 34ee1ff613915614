import base64
import json
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import render, run
from engine.redaction.stream import StreamMask

BODY = base64.b64encode(random.Random(1).randbytes(1204)).decode()


def key(kind="RSA ", width=64, headers=()):
    marker = f"{kind}PRIVATE" + " KEY"
    body = textwrap.wrap(BODY, width)
    return [f"-----BEGIN {marker}-----", *headers, *body, f"-----END {marker}-----"]


def leaks(text):
    return any(BODY[start : start + 8] in text for start in range(len(BODY) - 7))


ENCRYPTED = ("Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00", "")


@pytest.mark.parametrize(
    "lines",
    [key(), key(""), key("OPENSSH ", 70), key(headers=ENCRYPTED)],
    ids=["rsa", "pkcs8", "openssh", "encrypted"],
)
@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "{}\r",
        "+{}",
        "id.pem:12:{}",
        '  "{}\\n"',
        "\x1b[32m{}",
        '"{}\\n" +',
        '{{"log":"{}\\n","n":1}}',
    ],
)
def test_only_the_body_goes(lines, around):
    text = "\n".join([*map(around.format, lines), "after"])
    masked = StreamMask().text(text).split("\n")
    assert not leaks("".join(masked))
    assert len(masked) == len(lines) + 1
    assert masked[-3] == around.replace("\x1b[32m", "").format("[REDACTED]")
    assert masked[-1] == "after"


@pytest.mark.parametrize("headers", [(), ENCRYPTED], ids=["plain", "encrypted"])
def test_a_key_in_one_line_of_json_goes_and_the_json_stays_valid(headers):
    once = json.dumps({"pem": "\n".join(key(headers=headers)), "id": 7})
    for text, decode in ((once, str), (json.dumps(once), json.loads)):
        masked = StreamMask().text(text)
        assert not leaks(masked)
        assert json.loads(decode(masked))["id"] == 7


def test_a_key_that_is_cut_off_by_the_start_of_another_goes_too():
    assert not leaks(StreamMask().text("\n".join(key()[:3]) + "\n".join(key())))


def test_a_header_alone_does_not_swallow_what_follows():
    lines = [f'HEADER = "{key()[0]}"', "def load(path):", "    return 1", "a" * 40 + " Subject"]
    text = "\n".join([*lines, "", "", BODY[:64]])
    assert StreamMask().text(text) == text


def test_a_certificate_is_no_secret():
    text = "\n".join(key()).replace("RSA PRIVATE KEY", "CERTIFICATE")
    assert StreamMask().text(text) == text


@given(st.sets(st.integers(0, 32)))
def test_batching_changes_nothing(breaks):
    lines = [f"{line}\n".encode() for line in ["before", *key(headers=ENCRYPTED), "after"]]
    edges = [0, *sorted(breaks), len(lines)]
    mask = StreamMask()
    batches = [b"".join(lines[edges[n] : edges[n + 1]]) for n in range(len(edges) - 1)]
    assert b"".join(map(mask.data, batches)) == StreamMask().data(b"".join(lines))


def test_a_preview_that_starts_in_the_middle_of_a_key_shows_none_of_it():
    text = render(run("lines", "printf", "%s\\n", *key(), max_items=3)).decode()
    document = json.loads(text)
    assert not leaks(text)
    assert document["Data"]["Tail"][:2] == ["[REDACTED]"] * 2
    assert document["Data"]["Lines"] == len(key())
    assert "SensitiveData" in document["Truncation"]["Reasons"]


def test_the_last_line_goes_when_a_longer_prefix_pushes_it_aside():
    *lines, last, end = key()
    text = "\n".join([*(f"web: {line}" for line in lines), f"web: 12: {last}", end])
    assert last not in StreamMask().text(text)


@pytest.mark.needs("rg")
@pytest.mark.parametrize("name", ["PemKeyLoader{}.java", "PemKeyLoader{}"])
def test_long_paths_after_a_header_are_no_key(tmp_path, name):
    folder = tmp_path / "src/main/java/com/example/payments/security/certificates"
    folder.mkdir(parents=True)
    files = [folder / name.format(letter) for letter in "ABC"]
    for file in files:
        file.write_text(f'String HEADER = "{key()[0]}";\n')
    result = run("rg-search", "--sort=path", "BEGIN RSA", "src", cwd=tmp_path)
    document = json.loads(render(result))
    paths = [item["Path"] for item in document["Data"]["Items"]]
    assert paths == [str(file.relative_to(tmp_path)) for file in files]
    assert "SensitiveData" not in str(document)


def test_a_mask_that_covers_a_name_takes_its_secret_too():
    text = "\n".join([*key()[:3], "password=hun-" + "ter2-xyz"])
    assert "ter2" not in StreamMask().text(text)
