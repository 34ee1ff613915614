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
