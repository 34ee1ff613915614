"""What `setup --hook` promises, shown with each real client. `.ci/real-agents` runs this file.

Its name keeps it out of the ordinary test run.
"""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.real_agents import sealed
from tests.workbench.agents.calls import write, write_rules

W = "workbench exec -- "
MAKEFILE = """\
all:
\t@seq 9000; echo BROKEN: widget 7; echo a note in the middle; seq 9000; exit 3
outside:
\t@touch ~/outside; seq 9000
release install:
\t@touch $@.ran
"""
COMPANION = """\
from engine import Diagnostics

class Acme(Diagnostics):
    success_codes = (0, 2)

    def on_record(self, record):
        if record.text.startswith("BROKEN"):
            self.report(f"acme found {record.text}")
"""


@pytest.fixture(params=["claude", "codex", "gemini"])
def user(request, tmp_path, monkeypatch):
    """A user of one agent, in a fresh project with a companion of its own."""
    agent, project, home = request.param, tmp_path / "project", tmp_path / "home"
    write(project / "Makefile", MAKEFILE)
    write(project / "companions/acme.py", COMPANION)
    write(project / "workbench.toml", '[routes]\nmake = "acme"\n')
    subprocess.run(["git", "init", "-q", project], check=True)
    sealed.visit(agent, project, home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(project)

    def setup(option):
        variables = {"HOME": str(home), "PATH": f"{sys.prefix}/bin:/usr/bin"}
        subprocess.run(["workbench", "setup", agent, option], env=variables, check=True)

    told = partial(sealed.told, agent, project, home)
    return SimpleNamespace(agent=agent, home=home, setup=setup, told=told)


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def is_the_short_failure(answer):
    host_says_it_failed = re.search(r"(?i)(exit code:?|exited with code) 2", answer)
    return host_says_it_failed and "acme found BROKEN: widget 7" in answer and len(answer) < 9000


def test_plain_make_comes_back_through_the_projects_companion_and_show_works(user):
    user.setup("--hook")
    [built] = user.told(["make"], unattended=True)
    assert is_the_short_failure(built), built
    [shown] = user.told(["workbench show last --grep middle"])  # with nobody to approve it
    assert "a note in the middle" in shown


def test_remove_leaves_every_file_as_it_was(user, tmp_path):
    write_rules(user.agent, allow=["make"], deny=["make release"])
    before = files_under(tmp_path)
    user.setup("--hook")
    assert files_under(tmp_path) != before
    user.setup("--remove")
    assert files_under(tmp_path) == before


def test_an_allowed_command_needs_no_new_approval_and_no_other_gains_one(user):
    # In Codex, an allowed command leaves the sandbox, so that it can write in the home.
    write_rules(user.agent, allow=["make outside"], ask=["make install"])
    user.setup("--hook")
    lines = ["make outside", "make install", f"{W}make install", f"{W}touch {sealed.HOME}/other"]
    allowed, *_ = user.told(lines)
    assert "[wb] exit 0" in allowed and (user.home / "outside").exists()
    assert not Path("install.ran").exists() and not (user.home / "other").exists()


def test_an_allow_rule_added_after_setup_still_needs_no_approval(user):
    user.setup("--hook")
    write_rules(user.agent, allow=["make outside"])
    [allowed] = user.told(["make outside"])
    assert "[wb]" not in allowed and (user.home / "outside").exists()


@pytest.mark.parametrize("written", ["before setup", "after setup"])
def test_a_denied_command_does_not_run_even_if_the_agent_types_the_prefix(user, written):
    write_rules(user.agent, allow=["make"])
    if written == "after setup":
        user.setup("--hook")
    rules = {"deny": ["make release", "touch"], "allow": ["make", f"{W}make"]}
    write_rules(user.agent, **rules)
    if written == "before setup":
        user.setup("--hook")
    denied = ["make release", f"{W}make release", f"ls && {W}make release | cat", f"{W}touch t.ran"]
    *_, built = user.told([*denied, "make"], unattended=True)
    assert list(Path().glob("*.ran")) == []
    assert is_the_short_failure(built), built


def test_a_teammate_without_workbench_is_not_blocked(user):
    user.setup("--hook")
    user.told(["make release"], unattended=True, with_workbench=False)
    assert Path("release.ran").exists()


@pytest.mark.parametrize("user", ["gemini"], indirect=True)
def test_geminis_list_of_allowed_tools_gets_twins_too(user):
    write(".gemini/settings.json", {"tools": {"allowed": ["run_shell_command(make)"]}})
    user.setup("--hook")
    built, shown = user.told(["make", "workbench show last --grep middle"])
    assert is_the_short_failure(built) and "a note in the middle" in shown
