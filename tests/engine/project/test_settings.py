import pytest

from engine.project import LARGEST_FILE, Project, load_project

GOOD = '# ours\nbudget = 2048\nkeep = true\n\n[routes]\n"make  release" = "acme"\ncargo = false\n'


def loaded(folder, content):
    content = content if isinstance(content, bytes) else content.encode()
    (folder / "workbench.toml").write_bytes(content)
    return load_project(str(folder))


def test_the_root_is_the_nearest_folder_with_either_mark(tmp_path):
    (tmp_path / "inner/deep").mkdir(parents=True)
    assert load_project(str(tmp_path)) == Project()
    (tmp_path / "workbench.toml").write_text("budget = 2048")
    assert load_project(str(tmp_path / "inner/deep")) == Project(str(tmp_path), 2048)
    (tmp_path / "inner/.git").write_text("gitdir: elsewhere")
    assert load_project(str(tmp_path / "inner/deep")) == Project(str(tmp_path / "inner"))


@pytest.mark.parametrize("text", [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n"), GOOD.strip()])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    project = loaded(tmp_path, text)
    assert (project.budget, project.keep, project.warnings) == (2048, True, ())
    assert project.routes == {("make", "release"): "acme", ("cargo",): False}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("# budget = 1\nbudget = 12", 2, "from 1,024 to 65,536, not 12"),
        ('\nbudget = "8192"', 2, "not '8192'"),
        ("budget = true", 1, "whole number"),
        ("\n\nBudget = 2048", 3, "no setting 'Budget'"),
        ('\nroutes = ["make"]', 2, "must be a table"),
        ('\n[route]\nmake = "x"', 2, "no setting 'route'"),
        ('[routes]\nmake = "cc"\n"a = b" = 1', 3, "'a = b' must be"),
        ("[ routes ]\n\nbudget = 2048", 3, "Move it above [routes]"),
        ('[routes]\n\nbuild.sh = "log"', 3, "put quotes"),
        ('[routes]\n"" = "log"', 2, "leading words"),
        ('\nroutes = { make = "" }', 2, "'make' must be"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_costs_nothing_else(tmp_path, text, line, said):
    project = loaded(tmp_path, "keep = true\n" + text)
    [warning] = project.warnings
    assert warning.startswith(f"workbench.toml, line {line + 1}: ")
    assert said in warning
    assert (project.keep, project.budget) == (True, None)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("keep = true\nbudget = \n", "line 2"),
        ('keep = true\nbudget = "8', "line 2"),
        (GOOD.encode("utf-16"), "line 1 is not UTF-8"),
        pytest.param("#" * (LARGEST_FILE + 1), "larger than", id="large"),
        pytest.param("a = " + "[" * 5000, "recursion", id="deep"),
    ],
)
def test_a_file_that_cannot_be_read_is_ignored_and_says_why(tmp_path, content, said):
    project = loaded(tmp_path, content)
    assert project._replace(warnings=()) == Project(str(tmp_path), is_ignored=True)
    assert said in project.warnings[0]
