import base64
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from engine import Block, Capture, render, run
from engine.companions.rg_search import RgSearch

pytestmark = pytest.mark.needs("rg")

NAMES = ["plain", "a b", "é", "a:1:TODO", "-n", "x\n7:TODO\ny", "\nfirst", "last\n", "--\nz", "1"]
LINES = [b"TODO", b"TODO and TODO", b"nothing", b"", b"a:2:TODO", b"caf\xe9 TODO", b"--", b"TODO\r"]


def rg(*words):
    finished = subprocess.run(
        ["rg", "--no-config", *words], stdin=subprocess.DEVNULL, capture_output=True
    )
    return finished.stdout


def native_matches(*words):
    """The path and line of each match, by way of ripgrep's JSON."""
    events = map(json.loads, rg("--json", *words).splitlines())
    matches = (event["data"] for event in events if event["type"] == "match")
    return sorted(
        (path.get("text") or os.fsdecode(base64.b64decode(path["bytes"])), match["line_number"])
        for match in matches
        if (path := match["path"])
    )


def places(result):
    return sorted((item["Path"], item["Line"]) for item in result.data["Items"])


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    (tmp_path / "tree").mkdir()
    monkeypatch.chdir(tmp_path / "tree")
    Path("a.txt").write_text("one\nTODO and TODO\nthree\nfour\nfive\nTODO é -c\n")
    Path("b.txt").write_text("todo\nTODO\n")


ITEMS = [
    {"Path": "a.txt", "Line": 2, "Text": "TODO and TODO"},
    {"Path": "a.txt", "Line": 6, "Text": "TODO é -c"},
    {"Path": "b.txt", "Line": 2, "Text": "TODO"},
]
ANSWER = {"MatchLines": 3, "ObservedMatchLines": 3, "Complete": True, "Items": ITEMS}


@pytest.mark.parametrize(
    "flags",
    [
        *["", "-C0", "--json", "-q", "-p", "--heading", "--color always", "--color=always", "-N"],
        *["-I", "-0", "-nH", "--field-match-separator |", "-U", "--context-separator -l"],
        *["--path-separator=x", "--crlf", "--trim", "-a", "-M0"],
    ],
)
def test_flags_that_change_the_form_do_not_change_the_answer(flags):
    result = run("rg-search", "--sort=path", "TODO", *flags.split())
    assert (result.data, result.summary) == (ANSWER, "3 matching lines.")


@pytest.mark.parametrize(
    "words",
    ["-i todo", "-iC1 todo", "-v TODO", "-m1 -A9 TODO", "-e -c", "-ie-C", "-- -c", "-g -l TODO ."],
)
def test_flags_that_change_the_question_are_kept(words):
    native = [word for word in words.split() if word != "-A9"]
    result = run("rg-search", *words.split())
    assert places(result) == native_matches(*native)
    assert result.data["ObservedMatchLines"] == len(places(result))


@pytest.mark.parametrize(
    "flag",
    [
        "-l",
        "-il",
        "--files",
        "--files-without-match",
        "--count-matches",
        "--null-data",
        "--type-list",
        "-h",
        "-V",
    ],
)
def test_flags_that_ask_for_something_else_are_unsupported(flag):
    result = run("rg-search", flag, "TODO")
    assert (result.outcome, result.data) == ("Unsupported", None)
    assert flag.replace("-il", "-l") in result.error["Message"]


@pytest.mark.parametrize("seed", range(5))
def test_awkward_names_and_lines_agree_with_ripgrep(seed):
    chance = random.Random(seed)
    for name in NAMES:
        Path(name).write_bytes(b"\n".join(chance.choices(LINES, k=chance.randrange(30))))
    expected = native_matches("TODO")
    assert places(run("rg-search", "TODO", max_items=1000)) == expected
    counted = sum(map(int, rg("--count", "--no-filename", "TODO").split()))
    assert run("rg-search", "TODO", max_items=1).data["MatchLines"] == counted == len(expected)


def test_the_answer_does_not_depend_on_where_blocks_end():
    # The NULs in the text make up for the records that the name's line breaks leave without any.
    Path("x\ny\nz").write_bytes(b"TODO\0\0\0\0\n" * 30)
    Path("plain").write_bytes(b"TODO\n" * 30)
    output = rg(*RgSearch().argv(["--text", "--sort=path", "TODO"])[2:])
    records = output.splitlines(keepends=True)
    for size in (1, 2, 3, 7, 50, len(records)):
        companion = RgSearch()
        for start in range(0, len(records), size):
            companion.on_block(Block("stdout", b"".join(records[start : start + size])))
        assert companion.parse(Capture())["MatchLines"] == 63


def test_no_match_is_a_complete_zero():
    result = run("rg-search", "absent")
    assert result.outcome == "Success"
    assert result.data == {"MatchLines": 0, "ObservedMatchLines": 0, "Complete": True, "Items": []}


def test_a_match_on_a_huge_line_is_counted_and_its_text_flagged():
    Path("long").write_text("x" * 200_000 + "TODO\n")
    result = run("rg-search", "TODO", "long")
    assert result.data["MatchLines"] == 1
    assert len(result.data["Items"][0]["Text"]) < 5000
    assert "FieldLimit" in json.loads(render(result))["Truncation"]["Reasons"]


def test_a_line_that_the_callers_own_limit_cut_is_flagged():
    document = json.loads(render(run("rg-search", "-M8", "and")))
    assert document["Data"]["Items"][0]["Text"].startswith("TODO and [")
    assert document["Truncation"]["Reasons"] == ["FieldLimit"]


def test_a_config_file_changes_nothing(tmp_path):
    (config := tmp_path / "config").write_text("--count\n--color=always\n--max-count=1\n")
    result = run("rg-search", "--sort=path", "TODO", env={"RIPGREP_CONFIG_PATH": str(config)})
    assert result.data == ANSWER


def test_a_missing_path_is_named_and_the_count_is_unknown_at_any_budget():
    document = json.loads(render(run("rg-search", "TODO", ".", "gone"), budget=1024))
    assert document["Outcome"] == "Failed"
    assert (document["Data"]["MatchLines"], document["Data"]["ObservedMatchLines"]) == (None, 3)
    assert "gone" in document["Error"]["Stderr"]


@pytest.mark.parametrize(("filler", "path"), [(0, "data"), (200_000, ".")])
def test_a_binary_file_that_ripgrep_gave_up_on_leaves_the_count_unknown(filler, path):
    Path("data").write_bytes(b"NEEDLE\n" + b"x\n" * filler + b"\0NEEDLE\n")
    result = run("rg-search", "NEEDLE", path)
    assert result.data["MatchLines"] is None
    assert "--text" in result.error["Message"]
    assert run("rg-search", "--text", "NEEDLE", path).data["MatchLines"] == 2


def from_saved(output, **options):
    Path("../saved").write_bytes(output)
    return run("rg-search", input="../saved", **options)


@pytest.mark.parametrize("flags", [[], ["-C1"]])
def test_saved_output_is_read_as_people_save_it(flags):
    output = rg("--null", "-n", "-H", "--sort=path", *flags, "TODO")
    untidy = b"\xef\xbb\xbf\r\n" + output.replace(b"\n", b"\r\n\r\n").rstrip()
    assert from_saved(output).data == from_saved(untidy).data == ANSWER
    assert from_saved(output, max_items=1).data["MatchLines"] == 3


def test_saved_occurrences_are_counted_as_lines():
    assert from_saved(rg("--null", "-n", "-o", "TODO"), max_items=1).data["MatchLines"] == 3


@pytest.mark.parametrize("flags", ["-n", "--json", "-c", "-0", "-0c", "-0l", "-0n --heading"])
def test_saved_output_in_another_form_names_the_right_command(flags):
    result = from_saved(rg(*flags.split(), "TODO"))
    assert (result.outcome, result.data["MatchLines"]) == ("Failed", None)
    assert "rg --null -n -H" in result.error["Message"]


def test_records_that_are_no_matches_are_not_hoarded():
    companion = RgSearch()
    companion.on_block(Block("stdout", b"a.txt:1:TODO\n" * 5000))
    assert len(companion.held) < 400


def test_nothing_printed_contradicts_exit_code_0():
    assert from_saved(b"", exit_code=0).data["MatchLines"] is None
    assert from_saved(b"", exit_code=1).data["MatchLines"] == 0


@pytest.mark.parametrize(
    "flags",
    ["--passthru", "-c", "--count", "-o", "--vimgrep", "--stats", "--column", "-b", "-r x"],
)
def test_a_flag_that_asks_for_more_than_an_item_holds_is_named(flags):
    result = run("rg-search", "--sort=path", "TODO", *flags.split())
    assert (result.data, [*result.reasons]) == (ANSWER, ["ArgumentIgnored"])
    assert result.summary == f"3 matching lines. Ignored: {flags.split()[0]}."


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "flags",
    ["-C1", "-C 2", "-A=1", "-B 2", "--context=1", "--after-context 3", "-nHC1", "-A1 -B3"],
)
def test_context_is_that_of_ripgrep_and_each_line_is_given_once(flags, seed):
    chance = random.Random(seed)
    for name in NAMES:
        Path(name).write_text("\n".join(chance.choices(["TODO", *"abc", "--", ""], k=12)))
    events = map(json.loads, rg("--json", *flags.split(), "TODO").splitlines())
    expected = [
        (data["path"]["text"], data["line_number"], data["lines"]["text"].rstrip("\n"))
        for event in events
        if "lines" in (data := event["data"])
    ]
    result = run("rg-search", *flags.split(), "TODO", max_items=1000)
    given = []
    for item in result.data["Items"]:
        before = item.get("Before", [])
        texts = enumerate([*before, item["Text"], *item.get("After", [])], -len(before))
        given += [(item["Path"], item["Line"] + offset, text) for offset, text in texts]
    assert sorted(given) == sorted(expected)
    counted = run("rg-search", *flags.split(), "TODO", max_items=1).data["MatchLines"]
    assert counted == len(native_matches("TODO"))


def test_saved_output_with_cr_line_ends_says_so():
    result = from_saved(rg("--null", "-n", "-H", "TODO").replace(b"\n", b"\r"))
    assert (result.data["MatchLines"], "CR" in result.error["Message"]) == (None, True)
