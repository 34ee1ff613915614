import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory is a project, and no WORKBENCH_HOME says where its runs go."""
    root = tmp_path / "project"
    root.mkdir()
    (root / "workbench.toml").touch()
    monkeypatch.chdir(root)
    monkeypatch.delenv("WORKBENCH_HOME")
    return root


@pytest.fixture
def sandbox(project, tmp_path, monkeypatch):
    """A project outside which nothing can be written, so that its runs go to its .workbench."""
    (tmp_path / "no-folder").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "no-folder"))
    return project
