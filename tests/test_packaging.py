"""The wheel is whole, and works from a folder that has an `engine` and a `workbench` of its own."""

import json
import os
import select
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from engine.version import __version__
from tests.support import ROOT, wait_for, write_companion

SCRIPT = Path(sysconfig.get_path("scripts"), "workbench")
DEMO = ("demo", "--param", "files=9", "--param", "pace=0")
DEMO_SUMMARY = "3 warnings in 9 files."  # every third file has one


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (path,) = folder.iterdir()
    with zipfile.ZipFile(path) as archive:
        yield archive


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """`python -m workbench` in an environment with the wheel, and a package that adds `greet`."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    wheel.extractall(packages)
    # This lends our dependencies but not the checkout: a lent folder's .pth files are not read.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))

    (info := packages / "greetings-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: greetings\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[workbench.companions]\ngreet = greetings:Greet\n")
    write_companion(
        packages / "greetings.py",
        """
        class Greet(Companion):
            '''Says hello.'''
            command = ("echo", "hello")
            def parse(self, capture):
                return capture.stdout.strip().upper()
        """,
    )
    return [folder / "bin/python", "-m", "workbench"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "PYTHONSAFEPATH"):
        monkeypatch.delenv(name, raising=False)
    add_own_package("engine")


def add_own_package(name):
    Path(name).mkdir()
    Path(name, "__init__.py").write_text(f"raise SystemExit('the project imported its {name}')")


def output_of(*words):
    return subprocess.check_output(words, stdin=subprocess.DEVNULL, text=True, timeout=120)


def watch_app(*words, until, typing=""):
    """Start the app on a terminal, perhaps type at home, wait for some text, and quit it."""
    ours, theirs = os.openpty()
    drawn = bytearray()

    def has_drawn(text):
        while select.select([ours], [], [], 0)[0]:
            drawn.extend(os.read(ours, 65_536))
        return text.encode() in drawn

    roomy = {**os.environ, "COLUMNS": "140", "LINES": "44"}  # so that no text is wrapped
    app = subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs, env=roomy)
    try:
        if typing:
            wait_for(lambda: has_drawn("Companions"), seconds=60)
            os.write(ours, typing.encode())
        wait_for(lambda: has_drawn(until) or app.poll() is not None, seconds=60)
        assert has_drawn(until), drawn[-2000:].decode(errors="replace")
        os.write(ours, b"\x11y")  # ctrl+q; an unsaved run is dropped only after a yes
        wait_for(lambda: has_drawn("") and app.poll() is not None)
        assert app.returncode == 0
    finally:
        app.kill()
        app.wait()
        os.close(ours)
        os.close(theirs)


def test_the_wheel_holds_the_two_packages_their_starter_and_nothing_else(wheel):
    names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {
        path.relative_to(ROOT).as_posix()
        for package in ("engine", "workbench")
        for path in (ROOT / package).rglob("*.*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert names == {*sources, "companion_workbench.py"}
    assert names >= {
        "engine/py.typed",
        "engine/envelope/schemas/quiet.json",
        "workbench/py.typed",
        "workbench/workbench.tcss",
        "workbench/reports/assets/report.html",
    }


def test_the_wheel_declares_the_command(wheel):
    declared = wheel.read(f"companion_workbench-{__version__}.dist-info/entry_points.txt").decode()
    assert "[console_scripts]\nworkbench = companion_workbench:main\n" in declared


def test_the_environment_under_test_imports_the_wheel(installed):
    code = "import engine, workbench; print(engine.__file__); print(workbench.__file__)"
    for file in output_of(installed[0], "-P", "-c", code).splitlines():
        assert Path(file).is_relative_to(installed[0].parent.parent)


def test_the_wheel_runs_the_demo_and_finds_its_schemas_and_assets(installed):
    assert json.loads(output_of(*installed, "run", *DEMO))["Summary"] == DEMO_SUMMARY
    assert "Truncation" in json.loads(output_of(*installed, "schema", "quiet"))["properties"]
    output_of(*installed, "sweep", ROOT / "fixtures/demo/ordinary", "--html", "report.html")
    assert "<script" in Path("report.html").read_text(encoding="utf-8")


def test_another_package_adds_a_companion(installed):
    assert json.loads(output_of(*installed, "run", "greet"))["Data"] == "HELLO"
    assert "Says hello." in output_of(*installed, "list")


def test_the_home_screen_offers_another_packages_companion(installed):
    watch_app(*installed, typing="greet", until="Says hello.")


def test_the_app_runs_another_packages_companion(installed):
    watch_app(*installed, "open", "greet", until="HELLO")


def test_an_inherited_pythonpath_is_passed_on_and_supplies_none_of_execs_modules(
    installed, monkeypatch
):
    for name in ("workbench", "orjson", "argparse"):
        add_own_package(name)
    monkeypatch.setenv("PYTHONPATH", ".")
    script = "from companion_workbench import main; raise SystemExit(main())"
    words = "exec", "--", "printenv", "PYTHONPATH"
    assert output_of(installed[0], "-P", "-c", script, *words) == ".\n"


def test_the_command_ignores_a_projects_own_packages():
    add_own_package("workbench")
    assert json.loads(output_of(SCRIPT, "run", *DEMO))["Summary"] == DEMO_SUMMARY
    assert "1 passed" in output_of(SCRIPT, "audit", ROOT / "fixtures/demo/ordinary")


def test_the_apps_workers_ignore_a_projects_own_packages():
    add_own_package("workbench")
    watch_app(SCRIPT, "open", *DEMO, until=DEMO_SUMMARY)
