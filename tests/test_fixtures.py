"""Every built-in has fixtures, and they all pass `check` and `audit`."""

import pytest

from engine import Transform
from engine.audit.audit import audit_fixtures
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from engine.fixtures.check import check_fixture
from engine.fixtures.fixture import find_fixtures, load_fixture
from tests.support import ROOT
from workbench.reports.check_report import as_text, sections_of

FIXTURES = find_fixtures([ROOT / "fixtures"])


def test_every_built_in_companion_and_task_has_fixtures():
    runnable = {name for name in built_in_names() if not issubclass(load(name).cls, Transform)}
    assert runnable - {load_fixture(path).run.request.companion for path in FIXTURES} == set()


def test_every_fixture_passes_check():
    failed = [check for check in map(check_fixture, FIXTURES) if not check.passed]
    assert not failed, "\n\n".join(as_text(sections_of([(check, "FAILED")])) for check in failed)


@pytest.mark.parametrize("share", range(8))  # so that workers can take one each
def test_every_fixture_passes_audit(share):
    assert [audit for audit in audit_fixtures(FIXTURES[share::8]) if not audit.passed] == []
