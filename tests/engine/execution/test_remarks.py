"""What a companion says beside its data reaches its run, from wherever it is said."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import Companion, Preview, run
from tests.runs import EXITED, Texts, having, out, reduce, rendered
from tests.support import python


def in_thread(function, *args):
    with ThreadPoolExecutor() as threads:
        threads.submit(function, *args).result()


def test_remarks_from_a_thread_are_counted():
    def parse(self, capture):
        in_thread(self.note, "Sampled")
        in_thread(self.unrecognized, "odd")
        return {"Complete": capture.complete}

    result = reduce(having(parse=parse))
    assert (result.error["Code"], result.data) == ("ParserFailed", {"Complete": False})
    assert "Sampled" in result.reasons


def test_remarks_in_summarize_are_counted():
    assert reduce(having(summarize=lambda self, _: self.note("Late"))).reasons == ("Late",)
    assert reduce(having(summarize=lambda self, _: self.unrecognized("x"))).outcome == "Failed"


def test_a_companion_that_another_uses_speaks_for_it_from_a_thread_too():
    class Outer(Companion):
        def __init__(self):
            self.inner = Texts()

        def parse(self, capture):
            in_thread(self.inner.note, "Inner")
            return list(vars(self))

    result = reduce(Outer)
    assert (result.reasons, result.data) == (("Inner",), ["inner"])


@pytest.mark.parametrize(("exit_code", "status"), [(0, 125), (1, 1)])
def test_a_command_that_failed_is_not_blamed_on_the_parser(exit_code, status):
    def on_record(self, record):
        self.command_failed("It did not compile.")

    companion = having(on_record=on_record, success_codes=(0, 1))
    result = reduce(companion, out(b"x\n"), ending=EXITED._replace(exit_code=exit_code))
    assert (result.error["Code"], result.data["Count"]) == ("NativeFailed", None)
    assert result.error["Message"].startswith("It did not compile.")
    assert result.provenance.exit_status == status


@pytest.mark.parametrize("lazy", [(n for n in ()), map(str, ()), iter([]), zip((), strict=True)])
def test_data_that_nobody_has_read_fails_and_names_its_field(lazy):
    result = reduce(having(parse=lambda *_: {"Files": [{"Lines": lazy}]}))
    assert (result.error["Code"], result.data) == ("ParserFailed", None)
    assert "Data.Files[0].Lines is a " in result.error["Message"]
    assert "Data.X" in reduce(Texts).map(lambda _: {"X": lazy}).error["Message"]


def test_a_hook_may_run_a_command_live_but_not_in_a_replay(tmp_path):
    mark = tmp_path / "ran"
    companion = having(parse=lambda *_: run("lines", "touch", mark).outcome)
    assert "A replay starts nothing" in reduce(companion).error["Message"]
    assert not mark.exists()
    assert run(companion, "true").data == "Success" and mark.exists()


def test_saved_output_is_read_by_a_companion_of_stderr_alone(tmp_path):
    (tmp_path / "log").write_text("a\nb\n")
    assert run(having(streams=("stderr",)), input=tmp_path / "log", exit_code=0).data["Count"] == 2


def test_the_callers_max_items_wins_over_the_companions():
    companion = having(default_max_items=30)
    assert len(run(companion, "seq", "99").data["Items"]) == 30
    assert len(run(companion, "seq", "99", max_items=20).data["Items"]) == 20
    assert "default_max_items" in run(having(default_max_items=0), "true").refusal


@pytest.mark.parametrize("program", [["echo", "a b"], "echo 'a b'"])
def test_a_program_replaces_the_first_word(program):
    companion = having(command=("no-such-program", "check"))
    assert run(companion, ".", program=program).data["Items"] == ["a b check ."]


def test_a_long_record_keeps_both_ends_if_the_companion_asks():
    command = python("print('start', 'x ' * 100_000, 'end'); print('next')")
    result = run(having(long_records="shorten", record_limit=1024), *command)
    long, following = result.data["Items"]
    assert long.startswith("start x") and long.endswith("x  end") and len(long.encode()) <= 1024
    assert (following, result.data["Count"], result.reasons) == ("next", 2, ("FieldLimit",))


def test_skip_starts_each_list_later_and_keeps_the_total():
    def parse(self, capture):
        outer, inner = Preview(), Preview()
        inner.add("kept")
        for _ in range(3):
            outer.add(inner)
        return {"Items": self.texts, "Nested": outer}

    envelope = rendered(run(having(parse=parse), "seq", "9", max_items=3, skip=2))
    assert envelope["Data"] == {"Items": ["3", "4", "5"], "Nested": [["kept"]]}
    assert envelope["Truncation"]["Omitted"][0]["Total"] == 9
