import os

import pytest

from engine import Companion, run
from tests.runs import Texts, having, rendered

TEXT = "café\n\nnaïve\n"


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "saved.log").write_bytes(data)
        return tmp_path / "saved.log"

    return save


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (TEXT.encode(), None),
        (TEXT.encode("utf-8-sig"), None),
        (TEXT.replace("\n", "\r\n").encode(), None),
        (TEXT.rstrip().encode(), None),
        (TEXT.encode("cp1252"), "CP1252"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
        (("\ufeff" + TEXT).encode("utf-16-be"), "utf-16-be"),
    ],
)
def test_a_file_gives_the_same_records_however_it_was_saved(saved, data, encoding):
    result = run(Texts, input=saved(data), encoding=encoding)
    assert result.data == {"Count": 3, "Complete": True, "Items": ["café", "", "naïve"]}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_without_its_name_is_refused_with_the_cure(saved, encoding):
    assert f"Add --encoding {encoding}." in run(Texts, input=saved(TEXT.encode(encoding))).refusal


def test_a_list_of_short_names_is_not_taken_for_utf16(saved):
    assert run("rg-files", input=saved(b"a\0b\0c\0d\0")).data["FileCount"] == 4


def test_nothing_is_started(saved, tmp_path):
    result = run(having(command=("touch", str(tmp_path / "started"))), input=saved(b"a\n"))
    assert result.data["Count"] == 1 and not (tmp_path / "started").exists()


def test_the_exit_code_is_unknown_unless_it_is_given(saved):
    unknown = rendered(run(Texts, input=saved(b"a\n")))
    assert (unknown["Outcome"], unknown["Execution"]["ExitCode"]) == ("Success", None)
    assert unknown["Summary"] == "The texts of the records. (exit code unknown)"
    known = run(Texts, input=saved(b"a\n"), exit_code=0)
    assert (known.exit_code, known.summary) == (0, "The texts of the records.")
    failed = run(Texts, input=saved(b"a\n"), exit_code=3)
    assert (failed.error["Code"], failed.data["Count"]) == ("NativeFailed", None)


def test_what_cannot_be_read_is_named(tmp_path):
    assert "No such file" in run(Texts, input=tmp_path / "none").refusal
    assert "Is a directory" in run(Texts, input=tmp_path).refusal


def test_a_pipe_that_never_ends_meets_the_deadline(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = os.open(tmp_path / "pipe", os.O_RDWR)
    try:
        os.write(writer, b"a\n")
        result = run(Texts, input=tmp_path / "pipe", timeout=0.3)
    finally:
        os.close(writer)
    assert (result.outcome, result.data["Items"]) == ("Timeout", ["a"])


def test_an_endless_document_is_refused_at_the_capture_limit():
    class Document(Companion):
        def parse(self, capture):
            return capture.stdout

    assert run(Document, input="/dev/zero", timeout=30).error["Code"] == "CaptureLimit"
