import pytest

from tests.engine.companions.git_repository import Folder, Repository, smallest_envelope

pytestmark = pytest.mark.needs("git")


def test_a_file_both_staged_and_unstaged_counts_once_past_any_preview(tmp_path):
    repo = Repository(tmp_path)
    repo.conflict("disputed")
    repo.write("twice", "staged\n")
    repo.git("add", "twice")
    for name in ("twice", "new/a", "new/b", "new/c"):
        repo.write(name)
    result = repo.run("git-overview", max_items=1)
    assert result.summary == "In the middle of git merge: 2 changed, 3 untracked on main."
    assert smallest_envelope(result)["Data"] == {
        "Branch": "main",
        "Detached": False,
        "ChangedFiles": 2,
        "Untracked": 3,
        "Clean": False,
        "InProgress": "merge",
        "AnswerComplete": True,
    }


def test_clean_and_detached(tmp_path):
    repo = Repository(tmp_path)
    repo.commit()
    repo.git("switch", "--detach")
    result = repo.run("git-overview")
    assert result.summary == "Clean on a detached HEAD."
    assert (result.data["Branch"], result.data["Detached"]) == (None, True)


def test_outside_a_repository_nothing_is_known(tmp_path):
    envelope = smallest_envelope(Folder(tmp_path).run("git-overview"))
    assert envelope["Data"].pop("AnswerComplete") is False
    assert set(envelope["Data"].values()) == {None}
    assert "not a git repository" in envelope["Error"]["Message"]
