import subprocess
from pathlib import Path

import pytest

from engine import run

pytestmark = pytest.mark.needs("rg")

NAMES = ["-c", "a b.py", "line\nbreak", "plain.py", "é.txt"]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    (tmp_path / "tree").mkdir()
    monkeypatch.chdir(tmp_path / "tree")
    for name in [*NAMES, ".hidden"]:
        Path(name).write_text("TODO\n" if name.endswith(".py") else "done\n")


def paths(result):
    assert result.data["FileCount"] == len(result.data["Items"])
    return sorted(item["Path"] for item in result.data["Items"])


@pytest.mark.parametrize(
    "flags",
    ["", "--files", "-0", "-q", "-pc", "--color always", "--json", "--stats", "--path-separator x"],
)
def test_names_are_exact_whatever_form_is_asked_for(flags):
    assert paths(run("rg-files", *flags.split())) == NAMES


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--hidden", sorted([".hidden", *NAMES])),
        ("-tpy", ["a b.py", "plain.py"]),
        ("-g -c", ["-c"]),
        ("-- -c", ["-c"]),
        ("-g *.absent", []),
        ("-ilC1 todo --stats --json --heading", ["a b.py", "plain.py"]),
        ("--files-without-match TODO", ["-c", "line\nbreak", "é.txt"]),
    ],
)
def test_flags_that_choose_files_are_kept(words, expected):
    assert paths(run("rg-files", *words.split())) == expected


@pytest.mark.parametrize("flag", ["--type-list", "--help", "-V"])
def test_flags_that_list_no_files_are_unsupported(flag):
    assert run("rg-files", flag).outcome == "Unsupported"


def test_the_count_goes_on_past_the_preview():
    result = run("rg-files", max_items=2)
    assert (result.summary, len(result.data["Items"])) == ("5 files.", 2)


def test_a_missing_path_is_named_and_the_count_is_unknown():
    result = run("rg-files", ".", "gone")
    assert (result.data["FileCount"], result.data["ObservedFileCount"]) == (None, 5)
    assert "gone" in result.error["Stderr"]


def from_saved(flags, change=bytes, **options):
    output = subprocess.check_output(["rg", "--no-config", "--files", *flags])
    Path("../saved").write_bytes(change(output))
    return run("rg-files", input="../saved", **options)


def test_a_saved_list_may_gain_a_bom_and_a_last_newline():
    assert paths(from_saved(["--null"], lambda output: b"\xef\xbb\xbf" + output + b"\r\n")) == NAMES


@pytest.mark.parametrize("change", [bytes, bytes.rstrip, lambda all: all.replace(b"\n", b"\r")])
@pytest.mark.parametrize("exit_code", [None, 0])
def test_a_list_saved_as_lines_does_not_pass_for_one_file(change, exit_code):
    result = from_saved([], change, exit_code=exit_code)
    assert result.data["FileCount"] is None
    assert "rg --files --null" in result.error["Message"]


def test_a_file_named_by_a_line_break_is_not_silently_missed():
    Path("\n").touch()
    assert run("rg-files").data["FileCount"] is None


def test_no_file_without_a_match_beside_a_binary_one():
    Path("binary").write_bytes(b"a\0b")
    result = run("rg-files", "--files-without-match", "TODO|done")
    assert (result.outcome, result.data["FileCount"]) == ("Success", 0)


def test_counts_that_were_asked_for_are_named_as_ignored():
    result = run("rg-files", "-lc", "TODO")
    assert (result.summary, [*result.reasons]) == ("2 files. Ignored: -c.", ["ArgumentIgnored"])
