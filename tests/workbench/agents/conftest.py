import pytest

from workbench.agents.hosts import claude, codex, gemini

AGENT_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"),
    *("GEMINI_PROJECT_DIR", "WORKBENCH_OFF", "XDG_STATE_HOME"),
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, _private_state):
    """A project to work in, with a home and an administrator's folder beside it."""
    for folder in ("project/.git", "home"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(claude, "MANAGED_FOLDERS", (str(tmp_path / "managed"),))
    monkeypatch.setattr(gemini, "MANAGED_FOLDERS", (str(tmp_path / "managed"),))
    monkeypatch.setattr(codex, "MANAGED_FOLDER", str(tmp_path / "managed"))
    return tmp_path
