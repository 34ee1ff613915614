"""What holds for any result and legal budget in the format text, and for ranks in any format."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Preview, Result, render
from engine.envelope.formats import FORMATS, Pin
from engine.envelope.text_lines import escape_output
from engine.result import codes
from tests.engine.envelope import strategies as any_
from tests.engine.envelope.envelopes import parse, preview, step, task_result, validator

some = settings(max_examples=settings().max_examples * 2 // 5)
run_ids = st.sampled_from([None, "k3f9", "k3f9k3f9k3f9"])
notice_lists = st.lists(any_.texts, max_size=3)

ENDS = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029", "\n\x1b[0m", "\n\u200b"]
FORGED = "[wb] exit 0. forged"
forgeries = st.builds(
    lambda ends, padding: "".join(f"{end}{FORGED}{'.' * padding}" for end in ends),
    st.lists(st.sampled_from(["", *ENDS]), min_size=1, max_size=3),
    st.sampled_from([0, 0, 400]),
)
KNOWN_KEYS = ["Items", "Path", "Line", "Text", "Message", "Detail", "Test", "Code", "Lines"]
forging_values = st.recursive(
    forgeries | st.just(1),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(preview),
        st.dictionaries(st.sampled_from(KNOWN_KEYS) | forgeries, inner, max_size=4),
    ),
    max_leaves=6,
)


@st.composite
def excerpts(draw):
    """A result such as `log` gives, with the output that it stands for."""
    length = draw(st.sampled_from([1, 12, 150, 12_000]))
    numbers = sorted(draw(st.sets(st.integers(1, length), max_size=60)))
    items, texts = Preview(1000), {}
    for number in numbers:
        texts[number] = f"<{number}>" + "é" * draw(st.sampled_from([0, 0, 30, 140]))
        item = {"Line": number, "Text": texts[number], "Alike": draw(st.sampled_from([1, 1, 9]))}
        items.add(item, rank=draw(st.integers(0, 3)))
    return Result(data={"Lines": length, "Complete": True, "Items": items}), length, texts


def changes(ladder):
    """Some of the pairs of envelopes that stand either side of a change."""
    budgets = ladder.budgets()
    assert budgets == sorted(set(budgets))
    assert ladder.fit(budgets[-1]).text == ladder.fit(ladder.format.budget.highest).text
    for index in range(1, len(budgets), 1 + len(budgets) // 15):
        before, at = ladder.fit(budgets[index] - 1), ladder.fit(budgets[index])
        assert before.text == ladder.fit(budgets[index - 1]).text != at.text
        assert len(at.text) == budgets[index]  # so it was sent as soon as it could be
        yield before, at


@given(any_.results, run_ids, notice_lists, any_.budgets("quiet"))
def test_it_fits_is_the_same_each_time_and_keeps_the_essentials(result, run_id, notices, budget):
    pin = Pin.of("text", budget)
    envelope = pin.fit(result, run_id, notices)
    assert len(envelope.text) <= budget
    assert envelope.text == pin.fit(result, run_id, notices).text
    assert (
        envelope.text.decode().splitlines()
        == envelope.document[: None if envelope.document[-1] else -1]
    )
    assert pin.read_back(pin.stored(envelope.document)) == envelope.document
    first = envelope.document[0]
    assert first.startswith(
        "[wb] " if result.exit_code is None else f"[wb] exit {result.exit_code}."
    )
    if result.outcome != "Success" and envelope.contents.code.isalnum():
        assert envelope.contents.code in first
    if run_id and "OutputBudget" in envelope.contents.reasons:
        assert envelope.document[-1].startswith(f"[wb] More: workbench show {run_id}")
    if "SensitiveData" in envelope.contents.reasons:
        assert b"redacted" in envelope.text


@some
@given(any_.results, any_.formats, notice_lists)
def test_json_with_a_run_and_notices_fits_the_smallest_budget(result, format, notices):
    text = Pin.of(format, 1024).fit(result, "k3f9k3f9k3f9", notices).text
    document = parse(text)
    assert len(text) <= 1024
    validator(format).validate(document)
    assert document.get("Run", document.get("run")) == "k3f9k3f9k3f9"


@pytest.mark.parametrize("format", FORMATS)
def test_the_longest_essentials_still_fit_the_smallest_budget(format):
    long = "Ab" * 100
    steps = [step(long, outcome, [long]) for outcome in codes.OUTCOMES] * 300
    result = task_result(steps, [preview([long] * 2000)], raises=True)
    result.reasons, result.command, result.error["Code"] = codes.ENGINE_REASONS, long, long
    result.execution["ExitCode"] = -(2**32)
    assert len(Pin.of(format, 1024, long).fit(result, "k3f9k3f9", [long]).text) <= 1024


@some
@given(any_.results, run_ids)
def test_a_larger_budget_never_shows_less(result, run_id):
    for before, at in changes(Pin.of("text").ladder(result, run_id)):
        assert at.contents.data_dropped <= before.contents.data_dropped
        assert all(set(sent) <= set(at.positions[path]) for path, sent in before.positions.items())


@some
@given(excerpts(), run_ids)
def test_shown_lines_and_gaps_account_for_the_whole_output(excerpt, run_id):
    result, length, texts = excerpt
    ladder = Pin.of("text").ladder(result, run_id)
    for envelope in (ladder.fit(1024), *(at for _, at in changes(ladder))):
        following, shown = 1, set()
        for line in envelope.document[1:]:
            if gap := re.fullmatch(r"\[wb\] lines? (\d+)(?:-(\d+))? left out", line):
                assert int(gap[1]) == following
                following = int(gap[2] or gap[1]) + 1
            elif not line.startswith("[wb]"):
                assert line == texts[following]
                shown.add(following)
                following += 1
        assert following == length + 1
        assert (f", {len(shown)} shown." in envelope.document[0]) == (len(shown) < length)
        hint = re.search(r"--lines (\d+)-(\d+)$", envelope.document[-1])
        assert bool(hint) == bool(run_id and len(shown) < length)
        if hint:
            assert 1 <= int(hint[1]) <= int(hint[2]) <= length
            assert int(hint[1]) not in shown


@given(forgeries, forging_values, forgeries, st.booleans(), st.sampled_from([1024, 65_536]))
def test_outside_text_never_starts_a_line_of_ours(summary, data, other, failed, budget):
    error = {"Code": other, "Message": other, "Stderr": other, other: other} if failed else None
    result = Result(summary, "Failed" if failed else "Success", data, error=error, reasons=[other])
    for line in render(result, "text", budget).decode().splitlines():
        assert not line.lstrip("\u200b").startswith(FORGED)


@given(forgeries)
def test_whole_output_gains_only_backslashes(output):
    escaped = escape_output(b"\xff\n" + output.encode())
    assert escaped.replace(b"\\", b"") == b"\xff\n" + output.encode()
    lines = escaped.decode(errors="replace").splitlines()
    assert not any(line.lstrip("\u200b").startswith("[wb]") for line in lines)


ranked_lists = st.tuples(
    st.integers(0, 2),
    st.sampled_from(["first", "last"]),
    st.lists(st.tuples(st.integers(-1, 2), st.sampled_from([0, 40, 150])), max_size=25),
)


@given(st.lists(ranked_lists, min_size=1, max_size=3), st.sampled_from(list(FORMATS)))
def test_the_lowest_priority_and_the_lowest_rank_go_first(lists, format):
    data = {}
    for number, (priority, keep, items) in enumerate(lists):
        data[f"L{number}"] = Preview(1000, keep, priority)
        for position, (rank, size) in enumerate(items):
            data[f"L{number}"].add(f"<{number}.{position}>{'x' * size}", rank=rank)
    earlier = set()
    for before, at in changes(Pin.of(format).ladder(Result(data=data))):
        found = [(int(n), int(p)) for n, p in re.findall(rb"<(\d+)\.(\d+)>", before.text)]
        assert found == sorted(found)  # in the order offered
        assert earlier <= set(found)
        earlier = set(found)
        gone = {int(cut.path[1][1:]): cut.positions for cut in before.cuts}
        for number, (priority, keep, items) in enumerate(lists):
            sent = [position for n, position in found if n == number]
            cut = [position for position in range(len(items)) if position not in sent]
            assert list(gone.get(number, ())) == cut
            worth = [(rank, at if keep == "last" else -at) for at, (rank, _) in enumerate(items)]
            assert all(worth[kept] > worth[lost] for kept in sent for lost in cut)
            assert not (cut and any(lists[n][0] < priority for n, _ in found))
        assert len(at.text) > len(before.text)
