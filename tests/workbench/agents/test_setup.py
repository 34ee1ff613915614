import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from engine import project as trust
from tests.support import workbench, write_companion
from tests.workbench.agents.calls import call_of, hooked, write, write_rules
from workbench.agents.hosts import HOST_NAMES, host_named
from workbench.cli import setup_command
from workbench.cli.parser import Parser

W = "workbench exec -- "
every_agent = pytest.mark.parametrize("agent", HOST_NAMES)
SETTINGS = {
    "env": {"NAME": "café /* not a comment */"},
    "permissions": {"allow": ["Bash(make *)", "Bash(git status)"], "ask": [], "deny": ["Read(x)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "x"}]}]},
}


def setup(*words):
    parser = Parser("setup", "")
    setup_command.configure(parser)
    return setup_command.execute(parser.parse(list(words), []))


def snapshot(folder):
    def state(path):
        return path.lstat().st_mode, path.read_bytes() if path.is_file() else None

    return {str(path): state(path) for path in folder.rglob("*")}


def permissions(path):
    return json.loads(Path(path).expanduser().read_bytes())["permissions"]


@pytest.fixture(autouse=True)
def without_the_trial(request, monkeypatch):
    """It starts a process, and one test of it is enough."""
    if "tries_the_hook" not in request.node.name:
        monkeypatch.setattr(setup_command, "trial_lines", lambda *_: [])


@every_agent
def test_it_says_what_it_did_and_tries_the_hook(agent, scratch):
    write("workbench.toml", '[routes]\n"make release" = "acme"\n"cargo test" = false')
    write_companion(Path("companions/acme.py"), "class Acme(Companion): 'Reads <!-- our build.'")
    write_companion(Path("companions/other.py"), "class Other(Companion): 'Not routed.'")
    finished = workbench("setup", agent, "--hook")
    said, host = finished.stdout.decode(), host_named(agent)
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert f"Created {host.hook_file}" in said
    assert f"`make release` becomes `{W}make release`" in said
    assert "as workbench.toml asks: cargo test" in said
    assert "is trusted" in said and trust.is_trusted(os.getcwd())
    section = Path(host.instructions_file).read_text()
    assert "`make release` is read by `acme`. Reads \\<!-- our build." in section
    assert "`workbench run other`: Not routed." in section
    assert str(scratch) not in section + Path(host.hook_file).read_text()


@every_agent
def test_dry_run_again_and_remove(agent, scratch):
    write_rules(agent, allow=["make"], deny=["make release"])
    before = snapshot(scratch)
    assert "Would create" in setup(agent, "--hook", "--dry-run").text
    assert snapshot(scratch) == before
    setup(agent, "--hook")
    installed = snapshot(scratch)
    assert setup(agent, "--hook").text.startswith("No file needs to change.")
    setup(agent)
    setup(agent, "--remove", "--dry-run")
    assert snapshot(scratch) == installed != before
    setup(agent, "--remove")
    assert snapshot(scratch) == before


@every_agent
def test_a_teammate_without_workbench_is_not_blocked(agent):
    setup(agent, "--hook")
    host = host_named(agent)
    [group] = json.loads(Path(host.hook_file).read_text())["hooks"][host.event]
    finished = subprocess.run(
        ["/bin/sh", "-c", group["hooks"][0]["command"]],
        input=json.dumps(call_of(agent, "make")).encode(),
        capture_output=True,
        env={"PATH": "/nonexistent"},
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")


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
    setup("claude", "--hook")
    after = json.loads(path.read_bytes())
    assert path.read_bytes().decode() == layout(after)
    assert list(after) == list(SETTINGS)
    added = [f"Bash({W}make *)", "Bash(workbench show *)"]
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


def test_the_hook_is_advised_only_until_it_is_installed():
    assert "--hook" in setup("claude").text
    setup("claude", "--hook")
    assert "--hook" not in setup("claude").text


def test_a_twin_with_no_original_goes_with_the_reason():
    path = write(".claude/settings.json", {"permissions": {"allow": [f"Bash({W}pytest -q)"]}})
    reason = "stays only beside the same rule for COMMAND"
    assert reason in setup("claude", "--hook").text
    assert permissions(path)["allow"] == ["Bash(workbench show *)"]
    assert reason not in setup("claude", "--remove").text


def test_it_tries_the_hook_and_names_the_rule_that_holds_a_command_back():
    lists = {"allowed": ["run_shell_command(make)"], "exclude": ["run_shell_command(ninja)"]}
    path = write("~/.gemini/settings.json", {"tools": lists})
    said = " ".join(setup("gemini", "--hook").text.split())
    assert f"tools.allowed in {path} denies every command that it does not allow: gcc," in said
    assert "To route one, allow it there" in said
    assert f"because of the rule run_shell_command(ninja) in {path}: ninja." in said


@pytest.mark.parametrize(
    "text", ["", "{}", "{ }\n", '{"permissions": {"allow": [\n]}, "hooks": {"PreToolUse": [ ]}}']
)
def test_empty_settings_come_back_as_they_were(text):
    path = write(".claude/settings.json", text)
    setup("claude", "--hook")
    assert permissions(path)["allow"] == ["Bash(workbench show *)"]
    setup("claude", "--remove")
    assert path.read_text() == text


def test_what_the_user_adds_later_stays(scratch):
    setup("gemini", "--hook")
    settings, notes = Path(".gemini/settings.json"), Path("GEMINI.md")
    settings.write_text(settings.read_text().replace("{", '{\n  "a": 1, // mine', 1))
    notes.write_text(f"Above.\n\n{notes.read_text()}Below.\n")
    setup("gemini", "--hook")
    setup("gemini", "--remove")
    assert settings.read_text().split() == ["{", '"a":', "1", "//", "mine", "}"]
    assert notes.read_text() == "Above.\nBelow.\n"


def test_links_and_modes_stay(scratch):
    write("AGENTS.md", "Shared.\n").chmod(0o640)
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    os.link(write(".claude/settings.json", SETTINGS), scratch / "twin.json")
    before = snapshot(scratch)
    setup("claude", "--hook")
    assert Path("CLAUDE.md").is_symlink() and "workbench exec" in Path("AGENTS.md").read_text()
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
        (".claude/settings.local.json", "{"),
        ("CLAUDE.md", "<!-- workbench:start -->\nMine.\n"),
        ("CLAUDE.md", "# Mine".encode("utf-16")),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(name, content):
    before = write(name, content).read_bytes()
    reply = setup("claude", "--hook")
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
        setup("claude", "--hook")
    assert snapshot(scratch) == before


def test_what_two_setups_share_goes_with_the_last(scratch, monkeypatch):
    write_rules("codex", allow=["make"])
    (scratch / "second/.git").mkdir(parents=True)
    before = snapshot(scratch)
    for folder, agent in (("project", "codex"), ("project", "agents"), ("second", "codex")):
        monkeypatch.chdir(scratch / folder)
        setup(agent, *["--hook"] * (agent == "codex"))
    setup("codex", "--remove")
    monkeypatch.chdir(scratch / "project")
    assert hooked("codex", "make") == f"{W}make"
    assert "Kept our part of AGENTS.md" in setup("codex", "--remove").text
    assert trust.is_trusted(os.getcwd())
    setup("agents", "--remove")
    assert snapshot(scratch) == before


def test_trust_that_the_user_gave_outlasts_remove():
    trust.grant(os.getcwd())
    setup("claude")
    setup("claude", "--remove")
    assert trust.is_trusted(os.getcwd())


@every_agent
def test_twins_let_the_hook_rewrite_and_go_with_their_originals(agent):
    write_rules(agent, allow=["make"], ask=["make install"], deny=["make release"])
    setup(agent, "--hook")
    assert hooked(agent, "make; make install") == f"{W}make; {W}make install"
    if agent == "claude":
        rules = Path("~/.claude/settings.json").expanduser()
        rules.write_text(rules.read_text().replace("Bash(make ", "Bash(ls "))
    else:
        write_rules(agent, allow=["ls"])
    setup(agent, "--hook")
    lists = host_named(agent).rulebook(os.getcwd(), os.getcwd()).lists
    assert not any("make" in str(rule.written) for each in lists for rule in each.rules)


def test_which_rules_get_twins():
    write("workbench.toml", '[routes]\n"./ci/build.sh" = "log"\nninja = false')
    allowed = ["make:*", "cargo *", "uv run *", "python *", "pytest -q", "./ci/build.sh", "npm *"]
    others = ["git status", "cargo publish *", "ninja *", "*", "* --version", "uv", "ls *"]
    own = f"Bash({W}rm *)"
    lists = {
        "allow": [f"Bash({each})" for each in (*allowed, *others, "CI=1 jest *")],
        "deny": ["Bash(cargo publish *)", "Bash(git push *)", own],
    }
    path = write(".claude/settings.local.json", {"permissions": lists})
    setup("claude", "--hook")
    twins = [*(f"Bash({W}{each})" for each in allowed), f"Bash(CI=1 {W}jest *)"]
    assert permissions(path)["allow"] == lists["allow"] + twins
    assert permissions(path)["deny"] == [*lists["deny"], f"Bash({W}cargo publish *)"]
    assert permissions(".claude/settings.json") == {"allow": ["Bash(workbench show *)"]}


def test_where_a_deny_rule_cannot_be_twinned_no_allow_rule_is():
    path = write_rules("claude", allow=["make"], ask=["make install"])
    setup("claude", "--hook")
    write("../managed/managed-settings.json", {"permissions": {"deny": ["Bash(make release)"]}})
    assert "no allow rule has a twin" in setup("claude", "--hook").text
    assert permissions(path)["allow"] == ["Bash(make *)"]
    assert f"Bash({W}make install *)" in permissions(path)["ask"]


@every_agent
def test_a_rule_for_all_of_exec_is_warned_of_and_kept(agent):
    path = write_rules(agent, allow=["workbench exec --"])
    before = path.read_text()
    assert "allows any command" in setup(agent, "--hook").text
    assert path.read_text() == before


def test_gemini_gets_no_list_that_would_deny_all_else():
    setup("gemini", "--hook")
    assert "tools" not in json.loads(Path(".gemini/settings.json").read_text())
    path = write("~/.gemini/settings.json", {"tools": {"allowed": ["run_shell_command(make)"]}})
    setup("gemini", "--hook")
    assert json.loads(path.read_text())["tools"]["allowed"][1:] == [
        f"run_shell_command({W}make)",
        "run_shell_command(workbench show)",
    ]
    assert hooked("gemini", "make") == f"{W}make"
