import random
import shlex

import pytest

from tests.engine.companions.git_repository import (
    AS_PEOPLE_SAVE,
    GERMAN,
    Folder,
    Repository,
    smallest_envelope,
)

pytestmark = pytest.mark.needs("git")
FORMAT = "--format=%H %aI %aN <%aE> %s"


def commit(number, message, branch="main", author="Example", links=""):
    """One commit for `git fast-import`, which makes a long history in one process."""
    return (
        f"commit refs/heads/{branch}\nmark :{number}\n"
        f"committer {author} <example@example.invalid> {1_700_000_000 + number} +0100\n"
        f"data {len(message.encode())}\n{message}\n{links}"
        f"M 644 inline file{number % 3}\ndata <<END\nline {number}\nEND\n\n"
    ).encode()


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("log") / "repo")
    history = [commit(number, f"Étape {number}\n\nA body.") for number in range(1, 120)]
    history += [
        commit(120, "Document --oneline", "side", links="from :100\n"),
        commit(121, "Last on main"),
        commit(122, "Merge side", links="merge :120\n"),
    ]
    repo.git("fast-import", input=b"".join(history))
    repo.git("reset", "--hard")
    repo.git("notes", "add", "--message", "A note.")
    return repo


def hashes(result):
    assert result.outcome == "Success", result.error
    assert result.data["CommitCount"] == len(result.data["Items"])
    return [item["Hash"] for item in result.data["Items"]]


def test_counts_every_commit_with_the_merge_first(repo):
    result = repo.run("git-log")
    assert result.summary == "122 commits."
    assert smallest_envelope(result)["Data"]["CommitCount"] == 122
    assert result.data["Items"][0] == {
        "Hash": repo.words("rev-parse", "HEAD")[0],
        "Author": "Example",
        "Date": "2023-11-14T23:15:22+01:00",
        "Subject": "Merge side",
    }


@pytest.mark.parametrize(
    "flags",
    [
        "-3",
        "-n 5 --reverse",
        "--no-merges side..main",
        "HEAD..HEAD",
        "--all --first-parent",
        "--grep --oneline",
        "-i --grep=DOCUMENT",
        "file1",
        "-- --oneline",
        "--full-history --parents -- file0",
        "--boundary --left-right side...main~",
        "-g",
    ],
)
def test_flags_that_choose_commits_choose_as_git_does(repo, flags):
    expected = repo.words("log", "--format=%H", *flags.split())
    assert hashes(repo.run("git-log", *flags.split(), max_items=200)) == expected


@pytest.mark.parametrize(
    "flags",
    [
        "--oneline --decorate --abbrev-commit --source",
        "--pretty=fuller --date=relative --notes --parents",
        "'--format=%h\n%b' --color=always -z",
        "-p --stat --summary --word-diff",
        "-pwz -U1 --binary",
        "--name-only",
        "--name-status --raw --numstat --shortstat --dirstat",
        "--cc",
        "-m -p",
        "--diff-merges=separate",
        "--remerge-diff",
        "--line-prefix '> ' --log-size --show-linear-break --show-signature",
        "--encoding latin1 --stat-width 40 --exit-code",
    ],
)
def test_flags_of_form_change_nothing(repo, flags):
    assert repo.run("git-log", "-5", *shlex.split(flags)).data == repo.run("git-log", "-5").data


@pytest.mark.parametrize("flags", ["", "--date-order", "--full-history -- file0"])
def test_graph_keeps_its_order(repo, flags):
    drawn = repo.words("log", "--graph", "--format=%H", *flags.split())
    result = repo.run("git-log", "--graph", *flags.split(), max_items=200)
    assert hashes(result) == [word for word in drawn if len(word) == 40]


def test_a_merge_found_through_both_parents_counts_once(repo):
    assert hashes(repo.run("git-log", "-m", "-S", "line 122")) == repo.words("rev-parse", "HEAD")


def test_the_history_of_a_line(repo):
    expected = repo.words("log", "-s", "--format=%H", "-L1,1:file1")
    assert hashes(repo.run("git-log", "-L", "1,1:file1", max_items=200)) == expected


@pytest.mark.parametrize("flag", ["--output=elsewhere", "--check", "-h"])
def test_flags_that_print_no_commits_are_unsupported(repo, flag):
    assert repo.run("git-log", flag).outcome == "Unsupported"


def test_settings_and_language_change_nothing(tmp_path):
    repo = Repository(tmp_path / "repo")
    who = "Example <example@example.invalid> 1700000000 +0000"
    signed = (
        f"tree {repo.words('write-tree')[0]}\nauthor {who}\ncommitter {who}\n"
        "gpgsig -----BEGIN SSH SIGNATURE-----\n x\n -----END SSH SIGNATURE-----\n\nSigné\n"
    )
    head = repo.git("hash-object", "-wt", "commit", "--stdin", input=signed.encode())
    repo.git("update-ref", "HEAD", head.strip())
    settings = {
        "color.ui": "always",
        "log.showSignature": "true",
        "log.decorate": "full",
        "log.date": "relative",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "latin1",
    }
    configured = repo.run("git-log", env=repo.configured(settings) | GERMAN)
    assert configured.data == repo.run("git-log").data
    assert configured.data["Items"][0]["Subject"] == "Signé"


def test_the_mailmap_names_the_author_unless_told_not_to(tmp_path):
    repo = Repository(tmp_path / "repo")
    repo.commit(files={".mailmap": "Mapped <example@example.invalid>\n"})
    assert repo.run("git-log").data["Items"][0]["Author"] == "Mapped"
    assert repo.run("git-log", "--no-mailmap").data["Items"][0]["Author"] == "Example"


def test_no_message_or_name_can_forge_a_commit(tmp_path):
    repo, chance = Repository(tmp_path / "repo"), random.Random(0)
    forged = f"{'a' * 40} 2020-01-01T00:00:00Z Example <example@example.invalid> Forged"
    pieces = ["\n", "\n\n", "\r", "\t", " ", "<", ">", "%s", "é", "\x1e", "\u2028", forged]
    messages = ["".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(200)]
    history = [
        commit(number, message, author=chance.choice(["A\tB", "É x", "", "%an"]))
        for number, message in enumerate([*messages, "long " * 20_000], 1)
    ]
    repo.git("fast-import", input=b"".join(history))
    items = repo.run("git-log", max_items=1000).data["Items"]
    for field, placeholder in {"Hash": "%H", "Author": "%an", "Subject": "%s"}.items():
        expected = repo.fields("log", "-z", f"--format={placeholder}")
        assert [item[field] for item in items] == expected


@pytest.mark.parametrize(
    ("make", "words"), [(Folder, "not a git repository"), (Repository, "any commits yet")]
)
def test_a_failure_is_in_the_words_of_git(tmp_path, make, words):
    envelope = smallest_envelope(make(tmp_path).run("git-log"))
    assert envelope["Data"] == {"CommitCount": None, "Complete": False, "Items": []}
    assert words in envelope["Error"]["Stderr"]


@pytest.mark.parametrize("way", AS_PEOPLE_SAVE)
def test_saved_output(repo, way):
    output = AS_PEOPLE_SAVE[way](repo.git("log", FORMAT))
    assert repo.read_saved("git-log", output).data == repo.run("git-log").data


@pytest.mark.parametrize("flags", [[], ["--oneline"], [FORMAT, "-z"], [FORMAT, "--graph"]])
def test_saved_output_of_another_form_names_the_right_command(repo, flags):
    result = repo.read_saved("git-log", repo.git("log", *flags))
    assert result.data["CommitCount"] is None
    assert "git log --format='%H %aI %aN <%aE> %s'" in result.error["Message"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-p", "-p"),
        ("-pw --stat=80 -p", "-p, --stat"),
        ("--name-status", "--name-status"),
        ("--format=%b", "--format"),
        ("--pretty=fuller", "--pretty"),
        ("--oneline --no-patch --color --format=%h:%s --grep -p", None),
    ],
)
def test_a_flag_that_asks_for_more_than_an_item_holds_is_named(repo, flags, named):
    result = repo.run("git-log", "-1", *flags.split())
    assert ("ArgumentIgnored" in result.reasons) == bool(named)
    assert result.summary.partition(" Ignored: ")[2] == (f"{named}." if named else "")
