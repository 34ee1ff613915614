import base64
import hashlib
import json
from itertools import pairwise

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from engine import render
from engine.execution.events import STDERR, Ending, How
from engine.fixtures.check import check_fixture
from engine.fixtures.saving import save_fixture
from engine.recording.redact import redacted
from tests.engine.made_runs import (
    QUIET,
    TOKEN,
    bytes_of,
    err,
    files_in,
    out,
    recorded,
    run_of,
)
from tests.engine.redaction.test_secrets import SETTINGS
from tests.support import write_companion

WORD = "hun" + "ter2-" + "xyz"
BODY = base64.b64encode(hashlib.sha384(b"not a key").digest()).decode()
KIND = "PRIVATE" + " KEY"
LEAKS = {
    f"using {TOKEN} now": "using [REDACTED] now",
    f"é https://me:{WORD}@example.invalid/": "é https://me:[REDACTED]@example.invalid/",
    f'{{"password": "two {WORD}"}}': '{"password": "[REDACTED]"}',
    f"Authorization: Bearer {WORD}\r": "Authorization: Bearer [REDACTED]\r",
    f"a\0{TOKEN}\0b": "a\0[REDACTED]\0b",
    f"{TOKEN[:9]}\x1b[1m{TOKEN[9:]}": "[REDACTED]",
    f'{{"db_password": ["{WORD}", {{"v": "x"}}], "n": ["stays"]}}': (
        '{"db_password": ["[REDACTED]", {"v": "[REDACTED]"}], "n": ["stays"]}'
    ),
    f'{{"Authorization":["Bearer {WORD}"]}}': '{"Authorization":["[REDACTED]"]}',
    f'["pg:\\/\\/u:{WORD}@h", "caf\\u00e9"]': '["pg:\\/\\/u:[REDACTED]@h", "caf\\u00e9"]',
    f'["\\u001b[1mpassword\\u001b[0m={WORD}"]': ('["\\u001b[1mpassword\\u001b[0m=[REDACTED]"]'),
    '["from-the-\\u0065nvironment"]': '["[REDACTED]"]',
    f'{{"m":"token={WORD}\\\\","n":2}}': '{"m":"token=[REDACTED]","n":2}',
    f"""{{"m":"password='{WORD}","n":"it's"}}""": """{"m":"password='[REDACTED]","n":"it's"}""",
    f'["Authorization", "Bearer {WORD}"]': '["Authorization", "Bearer [REDACTED]"]',
    "it is from-the-environment": "it is [REDACTED]",
    f"-----BEGIN {KIND}-----\n{BODY}\n{BODY[:8]}\n-----END {KIND}-----": (
        f"-----BEGIN {KIND}-----\n[REDACTED]\n[REDACTED]\n-----END {KIND}-----"
    ),
    "\x1b[31mthe bearer of news\x1b[0m": "\x1b[31mthe bearer of news\x1b[0m",
}


@given(st.lists(st.sampled_from(list(LEAKS)), min_size=1), st.sampled_from(["", "\n"]), st.data())
def test_secrets_go_and_all_else_stays_wherever_the_reads_end(lines, last, data):
    raw = ("\n".join(lines) + last).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(raw)))))
    pieces = [raw[start:end] for start, end in pairwise([0, *cuts, len(raw)])]
    run = run_of("lines", *(make(piece) for piece in pieces for make in (out, err)))
    (clean,) = redacted(run._replace(secrets=frozenset({"from-the-environment"}))).run.recordings
    expected = ("\n".join(LEAKS[line] for line in lines) + last).encode()
    assert (bytes_of(clean), bytes_of(clean, STDERR)) == (expected, expected)


def test_a_run_with_no_secret_is_untouched():
    run = run_of("lines", b"caf\xe9", err(b"TokenCount: 12\n"), args=("a", "--k=token", "b"))
    redaction = redacted(run)
    assert (redaction.run, redaction.sentence) == (run, "Nothing was redacted.")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_secrets_in_another_encoding_and_on_a_stderr_that_ignores_it(encoding):
    events = f"é {TOKEN}\n".encode(encoding), err(f"{TOKEN}\n".encode())
    (clean,) = redacted(run_of("lines", *events, encoding=encoding)).run.recordings
    assert bytes_of(clean).decode(clean.encoding) == "é [REDACTED]\n"
    stderr = bytes_of(clean, STDERR)
    assert TOKEN.encode() not in stderr
    assert TOKEN.encode() not in stderr.decode("utf-8", "ignore").encode(encoding, "ignore")


@pytest.mark.parametrize(
    ("args", "clean"),
    [
        ([f"--password={WORD} too"], ["--password=[REDACTED]"]),
        (["--api-key", WORD, "next"], ["--api-key", "[REDACTED]", "next"]),
        (["--token", "--verbose"], ["--token", "--verbose"]),
        ([f"DB_PASSWORD={WORD}"], ["DB_PASSWORD=[REDACTED]"]),
        (["-c", f"echo {TOKEN}; ls"], ["-c", "echo [REDACTED]; ls"]),
    ],
)
def test_arguments(args, clean):
    assert list(redacted(run_of("lines", args=tuple(args))).run.request.args) == clean


def test_parameters_and_expressions_and_the_sentence_that_tells_of_them():
    params = {"db_password": WORD, "note": f"see {TOKEN}", "word": "warning"}
    expressions = {"filter": f"Id != '{TOKEN}'", "map": "{secret: Identity}"}
    redaction = redacted(run_of("lines", f"{TOKEN}\n".encode(), params=params, **expressions))
    options = redaction.run.request.options
    assert list(options.params.values()) == ["[REDACTED]", "see [REDACTED]", "warning"]
    assert (options.filter, options.map) == ("Id != '[REDACTED]'", "{secret: Identity}")
    assert redaction.sentence == "Redacted secrets in 1 output line, 2 parameters, 1 expression."


def test_the_message_of_a_command_that_could_not_start():
    run = run_of("lines", Ending(How.NO_PROGRAM, message=f"No such program: {TOKEN}"))
    assert redacted(run).run.replay().error["Message"] == "No such program: [REDACTED]"


def test_a_real_task_leaves_no_secret_in_any_file_and_still_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTER_TOKEN", "outer-" + WORD)
    source = """
        class Leak(Task):
            def body(self, token):
                script = "echo $OUTER_TOKEN; echo $0; echo $INNER_SECRET >&2"
                inner = {"INNER_SECRET": "inner-" + "value"}
                return self.step(f"use {token}", "lines", "sh", "-c", script, token, env=inner).data
    """
    with recorded(write_companion(tmp_path / "leak.py", source), TOKEN) as run:
        saved = save_fixture(run, tmp_path / "case", [QUIET])
    written = b"".join(files_in(saved.path).values()).decode()
    assert [secret for secret in (TOKEN, WORD, "inner-value") if secret in written] == []
    assert saved.result.data["Items"] == ["[REDACTED]"] * 3
    assert check_fixture(saved.path).passed


@pytest.mark.parametrize("secret", ["pässwörd123", 'a "quoted\\ one'])
def test_a_known_secret_goes_however_json_spells_it(secret):
    run = run_of("jsonl", f"{json.dumps({'m': secret})}\n".encode())
    clean = redacted(run._replace(secrets=frozenset({secret}))).run
    assert clean.replay().data["Items"] == [{"m": "[REDACTED]"}]


def test_the_author_is_told_when_redaction_changes_the_outcome(tmp_path):
    run = run_of("jsonl", b'{"password": "' + b"x" * 1600 + b'"}', record_limit=1024)
    told = save_fixture(run, tmp_path / "case", [QUIET]).redaction
    assert "That changed the run from RecordLimit to Success." in told


def test_the_author_is_told_of_a_secret_that_only_the_companion_can_see(tmp_path):
    source = """
        class Login(Companion):
            def parse(self, capture):
                return dict(zip(("user", "password"), capture.stdout.split(",")))
    """
    run = run_of(str(write_companion(tmp_path / "login.py", source)), f"me,{WORD}".encode())
    assert "the recording may still hold" in save_fixture(run, tmp_path / "case", [QUIET]).redaction
    assert WORD.encode() not in b"".join(files_in(tmp_path / "case").values())
    assert check_fixture(tmp_path / "case").passed


def test_a_word_that_the_data_calls_secret_stays_where_the_answer_depends_on_it(tmp_path):
    source = """
        class Modes(Companion):
            def parse(self, capture):
                return {"secret": capture.stdout.split()[0], "On": capture.stdout.count("enabled")}
    """
    run = run_of(str(write_companion(tmp_path / "modes.py", source)), b"enabled enabled")
    saved = save_fixture(run, tmp_path / "case", [QUIET])
    assert (saved.result.data["On"], "read it first" in saved.redaction) == (2, True)


DOCUMENT = """
    import json

    class Document(Companion):
        def parse(self, capture):
            return json.loads(capture.stdout)
"""
texts = st.sampled_from(
    [setting.format("SLOT") for setting, _ in SETTINGS]
    + ["SLOT", "password: |\n  SLOT", "a\npassword SLOT", "\x1b[1mtoken\x1b[0m=SLOT"]
)
keys = st.sampled_from(["note", "password", "token", "auth", "STRIPE_KEY", "credentials", "id"])
values = st.recursive(
    texts, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=4
)


@settings(max_examples=60)
@given(st.dictionaries(keys, values, min_size=1), st.sampled_from(["lines", "jsonl", "indented"]))
def test_a_saved_fixture_holds_no_secret_that_its_envelope_hides(tmp_path_factory, value, form):
    folder = tmp_path_factory.mktemp("case")
    first, *parts = json.dumps(value, indent=2 if form == "indented" else None).split("SLOT")
    secrets = [hashlib.sha1(bytes([index])).hexdigest()[:20] for index in range(len(parts))]
    output = first + "".join(map(str.__add__, secrets, parts))
    companion = str(write_companion(folder / "doc.py", DOCUMENT)) if form == "indented" else form
    run = run_of(companion, output.encode())
    shown = render(run.replay(), budget=16_384).decode()
    assume("FieldLimit" not in shown)
    written = b"".join(files_in(save_fixture(run, folder / "f", [QUIET]).path).values()).decode()
    assert [secret for secret in secrets if secret in written and secret not in shown] == []
