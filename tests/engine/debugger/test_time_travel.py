import threading
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Companion, Diagnostics, Preview, Task, render
from engine.debugger import record_store
from engine.debugger.search import Query, search
from engine.debugger.timeline import TimeTravel
from engine.execution.events import Chunk, Ending, How
from engine.execution.request import Options, Request
from engine.recording.recording import RecordedRun, Recording


class Sum(Companion):
    def __init__(self):
        self.total = 0
        self.odd = False
        self.large = Preview(2)

    def on_record(self, record):
        if record.text == "?":
            return self.unrecognized(record)
        number = int(record.text[:9])
        self.total += number
        self.odd = number % 2 == 1
        if number > 100:
            self.large.add(number)
        return None

    def parse(self, capture):
        return {"Total": capture.exact(self.total), "ObservedTotal": self.total}


class SumOfBlocks(Companion):
    def __init__(self):
        self.total = 0

    def on_block(self, block):
        self.total += sum(map(int, block.data.split()))


class Uncopyable(Sum):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


@pytest.fixture
def travel():
    opened = []

    def travel(companion, *chunks, **options):
        events = [each if isinstance(each, Chunk) else Chunk("stdout", each) for each in chunks]
        recording = Recording([*events, Ending(How.EXITED, 0)])
        opened.append(
            TimeTravel(RecordedRun(Request(companion, (), Options(**options)), [recording]))
        )
        opened[-1].replay()
        return opened[-1].timelines[0]

    yield travel
    for each in opened:
        each.__exit__()


def numbers(count):
    return b"".join(b"%d\n" % n for n in range(count))


def state(timeline, index):
    return {each.name: (each.old, each.value) for each in timeline.moment(index).attributes}


@pytest.mark.parametrize("companion", [Sum, SumOfBlocks, Uncopyable])
def test_the_state_after_any_record_in_any_order(travel, companion):
    timeline = travel(companion, numbers(20_000))
    for index in (19_999, 1, 7_001, 7_000, 7_002, 256, 15_432):
        total = index * (index + 1) // 2
        assert state(timeline, index)["total"] == (str(total - index), str(total))
    assert state(timeline, -1)["total"] == (None, "0")


def test_a_seek_replays_from_a_checkpoint_not_from_the_start(travel, monkeypatch):
    monkeypatch.setattr(record_store, "_LONGEST_REPLAY", 0)
    monkeypatch.setattr(record_store, "_COST_RATIO", 0)
    calls = []

    class Counted(Companion):
        def __init__(self):
            self.by_length = defaultdict(lambda: 0)

        def on_record(self, record):
            calls.append(record.text)
            self.by_length[len(record.text)] += 1

    timeline = travel(Counted, numbers(20_000))
    calls.clear()
    (attribute,) = timeline.moment(15_000).attributes
    assert [tuple(part[:3]) for part in attribute.parts] == [("[5]", "5001", "5000")]
    assert calls[-1] == "15000"
    assert len(calls) < 400


@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 200), max_size=30)), max_size=8))
def test_rows_are_both_streams_in_arrival_order(reads):
    chunks = [
        Chunk("stderr" if is_stderr else "stdout", b"".join(b"%d\n" % n for n in values))
        for is_stderr, values in reads
    ]
    expected = [(c.stream, text) for c in chunks for text in c.data.decode().split()]
    run = RecordedRun(Request(Sum), [Recording([*chunks, Ending(How.EXITED, 0)])])
    with TimeTravel(run) as travel:
        assert render(travel.replay()) == render(run.replay())
        rows = travel.timelines[0].rows(0, 1000)
    assert [(row.record.stream, row.record.text) for row in rows] == expected
    assert [row.given for row in rows] == [stream == "stdout" for stream, _ in expected]


def test_rows_mark_what_each_record_did(travel):
    timeline = travel(Sum, b"2\n0\n?\n" + b"0" * 2000 + b"\nx\n4\n", record_limit=1024)
    marks = [(r.changed, r.unrecognized, r.record.clipped, r.raised) for r in timeline.rows(0, 6)]
    assert marks == [
        (True, False, False, False),
        (False, False, False, False),
        (False, True, False, False),
        (False, False, True, False),
        (False, False, False, True),
        (False, False, False, False),
    ]


@pytest.mark.parametrize("companion", [Sum, SumOfBlocks])
def test_an_exception_is_pinned_to_its_record_with_the_state_just_before(travel, companion):
    timeline = travel(
        companion, Chunk("stderr", b"noise\n"), b"1\n" * 9_000 + b"x\n" + b"1\n" * 900
    )
    assert timeline.fault_at == 9_001
    for index in (9_001, 9_500):
        assert timeline.moment(index).before_fault
        assert state(timeline, index)["total"] == (None, "9000")
    assert timeline.result_at(9_000).data in (None, {"Total": None, "ObservedTotal": 9000})
    assert timeline.result_at(9_001).error["Type"] == "ValueError"


def test_cutting_the_run_off_tells_parse_the_truth_and_disturbs_nothing(travel):
    timeline = travel(Sum, numbers(1000))
    result = timeline.result_at(3)
    assert (result.error["Code"], result.data) == ("Cancelled", {"Total": None, "ObservedTotal": 6})
    assert (result.execution["Records"], result.execution["StdoutBytes"]) == (4, 8)
    assert timeline.result.data["Total"] == 499_500
    assert state(timeline, 4)["total"] == ("6", "10")


def test_a_document_cut_off_is_the_text_so_far(travel):
    class Whole(Companion):
        def parse(self, capture):
            return capture.stdout

    assert travel(Whole, b"a\nb\nc\n").result_at(1).data == "a\nb\n"


def test_search_goes_both_ways_and_round_the_end(travel):
    timeline = travel(Sum, numbers(3000), Chunk("stderr", b"Warning\n"), b"?\n2\n")
    assert search(timeline, Query("text", "299"), 0) == 299
    assert search(timeline, Query("text", "299"), 299) == 1299
    assert search(timeline, Query("text", "299"), 299, backwards=True) == 2999
    assert search(timeline, Query("text", "1234"), 1234) == 1234
    assert search(timeline, Query("text", "warning"), 0) == 3000
    assert search(timeline, Query("text", "WARNING"), 0) is None
    assert search(timeline, Query("stderr"), 3001) == 3000
    assert search(timeline, Query("change", "large"), 0) == 101
    assert search(timeline, Query("change", "total"), 2999) == 3002
    assert search(timeline, Query("change"), 3002, backwards=True) == 2999
    assert search(timeline, Query("text", "299"), 0, abandoned=lambda: True) is None


def test_a_change_that_is_undone_at_once_is_found(travel):
    timeline = travel(Sum, b"0\n" * 5000 + b"1\n" + b"0\n" * 5000)
    assert search(timeline, Query("change", "odd"), 0) == 5000


def test_growth_is_flagged_only_when_it_follows_the_input(travel):
    class Hoarder(Companion):
        def __init__(self):
            self.seen = []

        def on_record(self, record):
            self.seen.append(record.text)

    class Examples(Companion):
        def __init__(self):
            self.examples = Preview()

        def on_record(self, record):
            self.examples.add(record.text)

    growth = travel(Hoarder, numbers(5000)).meter.growth(5)
    assert growth.unbounded
    assert list(growth.sizes) == sorted(set(growth.sizes))
    assert not travel(Examples, numbers(900), max_items=1000).meter.growth(5).unbounded


def test_a_shape_s_own_tables_are_not_taken_for_growth(travel):
    class Distinct(Diagnostics):
        merge_duplicates = True

        def on_record(self, record):
            self.report(record.text, code=record.text)

    assert not travel(Distinct, numbers(900)).meter.growth(5).unbounded


def test_a_task_has_a_timeline_for_each_step_and_can_be_browsed_without_its_code():
    class Both(Task):
        def body(self):
            return [self.step(name, Sum).data["Total"] for name in ("a", "b")]

    recordings = [
        Recording([Chunk("stdout", data), Ending(How.EXITED, 0)], step=(name,))
        for name, data in (("a", b"1\n2\n"), ("b", b"5\n"))
    ]
    with TimeTravel(RecordedRun(Request(Both), recordings)) as travel:
        assert travel.replay().data == [3, 5]
        assert [(each.step, len(each)) for each in travel.timelines] == [(("a",), 2), (("b",), 1)]
    with TimeTravel(RecordedRun(Request("gone.py"), recordings)) as travel:
        travel.browse()
        assert [(each.step, each.record(0).text) for each in travel.timelines] == [
            (("a",), "1"),
            (("b",), "5"),
        ]


def test_a_step_that_was_refused_has_its_result():
    class Wrong(Task):
        def body(self):
            self.step("a", Sum)

    refused = Recording([Ending(How.REFUSED, message="No command.")], step=("a",))
    with TimeTravel(RecordedRun(Request(Wrong), [refused])) as travel:
        travel.replay()
        assert travel.timelines[0].result.error == {
            "Code": "InvalidRequest",
            "Message": "No command.",
        }
