import json

import pytest

from tests.engine.envelope.envelopes import validator
from tests.support import envelope, python, workbench


@pytest.fixture(scope="module")
def fixture(tmp_path_factory):
    path = tmp_path_factory.mktemp("fixtures") / "lines" / "wide"
    command = python("for n in range(8): print(n, 'x' * 297)")
    assert workbench("record", "lines", "--out", path, "--", *command).returncode == 0
    return path


def test_json_gives_each_budget_at_which_replay_changes(fixture):
    reply = envelope("sweep", fixture, "--json", "--format", "pump")
    validator("agentout").validate(reply)
    data = reply["data"]
    budgets = [stage["budget"] for stage in data["stages"]]
    assert (budgets[0], budgets[-1]) == (1024, data["whole_budget"])
    assert budgets == sorted(set(budgets))
    assert (data["format"], data["output_bytes"], data["answer_budget"]) == ("pump", 2400, 1024)
    assert data["stages"][-2]["cuts"] == [
        {"path": "Data.Items", "unit": "item", "amount": 1, "bytes": 303}
    ]
    for budget, items in ((budgets[-1] - 1, 7), (budgets[-1], 8)):
        replayed = envelope("replay", fixture, "--format", "pump", "--budget", budget)
        assert len(replayed["Data"]["Items"]) == items


def test_the_table_says_what_went_and_where_the_answer_survives(fixture):
    untrimmable = "{A: join('', Items[:4]), B: join('', Items[4:])}"
    text = workbench("sweep", fixture, "--map", untrimmable).stdout.decode()
    title, _, _, _, dropped, whole, _, conclusion = text.splitlines()
    assert title == "lines/wide: 2 quiet envelopes from 2,400 B of raw output."
    assert dropped.startswith(" 1,024")
    assert dropped.endswith("dropped  Data: whole value, 2,407 B")
    budget, used, answer, went = whole.split()
    assert (used, answer, went) == (budget, "kept", "nothing")
    assert conclusion.startswith(f"The smallest budget that keeps the answer is {budget} bytes.")


def test_it_says_what_no_budget_brings_back(tmp_path):
    workbench("record", "lines", "--out", tmp_path / "rows", "--", "seq", 912)
    assert b"892 items of Data.Items" in workbench("sweep", tmp_path / "rows").stdout
    [absent, *_] = envelope("sweep", tmp_path / "rows", "--json")["data"]["absent"]
    assert (absent["path"], absent["amount"]) == ("Data.Items", 892)


def test_the_command_is_the_users_and_not_what_the_companion_made_of_it(tmp_path):
    workbench("record", "git-status", "--out", "status", "--", "-uno", "a b", cwd=tmp_path)
    assert (
        b"\n$ git status -uno 'a b'\n"
        in workbench("sweep", tmp_path / "status", "--markdown").stdout
    )


@pytest.mark.parametrize("script", ["printf 'a\\tb\\n'", "seq 900; echo 'Error: x'; exit 1"])
def test_every_form_shows_a_kept_runs_answer(script, tmp_path):
    answer = workbench("exec", "--budget", 1500, "--", "sh", "-c", script).stdout
    assert workbench("sweep", "last").stdout.endswith(b"told:\n\n" + answer)
    assert b"```text\n" + answer + b"```" in workbench("sweep", "last", "--markdown").stdout
    data = envelope("sweep", "last", "--json", "--html", tmp_path / "r.html")["data"]
    assert (data["budget"], data["printed"].encode()) == (1500, answer)
    assert data["stages"][-1]["bytes"] == data["output_bytes"]  # at last, the whole output


def test_the_reports_hold_no_path_of_the_authors(fixture, tmp_path):
    markdown = workbench("sweep", fixture, "--markdown", "--budget", 2000).stdout.decode()
    assert markdown.startswith("### `lines/wide`")
    assert "At a budget of 2,000 bytes" in markdown
    finished = workbench("sweep", fixture, "--html", "r.html", cwd=tmp_path)
    assert finished.stdout.startswith(b"Wrote r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>lines/wide</h1>" in page
    assert str(fixture.parent.parent) not in markdown + page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--html", "missing/r.html"], "Cannot write missing/r.html"),
        (["--html", "."], "name of the file"),
        (["--markdown"], "Choose one"),
    ],
)
def test_a_wrong_call_names_its_cause(fixture, tmp_path, words, cause):
    finished = workbench("sweep", fixture, "--json", *words, cwd=tmp_path)
    assert finished.returncode == 2
    assert cause in json.loads(finished.stdout)["error"]["message"]
    assert list(tmp_path.iterdir()) == []
