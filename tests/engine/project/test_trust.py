"""A project's companions, by name and by route, with and without trust."""

import sys

import pytest

import engine
from engine.authoring.loading import load
from engine.project import grant, is_trusted, load_project
from engine.routing import route_in
from tests.support import envelope, workbench, write_companion

ACME = """
    open(__file__ + ".loaded", "w").close()

    class Acme(Companion):
        def parse(self, capture):
            return {"Mine": True}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    write_companion(root / "companions/acme_build.py", ACME)
    (root / "workbench.toml").write_text(
        '[routes]\nmake = "acme-build"\nninja = "companions/acme_build.py"\nls = "lines"\n'
    )
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")
    return root


def test_without_trust_no_name_or_route_loads_the_projects_code(project):
    refused = engine.run("acme-build", "true")
    assert refused.data is None
    assert "workbench trust" in refused.error["Message"]
    for tool in ("make", "ninja"):
        chosen, [notice] = route_in(load_project(), [tool])
        assert chosen.companion == "cc"
        assert "workbench trust" in notice
    chosen, notices = route_in(load_project(), ["ls"])
    assert (chosen.companion, notices) == ("lines", [])
    assert not list(project.rglob("*.loaded"))


def test_trust_is_granted_and_withdrawn_outside_the_project(project):
    before = sorted(project.rglob("*"))
    assert workbench("trust").returncode == 0
    assert sorted(project.rglob("*")) == before
    assert engine.run("acme-build", "true").data == {"Mine": True}
    for tool in ("make", "ninja"):
        chosen, notices = route_in(load_project(), [tool])
        assert (chosen.companion, notices) == (str(project / "companions/acme_build.py"), [])
    assert workbench("trust", "--remove").returncode == 0
    assert engine.run("acme-build", "true").data is None


def test_trust_does_not_reach_a_project_inside_or_a_moved_one(project):
    grant(str(project))
    (project / "src/.git").mkdir()
    assert not is_trusted(str(project / "src"))
    assert not is_trusted(str(project.rename(project.with_name("other"))))


@pytest.mark.parametrize(("value", "trusted"), [("1", True), ("0", False), ("", False)])
def test_the_variable_trusts_only_when_it_is_1(project, monkeypatch, value, trusted):
    monkeypatch.setenv("WORKBENCH_TRUST", value)
    assert bool(engine.run("acme-build", "true").data) == trusted


def test_a_fixture_made_by_name_is_checked_from_anywhere(project, tmp_path):
    fixture = project / "fixtures/one"
    made = workbench(
        "record", "acme-build", "--out", fixture, "--", "true", env={"WORKBENCH_TRUST": "1"}
    )
    assert made.returncode == 0, made.stderr
    assert envelope("replay", fixture, cwd=tmp_path)["Data"] == {"Mine": True}


def test_a_task_finds_its_projects_companions_from_anywhere(project, tmp_path, monkeypatch):
    source = """
        class Release(Task):
            def body(self):
                return run("acme-build", "true").data
    """
    task = write_companion(project / "companions/release.py", source)
    grant(str(project))
    monkeypatch.chdir(tmp_path)
    assert engine.run(task).data == {"Mine": True}


def test_a_route_to_nothing_is_named_with_its_line(project):
    (project / "workbench.toml").write_text('[routes]\n\nmake = "acme"\nninja = "gone.py"')
    chosen, notices = route_in(load_project(), ["make"])
    assert chosen.companion == "cc"
    assert "line 3: no companion is named 'acme'" in notices[0]
    assert "line 4: there is no file 'gone.py'" in notices[1]


def test_who_gets_a_name_that_several_have(project, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_TRUST", "1")
    for name in ("lines", "theirs"):
        write_companion(project / f"companions/{name}.py", ACME)
    site = tmp_path / "site"
    write_companion(site / "older_plugin.py", "class Older(Companion): pass")
    (site / "older-1.dist-info").mkdir()
    (site / "older-1.dist-info/METADATA").write_text("Name: older\nVersion: 1\n")
    (site / "older-1.dist-info/entry_points.txt").write_text(
        "[workbench.companions]\nlines = older_plugin\ntheirs = older_plugin\n"
    )
    monkeypatch.syspath_prepend(site)
    assert load("lines").cls.__module__ == "engine.companions.lines"
    assert load("theirs").cls is sys.modules["older_plugin"].Older
    routed = load_project()._replace(routes={("make",): "lines"})
    assert route_in(routed, ["make"])[0].companion == str(project / "companions/lines.py")
