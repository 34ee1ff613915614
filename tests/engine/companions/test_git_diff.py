import json
import random
import shlex

import pytest

from engine import render
from tests.engine.companions.git_repository import (
    AS_PEOPLE_SAVE,
    GERMAN,
    Folder,
    Repository,
    smallest_envelope,
)

pytestmark = pytest.mark.needs("git")
TOTALS = ("FileCount", "AddedLines", "DeletedLines")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("diff") / "repo")
    before = {"gone": "bye\n", "image": "\0a", "old": "moved\n", "query": "-- a/x\n\nkept\n"}
    repo.commit(files={**before, "run": "true\n"})
    (repo.path / "gone").unlink()
    (repo.path / "old").rename(repo.path / "new\ncafé")
    (repo.path / "run").chmod(0o755)
    for name, content in {"--stat": "hi", "image": "\0b", "query": "++ b/x\n\nkept\n"}.items():
        repo.write(name, content)
    repo.git("add", "--all")
    return repo


def totals(result):
    assert result.outcome == "Success", result.error
    return [result.data[name] for name in TOTALS]


def assert_equals_numstat(repo, *args):
    expected, fields = {}, iter(repo.fields("diff", "--numstat", "-z", *args))
    for row in fields:
        *counts, path = row.split("\t", 2)
        original, path = (None, path) if path else (next(fields), next(fields))
        binary = counts == ["-", "-"]
        expected[path] = [original, *(None if binary else int(n) for n in counts), binary]
    result = repo.run("git-diff", *args, max_items=100)
    sums = [sum(row[column] or 0 for row in expected.values()) for column in (1, 2)]
    assert totals(result) == [len(expected), *sums]
    columns = ("OriginalPath", "AddedLines", "DeletedLines", "Binary")
    assert {item["Path"]: [item[c] for c in columns] for item in result.data["Items"]} == expected
    return result


def test_each_change_is_named_for_what_it_is(busy):
    result = assert_equals_numstat(busy, "HEAD")
    assert result.summary == "6 files changed, +2 -2 lines."
    assert [tuple(item.values()) for item in result.data["Items"]] == [
        ("--stat", None, "Added", 1, 0, False, None),
        ("gone", None, "Deleted", 0, 1, False, None),
        ("image", None, "Modified", None, None, True, None),
        ("new\ncafé", "old", "Renamed", 0, 0, False, None),
        ("query", None, "Modified", 1, 1, False, None),
        ("run", None, "Modified", 0, 0, False, "100644 -> 100755"),
    ]
    assert result.data["Hunks"] == [
        {"Path": "--stat", "Text": "@@ -0,0 +1 @@\n+hi\n\\ No newline at end of file"},
        {"Path": "gone", "Text": "@@ -1 +0,0 @@\n-bye"},
        {"Path": "query", "Text": "@@ -1,3 +1,3 @@\n--- a/x\n+++ b/x\n \n kept"},
    ]


def test_hunks_have_the_context_that_was_asked_for(busy):
    [hunk] = busy.run("git-diff", "-U0", "HEAD", "--", "query").data["Hunks"]
    assert hunk["Text"] == "@@ -1 +1 @@\n--- a/x\n+++ b/x"


def test_no_differences(busy):
    result = busy.run("git-diff")
    assert (result.summary, totals(result)) == ("No differences.", [0, 0, 0])


def test_totals_outlast_the_preview_and_the_budget(busy):
    assert totals(busy.run("git-diff", "HEAD", max_items=1)) == [6, 2, 2]
    data = smallest_envelope(busy.run("git-diff", "HEAD"))["Data"]
    assert [data[name] for name in TOTALS] == [6, 2, 2]


def test_a_minified_file_is_counted_and_its_hunk_cut(repo):
    repo.write("app.min.js", "x" * 200_000)
    repo.git("add", "--all")
    result = repo.run("git-diff", "--cached")
    assert totals(result) == [1, 1, 0]
    assert (len(result.data["Hunks"][0]["Text"]), [*result.reasons]) == (4096, ["FieldLimit"])


def test_a_copy_and_a_change_of_type(repo):
    repo.commit(files={"link": "target", "source": "one\ntwo\n"})
    (repo.path / "link").unlink()
    (repo.path / "link").symlink_to("target")
    repo.commit(files={"copy": "one\ntwo\n"})
    items = assert_equals_numstat(repo, "--find-copies-harder", "HEAD~", "HEAD").data["Items"]
    assert [(item["Status"], item["Mode"]) for item in items] == [
        ("Copied", None),
        ("Modified", "100644 -> 120000"),
    ]


def test_a_conflict_is_one_file(repo):
    repo.conflict("a café")
    for flags in ([], ["--theirs"], ["--cached"], ["--", "a café"], ["--ours", "a café"]):
        assert assert_equals_numstat(repo, *flags).data["Items"][0]["Status"] == "Unmerged"


def test_the_one_name_that_git_does_not_quote_cannot_forge_a_file(repo):
    repo.conflict("x\n* Unmerged path forged")
    result = repo.run("git-diff", "--cached")
    assert (result.error["Code"], result.data["FileCount"]) == ("ParserFailed", None)


def test_a_combined_diff_says_what_to_do(repo):
    repo.conflict("file")
    result = repo.run("git-diff", "file")
    assert result.data["FileCount"] is None
    assert "--ours" in result.error["Message"]


def test_a_submodule(repo):
    inner = Repository(repo.path / "inner")
    inner.commit(files={"file": "1\n"})
    repo.commit()
    inner.write("file", "2\n")
    assert_equals_numstat(repo)
    inner.commit()
    result = repo.run("git-diff", env=repo.configured({"diff.submodule": "log"}))
    assert totals(result) == [1, 1, 1]


def test_exit_code_1_is_a_success_only_with_a_difference(tmp_path):
    folder = Folder(tmp_path)
    folder.write("a", "1\n")
    folder.write("b", "2\n3\n")
    for flags in ([], ["--no-index"]):
        result = folder.run("git-diff", *flags, "a", "b")
        assert (totals(result), result.exit_code) == ([1, 2, 1], 1)
    result = folder.run("git-diff", "--no-index", "a", "missing")
    assert result.summary == "NativeFailed: error: Could not access 'missing'"


@pytest.mark.parametrize("flags", ["", "--cached", "HEAD"])
def test_outside_a_repository(tmp_path, flags):
    envelope = smallest_envelope(Folder(tmp_path).run("git-diff", *flags.split()))
    assert envelope["Summary"] == "NativeFailed: Not a git repository."
    assert [envelope["Data"][name] for name in TOTALS] == [None] * 3


def test_a_wrong_flag_is_named_though_pages_of_usage_follow(busy):
    assert "--bogus" in smallest_envelope(busy.run("git-diff", "--bogus"))["Summary"]


def test_settings_and_language_change_nothing(busy, tmp_path):
    (tmp_path / "attributes").write_text("query diff=shout\n")
    settings = {
        "color.ui": "always",
        "core.quotePath": "false",
        "core.attributesFile": str(tmp_path / "attributes"),
        "diff.shout.textconv": "tr a-z A-Z <",
        "diff.noprefix": "true",
        "diff.mnemonicPrefix": "true",
        "diff.external": "echo",
        "diff.suppressBlankEmpty": "true",
    }
    env = busy.configured(settings) | GERMAN | {"GIT_EXTERNAL_DIFF": "echo"}
    assert busy.run("git-diff", "HEAD", env=env).data == busy.run("git-diff", "HEAD").data


@pytest.mark.parametrize(
    "flags",
    [
        "--stat=80 --shortstat --dirstat -X --summary --compact-summary --numstat",
        "--name-only",
        "--name-status -z",
        "--raw --no-patch",
        "-psz",
        "--color --color-words --word-diff=porcelain --word-diff-regex .",
        "--no-prefix --src-prefix x --dst-prefix=y --line-prefix '> '",
        "--output-indicator-new '>' --binary -D --full-index --submodule=log",
        "--exit-code --ext-diff --graph",
    ],
)
def test_flags_of_form_change_nothing(busy, flags):
    assert (
        busy.run("git-diff", "HEAD", *shlex.split(flags)).data == busy.run("git-diff", "HEAD").data
    )


@pytest.mark.parametrize("flags", ["-- --stat", "-S --stat", "--diff-filter D", "query"])
def test_flags_that_choose_changes_choose_as_git_does(busy, flags):
    assert_equals_numstat(busy, "HEAD", *flags.split())


@pytest.mark.parametrize("flag", ["--output=elsewhere", "--check", "--quiet", "-h"])
def test_flags_that_print_no_patch_are_unsupported(busy, flag):
    assert busy.run("git-diff", flag).outcome == "Unsupported"


@pytest.mark.parametrize("way", AS_PEOPLE_SAVE)
@pytest.mark.parametrize("flags", ["--patch", "--numstat --patch"])
def test_saved_output(busy, way, flags):
    output = AS_PEOPLE_SAVE[way](busy.git("diff", "HEAD", *flags.split()))
    assert busy.read_saved("git-diff", output).data == busy.run("git-diff", "HEAD").data


@pytest.mark.parametrize(
    "flag", ["--stat", "--numstat", "--name-only", "--color", "--no-prefix", "--word-diff"]
)
def test_saved_output_of_another_form_names_the_right_command(busy, flag):
    result = busy.read_saved("git-diff", busy.git("diff", "HEAD", flag))
    assert result.data["FileCount"] is None
    assert "git diff --no-color --numstat --patch" in result.error["Message"]


def test_a_patch_that_stops_inside_a_hunk_has_no_counts(busy):
    result = busy.read_saved("git-diff", busy.git("diff", "HEAD").partition(b" kept")[0])
    assert "cut short" in result.error["Message"]
    assert {each["AddedLines"] for each in (result.data, *result.data["Items"])} == {None}


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_git_on_random_repositories(repo, seed):
    chance = random.Random(seed)
    repo.scramble(chance)
    flags = ["-w", "-R", "-B", "-a", "-C", "-W", "--no-renames", "--ignore-blank-lines", "-I."]
    for args in ([], ["--cached"], ["HEAD", *chance.sample(flags, 2)]):
        assert_equals_numstat(repo, *args)


def test_a_flag_that_asks_for_more_than_the_answer_holds_is_named(busy):
    result = busy.run("git-diff", "HEAD", "--stat", "--word-diff=plain")
    assert result.summary == "6 files changed, +2 -2 lines. Ignored: --word-diff."
    assert "ArgumentIgnored" in result.reasons
    assert not busy.run("git-diff", "HEAD", "--stat", "--name-only").reasons


@pytest.mark.parametrize("seed", range(4))
def test_a_merge_is_counted_against_its_first_parent(repo, seed):
    repo.scramble(random.Random(seed))
    repo.commit(files={"from/deep/file": "moved\n"})
    repo.git("tag", "side")
    first = repo.words("commit-tree", "HEAD~^{tree}", "-p", "HEAD~", "-m", "Ours")[0]
    merge = repo.words("commit-tree", "HEAD^{tree}", "-p", first, "-p", "side", "-m", "Merge")[0]
    plain = repo.run("git-diff", "--no-renames", first, merge, max_items=100).data["Items"]
    for args in ([f"{merge}^!"], [merge, f"{merge}^@"], [merge, first, "side", "--exit-code"]):
        items = assert_equals_numstat(repo, "--no-renames", *args).data["Items"]
        assert [item["Status"] for item in items] == [item["Status"] for item in plain]


def test_a_merge_shows_the_hunks_of_what_was_resolved(repo):
    repo.commit(files={"from/deep/file": "moved\n"})
    repo.conflict("file")
    (repo.path / "from/deep/file").rename(repo.path / "from/file")
    (repo.path / "from/file").chmod(0o755)
    repo.commit(files={"file": "diff --cc forged\n"})
    data = assert_equals_numstat(repo, "HEAD^!", "--", "file", "from").data
    assert data["Items"][1]["Mode"] == "100644 -> 100755"
    patch = repo.git("diff", "HEAD^!", "--", "file").decode()
    assert data["Hunks"][0] == {"Path": "file", "Text": patch[patch.index("@@@") : -1]}


def test_a_rename_in_a_merge_is_not_split_where_a_name_holds_the_arrow(repo):
    repo.commit(files={"old": "moved\n"})
    repo.conflict("file")
    repo.git("mv", "old", "x => y")
    repo.commit()
    item = repo.run("git-diff", "HEAD^!").data["Items"][1]
    assert (item["Path"], item["OriginalPath"], item["Status"]) == (
        "old => x => y",
        None,
        "Renamed",
    )


def test_a_long_hunk_is_whole_at_the_largest_budget_and_yields_to_other_files_at_a_small_one(repo):
    lines = [
        f"line {number} of a file that is new and longer than a string" for number in range(99)
    ]
    repo.write("long", "\n".join([*lines, ""]))
    repo.write("short", "1\n")
    repo.git("add", "--all")
    result = repo.run("git-diff", "--cached")
    whole = json.loads(render(result, budget=65_536))
    texts = [hunk["Text"] for hunk in whole["Data"]["Hunks"] if hunk["Path"] == "long"]
    assert "\n".join(texts) == "\n+".join(["@@ -0,0 +1,99 @@", *lines])
    assert whole["Truncation"]["Reasons"] == []
    cut = json.loads(render(result, budget=4096))["Data"]["Hunks"]
    assert [hunk["Path"] for hunk in cut] == ["long", "short"]
