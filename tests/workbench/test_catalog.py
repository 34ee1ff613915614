import subprocess
from pathlib import Path

import pytest

from engine import Task, Transform
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from tests.support import envelope, python, workbench, write_companion
from workbench.catalog import Entry, catalog

TRAP = "open('imported', 'w')\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def local(name, source):
    return write_companion(Path("companions", name), source)


def install(**modules):
    """A package in site/ with one entry point for each module, named after it."""
    (info := Path("site/extras-1.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Name: extras\nVersion: 1\n")
    points = "".join(f"{name} = extras.{name}:Extra\n" for name in modules)
    (info / "entry_points.txt").write_text("[workbench.companions]\n" + points)
    write_companion(Path("site/extras/__init__.py"), TRAP)
    for name, source in modules.items():
        if source is not None:
            write_companion(Path(f"site/extras/{name}.py"), source)
    return str(Path("site").resolve())


def test_built_ins_are_described_as_loading_describes_them():
    entries = {entry.name: entry for entry in catalog()}
    for name in built_in_names():
        loaded = load(name)
        kinds = [
            base.__name__.lower() for base in (Task, Transform) if issubclass(loaded.cls, base)
        ]
        assert entries[name][:3] == (name, [*kinds, "companion"][0], loaded.summary)


def test_files_come_first_and_entry_points_last_and_none_is_imported(monkeypatch):
    local("mine.py", TRAP + "class Mine(Task):\n '''First line.\n\n More.'''")
    monkeypatch.syspath_prepend(install(zed="class Extra(Transform): 'Theirs.'", gone=None))
    entries = catalog()
    assert entries[0] == Entry("companions/mine.py", "task", "First line.")
    assert entries[-2:] == [
        Entry("gone", "companion", "Installed as extras.gone:Extra."),
        Entry("zed", "transform", "Theirs."),
    ]
    assert not Path("imported").exists()


def test_not_even_a_built_in_is_imported():
    code = """
        import sys, workbench.catalog, workbench.scaffold
        workbench.catalog.catalog(), workbench.scaffold.scaffold("mine", "lines")
        print([name for name in sys.modules if name.startswith("engine.companions.")])
    """
    assert subprocess.check_output(python(code)) == b"[]\n"


def test_each_name_is_one_that_loads():
    local("child.py", "from engine.companions.lines import Lines\nclass Mine(Lines): 'Mine.'")
    local("helper.py", "from typing import NamedTuple\nclass Row(NamedTuple): pass")
    local("two.py", "class A(Companion): 'Base.'\nclass B(A): pass\nclass C(A): 'Own.'")
    Path("companions/windows.py").write_bytes(
        "\ufeffimport engine\r\nclass W(engine.Companion):\r\n 'Café.'".encode()
    )
    entries = [entry for entry in catalog() if entry.name.startswith("companions/")]
    names = ["child.py", "two.py:B", "two.py:C", "windows.py"]
    assert [entry.name for entry in entries] == [f"companions/{name}" for name in names]
    assert [entry.summary for entry in entries] == [load(each.name).summary for each in entries]


def test_a_helper_class_is_not_taken_for_a_companion():
    local("base.py", "class Row: pass\nclass Reader(Diagnostics): 'Reads.'")
    local("cycle.py", "from cycle import A as B\nclass A(B): pass")
    local("errors.py", "from engine import Unsupported\nclass Odd(Unsupported): pass")
    local("models.py", "from rich.text import Text\nclass Mine(Text): pass")
    local("real.py", "import base\nclass Wide(base.Row): pass\nclass Real(base.Reader): pass")
    local("rows.py", "from base import Row\nclass Wide(Row): pass")
    entries = [entry for entry in catalog() if entry.name.startswith("companions/")]
    assert [entry.name for entry in entries] == ["companions/base.py", "companions/real.py"]
    assert [load(entry.name).summary for entry in entries] == [each.summary for each in entries]


@pytest.mark.parametrize(
    ("trust", "name", "of_make"), [("1", "acme", "acme"), ("0", "../companions/acme.py", "cc")]
)
def test_a_projects_companions_and_routes_are_listed_from_any_folder(
    monkeypatch, trust, name, of_make
):
    local("acme.py", TRAP + "class Acme(Companion): 'Ours.'")
    Path("workbench.toml").write_text('[routes]\nmake = "acme"\ncargo = false\nx = 1')
    Path("src").mkdir()
    monkeypatch.chdir("src")
    monkeypatch.setenv("WORKBENCH_TRUST", trust)
    assert catalog()[0] == Entry(name, "companion", "Ours.", ("make",) * (trust == "1"))
    listed = envelope("list", "--json")["data"]
    assert listed["companions"][0]["name"] == name
    assert (listed["routes"]["make"], listed["routes"]["cargo test"]) == (of_make, None)
    assert "line 4" in listed["warnings"][0]
    assert ("workbench trust" in listed["warnings"][-1]) == (trust == "0")
    assert not Path("imported").exists()


def test_a_file_that_cannot_be_read_is_listed_with_the_reason():
    local("a.py", "class (")
    Path("companions/b.py").symlink_to("nowhere")
    first, second, *_ = catalog()
    assert (first.name, second.name) == ("companions/a.py", "companions/b.py")
    assert "syntax error on line 2" in first.summary
    assert "No such file" in second.summary


def test_list_shows_parameters_and_programs_without_running_local_files():
    source = """
        open('imported', 'w')
        class Mine(Companion):
            "Mine \\x1b[2J."
            command = ("no-such-program", "-x")
            def __init__(self, word: str, *, depth: int = 2): pass
    """
    local("mine.py", source)
    text = " ".join(workbench("list").stdout.decode().split())
    assert text.startswith(
        "companions/mine.py Mine \\x1b[2J. [no-such-program: not installed] "
        "--param word: required --param depth: default 2 "
    )
    assert "--param files: a whole number; default 120" in text
    assert not Path("imported").exists()


def test_broken_entry_points_do_not_hide_the_rest():
    site = install(
        dies="import os; os._exit(3)",
        raises="print('noise'); raise RuntimeError('boom')",
        works="class Extra(Companion):\n 'Fine.'\n command = ('sh',)\n def __init__(self, n=1): 0",
    )
    document = envelope("list", "--json", env={"PYTHONPATH": site})
    found = {each["name"]: each for each in document["data"]["companions"]}
    assert "exit code 3" in found["dies"]["problem"]
    assert "boom" in found["raises"]["problem"]
    assert found["works"] == {
        "name": "works",
        "kind": "companion",
        "summary": "Fine.",
        "parameters": [{"name": "n", "takes": "a whole number", "default": "1", "required": False}],
        "program": "sh",
        "installed": True,
        "problem": None,
    }
    assert [found[name]["problem"] for name in built_in_names()] == [None] * len(built_in_names())
