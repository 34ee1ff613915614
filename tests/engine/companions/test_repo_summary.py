import pytest

from tests.engine.companions.git_repository import Folder, Repository, smallest_envelope

pytestmark = [pytest.mark.needs("git"), pytest.mark.needs("rg")]


def test_counts_lines_and_worktrees_past_any_preview(tmp_path):
    repo = Repository(tmp_path / "repo")
    repo.commit("TODO in a message", {"a": "TODO and TODO\ntodo\n", "b/c": "TODO\nTODO\n"})
    repo.git("worktree", "add", "../second")
    result = repo.run("repo-summary", max_items=1)
    assert result.summary == "2 worktrees and 3 TODO lines, on main."
    assert smallest_envelope(result)["Data"] == {
        "WorktreeCount": 2,
        "Branch": "main",
        "TodoMatchingLines": 3,
        "AnswerComplete": True,
    }


def test_no_todo_is_a_complete_zero(tmp_path):
    repo = Repository(tmp_path)
    repo.commit(files={"a": "done\n"})
    result = repo.run("repo-summary")
    assert (result.outcome, result.data["TodoMatchingLines"]) == ("Success", 0)


def test_a_failed_step_leaves_the_others_standing(tmp_path):
    folder = Folder(tmp_path)
    folder.write("a", "TODO\n")
    result = folder.run("repo-summary")
    assert result.outcome == "Failed"
    assert smallest_envelope(result)["Data"] == {
        "WorktreeCount": None,
        "Branch": None,
        "TodoMatchingLines": 1,
        "AnswerComplete": False,
    }
