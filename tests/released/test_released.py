"""What users made with each release still works. The folders beside this file are never updated."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import envelope, workbench

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def test_its_fixtures_pass_check(release):
    report = envelope("check", release / "fixtures", "--json")
    assert report["data"]["passed"] == len(list(release.glob("fixtures/*"))) > 0, report


def test_its_program_runs(release):
    ran = subprocess.run([sys.executable, "-P", release / "program.py"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_its_transform_runs(release):
    keys = f"{release}/companions/several.py:Keys"
    assert b'"Data":["a","b"]' in workbench("transform", keys, input=b'{"b":1,"a":2}').stdout
