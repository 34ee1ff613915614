"""Whatever the redaction of a whole output hides, no answer shows, whichever lines it picks."""

import json
import random
import subprocess
from itertools import pairwise

import pytest

from engine import render, run
from engine.redaction.stream import StreamRedactor
from tests.engine.redaction.test_multiline import DOCUMENTS
from tests.engine.redaction.test_secrets import ORDINARY, RANDOM, SETTINGS, WORD
from tests.support import WORKBENCH

ENTRIES = [
    *("\n".join(document) for document in DOCUMENTS),
    "- value: {}\n  name: DB_PASSWORD",
    "password: |\n  {}",
    "\x1b[34m- name\x1b[0m: DB_PASSWORD\n  \x1b[34mvalue\x1b[0m: {}",
    "+ STRIPE_KEY={0}\nerror: the charge with {0} failed",
    json.dumps(["- name: DB_PASSWORD\n  value: {}"]),
]
LINES = [setting for setting, secret in SETTINGS if secret in (WORD, RANDOM)]


def output(seed):
    """A text and its secrets. Names repeat and values do not, so `log` prefers the values."""
    chance = random.Random(seed)
    secrets = [f"q7Z{chance.getrandbits(64):016x}" for _ in range(60)]
    parts = []
    for secret in secrets:
        parts += chance.choice(chance.choice([ENTRIES, LINES])).format(secret), "---"
        parts += chance.choices([*ORDINARY, f"error: {secret} again"], [1] * len(ORDINARY) + [40])
    return "\n".join([*parts, "error: the deploy failed\n"]), secrets


def streamed(data, cuts=()):
    redactor = StreamRedactor()
    pieces = [redactor.feed(data[start:end]) for start, end in pairwise([0, *cuts, len(data)])]
    return b"".join([*pieces, redactor.finish()])


@pytest.mark.parametrize("seed", range(20))
def test_redaction_is_the_same_however_the_bytes_are_split_and_however_often(seed):
    text, secrets = output(seed)
    whole = streamed(data := text.encode())
    assert [secret for secret in secrets if secret.encode() in whole] == []
    assert streamed(data, sorted(random.Random(seed).sample(range(len(data)), 200))) == whole
    assert streamed(whole) == whole


@pytest.mark.parametrize("companion", ["log", "lines"])
@pytest.mark.parametrize("seed", range(6))
def test_no_envelope_shows_a_secret(tmp_path, companion, seed):
    text, secrets = output(seed)
    (tmp_path / "out").write_text(text)
    script = f"cat out {'>&2' * (seed % 2)}; exit 1"
    result = run(companion, "sh", "-c", script, cwd=tmp_path, max_items=7 + 9 * seed)
    shown = b"".join(render(result, budget=budget) for budget in (1024, 2000, 4096, 16_384))
    assert b"the deploy failed" in shown
    assert [secret for secret in secrets if secret.encode() in shown] == []


@pytest.mark.parametrize("budget", [1024, 4096, 16_384])
def test_exec_shows_no_secret(tmp_path, budget):
    text, secrets = output(budget)
    (tmp_path / "out").write_text(text)
    words = ["env", f"DB_PASSWORD={WORD}", "sh", "-c", "cat out; echo error: $DB_PASSWORD; exit 1"]
    command = [*WORKBENCH, "exec", "--budget", str(budget), "--", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    shown = done.stdout + done.stderr
    assert (done.returncode, "error: [REDACTED]" in shown) == (1, True)
    assert [secret for secret in (*secrets, WORD) if secret in shown] == []


def test_run_hides_what_only_the_arguments_name():
    result = run("lines", "env", f"DB_PASSWORD={WORD}", "sh", "-c", "echo $DB_PASSWORD")
    assert json.loads(render(result))["Data"]["Items"] == ["[REDACTED]"]


@pytest.mark.parametrize("entry", ["- name: DB_PASSWORD\n  value: {}", "\n".join(DOCUMENTS[1])])
def test_log_may_drop_the_names_of_sixty_manifests_and_shows_no_value(entry):
    secrets = [f"made-up-{chr(97 + number % 26) * 3}-{number}" for number in range(60)]
    text = "\n".join([*map(entry.format, secrets), "error: the deploy failed"])
    result = run("log", "sh", "-c", 'echo "$OUT"; exit 1', env={"OUT": text})
    shown = render(result).decode()
    assert ("the deploy failed" in shown, "made-up" in shown) == (True, False)
