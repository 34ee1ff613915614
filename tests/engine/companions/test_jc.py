import json
import subprocess
import sys

import pytest

from engine import run
from tests.support import python

TABLE = "  PID TTY          TIME CMD\n    1 ?        00:00:01 init\n   42 pts/0    00:00:00 café\n"


@pytest.fixture
def read(tmp_path):
    def read(parser, text):
        (path := tmp_path / "saved").write_bytes(text.encode())
        return run("jc", input=path, params={"parser": parser})

    return read


def test_rows_are_those_of_jc_itself(tmp_path):
    for n in range(30):
        (tmp_path / f"é {n}").write_text("x" * n)
    command = ["wc", *sorted(map(str, tmp_path.iterdir()))]
    output = subprocess.check_output(command)
    native = json.loads(subprocess.check_output([sys.executable, "-m", "jc", "--wc"], input=output))
    result = run("jc", *command, params={"parser": "wc"})
    assert result.data == {"RowCount": 31, "Complete": True, "Items": native[:20]}
    assert result.summary == "31 wc rows."


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.rstrip(),
        TABLE.replace("\n", "\r  \r"),
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "\n" + TABLE.replace("\n", "\n\n"),
    ],
)
def test_saved_output_is_read_as_people_save_it(read, text):
    data = read("ps", text).data
    assert [(row["pid"], row["cmd"]) for row in data["Items"]] == [(1, "init"), (42, "café")]
    assert data["RowCount"] == 2


@pytest.mark.parametrize("parser", ["csv", "csv-s", "--CSV_S"])
def test_streaming_parsers_give_the_same_rows(read, parser):
    assert read(parser, 'a,b\n1,"x\ny"\n').data["Items"] == [{"a": "1", "b": "x\ny"}]


def test_one_object_is_one_row(read):
    assert read("kv", "a=1\nb=2\n").data["Items"] == [{"a": "1", "b": "2"}]


@pytest.mark.parametrize(
    ("parser", "text"), [("ps", "garbage"), ("ping", "garbage"), ("date", "garbage"), ("ps", "")]
)
def test_output_that_yields_no_row_is_unrecognized(read, parser, text):
    result = read(parser, text)
    assert (result.error["Code"], result.data["RowCount"]) == ("ParserFailed", None)
    assert (text or "no output") in result.error["Message"]


def test_a_failed_command_keeps_its_rows_but_no_count():
    result = run("jc", *python("print('a\\n1'); exit(3)"), params={"parser": "csv"})
    assert result.data == {"RowCount": None, "Complete": False, "Items": [{"a": "1"}]}


def test_an_unknown_parser_starts_nothing_and_gets_a_suggestion(tmp_path):
    result = run("jc", "touch", tmp_path / "started", params={"parser": "netstta"})
    assert "Did you mean netstat?" in result.error["Message"]
    assert not (tmp_path / "started").exists()


def test_without_jc_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jc", None)
    assert "companion-workbench[jc]" in run("jc", "true", params={"parser": "ps"}).error["Message"]


def test_loading_the_companion_does_not_import_jc():
    code = "import sys, engine.companions.jc; print('jc' in sys.modules)"
    assert subprocess.check_output(python(code)) == b"False\n"


@pytest.mark.parametrize(
    ("parser", "text"),
    [
        ("csv", 'a,b\n1,"x\n  \ny"\n  \n2,z\n'),
        ("csv-s", 'a,b\n1,"x\n  \ny"\n  \n2,z\n'),
        ("yaml", "a: |\n  x\n      \n  y\n---\n{}\n"),
        ("env", "A=x\n  \ny\nB=2\n"),
    ],
)
def test_a_line_of_spaces_is_what_jc_itself_makes_of_it(read, parser, text):
    output = subprocess.check_output(
        [sys.executable, "-m", "jc", f"--{parser}"], input=text.encode()
    )
    native = [json.loads(line) for line in output.splitlines()]
    assert read(parser, text).data["Items"] == (native if parser == "csv-s" else native[0])
