"""The format text, through each command that takes a format."""

from tests.support import workbench


def test_a_text_envelope_is_kept_checked_and_swept(tmp_path):
    fixture = tmp_path / "long"
    flags = ("--format", "text", "--budget", 1024, "--max-items", 300)
    assert workbench("record", "lines", *flags, "--out", fixture, "--", "seq", 900).returncode == 0
    expected = fixture / "expected.text.1024.txt"
    assert expected.read_bytes() == workbench("replay", fixture).stdout
    assert workbench("check", fixture).returncode == 0
    assert b"text envelopes" in workbench("sweep", fixture).stdout

    expected.write_text(expected.read_text().replace("Lines=900", "Lines=901"))
    changed = workbench("check", fixture)
    assert changed.returncode == 1
    assert b"Lines=901" in changed.stdout


def test_a_wrong_call_is_answered_in_text():
    wrong = workbench("run", "no-such-companion", "--format", "text")
    assert wrong.returncode == 2
    assert wrong.stdout.startswith(b"[wb] InvalidRequest: No companion is named")


def test_schema_says_why_text_has_none():
    refused = workbench("schema", "text")
    assert (refused.returncode, refused.stdout) == (2, b"")
    assert b"not JSON" in refused.stderr
