import gc

import pytest


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # it would hide stale bytecode


@pytest.fixture(autouse=True, scope="module")
def _few_collections():
    """Drawing makes so many objects that collecting them would take a third of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(30_000, 10, 5)
    yield
    gc.set_threshold(*usual)
