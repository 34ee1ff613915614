from pathlib import Path

from tests.support import workbench
from tests.workbench.app.driver import opened, warnings


def record(name, text, *options):
    finished = workbench(
        "record",
        "companions/warnings.py",
        "--out",
        f"fixtures/{name}",
        *options,
        "--",
        "echo",
        text,
    )
    assert finished.returncode == 0


async def test_enter_runs_the_demo_and_q_quits():
    async with opened(size=(80, 24)) as app:
        await app.sees("Watch a pretend build", "Companions")
        await app.press("enter")
        await app.sees("compiling", "provisional")
        await app.press("q")
        await app.sees("This run is not saved")
        await app.press("enter", "q", "n")
        assert app.app.return_code is None
        await app.press("q", "y")
        await app.until(lambda: app.app.return_code == 0)


async def test_a_typed_command_runs_and_escape_asks_before_dropping_it():
    async with opened() as app:
        await app.types("echo 'q d' | tr q b")
        await app.sees("$ echo 'q d' | tr q b", "✔ b d", "exit 0")
        await app.press("escape")
        await app.sees("This run is not saved")
        await app.press("y")
        await app.sees("Watch a pretend build")


async def test_home_lists_files_and_fixtures_without_importing_them():
    warnings()
    record("one", "warning")
    warnings("\nclass", "\nopen('imported', 'w').close()\nclass")
    async with opened() as app:
        await app.sees("companions/warnings.py", "Warning lines.")
        assert not Path("imported").exists()
        await app.types("one")
        await app.sees("fixtures/one", "✔ warning")


async def test_home_shows_the_routes_and_what_is_wrong_with_them():
    Path("workbench.toml").write_text('[routes]\n"just ci" = "cc"\ntox = "pytset"\nmypy = false\n')
    async with opened() as app:
        await app.sees("pytset", "[cargo test")
        await app.press(*"just")
        await app.sees("cc  ")
        assert "cargo-test" not in app.text()


async def test_a_new_companion_is_ready_for_a_command():
    async with opened() as app:
        await app.types("new")
        await app.types("plain")
        await app.sees("New companion · plain")
        await app.types("mine")
        await app.sees("companions/mine.py --")
        await app.types("echo hello | wc")
        await app.sees("Quote the |")
        await app.press("escape")
        await app.types("echo hello")
        await app.sees("✔ hello", "✔ Complete")
