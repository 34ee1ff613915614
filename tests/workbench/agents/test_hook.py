import json
import subprocess
import sys

import pytest

from engine.authoring.names import built_in_names
from tests.support import workbench, write_companion
from tests.workbench.agents.calls import FIELDS, call_of, hooked, write, write_rules
from workbench.agents.hook import answer
from workbench.agents.hosts import HOST_NAMES, host_named
from workbench.agents.wrapped import FIXED_PROGRAM

W = "workbench exec -- "
every_agent = pytest.mark.parametrize("agent", HOST_NAMES)


def test_each_agent_gets_the_reply_of_its_own_protocol():
    replies = {
        agent: workbench("hook", agent, input=json.dumps(call_of(agent, "make", n=1)).encode())
        for agent in HOST_NAMES
    }
    event, changed = {"hookEventName": "PreToolUse"}, {"command": f"{W}make", "n": 1}
    assert {name: json.loads(each.stdout) for name, each in replies.items()} == {
        "claude": {"hookSpecificOutput": {**event, "updatedInput": changed}},
        "codex": {
            "hookSpecificOutput": {
                **event,
                "permissionDecision": "allow",
                "updatedInput": {"command": f"{W}make"},
            }
        },
        "gemini": {"hookSpecificOutput": {"tool_input": changed}},
    }


@pytest.mark.parametrize(
    ("agent", "stdin"),
    [("claude", b""), ("claude", b"\xff{"), ("codex", b"[]"), ("cursor", b"{}"), ("--x", b"")],
)
def test_a_call_that_makes_no_sense_gets_silence_and_success(agent, stdin):
    finished = workbench("hook", agent, input=stdin)
    assert (finished.returncode, finished.stdout) == (0, b"")
    assert b"Traceback" not in finished.stderr


@every_agent
def test_another_agent_that_loads_this_ones_hook_gets_nothing(agent):
    strangers = [call_of(other, "make") for other in FIELDS if other != agent]
    strangers.append({**call_of(agent, "make"), "cursor_version": "2"})
    strangers.append({**call_of(agent, "make"), "tool_name": "Write"})
    assert [answer(host_named(agent), call) for call in strangers] == [None] * 4


@pytest.mark.parametrize(
    "expected",
    [
        f"{W}make -k 'a  b'",
        f"CC=clang {W}make 2>&1",
        f"cd src && {W}cargo test || echo no;{W}npm ci",
        f"WORKBENCH_OFF=1 make && {W}uv run pytest",
        f"{W}make && export PATH=/opt && make",
        *("git status", "make | tail", "tsc --watch", "PATH=/opt make", "PYTHONPATH=a pytest"),
        *("LD_PRELOAD=a make", "env WORKBENCH_OFF=1 make", "WORKBENCH_OFF=1; make"),
        *(". ./env.sh && make", "alias make=ls; make"),
    ],
)
def test_what_is_rewritten(expected):
    assert hooked("claude", expected.replace(W, "")) == expected
    assert hooked("claude", expected) == expected


def test_background_runs_and_the_off_switch(monkeypatch):
    assert not answer(host_named("claude"), call_of("claude", "make", run_in_background=True))
    assert not answer(host_named("gemini"), call_of("gemini", "make", is_background=True))
    monkeypatch.setenv("WORKBENCH_OFF", "1")
    assert hooked("claude", "make") == "make"


def test_the_routes_are_those_of_the_project_in_which_the_command_runs():
    write("workbench.toml", '[routes]\n"./build" = "acme"\nninja = false\n"git log" = "log"')
    write("other/workbench.toml", "[routes]\nmake = false")
    write("broken/workbench.toml", "[routes")
    assert hooked("claude", "./build; ninja; make") == f"{W}./build; ninja; {W}make"
    for line in ("cd other && make", "cd broken && make", "git log"):  # the last needs no approval
        assert hooked("claude", line) == line


def test_a_route_to_a_script_matches_the_file_from_any_folder(scratch, monkeypatch):
    write("workbench.toml", '[routes]\n"./ci/build.sh" = "lines"')
    script = write("ci/build.sh", "").resolve()
    write("sub/ci/build.sh", "")
    (scratch / "link").symlink_to(script.parent)
    assert hooked("claude", "cd sub && ../ci/build.sh") == f"cd sub && {W}../ci/build.sh"
    monkeypatch.chdir("sub")
    for line in ("../ci/build.sh", str(script), f"{scratch}/link/build.sh"):
        assert hooked("claude", line) == W + line
    assert hooked("claude", "./ci/build.sh") == "./ci/build.sh"
    for words, companion in (
        (["--", "../ci/build.sh"], b"lines"),
        (["--", "./ci/build.sh"], b"log"),
        (["--cwd", "..", "--", "./ci/build.sh"], b"lines"),
    ):
        assert b"Companion: " + companion in workbench("exec", "--explain", *words).stdout


def test_the_hook_loads_neither_a_companion_nor_the_engine(monkeypatch):
    monkeypatch.setenv("WORKBENCH_TRUST", "1")
    write("workbench.toml", '[routes]\nmake = "acme"')
    write_companion(write("companions/acme.py", ""), "raise SystemExit(9)")
    code = "import sys, workbench.cli as c; c.main(['hook', 'claude']); print(*sys.modules)"
    call = json.dumps(call_of("claude", "make"))
    printed = subprocess.check_output([sys.executable, "-c", code], input=call, text=True)
    reply, modules = printed.splitlines()
    assert f"{W}make" in reply
    slow = {"argparse", "subprocess", "orjson", "pathlib", "inspect", "engine.authoring"}
    assert not slow & set(modules.split())


@every_agent
@pytest.mark.parametrize("decision", ["allow", "ask", "deny"])
def test_a_rule_without_a_twin_keeps_its_command_as_it_is(agent, decision):
    write_rules(agent, **{decision: ["make release"]})
    assert hooked(agent, "make release V=1 && ninja") == f"make release V=1 && {W}ninja"
    assert hooked(agent, "make releases") == f"{W}make releases"


@every_agent
def test_with_twins_all_but_a_denied_command_is_rewritten(agent):
    rules = {"allow": "make", "ask": "make install", "deny": "make release"}
    write_rules(agent, **{decision: [each, W + each] for decision, each in rules.items()})
    assert hooked(agent, "make; make install") == f"{W}make; {W}make install"
    for line in ("make release", "'make' all"):
        assert hooked(agent, line) == line


@every_agent
@pytest.mark.parametrize(
    "line", ["make 'release'", "make  release", "A=b make release", "env A=b /bin/make release"]
)
def test_a_denied_command_is_recognised_however_it_is_spelled(agent, line):
    write_rules(agent, allow=["make", f"{W}make"], deny=["make release"])
    assert hooked(agent, line) == line


@every_agent
def test_a_rule_on_the_prefix_alone_stops_every_rewrite(agent):
    for decision in ("allow", "ask", "deny"):
        write_rules(agent, **{decision: ["workbench"]})
        assert hooked(agent, "make") == "make"


@every_agent
@pytest.mark.parametrize(
    "line",
    [
        *(f"{W}git push", f"ls && A=b {W}git 'push' -f 2>&1 | tail", f"ls\n{W}git \\\n push"),
        *("workbench exec --budget 2048 -- git push", "workbench exec git push"),
        *(f".venv/bin/{W}git push", f"python -m {W}git push", f"{W}{W}git push"),
        *(f"{W}timeout 5 git push", f"{W}sh -c 'ls; git push'", f"bash -lc '{W}git push'"),
        *(f'echo "$({W}git push)"', f"# it's\n{W}git >x push", "workbench run lines -- git push"),
        "workbench exec --program git -- ls push",
        *("workbench run any -- git push", "workbench run companions/any.py -- git push"),
        *("workbench record any --out ruff -- git push", "workbench run sarif -- git push"),
        *("workbench record --force --out ruff any -- git push", "workbench open any -- git push"),
        *("workbench run tsc --program git -- push", "workbench run tsc --program 'git push'"),
    ],
)
def test_a_denied_command_stays_denied_when_the_agent_wraps_it(agent, line):
    write_rules(agent, deny=["git push"])
    assert hooked(agent, line) == "deny"


@pytest.mark.parametrize(
    "line",
    [
        *(f"{W}git status", f"echo {W}git push", f"git commit -m '{W}git push'"),
        *(f"cat >a.md <<'EOF'\n{W}git push\nEOF", "workbench run rg-search -- git push"),
        *("workbench run --budget 2048 rg-search -- git push", "workbench run any -- git status"),
    ],
)
def test_a_mention_is_not_denied(line):
    write_rules("claude", deny=["git push"])
    assert hooked("claude", line) == line


def test_only_a_built_in_that_chooses_its_program_is_exempt():
    takes_a_command = {"cc", "jc", "jsonl", "lines", "log", "sarif"}
    assert set(FIXED_PROGRAM) == set(built_in_names()) - takes_a_command


@every_agent
def test_a_wrapped_command_is_asked_about_or_sent_back(agent):
    question = "ask" if agent == "claude" else "deny"
    write_rules(agent, ask=["git push"])
    assert hooked(agent, f"{W}git push") == question
    write_rules(agent, allow=["workbench", "make"])
    assert hooked(agent, f"{W}curl example") == question
    for line in (f"{W}make", "workbench run lines -- curl example"):
        assert hooked(agent, line) == line


@pytest.mark.parametrize(
    ("rule", "stops", "passes"),
    [
        ("Bash(make:*)", "make", "ninja"),
        ("Bash(make)", "make", "make all"),
        ("Bash(ma*)", "make all", "ninja"),
        ("Bash(make * clean)", "make -j2 clean", "make clean all"),
        ("Bash(V=1 make *)", "V=1 make", "make"),
        ("Bash(make && ninja)", "make && ninja", "ninja"),
    ],
)
@pytest.mark.parametrize(
    "path", [".claude/settings.local.json", "../managed/managed-settings.d/a.json"]
)
def test_claudes_patterns_in_its_other_scopes(path, rule, stops, passes):
    write(path, "\ufeff" + json.dumps({"permissions": {"deny": ["Read(x)", rule]}}))
    assert (hooked("claude", stops), hooked("claude", passes)) == (stops, W + passes)


@pytest.mark.parametrize(
    ("agent", "path", "content"),
    [
        ("claude", ".claude/settings.json", {"sandbox": {"excludedCommands": ["make"]}}),
        ("codex", ".codex/rules/a.rules", 'prefix_rule([["gmake", "make"]], match=["make"])'),
        (
            "codex",
            "../managed/requirements.toml",
            '[rules]\nprefix_rules = [{pattern = [{token = "make"}], decision = "prompt"}]',
        ),
        ("gemini", ".gemini/settings.json", '//\n{"tools": {"exclude": ["ShellTool(make)"]}}'),
        (
            "gemini",
            "../managed/policies/a.toml",
            '[[rule]]\ntoolName = "*"\ncommandRegex = "g?make"\ndecision = "deny"',
        ),
    ],
)
def test_other_kinds_of_rule(agent, path, content):
    write(path, content)
    assert hooked(agent, "make; ninja") == f"make; {W}ninja"


def test_a_worktree_has_the_rules_of_its_main_checkout(scratch, monkeypatch):
    write(".claude/settings.local.json", {"permissions": {"deny": ["Bash(make *)"]}})
    link = write(scratch / "tree/.git", f"gitdir: {scratch}/project/.git/worktrees/tree\n")
    monkeypatch.chdir(link.parent)
    assert hooked("claude", "make") == "make"


@pytest.mark.parametrize(
    ("agent", "path", "content"),
    [
        ("claude", ".claude/settings.json", '{"permissions": '),
        ("claude", "~/.claude/settings.json", {"permissions": {"deny": "Bash(make)"}}),
        ("codex", "~/.codex/rules/a.rules", "for p in ['a']:\n  prefix_rule(pattern=[p])"),
        ("gemini", "~/.gemini/policies/a.toml", "[[rule]]\ncommandPrefix = 1"),
    ],
)
def test_rules_that_cannot_be_read_stop_every_rewrite(agent, path, content):
    write(path, content)
    assert hooked(agent, "make") == "make"
    assert hooked(agent, f"{W}make") in ("ask", "deny")
