import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from engine.project import grant, is_trusted
from tests.support import ROOT, workbench, write_companion
from tests.workbench.agents.files import write, write_rules
from workbench.agents.setup.hosts import HOSTS
from workbench.cli import setup_command
from workbench.cli.parser import Parser

W = "workbench exec -- "
every_agent = pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
SETTINGS = {
    "env": {"NAME": "café /* not a comment */"},
    "permissions": {"allow": ["Bash(make *)", "Bash(git status)"], "ask": [], "deny": ["Read(x)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "x"}]}]},
}


def setup(*words):
    return setup_command.setup_command(Parser("setup", "", list(words), []))


def snapshot(folder):
    def state(path):
        return path.lstat().st_mode, path.read_bytes() if path.is_file() else None

    return {str(path): state(path) for path in folder.rglob("*")}


def permissions(path):
    return json.loads(Path(path).expanduser().read_bytes())["permissions"]


@pytest.fixture(autouse=True)
def without_the_trial(monkeypatch):
    """It starts processes. Tests of it call the command line."""
    monkeypatch.setattr(setup_command, "trial_line", lambda *_: "")


@pytest.mark.needs("zsh")
@pytest.mark.parametrize(
    ("agent", "shell"), [("claude", "zsh"), ("codex", "bash"), ("codex", "zsh"), ("gemini", "bash")]
)
def test_it_says_what_it_did_and_tries_the_functions(agent, shell, scratch):
    write("workbench.toml", '[routes]\n"make release" = "acme"\nmake = false')
    write_companion(Path("companions/acme.py"), "class Acme(Companion): 'Reads <!-- our build.'")
    write_companion(Path("companions/other.py"), "class Other(Companion): 'Not routed.'")
    finished = workbench("setup", agent, env={"SHELL": shutil.which(shell)})
    said = finished.stdout.decode()
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert f"Tried in {shell}: a long `ninja`" in said and "Warning" not in said
    assert "is trusted" in said and is_trusted(os.getcwd())
    section = Path(HOSTS[agent].instructions).read_text()
    assert "`make release` is read by `acme`. Reads \\<!-- our build." in section
    assert "`workbench run other`: Not routed." in section
    assert "workbench exec" not in section
    assert ".workbench/" in Path(".gitignore").read_text().splitlines()
    for content in (state[1] or b"" for state in snapshot(Path()).values()):
        assert bytes(scratch) not in content and bytes(ROOT) not in content


def test_the_trial_says_when_nothing_is_caught():
    said = workbench("setup", "claude", env={"PATH": os.defpath}).stdout.decode()
    assert "it was not caught: workbench is not on PATH" in said


@pytest.mark.parametrize("words", [["claude", "--no-hook"], ["agents"]])
def test_without_functions_the_agent_is_told_the_prefix_and_the_user_its_risk(words):
    setup(words[0])
    assert "permission rules do not match" in setup(*words).text
    assert W in Path(HOSTS[words[0]].instructions).read_text()
    assert not Path(".claude").exists()


def test_a_teammate_without_workbench_is_not_blocked(scratch):
    setup("claude"), setup("codex")
    [group] = json.loads(Path(".claude/settings.json").read_text())["hooks"]["SessionStart"]
    config = tomllib.loads(Path(".codex/config.toml").read_text())
    variables = {"PATH": "/nonexistent", "HOME": "/nonexistent", "CLAUDE_ENV_FILE": scratch / "env"}
    finished = subprocess.run(
        [shutil.which("bash"), "-euc", group["hooks"][0]["command"]],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=variables | config["shell_environment_policy"]["set"],
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")


@every_agent
def test_dry_run_again_and_remove(agent, scratch):
    write_rules(agent, allow=["make"], deny=["make release"])
    before = snapshot(scratch)
    assert "Would create" in setup(agent, "--dry-run").text
    assert snapshot(scratch) == before
    setup(agent)
    installed = snapshot(scratch)
    assert setup(agent).text.startswith("No file needs to change.")
    setup(agent, "--remove", "--dry-run")
    assert snapshot(scratch) == installed != before
    setup(agent, "--remove")
    assert snapshot(scratch) == before


@pytest.mark.parametrize(
    "layout",
    [
        lambda value: json.dumps(value, indent=4, ensure_ascii=False),
        lambda value: json.dumps(value, indent="\t").replace("\n", "\r\n") + "\r\n",
        lambda value: "\ufeff" + json.dumps(value, indent=2) + "\n\n",
        lambda value: json.dumps(value),
        lambda value: json.dumps(value, separators=(",", ":")),
    ],
)
@pytest.mark.parametrize("journal", ["kept", "lost"])
def test_settings_keep_their_layout(layout, journal, scratch):
    path = write(".claude/settings.json", layout(SETTINGS))
    setup("claude")
    after = json.loads(path.read_bytes())
    assert path.read_bytes().decode() == layout(after)
    assert list(after) == list(SETTINGS)
    added = ["Bash(workbench show *)"]
    assert after["permissions"]["allow"] == SETTINGS["permissions"]["allow"] + added
    if journal == "lost":
        shutil.rmtree(scratch / "home/.local")
    setup("claude", "--remove")
    assert path.read_bytes().decode() == layout(SETTINGS)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"# Mine",
        b"# Mine\n",
        b"a\n\n\n",
        b"\xef\xbb\xbf",
        b"a\r\nb\r\n",
        b"a\r\nb",
        b"caf\xe9\n",
    ],
)
def test_instructions_come_back_whole_even_after_an_edit(text):
    path = write("AGENTS.md", text)
    setup("agents")
    written = path.read_bytes()
    assert written.startswith(text) and b"workbench exec" in written
    assert b"\r\n" not in text or written.count(b"\n") == written.count(b"\r\n")
    bom = text if text == b"\xef\xbb\xbf" else b""
    path.write_bytes(written.replace(b"Long output", b"Edited"))
    setup("agents", "--remove")
    assert path.read_bytes() == (bom or text)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_line_appended_after_the_section_stays_apart_from_it(newline):
    path = write("CLAUDE.md", b"first" + newline + b"last")
    setup("claude")
    path.write_bytes(path.read_bytes() + b"mine" + newline)
    assert setup("claude", "--remove").status == 0
    assert path.read_bytes() == newline.join([b"first", b"last", b"mine", b""])


def test_a_route_that_leads_nowhere_is_not_told_to_the_agent():
    write("workbench.toml", '[routes]\nmake = "mygc"')
    assert "no companion is named 'mygc'" in setup("claude").text
    assert "mygc" not in Path("CLAUDE.md").read_text()


@pytest.mark.parametrize(
    "text", ["", "{}", "{ }\n", '{"permissions": {"allow": [\n]}, "hooks": {"PreToolUse": [ ]}}']
)
def test_empty_settings_come_back_as_they_were(text):
    path = write(".claude/settings.json", text)
    setup("claude")
    assert permissions(path)["allow"] == ["Bash(workbench show *)"]
    setup("claude", "--remove")
    assert path.read_text() == text


def test_links_and_modes_stay(scratch):
    write("AGENTS.md", "Shared.\n").chmod(0o640)
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    os.link(write(".claude/settings.json", SETTINGS), scratch / "twin.json")
    before = snapshot(scratch)
    setup("claude")
    assert Path("CLAUDE.md").is_symlink() and "workbench show" in Path("AGENTS.md").read_text()
    assert Path("AGENTS.md").stat().st_mode & 0o777 == 0o640
    assert Path(".claude/settings.json").samefile(scratch / "twin.json")
    setup("claude", "--remove")
    assert snapshot(scratch) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".claude/settings.json", '{"a": 1,}'),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"hooks": []}'),
        ("CLAUDE.md", "<!-- workbench:start -->\nMine.\n"),
        ("CLAUDE.md", "# Mine".encode("utf-16")),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(name, content):
    before = write(name, content).read_bytes()
    reply = setup("claude")
    assert name in reply.text and reply.status == 1
    setup("claude", "--remove")
    assert Path(name).read_bytes() == before


def test_a_failed_write_changes_no_file(scratch, monkeypatch):
    write("CLAUDE.md", "Mine.\n")
    before, calls = snapshot(scratch), iter([None])
    real = os.fsync

    def full_disk(descriptor):
        if next(calls, "full"):
            raise OSError(28, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ValueError, match="No space left"):
        setup("claude")
    assert snapshot(scratch) == before


def test_what_two_setups_share_goes_with_the_last(scratch, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/zsh")
    (scratch / "second/.git").mkdir(parents=True)
    before = snapshot(scratch)
    for folder, agent in (("project", "codex"), ("project", "agents"), ("second", "codex")):
        monkeypatch.chdir(scratch / folder)
        setup(agent)
    setup("codex", "--remove")
    monkeypatch.chdir(scratch / "project")
    assert "workbench" in Path("~/.zshenv").expanduser().read_text()
    assert "Kept our part of AGENTS.md" in setup("codex", "--remove").text
    assert is_trusted(os.getcwd())
    setup("agents", "--remove")
    assert snapshot(scratch) == before


def test_trust_that_the_user_gave_outlasts_remove():
    grant(os.getcwd())
    setup("claude")
    setup("claude", "--remove")
    assert is_trusted(os.getcwd())


def test_what_the_user_adds_later_stays():
    setup("claude")
    settings, notes = Path(".claude/settings.json"), Path("CLAUDE.md")
    mine = f'"deny": ["Bash(make x)", "Bash({W}make x)"], "allow"'
    settings.write_text(settings.read_text().replace('"allow"', mine))
    notes.write_text(f"Above.\n\n{notes.read_text()}Below.\n")
    setup("claude")
    setup("claude", "--remove")
    deny = ["Bash(make x)", f"Bash({W}make x)"]
    assert json.loads(settings.read_text()) == {"permissions": {"deny": deny}}
    assert notes.read_text() == "Above.\nBelow.\n"


@pytest.mark.parametrize(
    ("agent", "file", "setting", "content"),
    [
        ("claude", "AGENTS.md", "other", ""),
        ("claude", ".claude/CLAUDE.md", "other", ""),
        ("codex", "AGENTS.override.md", "other", ""),
        (
            "codex",
            "CLAUDE.md",
            "~/.codex/config.toml",
            "project_doc_fallback_filenames=['CLAUDE.md']",
        ),
        ("gemini", "AGENTS.md", ".gemini/settings.json", {"context": {"fileName": ["AGENTS.md"]}}),
    ],
)
def test_the_section_goes_where_the_agent_reads_the_teams_own(agent, file, setting, content):
    write(file, "The team's.\n"), write(setting, content)
    setup(agent)
    assert [str(path) for path in Path().rglob("*.md")] == [file]
    assert "workbench show" in Path(file).read_text()
    setup(agent, "--remove")
    assert Path(file).read_text() == "The team's.\n"


@pytest.mark.parametrize("agent", ["codex", "agents"])
def test_a_new_file_leads_to_the_one_that_it_may_hide(agent):
    write("CLAUDE.md", "The team's.\n")
    setup(agent)
    assert "instructions are in CLAUDE.md" in Path("AGENTS.md").read_text()


def test_a_new_file_for_claude_hides_no_later_one():
    setup("claude")
    assert "@AGENTS.md" in Path("CLAUDE.md").read_text().splitlines()
    write("AGENTS.md", "The team's.\n")
    setup("claude")
    assert not Path("CLAUDE.md").exists() and "workbench show" in Path("AGENTS.md").read_text()


@pytest.mark.parametrize(
    "text",
    [
        'model = "a"  # mine\r\n',
        '[shell_environment_policy]\ninherit = "all"\n',
        '[shell_environment_policy.set]  # mine\nA = "b"\n\n[other]\n',
        '[shell_environment_policy]\nset = { A = "b" }\n',
        "shell_environment_policy = { set = {} }\n",
        '[shell_environment_policy]\nset.A = "b"\n',
    ],
)
def test_codexs_variable_joins_a_table_however_it_is_written(text, scratch):
    path = write(".codex/config.toml", text)
    assert setup("codex").status == 0
    assert "BASH_ENV" in tomllib.loads(path.read_text())["shell_environment_policy"]["set"]
    shutil.rmtree(scratch / "home/.local")
    setup("codex", "--remove")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("gemini", ".env", "A=b\n"),
        ("gemini", "~/.env", "A=b\n"),
        ("gemini", ".gemini/.env", "BASH_ENV=mine.sh\n"),
        ("codex", "~/.codex/config.toml", "shell_environment_policy.set.BASH_ENV = 'mine.sh'"),
    ],
)
def test_no_variable_of_the_users_is_hidden(agent, file, content):
    path = write(file, content)
    assert "cannot load the functions" in setup(agent).text
    assert path.read_text() == content and W in Path(HOSTS[agent].instructions).read_text()
    assert not Path(".codex").exists() and Path(".gemini").exists() == file.startswith(".gemini")


def test_geminis_own_file_of_variables_is_added_to_and_not_copied(scratch):
    path = write("~/.gemini/.env", "MINE=not-for-the-journal")
    setup("gemini")
    assert "BASH_ENV=" in path.read_text() and not Path(".gemini").exists()
    assert "for-the-journal" not in (scratch / "home/.local/state/workbench/setup.json").read_text()
    setup("gemini", "--remove")
    assert path.read_text() == "MINE=not-for-the-journal"


def test_a_new_file_of_variables_is_kept_from_teammates():
    write(".gitignore", "/.workbench\n")
    setup("gemini"), setup("claude")
    ignored = [line for line in Path(".gitignore").read_text().splitlines() if line[:1] not in "#"]
    assert ignored == ["/.workbench", ".gemini/.env"]


def forked(prepare, *words):
    """The id of a process that runs setup."""
    if child := os.fork():
        return child
    try:
        prepare()
        os._exit(setup(*words).status)
    finally:
        os._exit(1)


def test_four_at_once_can_all_be_undone(scratch):
    folders = [scratch / name for name in "abcd"]
    for folder in folders:
        write(folder / ".git/HEAD", ""), write(folder / "GEMINI.md", "Mine")
    before = snapshot(scratch)
    for flags in ([], ["--remove"]):
        running = [forked(partial(os.chdir, each), "gemini", *flags) for each in folders]
        assert [os.waitpid(each, 0)[1] for each in running] == [0] * 4
        assert [is_trusted(each) for each in folders] == [not flags] * 4
    assert snapshot(scratch) == before


def killed_at(step, *words):
    """Whether setup got as far as that change to the file system, and was killed before it."""
    steps = itertools.count()

    def count(event, args):
        is_change = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if is_change and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    return os.waitpid(forked(partial(sys.addaudithook, count), *words), 0)[1] == signal.SIGKILL


@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_remove_undoes_one_that_was_killed_at_any_step(flags, scratch, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    write("CLAUDE.md", "Mine"), write(".claude/settings.json", SETTINGS)
    (scratch / "home/.local/state").mkdir(parents=True)
    before = snapshot(scratch)
    for step in itertools.count():
        if flags:
            setup("claude")
        was_killed = killed_at(step, "claude", *flags)
        setup("claude", "--remove")
        assert snapshot(scratch) == before, step
        if not was_killed:
            break
    assert step > 10


RELEASED = ROOT / "tests/released/0.2.0/set-up"


@pytest.fixture
def set_up_by_the_release(scratch):
    for name in ("project", "home"):
        shutil.copytree(RELEASED / name, scratch / name, dirs_exist_ok=True)
    journal = scratch / "home/.local/state/workbench/setup.json"
    text = journal.read_text().replace("@PROJECT@", os.getcwd())
    journal.write_text(text.replace("@HOME@", os.environ["HOME"]))
    grant(os.getcwd())
    return journal


def files_in(folder):
    return {p.relative_to(folder): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("has_journal", [True, False])
@pytest.mark.parametrize("is_set_up_again", [True, False])
def test_what_the_release_wrote_goes(has_journal, is_set_up_again, set_up_by_the_release, scratch):
    if not has_journal:
        shutil.rmtree(scratch / "home/.local")
    for agent in ("claude", "codex", "gemini") * is_set_up_again:
        assert setup(agent).status == 0
    if is_set_up_again:
        written = "".join((files_in(Path()) | files_in(scratch / "home/.gemini")).values())
        assert "workbench hook" not in written and "workbench exec" not in written
        assert permissions(".claude/settings.json") == {
            "allow": ["Bash(make:*)", "Bash(workbench show *)"],
            "deny": ["Bash(make deploy:*)"],
        }
    for agent in ("claude", "codex", "gemini"):
        assert setup(agent, "--remove").status == 0
    assert files_in(Path()) == files_in(RELEASED / "project-before")
    assert files_in(scratch / "home") == {}


@pytest.mark.parametrize("has_journal", [True, False])
@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_no_rule_goes_that_the_user_added_since_the_release(
    has_journal, flags, set_up_by_the_release
):
    if not has_journal:
        set_up_by_the_release.unlink()
    mine = ["Bash(rm *)", f"Bash({W}rm *)", f"Bash({W}make clean)", "Bash(workbench show x)"]
    settings = json.loads(Path(".claude/settings.json").read_text())
    settings["permissions"]["deny"] += mine
    write(".claude/settings.json", settings)
    rules, rule = Path(".codex/rules/workbench-twins.rules"), 'prefix_rule(pattern=["rm"])\n'
    rules.write_text(rules.read_text() + rule)
    setup("claude", *flags), setup("codex", *flags)
    assert permissions(".claude/settings.json")["deny"] == ["Bash(make deploy:*)", *mine]
    assert rules.read_text() == rule


def test_the_hook_of_the_release_does_nothing_and_blocks_nobody():
    finished = workbench("hook", "claude", input=b'{"tool_input": {"command": "make"}}')
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")
