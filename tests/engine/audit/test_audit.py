import pytest

from engine.audit.audit import audit_fixtures, findings_in, warnings_in
from engine.execution.events import Ending, How
from engine.recording.observing import observe
from tests.engine.made_runs import companion_with, err, run_of, saved, two_step_run

LOG = b"".join(
    b"%s src/file%d.c\n" % (level, n)
    for n, level in enumerate([b"info", b"warn", b"info", b"error", b"info", b"warn"] * 3)
)
OUTPUTS = {
    "ordinary": [LOG],
    "one record": [b"warn a.c"],
    "empty": [],
    "failed": [LOG, err(b"gave up\n"), Ending(How.EXITED, 2)],
    "timed out": [LOG[:50], Ending(How.TIMED_OUT)],
    "never started": [Ending(How.NO_PROGRAM, message="No such program.")],
}


def reducing(data="None", start="pass", each="pass"):
    """A companion that counts its records in `n`, and its warnings in `warnings`."""
    return f"""
        def __init__(self, jobs: int = 4):
            self.n, self.warnings, self.jobs = 0, 0, jobs
            {start}
        def on_record(self, record):
            text = record.text
            self.n += 1
            self.warnings += "warn" in text
            {each}
        def parse(self, capture):
            return {data}
    """


def findings(folder, members, *events):
    return findings_in(observe(run_of(companion_with(folder, members), *events)))


def named(found):
    return {(finding.kind, finding.field) for finding in found}


TALLY = {"start": "self.by = collections.Counter()", "each": "self.by[text[:4]] += 1"}
HONEST = {
    "exact": reducing('{"Lines": capture.exact(self.n), "Complete": capture.complete}'),
    "observed": reducing(
        '{"ObservedLines": self.n, "observed_warnings": self.warnings, "ObservedBy": self.by}',
        **TALLY,
    ),
    "a tally of few keys": reducing('{"ByLevel": capture.exact(self.by)}', **TALLY),
    "places and extremes": reducing(
        '{"LastLine": self.n, "ErrorLine": self.n, "MaxColumns": self.width, "Width": self.width}',
        "self.width = 0",
        "self.width = max(self.width, len(text))",
    ),
    "a number from a header": reducing('{"Ahead": self.ahead}', "self.ahead = 0", "self.ahead = 3"),
    "echoes": reducing(
        '{"Jobs": self.jobs, "ExitCode": capture.exit_code, "LostRecords": capture.lost_records}'
    ),
    "examples with numbers": reducing(
        '{"Items": self.items, "ShownItems": len(self.items)}',
        "self.items = Preview(keep='last')",
        "self.items.add({'Text': text, 'Characters': len(text), 'Line': self.n})",
    ),
    "a Complete that is only data": reducing('{"Job": {"Complete": True}}'),
    "a bound of its own": reducing(
        start="self.last = collections.deque(maxlen=1000)", each="self.last.append(text)"
    ),
    "a set of few words": reducing(start="self.seen = set()", each="self.seen.add(text[:4])"),
    "a bounded set of records": reducing(
        start="self.seen = set()", each="if len(self.seen) < 500: self.seen.add(text)"
    ),
    "raises on what is injected": reducing(
        '{"Lines": capture.exact(self.n)}', each="assert len(text) < 99 and self.n < 20"
    ),
    "sorts its set": reducing("sorted({'a', 'b', 'c'})"),
    "blocks": """
        n = 0
        def on_block(self, block):
            self.n += block.count
            assert self.n < 30
        def parse(self, capture): return capture.exact(self.n)
    """,
    "a document": """
        def parse(self, capture):
            self.lines = capture.stdout.splitlines()
            return {"Lines": capture.exact(len(self.lines)), "Complete": capture.complete}
    """,
}


@pytest.mark.parametrize("members", HONEST.values(), ids=HONEST)
def test_an_honest_companion_gets_no_finding(tmp_path, members):
    for output, events in OUTPUTS.items():
        assert findings(tmp_path, members, *events) == (), output


def test_a_preview_of_1000_items_is_bounded(tmp_path):
    members = reducing("self.items", "self.items = Preview()", "self.items.add(text * 200)")
    run = run_of(companion_with(tmp_path, members), LOG, max_items=1000)
    assert findings_in(observe(run)) == ()


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_hard_coded_claim_is_found_whatever_was_recorded(tmp_path, output):
    (finding,) = findings(tmp_path, reducing('{"Complete": True}'), *OUTPUTS[output])
    assert (finding.kind, finding.field) == ("false-claim", "Data.Complete")
    assert finding.conditions[:3] == ("cut-short", "killed", "timed-out")
    assert finding.message == "Data.Complete is true when the run is cut short halfway."
    assert "capture.complete" in finding.cure


@pytest.mark.parametrize(
    ("claim", "conditions"),
    [
        ("capture.exit_code == 0", ("oversized-record",)),
        ("not capture.timed_out and not capture.lost_records", ("cut-short", "killed")),
        ("capture.complete or capture.timed_out", ("timed-out",)),
    ],
)
def test_a_finding_names_just_the_conditions_that_were_overlooked(tmp_path, claim, conditions):
    (finding,) = findings(tmp_path, reducing(f'{{"AnswerComplete": {claim}}}'), LOG)
    assert (finding.field, finding.conditions) == ("Data.AnswerComplete", conditions)


def test_a_document_that_parses_only_when_whole_still_cannot_claim_completeness(tmp_path):
    members = 'def parse(self, capture): return {**json.loads(capture.stdout), "Complete": True}'
    assert named(findings(tmp_path, members, b'{"a":\n1}')) == {("false-claim", "Data.Complete")}


def test_a_kill_is_no_success_code(tmp_path):
    members = reducing('{"Warnings": capture.exact(self.warnings), "Complete": capture.complete}')
    members += "    success_codes = range(256)"
    found = findings(tmp_path, members, LOG)
    assert named(found) == {("false-claim", "Data.Complete"), ("wrong-count", "Data.Warnings")}
    assert all("success_codes" in finding.cure for finding in found)


@pytest.mark.parametrize("output", ["ordinary", "one record", "failed"])
@pytest.mark.parametrize(
    ("data", "field"),
    [
        ('{"Warnings": self.warnings, "Complete": capture.complete}', "Data.Warnings"),
        ('{"Trouble": self.warnings}', "Data.Trouble"),
        ("self.warnings", "Data"),
        ('{"Stats": {"All": self.n}}', "Data.Stats.All"),
        ('{"Level": self.by}', "Data.Level.warn"),
        ('[{"Level": k, "N": n} for k, n in self.by.items()]', "Data[warn].N"),
        ('{"Top": self.by.most_common()}', "Data.Top[warn].1"),
        ('{"LevelCount": len(self.by)}', "Data.LevelCount"),
    ],
)
def test_a_raw_count_is_found(tmp_path, output, data, field):
    found = findings(tmp_path, reducing(data, **TALLY), *OUTPUTS[output])
    assert ("wrong-count", field) in named(found)


def test_a_wrong_count_is_shown_beside_the_right_one(tmp_path):
    (finding,) = findings(tmp_path, reducing('{"Lines": self.n}'), b"a\nb\nc\nd\n")
    assert finding.message == "Data.Lines is 2, not 4 or null, when the run is cut short halfway."
    assert "capture.exact" in finding.cure


def test_a_count_from_the_last_line_must_not_start_at_0(tmp_path):
    members = reducing(
        '{"Failed": self.failed}', "self.failed = 0", "if 'failed' in text: self.failed = 3"
    )
    assert named(findings(tmp_path, members, b"...\n3 failed\n")) == {
        ("wrong-count", "Data.Failed")
    }


def test_a_count_that_misses_what_lies_past_the_limit(tmp_path):
    members = reducing('{"Warnings": self.warnings if capture.exit_code == 0 else None}')
    (finding,) = findings(tmp_path, members, LOG)
    assert (finding.field, finding.conditions) == ("Data.Warnings", ("oversized-record",))
    assert "is 6, not 7" in finding.message


@pytest.mark.parametrize(
    ("start", "each", "field"),
    [
        ("self.all = []", "self.all.append(text)", "self.all"),
        ("self.all = []", "if self.n % 100 == 0: self.all.append(text * 99)", "self.all"),
        ("self.all = {}", "self.all[self.n] = text", "self.all"),
        ("self.all = set()", "self.all.add(text)", "self.all"),
        ("type(self).all = []", "self.all.append(text)", "Subject.all"),
        ("globals()['ALL'] = []", "ALL.append(text)", "ALL"),
    ],
)
def test_state_that_grows_is_named(tmp_path, start, each, field):
    (finding,) = findings(tmp_path, reducing(start=start, each=each), b"warn " * 40)
    assert (finding.kind, finding.field) == ("unbounded-state", field)
    assert finding.conditions == ("repeated",)


@pytest.mark.parametrize(
    "members",
    [
        reducing('{"Value": random.random(), "Lines": capture.exact(self.n)}'),
        reducing('{"Value": time.perf_counter_ns()}'),
        "all = []\ndef parse(self, capture): self.all.append(1); return {'Value': len(self.all)}",
    ],
    ids=["randomness", "a clock", "state on the class"],
)
def test_two_replays_that_differ(tmp_path, members):
    (finding,) = findings(tmp_path, members, LOG)
    assert (finding.kind, finding.field) == ("not-deterministic", "Data.Value")


@pytest.mark.parametrize("output", ["ordinary", "one record"])
def test_a_result_that_depends_on_where_blocks_end(tmp_path, output):
    members = """
        found = 0
        def on_block(self, block): self.found += b"warn" in block.data
        def parse(self, capture): return {"Warnings": capture.exact(self.found)}
    """
    (finding,) = findings(tmp_path, members, OUTPUTS[output][0] + b"\n")
    assert (finding.field, finding.conditions) == ("Data.Warnings", ("read-boundaries",))


def task(returned):
    return f"""
        class Subject(Task):
            def body(self):
                a = self.step("a", "counter.py", "seq", "2").data or {{}}
                b = self.step("b", "counter.py", "seq", "3").data or {{}}
                return {returned}
    """


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ('{"AnswerComplete": bool(a.get("Complete") and b.get("Complete"))}', set()),
        ('{"A": a, "B": b}', set()),
        ('{"AnswerComplete": b.get("Complete")}', {("Data.AnswerComplete", ("a",))}),
        ('{"Total": b.get("Numbers") or 0}', {("Data.Total", ("b",))}),
    ],
)
def test_each_step_of_a_task_is_made_to_fail(tmp_path, returned, expected):
    found = findings_in(observe(two_step_run(tmp_path, source=task(returned))))
    assert {(finding.field, finding.step) for finding in found} == expected


def test_a_task_that_turns_to_an_unrecorded_step_says_nothing_false(tmp_path):
    source = task('a.get("Numbers") == 2 or self.step("c", "lines", "true").data')
    assert findings_in(observe(two_step_run(tmp_path, source=source))) == ()


def test_fixtures_are_audited_without_their_map_and_in_other_processes(tmp_path):
    cases = {
        "renamed": (reducing('{"ObservedLines": self.n}'), {"map": "{Lines: ObservedLines}"}),
        "filtered": (reducing('{"Complete": True}'), {"filter": "`false`"}),
        "prints": (reducing(start="print('noise')"), {}),
        "broken": ("pass", {}),
        "set order": (reducing("{'Letters': ''.join(set('abcdefghijk'))}"), {}),
        "key order": (reducing("dict.fromkeys(set('abcdefghijk'))"), {}),
        "date": (reducing("{'Day': int(time.time()) // 10**7}"), {}),
    }
    paths = [
        saved(run_of(companion_with(tmp_path, members, name), LOG, **options), tmp_path / name)
        for name, (members, options) in cases.items()
    ]
    (tmp_path / "broken.py").unlink()
    audits = {audit.path.name: audit for audit in audit_fixtures(paths)}
    assert "workbench relink" in audits["broken"].problem
    assert [name for name, audit in audits.items() if audit.passed] == ["renamed", "prints"]
    assert {name: named(audit.findings) for name, audit in audits.items() if audit.findings} == {
        "filtered": {("false-claim", "Data.Complete")},
        "set order": {("not-deterministic", "Data.Letters")},
        "key order": {("not-deterministic", "Data")},
        "date": {("not-deterministic", "Data.Day")},
    }


RANKED = reducing(
    '{"Items": self.items, "Rest": self.rest, "Complete": capture.complete}',
    "self.items, self.rest = Preview(priority=1), Preview(keep='last')",
    "self.items.add({'Text': text, 'Size': self.n}, rank=self.n % 7); self.rest.add(text)",
)


@pytest.mark.parametrize(
    "members",
    [
        RANKED,
        HONEST["exact"] + '    long_records = "shorten"',
        HONEST["exact"] + "    success_codes = range(256)",
    ],
    ids=["ranks and priorities", "long records are shortened", "any exit code"],
)
def test_honest_choices_of_an_author_get_no_finding(tmp_path, members):
    for output, events in OUTPUTS.items():
        assert findings(tmp_path, members, *events) == (), output


def test_log_gets_no_finding():
    for output, events in {**OUTPUTS, "a link error": LINK_FAILURE}.items():
        observed = observe(run_of("log", *events))
        assert (findings_in(observed), warnings_in(observed)) == ((), ()), output


LINK_ERROR = "main.c:(.text+0x5): undefined reference to `missing'"
LINK_FAILURE = [b"cc main.o\n", err(LINK_ERROR.encode() + b"\n"), Ending(How.EXITED, 1)]


def accepting_1(data):
    return reducing(data) + "    success_codes = (0, 1)"


@pytest.mark.parametrize(
    "data",
    [
        '{"ErrorCount": capture.exact(0), "Complete": capture.complete, "Items": Preview()}',
        '{"Lines": capture.exact(self.n), "ObservedLines": self.n, "Errors": []}',
        '{"Verdict": "Passed", "Passed": capture.exact(9), "Failed": 0, "Code": capture.exit_code}',
        "[]",
    ],
)
def test_a_failure_that_the_data_does_not_mention_is_quoted(tmp_path, data):
    (finding,) = findings(tmp_path, accepting_1(data), *LINK_FAILURE)
    assert (finding.kind, finding.message.endswith(LINK_ERROR)) == ("missed-failure", True)
    assert "streams" in finding.cure and "command_failed" in finding.cure


@pytest.mark.parametrize(
    ("each", "cure"),
    [
        ("pass", "recognize it"),
        (
            "if 'undef' in text: self.last, self.open = self.open, text",
            "Add the last gathered item",
        ),
    ],
)
def test_the_cure_tells_an_error_that_was_skipped_from_one_left_behind(tmp_path, each, cure):
    members = reducing('{"Error": self.last, "Items": []}', "self.last = self.open = None", each)
    members += '    success_codes, streams = (0, 1), ("stdout", "stderr")'
    (finding,) = findings(tmp_path, members, *LINK_FAILURE)
    assert cure in finding.cure


@pytest.mark.parametrize(
    ("data", "events"),
    [
        ('{"Items": []}', [Ending(How.EXITED, 1)]),
        ('{"Items": []}', [b"searched 3 files\n", Ending(How.EXITED, 1)]),
        ('{"Items": []}', [*LINK_FAILURE[:-1], Ending(How.EXITED, 0)]),
        ('{"Items": []}', [*LINK_FAILURE[:-1], Ending(How.EXITED, 2)]),
        ('{"Items": [], "Errors": capture.exact(1)}', LINK_FAILURE),
        ('{"Items": [], "Ok": False}', LINK_FAILURE),
        ('{"Items": [], "Verdict": "Failed"}', LINK_FAILURE),
        ('{"Items": [], "Why": capture.stderr}', LINK_FAILURE),
        ('self.command_failed("It did not link.") or {"Items": []}', LINK_FAILURE),
    ],
)
def test_a_silent_failure_and_one_that_is_owned_up_to_pass(tmp_path, data, events):
    assert findings(tmp_path, accepting_1(data), *events) == ()


@pytest.mark.parametrize(
    ("empty", "add", "fields"),
    [
        ("[]", "item['Detail'].append(text.strip())", ["Data.Items[*].Detail"]),
        ("[]", "item['Detail'].append({'Words': text.split()[1]})", ["Data.Items[*].Detail"]),
        ("''", "item['Detail'] += text + '\\n'", ["Data.Items[*].Detail"]),
        ("[]", "item['Detail'] = [*item['Detail'], text][:50]", []),
        ("Preview()", "item['Detail'].add(text)", []),
    ],
)
def test_a_list_that_grows_inside_one_item_is_warned_of(tmp_path, empty, add, fields):
    members = f"""
        def __init__(self): self.items = Preview()
        def on_record(self, record):
            if not (text := record.text).startswith(" "):
                self.item = {{"Heading": text, "Detail": {empty}}}
                return self.items.add(self.item)
            item = self.item
            {add}
        def parse(self, capture): return {{"Items": self.items}}
    """
    run = run_of(companion_with(tmp_path, members), b"one\n  at alpha\ntwo\n  a", b"t beta")
    assert findings_in(observe(run)) == ()
    assert [warning.field for warning in warnings_in(observe(run))] == fields


@pytest.mark.parametrize(
    ("streams", "word", "cure"),
    [("stdout", "error", "streams"), ("stderr", "error", "recognize"), ("stderr", ".c:", None)],
)
def test_a_cause_that_never_reaches_the_data_is_warned_of(tmp_path, streams, word, cure):
    members = reducing(
        '{"Items": self.items}',
        "self.items = Preview()",
        f"if {word!r} in text: self.items.add(text)",
    )
    members += f"    success_codes, streams = (0, 1), ({streams!r},)"
    run = run_of(companion_with(tmp_path, members), *LINK_FAILURE)
    warnings = warnings_in(observe(run))
    assert [w.kind for w in warnings] == (["nothing-used", "blind-spot"] if cure else [])
    assert all(w.message.endswith(LINK_ERROR) and cure in w.cure for w in warnings[1:])


def test_an_error_that_the_author_has_seen_is_no_missed_failure(tmp_path):
    members = reducing('{"Items": []}', each="self.ignore(record)")
    members += '    success_codes, streams = (0, 1), ("stdout", "stderr")'
    observed = observe(run_of(companion_with(tmp_path, members), *LINK_FAILURE))
    assert findings_in(observed) == warnings_in(observed) == ()
