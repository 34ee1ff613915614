"""`pytest --workbench PATH`: one test a fixture, which fails as `workbench check` does.

Every pytest run in the environment loads this module. Unless fixtures are asked for, it collects
nothing, imports nothing more, and leaves the names `engine` and `workbench` to the project.
"""

from __future__ import annotations

import os
import sys
import warnings
from argparse import ArgumentTypeError
from collections.abc import Callable, Generator
from functools import partial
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
    parser.getgroup("workbench").addoption(
        "--workbench-audit", action="store_true", help="audit each fixture too, as one more test"
    )
    parser.addini("workbench", "directories of workbench fixtures to check", type="paths")
    parser.addini("workbench_patience", "seconds that one call of a companion's hook may take")
    _release_package_name()


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("workbench") or config.getini("workbench"):
        config.addinivalue_line("markers", "workbench: the check of a workbench fixture")
        config.pluginmanager.register(FixtureCollector())
    elif config.getoption("workbench_audit"):
        raise pytest.UsageError("--workbench-audit needs fixtures. Add --workbench PATH.")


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
            from engine.audit.audit import Auditor
            from engine.execution.watchdog import DEFAULT_PATIENCE
            from engine.isolation.child import ReusedChild, SpawnedChild
            from engine.result.errors import InvalidRequest
            from workbench.cli.parser import seconds
        except ImportError as error:
            raise pytest.UsageError(
                f"Cannot check fixtures: {error}. If the project has an `engine` or `workbench` "
                "of its own, it hides companion-workbench's. Run `workbench check` instead."
            ) from None
        try:
            patience = seconds(session.config.getini("workbench_patience") or str(DEFAULT_PATIENCE))
            self.folders = _folders(session.config)
        except ArgumentTypeError as error:
            raise pytest.UsageError(f"workbench_patience: {error}") from None
        except InvalidRequest as error:
            raise pytest.UsageError(str(error)) from None
        # Companions run in child processes, so that none can take pytest down.
        self.child = ReusedChild(partial(SpawnedChild, patience=patience))
        self.auditor = Auditor(patience)
        session.config.add_cleanup(self.child.close)
        session.config.add_cleanup(self.auditor.close)

    # Not pytest_collect_file: a fixture may lie outside the paths that pytest walks.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if isinstance(collector, pytest.Session):
            for folder in self.folders:
                name = Path(os.path.relpath(folder, collector.config.rootpath)).as_posix()
                tests = {name: self.check}
                if collector.config.getoption("workbench_audit"):
                    tests[f"{name}::audit"] = self.audit
                outcome.get_result().result += [
                    FixtureItem.from_parent(collector, name=key, nodeid=key, path=folder, test=test)
                    for key, test in tests.items()
                ]

    def check(self, folder: Path, shown: Path) -> None:
        from engine.fixtures.check import check_in
        from workbench.reports.check_report import accept_advice, as_text, sections_of

        check = check_in(self.child, folder)._replace(path=shown)
        if not check.passed:
            report = as_text(sections_of([(check, "UNREADABLE" if check.problem else "FAILED")]))
            advice = [accept_advice([str(shown)])] if check.mismatches else []
            pytest.fail("\n\n".join([report, *advice]), pytrace=False)

    def audit(self, folder: Path, shown: Path) -> None:
        from workbench.reports.check_report import describe_audit

        audit = self.auditor.audit(folder)._replace(path=shown)
        if not audit.passed:
            pytest.fail(describe_audit(audit), pytrace=False)
        if audit.warnings:
            warnings.warn_explicit(describe_audit(audit), UserWarning, str(shown), 0)


def _folders(config: pytest.Config) -> list[Path]:
    """The flag's fixtures, or else those of the ini option that lie under pytest's arguments."""
    from workbench.cli.subjects import fixtures_from

    flagged = config.getoption("workbench")
    paths = flagged or [os.path.relpath(path) for path in config.getini("workbench")]
    folders = [Path(os.path.abspath(path)) for path in fixtures_from(paths)]
    if flagged or not (arguments := config.getoption("file_or_dir")):
        return folders
    wanted = {Path(argument).resolve() for argument in arguments}
    return [each for each in folders if wanted & {each.resolve(), *each.resolve().parents}]


class FixtureItem(pytest.Item):
    def __init__(self, *, test: Callable[[Path, Path], None], **node: Any) -> None:
        super().__init__(**node)
        self._test = test
        self.add_marker("workbench")

    def runtest(self) -> None:
        self._test(self.path, Path(os.path.relpath(self.path, self.config.invocation_params.dir)))

    def reportinfo(self) -> tuple[Path, int, str]:
        # pytest wants a line for a test that a mark skips.
        return self.path, 0, f"fixture {self.name}"
