"""Runs a real coding agent's client where it can reach nothing.

Invariant: the client has no network but its own loopback, an empty environment and a made-up key.
It can write only to the project and the home that it is given, and sees nothing of the user's.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

CLIENTS = Path(os.environ["AGENT_CLIENTS"]).resolve() / "node_modules"
MODEL = Path(__file__).with_name("scripted_model.py").resolve()
PORT = 8080  # any will do, on a loopback of its own
URL = f"http://127.0.0.1:{PORT}"
HOME = "/home/user"  # not under /tmp, where Codex's sandbox lets commands write


def visit(agent, project, home):
    """Leaves the home as after a user's first visit to the project: signed in, and trusting it."""
    name, content = {
        "claude": (".claude.json", {"projects": {str(project): {"hasTrustDialogAccepted": True}}}),
        "codex": (".codex/config.toml", f'[projects."{project}"]\ntrust_level = "trusted"\n'),
        "gemini": (
            ".gemini/settings.json",
            {
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {
                    "auth": {"selectedType": "gemini-api-key"},
                    "folderTrust": {"enabled": False},
                },
            },
        ),
    }[agent]
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(content if isinstance(content, str) else json.dumps(content))


def told(agent, shell, project, home, lines, unattended=False, with_workbench=True, **job):
    """What the model is told of each shell line. Nobody is there to approve one.

    Unattended, the agent runs whatever its rules do not forbid. Of `job`, `flags` are for the
    client, `login` has Codex start a login shell, and `hears` asks for its instructions too.
    """
    command, variables = _client(agent, unattended, job.pop("flags", ()))
    node = Path(shutil.which("node")).resolve().parent
    path = [*[f"{sys.prefix}/bin"] * with_workbench, str(node), "/usr/bin"]
    variables |= {"HOME": HOME, "PATH": ":".join(path), "SHELL": shell, "LANG": "C.UTF-8"}
    accounts = home.with_name("passwd")  # Codex takes the shell from here
    accounts.write_text(f"user:x:1000:1000::{HOME}:{shell}\n")

    seal = ["bwrap", "--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000"]
    seal += ["--tmpfs", "/tmp", "--proc", "/proc", "--dev", "/dev", "--clearenv"]
    for name, value in variables.items():
        seal += ["--setenv", name, value]
    for place in ("/usr", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix, node, CLIENTS):
        seal += ["--ro-bind-try", place, place]
    seal += ["--ro-bind", MODEL, MODEL, "--bind", home, HOME, "--bind", project, project]
    seal += ["--ro-bind", accounts, "/etc/passwd", "--ro-bind-try", *["/etc/alternatives"] * 2]
    finished = subprocess.run(
        [*seal, "--chdir", project, sys.executable, "-I", MODEL],
        input=json.dumps({"agent": agent, "port": PORT, "lines": lines, "client": command, **job}),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def _client(agent, unattended, flags):
    if agent == "claude":
        program = next(CLIENTS.glob("@anthropic-ai/claude-code-linux-*/claude"))
        mode = "bypassPermissions" if unattended else "default"
        variables = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "made-up"}
        variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        return [str(program), *flags, "--permission-mode", mode, "-p", "begin"], variables
    if agent == "codex":
        program = next(CLIENTS.glob("@openai/codex-linux-*/vendor/*/bin/codex"))
        settings = {"name": "script", "base_url": f"{URL}/v1", "wire_api": "responses"}
        command = [str(program), "exec", "--model", "script", "-c", "model_provider=script"]
        for key, value in settings.items():
            command += ["-c", f'model_providers.script.{key}="{value}"']
        return [*command, "--sandbox", "workspace-write", "begin"], {}
    mode = "yolo" if unattended else "default"
    command = [str(CLIENTS / ".bin/gemini"), "--model", "gemini-2.5-flash", "--approval-mode", mode]
    return [*command, "-p", "begin"], {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "made-up"}
