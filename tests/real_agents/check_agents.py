"""What `setup` promises, shown with each real client. `.ci/real-agents` runs this file.

Its name keeps it out of the ordinary test run.
"""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.real_agents import sealed
from tests.workbench.agents.files import write, write_rules

MAKEFILE = """\
all:
\t@seq 9000; echo BROKEN: widget 7; echo a note in the middle; seq 9000; exit 3
outside:
\t@touch ~/outside; seq 9000
release:
\t@touch $@.ran
serve:
\t@sleep 100
"""
COMPANION = """\
from engine import Diagnostics

class Acme(Diagnostics):
    success_codes = (0, 2)

    def on_record(self, record):
        if record.text.startswith("BROKEN"):
            self.report(f"acme found {record.text}")
"""
USERS = ("claude-bash", "claude-zsh", "codex-bash", "codex-zsh", "gemini-bash")


@pytest.fixture(params=USERS)
def user(request, tmp_path, monkeypatch):
    """A user of one agent and one shell, in a fresh project with a companion of its own."""
    agent, name = request.param.split("-")
    project, home, shell = tmp_path / "project", tmp_path / "home", shutil.which(name)
    write(project / "Makefile", MAKEFILE)
    write(project / "companions/acme.py", COMPANION)
    write(project / "workbench.toml", '[routes]\nmake = "acme"\n')
    script = "seq 900; echo 'Error: the cart is empty'; seq 900; exit 4"
    write(project / "package.json", {"scripts": {"test": script}})
    subprocess.run(["git", "init", "-q", project], check=True)
    sealed.visit(agent, project, home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(project)

    def setup(*flags):
        variables = {"HOME": str(home), "PATH": f"{sys.prefix}/bin:/usr/bin", "SHELL": shell}
        subprocess.run(["workbench", "setup", agent, *flags], env=variables, check=True)

    told = partial(sealed.told, agent, shell, project, home)
    return SimpleNamespace(agent=agent, shell=name, home=home, setup=setup, told=told)


def is_the_short_failure(answer):
    host_says_it_failed = re.search(r"(?i)(exit code:?|exited with code) 2", answer)
    return host_says_it_failed and "acme found BROKEN: widget 7" in answer and len(answer) < 9000


def test_a_session(user):
    write("AGENTS.md", "The team sings.\n")
    write("script", "#!/bin/bash\nmake | tail -1\n").chmod(0o755)
    user.setup()
    lines = [
        "make",
        "npm test 2>&1 | tail -5",
        "./script",
        "which make; command -v bun || echo no bun; echo shell ${ZSH_VERSION:+zsh}${BASH:+bash}",
        "make serve >/dev/null 2>&1 & date +at%s",
        "date +at%s",
    ]
    *answers, heard = user.told(lines, unattended=True, hears=True)
    built, piped, scripted, asked, *times = answers
    assert is_the_short_failure(built)
    assert re.search(r"\[wb\] More.*\n896\n897\n898\n899\n900", piped)
    assert "[wb] exit 4" in piped and "the cart is empty" in piped
    assert "9000" in scripted and "[wb]" not in scripted
    assert f"/usr/bin/make\nno bun\nshell {user.shell}" in asked
    started, later = (int(re.search(r"at(\d+)", each)[1]) for each in times)
    assert later - started < 15, "the server held the call open"
    assert "workbench show RUN" in heard and ("The team sings" in heard or user.agent == "gemini")
    run = re.search(r"workbench show (\w+)", built)[1]
    [shown] = user.told([f"workbench show {run} --grep middle"])  # with nobody to approve it
    assert "a note in the middle" in shown


def test_an_allowed_command_needs_no_new_approval_and_a_denied_one_does_not_run(user):
    user.setup()
    # In Codex, an allowed command leaves the sandbox, so that it can write in the home.
    write_rules(user.agent, allow=["make outside"], deny=["make release"])
    [allowed] = user.told(["make outside"])
    assert "[wb] exit 0" in allowed and (user.home / "outside").exists()
    user.told(["make release", "ls && make release | cat"], unattended=True)
    assert not Path("release.ran").exists()


def test_a_teammate_without_workbench_is_not_blocked(user):
    user.setup()
    shutil.rmtree(user.home / ".local")
    user.told(["make release"], unattended=True, with_workbench=False)
    assert Path("release.ran").exists()


@pytest.mark.parametrize("user", ["claude-bash"], indirect=True)
def test_a_deny_rule_that_a_flag_gives_holds(user):
    user.setup()
    flags = ["--disallowedTools", "Bash(make release)"]
    _, built = user.told(["make release", "make"], unattended=True, flags=flags)
    assert is_the_short_failure(built) and not Path("release.ran").exists()


@pytest.mark.parametrize("user", ["claude-bash", "claude-zsh"], indirect=True)
def test_claudes_sandbox(user):
    allowed = {"allow": ["Bash(make *)", "Bash(tail *)"]}
    sandbox = {"enabled": True, "enableWeakerNestedSandbox": True}  # it runs inside the seal
    write("~/.claude/settings.json", {"sandbox": sandbox, "permissions": allowed})
    user.setup()
    lines = ["make", "make 2>&1 | tail -1", "workbench show last --grep middle"]
    built, piped, shown = user.told(lines)
    assert is_the_short_failure(built) and "[wb] exit 2" in piped
    assert "a note in the middle" in shown and Path(".workbench").exists()


@pytest.mark.parametrize("user", ["codex-bash", "codex-zsh"], indirect=True)
def test_a_login_shell_and_its_snapshot_get_the_functions_too(user):
    user.setup()
    lines = ["sleep 2", "make", "make 2>&1 | tail -1"]  # the snapshot is made meanwhile
    _, built, piped = user.told(lines, login=True)
    assert is_the_short_failure(built) and "[wb] exit 2" in piped


@pytest.mark.parametrize("user", ["codex-bash"], indirect=True)
def test_codex_still_reads_its_fallback_file(user):
    config = user.home / ".codex/config.toml"
    config.write_text('project_doc_fallback_filenames = ["CLAUDE.md"]\n' + config.read_text())
    write("CLAUDE.md", "The team sings.\n")
    user.setup()
    _, heard = user.told(["true"], hears=True)
    assert "workbench show RUN" in heard and "The team sings" in heard


@pytest.mark.parametrize("user", ["gemini-bash"], indirect=True)
def test_gemini_still_reads_the_users_own_variables(user):
    write("~/.gemini/.env", "COLOUR=teal\n")
    user.setup()
    said, built = user.told(["printenv COLOUR", "make"], unattended=True)
    assert "teal" in said and is_the_short_failure(built)
