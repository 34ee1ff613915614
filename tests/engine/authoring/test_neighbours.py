import pytest

from engine import run, start
from tests.support import write_companion

IMPORTS = {
    "at the top": ("from helpers import N", "pass"),
    "in a hook": ("", "from helpers import N"),
    "through another neighbour": ("from via import N", "pass"),
    "from a package": ("from tools.numbers import N", "pass"),
    "from a folder that it adds": (
        "import os, sys; sys.path.insert(0, os.path.dirname(__file__) + '/lib'); from own import N",
        "pass",
    ),
}


def companion_in(folder, number, how="at the top"):
    for name in ("helpers.py", "tools/numbers.py", "lib/own.py"):
        write_companion(folder / name, f"N = {number}")
    (folder / "via.py").write_text("from helpers import N")
    top, inside = IMPORTS[how]
    source = f"{top}\nclass C(Companion):\n  def parse(self, capture):\n    {inside}\n    return N"
    return write_companion(folder / "number.py", source)


@pytest.mark.parametrize("how", IMPORTS)
def test_each_folder_has_its_own_modules(tmp_path, how):
    a, b = companion_in(tmp_path / "a", 1, how), companion_in(tmp_path / "b", 2, how)
    assert [run(path, "true").data for path in (a, b, a, b)] == [1, 2, 1, 2]


def test_a_child_process_does_not_inherit_the_last_folders_modules(tmp_path):
    a, b = companion_in(tmp_path / "a", 1), companion_in(tmp_path / "b", 2)
    assert (run(a, "true").data, start(b, "true").result().data) == (1, 2)


def test_a_module_that_is_missing_is_not_taken_from_another_folder(tmp_path):
    a, b = companion_in(tmp_path / "a", 1), companion_in(tmp_path / "b", 2)
    (tmp_path / "b" / "helpers.py").unlink()
    assert run(a, "true").data == 1
    assert "No module named 'helpers'" in run(b, "true").error["Message"]


def test_a_task_has_its_own_modules_again_after_a_step_from_elsewhere(tmp_path):
    companion_in(tmp_path / "a", 1)
    step = companion_in(tmp_path / "b", 2)
    source = f"""
    class Both(Task):
        def body(self):
            theirs = self.step("b", {str(step)!r}, "true").data
            from helpers import N
            return [N, theirs]
    """
    assert run(write_companion(tmp_path / "a" / "both.py", source)).data == [1, 2]
