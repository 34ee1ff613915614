import pytest

AGENT_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "BASH_ENV", "ZDOTDIR"),
    *("WORKBENCH_OFF", "WORKBENCH_INSIDE", "WORKBENCH_SHELL", "XDG_STATE_HOME"),
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, _private_state):
    """A project to work in, with a home beside it."""
    for folder in ("project/.git", "home"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SHELL", "/bin/bash")
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return tmp_path
