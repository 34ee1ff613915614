"""`pytest --workbench PATH`: one test a fixture, which fails as `workbench check` does.

Every pytest run in the environment loads this module. Unless fixtures are asked for, it collects
nothing, imports nothing more, and leaves the names `engine` and `workbench` to the project.
"""

from __future__ import annotations

import os
import sys
import threading
from argparse import ArgumentTypeError, Namespace
from collections.abc import Generator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("workbench").addoption(
        "--workbench",
        action="append",
        default=[],
        metavar="PATH",
        help="also check the workbench fixtures under PATH, one test each; may be repeated",
    )
    parser.addini("workbench", "directories of workbench fixtures to check", type="paths")
    parser.addini("workbench_patience", "seconds that one call of a companion's hook may take")
    _release_package_name()


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("workbench") or config.getini("workbench"):
        config.addinivalue_line("markers", "workbench: the check of a workbench fixture")
        config.pluginmanager.register(FixtureCollector())


def _release_package_name() -> None:
    """Forget a `workbench` that was imported only to reach this module: the project may own one."""
    loaded = {name for name in sys.modules if name.partition(".")[0] == "workbench"}
    if loaded == {"workbench", __name__}:
        for name in loaded:
            del sys.modules[name]


class FixtureCollector:
    # Before xdist starts its workers, so that a wrong path is reported once.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        try:
            from engine.execution.watchdog import DEFAULT_PATIENCE
            from engine.result.errors import InvalidRequest
            from workbench.cli.parser import seconds
        except ImportError as error:
            raise pytest.UsageError(
                f"Cannot check fixtures: {error}. If the project has an `engine` or `workbench` "
                "of its own, it hides companion-workbench's. Run `workbench check` instead."
            ) from None
        try:
            self.patience = seconds(
                session.config.getini("workbench_patience") or str(DEFAULT_PATIENCE)
            )
            self.folders = _folders(session.config)
        except ArgumentTypeError as error:
            raise pytest.UsageError(f"workbench_patience: {error}") from None
        except InvalidRequest as error:
            raise pytest.UsageError(str(error)) from None

    # Not pytest_collect_file: a fixture may lie outside the paths that pytest walks.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if isinstance(collector, pytest.Session):
            for folder in self.folders:
                name = Path(os.path.relpath(folder, collector.config.rootpath)).as_posix()
                item = FixtureItem.from_parent(
                    collector, name=name, nodeid=name, path=folder, patience=self.patience
                )
                outcome.get_result().result.append(item)


def _folders(config: pytest.Config) -> list[Path]:
    """The flag's fixtures, or else those of the ini option that lie under pytest's arguments."""
    from workbench.cli.fixture_paths import fixtures_from

    flagged = config.getoption("workbench")
    paths = flagged or [os.path.relpath(path) for path in config.getini("workbench")]
    folders = [Path(os.path.abspath(path)) for path in fixtures_from(Namespace(paths=paths))]
    if flagged or not (arguments := config.getoption("file_or_dir")):
        return folders
    wanted = {Path(argument).resolve() for argument in arguments}
    return [each for each in folders if wanted & {each.resolve(), *each.resolve().parents}]


class FixtureItem(pytest.Item):
    def __init__(self, *, patience: float, **node: Any) -> None:
        super().__init__(**node)
        self.patience = patience
        self.add_marker("workbench")

    def runtest(self) -> None:
        from engine.execution import watchdog
        from engine.fixtures.check import check_fixture
        from workbench.reports.check_report import accept_advice, as_text, sections_of

        can_signal = threading.current_thread() is threading.main_thread()
        with watchdog.watching(self.patience) if can_signal else nullcontext():
            check = check_fixture(self.path)
        if check.passed:
            return
        path = os.path.relpath(self.path, self.config.invocation_params.dir)
        status = "UNREADABLE" if check.problem else "FAILED"
        report = as_text(sections_of([(check._replace(path=Path(path)), status)]))
        if check.mismatches:
            report += "\n\n" + accept_advice([path])
        pytest.fail(report, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        # pytest wants a line for a test that a mark skips.
        return self.path, 0, f"fixture {self.name}"
