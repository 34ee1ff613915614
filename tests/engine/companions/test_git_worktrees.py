import shutil

import pytest

from tests.engine.companions.git_repository import (
    AS_PEOPLE_SAVE,
    Folder,
    Repository,
    smallest_envelope,
)

pytestmark = pytest.mark.needs("git")


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("worktrees") / "repo")
    repo.commit()
    repo.git("worktree", "add", "-b", "topic/é", "../a café")
    repo.git("worktree", "add", "--detach", "--lock", "--reason", "on a\nstick", "../b")
    repo.git("worktree", "add", "../gone")
    shutil.rmtree(repo.path.parent / "gone")
    return repo


def worktree(path, head, branch, *flags):
    states = {name: name in flags for name in ("Detached", "Bare", "Locked", "Prunable")}
    return {"Path": str(path), "Head": head, "Branch": branch, **states}


def test_each_kind_of_worktree(repo):
    [head], top = repo.words("rev-parse", "HEAD"), repo.path.parent
    result = repo.run("git-worktrees")
    assert (result.summary, result.data["WorktreeCount"]) == ("4 worktrees.", 4)
    assert result.data["Items"] == [
        worktree(repo.path, head, "main"),
        worktree(top / "a café", head, "topic/é"),
        worktree(top / "b", head, None, "Detached", "Locked"),
        worktree(top / "gone", head, "gone", "Prunable"),
    ]


def test_a_path_cannot_forge_a_worktree_and_no_commit_is_no_head(tmp_path):
    repo = Repository(tmp_path / "x\nbare\n\nworktree y")
    assert repo.run("git-worktrees").data["Items"] == [worktree(repo.path, None, "main")]


def test_a_bare_repository(tmp_path):
    repo = Repository(tmp_path / "bare.git", "--bare")
    assert repo.run("git-worktrees").data["Items"] == [worktree(repo.path, None, None, "Bare")]


def test_the_count_outlasts_the_preview(repo):
    data = repo.run("git-worktrees", max_items=1).data
    assert (data["WorktreeCount"], len(data["Items"])) == (4, 1)


def test_outside_a_repository(tmp_path):
    envelope = smallest_envelope(Folder(tmp_path).run("git-worktrees"))
    assert envelope["Data"] == {"WorktreeCount": None, "Complete": False, "Items": []}
    assert "not a git repository" in envelope["Error"]["Stderr"]


@pytest.mark.parametrize("flag", ["-v", "--verb", "-z", "--no-porcelain", "--expire=now"])
def test_flags_of_form_change_nothing(repo, flag):
    assert repo.run("git-worktrees", flag).data == repo.run("git-worktrees").data


def test_help_is_unsupported(repo):
    assert repo.run("git-worktrees", "-h").outcome == "Unsupported"


@pytest.mark.parametrize("way", AS_PEOPLE_SAVE)
@pytest.mark.parametrize("flags", ["--porcelain", "--porcelain -z"])
def test_saved_output(repo, way, flags):
    output = AS_PEOPLE_SAVE[way](repo.git("worktree", "list", *flags.split()))
    assert repo.read_saved("git-worktrees", output).data == repo.run("git-worktrees").data


def test_saved_output_of_another_form_names_the_right_command(repo):
    for output in (repo.git("worktree", "list"), b"", b"worktree /cut/sho"):
        result = repo.read_saved("git-worktrees", output)
        assert result.data["WorktreeCount"] is None
        assert "git worktree list --porcelain -z" in result.error["Message"]
