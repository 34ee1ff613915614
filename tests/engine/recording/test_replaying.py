import os

import pytest

from engine.execution.events import Ending, How
from engine.project import grant
from engine.recording import frames, kept_run
from engine.recording.kept_run import find_run
from engine.recording.replaying import replayable
from engine.recording.store import Folder, current_store
from engine.result.errors import InvalidRequest
from tests.kept_runs import PIN, keep, numbered
from tests.runs import err, out
from tests.support import envelope, write_companion

MARKS_ITS_LOADING = """
    open("loaded", "w").close()

    class Own(Companion):
        changes_form = True
        def __init__(self, word: str = ""): self.word = word
        def on_record(self, record): self.for_people(record.text.upper())
        def parse(self, capture): return {"Word": self.word}
"""


def replayed(run, companion=None):
    return replayable(run, companion).run.replay()


def forge_request(run, **request):
    with Folder(os.path.join(run.place.path, run.name.text)) as folder:
        asked = frames.json_line({"companion": "lines", "options": {}} | request)
        writer = kept_run.SegmentWriter(folder, (frames.REQUEST, 0, asked)).erased()
        for kind, fields in {
            frames.BEGIN: {"step": 7, "args": None},
            frames.END: {"how": "exited", "exit_code": 0, "signal": "x"},
        }.items():
            writer.write((kind, 0, frames.json_line(fields)))


@pytest.fixture
def own(project):
    """A run of the project's own companion."""
    path = write_companion(project / "companions/own.py", MARKS_ITS_LOADING)
    run = keep(out(b"error: a\n"), companion=path, params={"word": "kept"})
    os.remove("loaded")
    return run


def test_a_replay_gives_the_answer_again():
    run = keep(numbered(30), err(b"bad\xff"), ending=Ending(How.EXITED, 3, 17), max_items=4)
    assert PIN.fit(replayed(run), run.id).text.decode() + "\n" == run.answer()


def test_a_task_has_a_recording_for_each_step(tmp_path):
    source = """
        class Twice(Task):
            def body(self):
                return [self.step(n, "lines", "make", n).data["Lines"] for n in ("a", "b")]
    """
    run = keep(out(b"x\ny"), companion=write_companion(tmp_path / "t.py", source), args=())
    assert [each.step for each in replayable(run).run.recordings] == [("a",), ("b",)]
    assert replayed(run).data == [2, 2]
    assert [item["Text"] for item in replayed(run, "log").data["Items"]] == ["x", "y", "x", "y"]


def test_long_and_short_steps_replay_in_any_order(tmp_path):
    source = """
        class Counts(Task):
            def body(self):
                return [self.step(n, "lines", "seq", n).data["Lines"] for n in ("2", "30000", "3")]
    """
    task = write_companion(tmp_path / "counts.py", source)
    assert envelope("run", task, "--keep")["Data"] == [2, 30000, 3]
    task.write_text(task.read_text().replace('"2", "30000", "3"', '"3", "30000", "2"'))
    assert replayed(find_run(current_store(), "last")).data == [3, 30000, 2]


def test_without_trust_log_serves_and_a_line_says_why(own):
    found = replayable(own)
    assert "companions/own.py was not loaded" in found.distrust and found.unsavable
    assert found.run.replay().data["Items"] == [{"Line": 1, "Text": "ERROR: A"}]
    assert not os.path.exists("loaded")


def test_with_trust_or_by_the_users_own_choice_it_is_loaded(own, project):
    assert replayed(own, "companions/own.py").data == {"Word": "kept"}
    grant(str(project))
    assert replayed(own).data == {"Word": "kept"}


@pytest.mark.parametrize("named", ["own", "companions/own.py", "../elsewhere.py:Own"])
def test_no_spelling_in_a_forged_run_loads_code(sandbox, own, project, named):
    write_companion(project.parent / "elsewhere.py", MARKS_ITS_LOADING)
    forge_request(own, companion=named)
    assert replayed(own).command == "log" and not os.path.exists("loaded")


def test_a_run_kept_elsewhere_cannot_load_an_untrusted_project(project, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "home"))
    inside = keep(companion=write_companion(project / "own.py", MARKS_ITS_LOADING))
    outside = keep(companion=write_companion(tmp_path / "own.py", MARKS_ITS_LOADING))
    assert replayable(inside).distrust and not replayable(outside).distrust


def test_a_forged_run_cannot_name_a_file_to_read_or_an_environment():
    run = keep()
    forge_request(run, options={"input": "/etc/passwd", "env": {"A": "b"}, "stdin": "x"})
    options = replayable(run).run.request.options
    assert (options.input, options.env, options.stdin) == (None, {}, None)


@pytest.mark.parametrize(
    "request_",
    [{"companion": 3}, {"options": []}, {"options": {"map": 1}}, {"options": {"max_items": "x"}}],
)
def test_a_damaged_request_is_refused(request_):
    run = keep()
    forge_request(run, **request_)
    with pytest.raises(InvalidRequest, match=f"Run {run.id} cannot be replayed"):
        replayable(run)


@pytest.mark.parametrize("companion", [None, "log"])
def test_a_run_that_lacks_its_middle_gives_no_exact_count(monkeypatch, companion):
    monkeypatch.setattr(kept_run, "RUN_LIMIT", 16_000)
    run = keep(*(numbered(10, start) for start in range(1, 5000, 10)))
    result = replayed(run, companion)
    assert (result.error["Code"], result.data["Lines"]) == ("Cancelled", None)
    assert "only its start" in replayable(run).shortfall
