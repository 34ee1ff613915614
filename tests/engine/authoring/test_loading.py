import abc
import dataclasses
import pickle
import subprocess
import sys

import pytest

from engine import Companion, run
from engine.authoring.loading import load
from engine.authoring.names import installed_names
from tests.support import python, write_companion


def answering(name, answer, base="Companion"):
    return f"class {name}({base}):\n    command = ('true',)\n    parse = lambda *_: {answer!r}\n"


def test_a_file_with_one_companion_needs_no_class_name(tmp_path):
    source = "from engine.companions.lines import Lines\n" + answering("Base", 1)
    result = run(write_companion(tmp_path / "my tool.py", source + answering("Leaf", 2, "Base")))
    assert (result.data, result.command) == (2, "my tool")


def test_a_class_is_chosen_by_name(tmp_path):
    path = write_companion(tmp_path / "two.py", answering("A", 1) + answering("B", 2))
    assert run(f"{path}:B").data == 2
    assert "defines several classes. Choose one of A, B, as in two.py:A" in run(path).refusal
    assert "has no class C" in run(f"{path}:C").refusal


def test_a_bare_name_never_loads_code_from_the_working_directory(tmp_path, monkeypatch):
    for name in ("lines.py", "mine.py", "companions/yours.py"):
        write_companion(tmp_path / name, "open('loaded', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert run("lines", "true").outcome == "Success"
    assert run("yours").refusal.endswith("give its path: companions/yours.py")
    assert run("mine").refusal.endswith("give its path: mine.py")
    assert not (tmp_path / "loaded").exists()


def test_a_mistyped_name_gets_a_suggestion():
    assert run("Git_Status").refusal.endswith("Did you mean git-status?")


def test_an_edit_of_the_same_size_is_seen_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    paths = (write_companion(tmp_path / "a.py", answering("A", number)) for number in (1, 2))
    assert [run(path).data for path in paths] == [1, 2]


def test_a_file_saved_on_windows_loads(tmp_path):
    source = "from engine import Companion\n" + answering("A", "é")
    (tmp_path / "A.PY").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert run(tmp_path / "A.PY").data == "é"


def test_a_file_can_import_its_neighbour(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_companion(tmp_path / "a_neighbour.py", answering("Base", 1))
    source = "from a_neighbour import Base\nclass Mine(Base): pass"
    assert run(write_companion(tmp_path / "mine.py", source)).data == 1


def test_state_pickled_in_one_process_loads_in_another(tmp_path):
    path = write_companion(tmp_path / "a.py", answering("A", 1))
    code = f"""
    import pickle, sys, engine.authoring.loading
    sys.stdout.buffer.write(pickle.dumps(engine.authoring.loading.load({str(path)!r}).cls()))
    """
    cls = load(str(path)).cls
    assert type(pickle.loads(subprocess.check_output(python(code)))) is cls


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1", "defines no subclass"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("import no_such_module", "No module named 'no_such_module' (line 2)"),
        ("class A(Companion):\n def on_record(self, r): yield", "on_record is a generator"),
        ("class A(Companion):\n def parse(self, c): yield", "parse is a generator"),
        ("class A(Companion):\n async def on_block(self, b): pass", "on_block is a coroutine"),
        ("class A(Companion):\n async def parse(self, c): yield", "parse is a coroutine"),
        ("class A(Companion):\n on_record = on_block = print", "both on_record and on_block"),
        ("class A(Companion):\n def __init__(self): 1 / 0", "A() raised ZeroDivisionError"),
        ("class A(Companion):\n def on_line(self, r): pass", "on_line would never be called"),
        ("class A(Companion):\n def onRecord(self, r): pass", "onRecord would never be called"),
        ("class A(Companion):\n def on_blocks(self, b): pass", "on_blocks would never be called"),
        ("class A(Task): pass", "must define body()"),
        ("class A(Task):\n async def body(self): pass", "body is a coroutine"),
        ("class A(Transform):\n def transform(self, v): pass", "must define recognizes()"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, source, cause):
    result = run(write_companion(tmp_path / "a.py", source), "true")
    assert result.error["Code"] == "LoadFailed"
    assert cause in result.refusal


def test_a_helper_may_have_the_name_of_another_kinds_hook(tmp_path):
    source = answering("A", 1) + "    def transform(self): yield"
    assert run(write_companion(tmp_path / "a.py", source)).data == 1


def test_a_helper_may_be_named_like_a_hook_if_it_is_used():
    class Document(Companion):
        def on_line(self, line):
            return line.upper()

        def parse(self, capture):
            return [self.on_line(line) for line in capture.stdout.split()]

    assert run(Document, "echo", "a b").data == ["A", "B"]


def test_a_syntax_error_has_its_file_and_line(tmp_path):
    error = run(write_companion(tmp_path / "a.py", "x = 1\nclass (:\n")).error
    assert (error["Type"], error["File"], error["Line"]) == ("SyntaxError", "a.py", 3)


def test_the_summary_is_the_first_line_of_a_docstring_that_the_author_wrote():
    class Written(Companion):
        """
        The first line.

        And more.
        """

    @dataclasses.dataclass
    class Generated(Written):
        count: int = 0

    class Bare(Companion, abc.ABC):
        pass

    assert load(Generated).summary == "The first line."
    assert load(Bare).summary == "test_loading"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed package that offers companions."""
    write_companion(tmp_path / "acme_tools.py", answering("Build", "built"))
    write_companion(tmp_path / "acme_broken.py", "\n1 / 0")
    (info := tmp_path / "acme-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[workbench.companions]\nacme = acme_tools:Build\nacme-module = acme_tools\n"
        "acme-broken = acme_broken:Build\nacme-odd = os:getcwd\nlines = acme_tools:Build\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_an_entry_point_names_a_class_or_a_module(package):
    assert (run("acme").data, run("acme").command) == ("built", "acme")
    assert run("acme-module").data == "built"
    assert {"lines", "acme", "acme-broken"} <= set(installed_names())


def test_an_entry_point_cannot_replace_a_built_in(package):
    assert run("lines", "echo").data["Lines"] == 1


def test_a_broken_entry_point_is_named_with_its_own_file(package):
    error = run("acme-broken").error
    assert (error["Code"], error["File"], error["Line"]) == ("LoadFailed", "acme_broken.py", 3)
    assert "is not a subclass" in run("acme-odd").refusal
