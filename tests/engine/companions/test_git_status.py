import os
import random
import sys

import pytest

from tests.engine.companions.git_repository import (
    AS_PEOPLE_SAVE,
    GERMAN,
    Folder,
    Repository,
    smallest_envelope,
)

pytestmark = pytest.mark.needs("git")
COUNTS = ("Staged", "Unstaged", "Untracked", "Conflicts", "ChangedFiles")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("status") / "repo")
    repo.commit(files={"old name": "moved\n", "both": "1\n", ".gitignore": "*.log\n"})
    repo.git("mv", "old name", "new\ncafé")
    repo.write("both", "2\n")
    repo.git("add", "both")
    for name in ("both", "folder/a", "folder/b", "-uno", "build.log"):
        repo.write(name)
    return repo


def counts(data):
    return [data[name] for name in COUNTS]


def test_counts_each_file_in_its_groups_and_a_rename_once(busy):
    result = busy.run("git-status")
    assert counts(result.data) == [2, 1, 3, 0, 2]
    assert result.data["Clean"] is False
    assert result.data["Items"][:3] == [
        {"Path": "both", "OriginalPath": None, "Groups": ["Staged", "Unstaged"], "Status": "MM"},
        {"Path": "new\ncafé", "OriginalPath": "old name", "Groups": ["Staged"], "Status": "R."},
        {"Path": "-uno", "OriginalPath": None, "Groups": ["Untracked"], "Status": "??"},
    ]
    assert result.summary == "2 staged, 1 unstaged, 3 untracked on main."


def test_no_commits_yet(repo):
    result = repo.run("git-status")
    assert result.summary == "Clean on main."
    assert [result.data[name] for name in ("Head", "Detached", "Clean")] == [None, False, True]
    assert [result.data[name] for name in ("Upstream", "Ahead", "Behind")] == [None] * 3


def test_detached_head(repo):
    repo.commit()
    repo.git("switch", "--detach")
    data = repo.run("git-status").data
    assert (data["Branch"], data["Detached"]) == (None, True)
    assert [data["Head"]] == repo.words("rev-parse", "HEAD")


def test_distance_from_upstream_is_null_once_that_is_gone(repo):
    repo.commit("One")
    repo.commit("Two")
    repo.git("switch", "--create", "topic", "HEAD~")
    repo.git("branch", "--set-upstream-to", "main")
    repo.commit("Three")
    repo.commit("Four")
    result = repo.run("git-status", "--no-ahead-behind")
    assert result.summary == "Clean on topic, 2 ahead, 1 behind."
    repo.git("branch", "-D", "main")
    data = repo.run("git-status").data
    assert (data["Upstream"], data["Ahead"], data["Behind"]) == ("main", None, None)


def test_a_conflict_is_neither_staged_nor_unstaged(repo):
    repo.conflict("a file")
    data = repo.run("git-status").data
    assert counts(data) == [0, 0, 0, 1, 1]
    assert data["Items"] == [
        {"Path": "a file", "OriginalPath": None, "Groups": ["Conflicts"], "Status": "UU"}
    ]


def test_thousands_of_untracked_files_are_counted_in_the_smallest_budget(repo):
    repo.write("many/0")
    for number in range(1, 5000):
        os.link(repo.path / "many/0", repo.path / f"many/{number}")
    envelope = smallest_envelope(repo.run("git-status"))
    assert envelope["Data"]["Untracked"] == 5000
    assert envelope["Truncation"]["Omitted"][0]["Total"] == 5000


def test_outside_a_repository(tmp_path):
    envelope = smallest_envelope(Folder(tmp_path).run("git-status"))
    assert envelope["Error"]["Code"] == "NativeFailed"
    assert "not a git repository" in envelope["Error"]["Stderr"]
    assert {*counts(envelope["Data"]), envelope["Data"]["Clean"]} == {None}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names")
def test_a_name_that_is_not_utf8(repo):
    repo.write(b"caf\xe9".decode(errors="surrogateescape"))
    envelope = smallest_envelope(repo.run("git-status"))
    assert envelope["Data"]["Items"][0]["Path"] == "caf\\xe9"
    assert envelope["Truncation"]["Reasons"] == ["UnsupportedEncoding"]


def test_a_folder_that_git_could_not_read_is_not_clean(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    for _ in range(18):  # too long a path stops even root, as permissions would not
        os.mkdir("d" * 250)
        os.chdir("d" * 250)
    result = repo.run("git-status")
    assert (result.data["Clean"], result.data["Untracked"]) == (None, None)
    assert "could not open directory" in result.error["Message"]


def test_settings_and_language_change_nothing(busy):
    settings = {
        "color.ui": "always",
        "color.status": "always",
        "core.quotePath": "false",
        "status.showUntrackedFiles": "no",
        "status.short": "true",
        "status.branch": "false",
        "status.showStash": "true",
    }
    configured = busy.run("git-status", env=busy.configured(settings) | GERMAN)
    assert configured.data == busy.run("git-status").data


def test_paths_start_at_the_top_from_any_folder(busy):
    assert busy.run("git-status", cwd=busy.path / "folder").data == busy.run("git-status").data


@pytest.mark.parametrize(
    "flags", ["-sb", "-z", "--long -vv", "--porcelain", "--no-branch", "--column", "-uno -unormal"]
)
def test_flags_of_form_change_nothing(busy, flags):
    assert busy.run("git-status", *flags.split()).data == busy.run("git-status").data


@pytest.mark.parametrize("flag", ["-uno", "-suno", "--untracked-files=no", "--untr=no"])
def test_untracked_files_that_were_not_looked_for_are_unknown(busy, flag):
    result = busy.run("git-status", flag, "folder")
    assert (result.data["Untracked"], result.data["Clean"]) == (None, None)
    assert result.summary == "No tracked changes on main; untracked files not looked for."


def test_a_word_after_two_dashes_is_a_path(busy):
    assert counts(busy.run("git-status", "--", "-uno").data) == [0, 0, 1, 0, 0]


def test_ignored_files_are_listed_on_request_and_leave_it_clean(busy):
    data = busy.run("git-status", "--ignored", "build.log").data
    assert (data["Clean"], data["Items"][0]["Groups"]) == (True, ["Ignored"])


def test_help_is_unsupported(busy):
    assert busy.run("git-status", "--help").outcome == "Unsupported"


@pytest.mark.parametrize("way", AS_PEOPLE_SAVE)
def test_saved_output(busy, way):
    output = AS_PEOPLE_SAVE[way](busy.git("status", "--porcelain=v2", "--branch", "-uall"))
    assert busy.read_saved("git-status", output).data == busy.run("git-status").data


@pytest.mark.parametrize(
    "flags", ["--long", "-sb", "--porcelain=v2", "--porcelain=v2 -bz", "-s nothing"]
)
def test_saved_output_of_another_form_names_the_right_command(busy, flags):
    result = busy.read_saved("git-status", busy.git("status", *flags.split()))
    assert (result.error["Code"], result.data["Clean"]) == ("ParserFailed", None)
    assert "git status --porcelain=v2 --branch -uall" in result.error["Message"]


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_git_on_random_repositories(repo, seed):
    repo.scramble(random.Random(seed))
    data = repo.run("git-status", max_items=100).data
    expected = {
        "Staged": repo.fields("diff", "--cached", "--name-only", "-z"),
        "Unstaged": repo.fields("diff", "--name-only", "-z"),
        "Untracked": repo.fields("ls-files", "--others", "-z"),
    }
    for group, paths in expected.items():
        assert data[group] == len(paths)
        assert {item["Path"] for item in data["Items"] if group in item["Groups"]} == set(paths)
    assert data["ChangedFiles"] == len({*expected["Staged"], *expected["Unstaged"]})


STOPPED = {
    "merge": ["merge other", "checkout --ours file", "add file"],
    "rebase": ["rebase other"],
    "rebase --apply": ["rebase --apply other"],
    "rebase paused": ["rebase --exec false HEAD~"],
    "cherry-pick": ["cherry-pick other~"],
    "cherry-pick between two": ["cherry-pick main..other", "commit --all --no-edit"],
    "revert": ["revert --no-commit HEAD"],
    "bisect": ["bisect start"],
    "am": ["format-patch -1 other~ --output=../patch", "am ../patch"],
}


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("case", STOPPED)
def test_an_operation_in_progress_is_named(repo, tmp_path, case, is_linked):
    repo.commit(files={"file": "base\n", "deep/er": "1\n"})
    repo.git("switch", "--create", "other")
    repo.commit(files={"file": "theirs\n"})
    repo.commit(files={"more": "theirs\n"})
    repo.git("switch", "main")
    repo.commit(files={"file": "ours\n"})
    tree = repo
    if is_linked:
        repo.git("switch", "--detach")
        repo.git("worktree", "add", "../linked", "main")
        tree = Folder(tmp_path / "linked")
    for command in STOPPED[case]:
        tree.git(*command.split(), check=False)
    operation = case.split()[0]
    result = tree.run("git-status", cwd=tree.path / "deep", env=GERMAN)
    assert result.data["InProgress"] == operation
    assert result.summary.startswith(f"In the middle of git {operation}: ")
    assert result.data["ChangedFiles"] == len(tree.fields("status", "-z"))
    assert not is_linked or repo.run("git-status").data["InProgress"] is None


def test_paths_start_from_the_current_folder_in_a_linked_worktree(repo, tmp_path):
    repo.commit(files={"a b/file": "1\n", "file": "1\n"})
    repo.git("worktree", "add", "--detach", "../linked tree")
    tree = Folder(tmp_path / "linked tree")
    tree.write("a b/file")
    tree.write("file")
    items = tree.run("git-status", "--", "file", "$(x);'", cwd=tree.path / "a b").data["Items"]
    assert [item["Path"] for item in items] == ["a b/file"]


@pytest.mark.parametrize(
    ("companion", "command"),
    [
        ("git-status", "status --porcelain=v2 --branch -uall"),
        ("git-diff", "diff HEAD"),
        ("git-diff", "diff HEAD --numstat --patch"),
        ("git-log", "log HEAD side --format=%H%x20%aI%x20%aN%x20<%aE>%x20%s"),
    ],
)
def test_saved_output_with_cr_line_ends_says_so(repo, companion, command):
    repo.commit(files={"file": "1\n"})
    repo.git("branch", "side")
    repo.commit()
    repo.write("file")
    result = repo.read_saved(companion, repo.git(*command.split()).replace(b"\n", b"\r"))
    assert result.data["Complete"] is False
    assert "CR" in result.error["Message"]
