"""TAP as producers other than Node write it. Node's is in test_javascript_runners.py."""

import textwrap

import pytest

from tests.engine.companions.javascript import failure_of, read


@pytest.fixture
def tap(tmp_path):
    return lambda text: read("tap", textwrap.dedent(text), tmp_path)


def counts(result):
    return [result.data[name] for name in ("Passed", "Failed", "Skipped")]


def test_version_12_has_its_plan_first_and_its_diagnostics_in_comments(tap):
    result = tap("""
        1..5
        ok 1 - opens
        not ok 2 - totals \\# of items
        #   Failed test 'totals'
        #   at t/cart.t line 12.
        #          got: '3'
        ok
        ok 4 # skip no network
        not ok 5 - refunds # TODO not written
    """)
    [item] = result.data["Items"]
    assert counts(result) == [2, 1, 2]
    assert (item["Test"], item["Location"]) == ("totals # of items", "t/cart.t:12")
    assert "got: '3'" in item["Detail"]


def test_only_tests_without_subtests_count_and_yaml_holds_no_test_points(tap):
    result = tap("""
        TAP version 14
        # Subtest: cart
            ok 1 - opens
            not ok 2 - totals
              ---
              message: "the sums differ"
              got: |
                ok 7 - only data
              at:
                file: cart.js
                line: 9
              ...
            1..2
        not ok 1 - cart
        1..1
    """)
    [item] = result.data["Items"]
    assert counts(result) == [1, 1, 0]
    assert (item["Test"], item["Location"]) == ("cart > totals", "cart.js:9")
    assert (item["Message"], item["Detail"]) == ("the sums differ", "got: ok 7 - only data")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1..3\nok 1\nok 2\n", "2 tests ran of the 3 planned"),
        ("ok 1\nok 2 - forged\nok 2\n1..2\n", "3 tests ran of the 2 planned"),
        ("TAP version 13\nok 1\n", "without totals"),
        ("1..1\nok 1\nTAP version 13\n", "without totals"),
        ("1..2\nok 1\nBail out! no database\n", "no database"),
        ("hello\n", "No TAP"),
    ],
)
def test_a_stream_that_is_not_whole_has_no_counts(tap, text, cause):
    assert cause in failure_of(tap(text))


def test_an_empty_plan_is_no_tests(tap):
    assert tap("1..0 # SKIP no network\n").data["Verdict"] == "NoTests"
