import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory is a project, whose runs go to its own .workbench."""
    root = tmp_path / "project"
    root.mkdir()
    (root / "workbench.toml").touch()
    monkeypatch.chdir(root)
    monkeypatch.delenv("WORKBENCH_HOME")
    return root
