import os

import pytest

from engine import run
from engine.execution import report_files
from tests.support import envelope, workbench, write_companion

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
READER = """
    class Reader(Companion):
        report_files = ("out/**/*.xml", "./out/a.xml")
        def parse(self, capture):
            return {"Files": capture.reports, "Complete": capture.complete}
"""


@pytest.fixture
def reader(tmp_path, monkeypatch):
    (tmp_path / "out/deep").mkdir(parents=True)
    for name in ("a", "stale"):
        (tmp_path / f"out/{name}.xml").write_text("old")
        os.utime(tmp_path / f"out/{name}.xml", (0, 0))
    monkeypatch.chdir(tmp_path)
    return write_companion(tmp_path / "reader.py", READER)


def test_only_the_files_that_the_run_wrote_are_given(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "out")
    script = r"printf old > out/a.xml; printf '\357\273\277b' > out/deep/b.xml; mkfifo out/c.xml"
    files = run(reader, "sh", "-c", script, cwd=tmp_path).data["Files"]
    assert files == {"out/a.xml": "old", "out/deep/b.xml": "b"}
    assert run(reader, "true", cwd=tmp_path).data["Files"] == {}


def test_past_the_limit_the_run_is_not_complete(reader, monkeypatch):
    monkeypatch.setattr(report_files, "REPORTS_LIMIT", 4)
    result = run(reader, "sh", "-c", "printf abc | tee out/a.xml out/b.xml")
    assert result.data == {"Files": {"out/a.xml": "abc"}, "Complete": False}
    assert result.error["Code"] == "CaptureLimit"


def test_they_are_redacted_and_recorded_so_a_fixture_needs_no_file(reader, tmp_path):
    (tmp_path / "source").write_text(f"<a>\n{TOKEN}\n</a>")
    live = envelope("run", reader, "--keep", "--", "cp", "source", "out/a.xml")["Data"]
    assert live["Files"] == {"out/a.xml": "<a>\n[REDACTED]\n</a>"}
    workbench("record", reader, "--out", "direct", "--", "cp", "source", "out/a.xml")
    workbench("record", "--from", "last", "--out", "kept")
    os.remove("out/a.xml")
    assert [envelope("replay", each)["Data"] for each in ("last", "direct", "kept")] == [live] * 3
    assert not any(TOKEN in path.read_text() for path in tmp_path.glob("[dk]*/*.jsonl"))


def test_the_report_pipe_serves_a_tool_that_renames_its_file_into_place(tmp_path):
    source = """
        from engine import REPORT_PIPE

        class Piped(Companion):
            started_through = REPORT_PIPE
            def parse(self, capture): return capture.stdout
    """
    script = 'echo report > "$0.tmp"; mv "$0.tmp" "$0"'
    piped = write_companion(tmp_path / "piped.py", source)
    assert run(piped, "sh", "-c", script, "$WORKBENCH_REPORT").data == "report\n"
