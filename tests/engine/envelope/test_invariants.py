"""What holds for any result, format and legal budget."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Result, render
from engine.envelope.formats import Pin
from engine.result import codes
from tests.engine.envelope import strategies as any_
from tests.engine.envelope.envelopes import LARGEST, parse, preview, read, reasons

some = settings(max_examples=settings().max_examples * 2 // 5)


def compact(document):
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def essentials(document):
    """What no budget may take."""
    if "ok" in document:
        counters = document.get("task", {})
        state = document["ok"], document.get("error", {}).get("code"), document.get("exit_code")
    else:
        execution = document.get("Execution", document)
        counters = execution if "Execution" in document else document["Data"].get("Status")
        code = document["Error"] and document["Error"]["Code"]
        state = document["Outcome"], code, *map(execution.get, ("ExitCode", "AnalysisComplete"))
    if not isinstance(counters, dict) or not {"OmittedIssues", "omitted_issues"} & counters.keys():
        return state
    uncounted = ("OmittedIssues", "omitted_issues", "Issues", "issues", "ElapsedMs")
    return state, {name: count for name, count in counters.items() if name not in uncounted}


def is_part_of(less, more):
    if isinstance(less, dict) and isinstance(more, dict):
        return list(less) == list(more) and all(is_part_of(less[key], more[key]) for key in less)
    if isinstance(less, list) and isinstance(more, list) and len(less) != len(more):
        return less in (more[: len(less)], more[len(more) - len(less) :])
    if isinstance(less, list) and isinstance(more, list):
        return all(map(is_part_of, less, more))
    return less == more


@given(any_.results, any_.formats, any_.texts, st.data())
def test_an_envelope_fits_is_valid_and_is_the_same_each_time(result, format, namespace, data):
    budget = data.draw(any_.budgets(format))
    read(result, format, budget, namespace=namespace)
    assert len({render(result, format, budget, namespace=namespace) for _ in range(2)}) == 1


@some
@given(any_.results, any_.formats)
def test_the_essentials_survive_the_smallest_budget(result, format):
    least, most = (parse(render(result, format, budget)) for budget in (1024, LARGEST[format]))
    assert essentials(least) == essentials(most)
    ours = {reason for reason in result.reasons if reason in codes.ENGINE_REASONS}
    if format == "pump" and "TaskItemLimit" in ours:
        ours = ours - {"TaskItemLimit"} | {"TaskProjectionLimit"}
    assert ours <= set(reasons(least))
    assert least == most or "OutputBudget" in reasons(least)


@some
@given(any_.results, any_.formats)
def test_each_listed_budget_changes_the_bytes_and_never_shows_less(result, format):
    ladder = Pin.of(format).ladder(result)
    budgets = ladder.budgets()
    assert budgets[0] == 1024
    assert budgets == sorted(set(budgets))
    assert ladder.fit(budgets[-1]).text == ladder.fit(LARGEST[format]).text
    for index in range(1, len(budgets), 1 + len(budgets) // 20):
        before, at = ladder.fit(budgets[index] - 1), ladder.fit(budgets[index])
        assert before.text == ladder.fit(budgets[index - 1]).text != at.text
        assert len(at.text) == budgets[index]  # so it was sent as soon as it could be
        assert before.contents.data is None or is_part_of(before.contents.data, at.contents.data)


@some
@given(st.lists(any_.plain_values, max_size=25), st.sampled_from(["first", "last"]), st.data())
def test_one_more_item_would_not_fit(items, keep, data):
    items *= 3
    budget = data.draw(st.integers(1024, 2000))
    result = Result(data={"Items": preview(items, keep=keep)})
    document = read(result, budget=budget)
    kept = len(document["Data"]["Items"])

    def showing(count):
        shown = items[:count] if keep == "first" else items[len(items) - count :]
        omitted = [{"Path": "Data.Items", "Kept": count, "Total": len(items)}]
        cut = {"Applied": True, "Reasons": ["OutputBudget"], "Omitted": omitted}
        truncation = cut if count < len(items) else {"Applied": False, "Reasons": []}
        return {**document, "Data": {"Items": shown}, "Truncation": truncation}

    assert document == showing(kept)
    assert all(len(compact(showing(more))) > budget for more in range(kept + 1, len(items) + 1))


@some
@given(any_.local_results, st.data())
def test_nothing_is_lost_without_a_reason(result, data):
    result.reasons = ()
    document = parse(render(result, "quiet", data.draw(any_.budgets("quiet"))))
    if document["Truncation"]["Applied"]:
        return

    def as_written(value):
        """Only the spelling of a value may change, and escape sequences go."""
        if isinstance(value, dict):
            return [as_written(each) for each in value.values()]
        if isinstance(value, list):
            return [as_written(each) for each in value]
        text = value if isinstance(value, str) else json.dumps(value)
        return None if set(text) & set("\x1b\x9b\x9d") else text

    def agree(given, shown):
        if isinstance(given, list):
            return len(given) == len(shown) and all(map(agree, given, shown))
        return given is None or given == shown

    given_parts = [result.data, result.execution, result.error]
    shown_parts = [document[name] for name in ("Data", "Execution", "Error")]
    assert agree(as_written(given_parts), as_written(shown_parts))


@some
@given(any_.plain_values, any_.words, any_.formats, st.integers(1024, 1500))
def test_plain_data_comes_back_whole_or_is_dropped_with_a_reason(value, summary, format, budget):
    data = {"Answer": value, "Items": []}
    document = read(Result(summary, data=data), format, budget)
    shown = document.get("Data", document.get("data"))
    if reasons(document):
        assert reasons(document) == ["OutputBudget"]
        assert shown == ({"Items": []} if format == "pump" else None)
    else:
        assert shown == data
