import pytest

from engine import Companion, Preview, run


def filled(count, **options):
    preview = Preview(**options)
    for item in range(count):
        preview.add(item)
    return preview


def test_it_keeps_one_end_and_counts_everything():
    first, last = filled(5, limit=2), filled(5, limit=2, keep="last")
    assert (list(first), first.total, len(first)) == ([0, 1], 5, 2)
    assert (list(last), last.total) == ([3, 4], 5)
    assert len(filled(25)) == 20


def test_full_says_when_an_item_need_not_be_built():
    assert [filled(count, limit=2).full for count in (1, 2)] == [False, True]
    assert not filled(5, limit=2, keep="last").full
    preview = filled(2, limit=2)
    preview.skip(10)
    assert (list(preview), preview.total) == ([0, 1], 12)


def test_the_lower_of_its_limit_and_the_runs_applies():
    class Limits(Companion):
        def parse(self, capture):
            return [filled(50), filled(50, limit=3), filled(50, limit=40)]

    assert [len(each) for each in run(Limits, "true", max_items=30).data] == [30, 3, 30]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Preview(keep="middle"), '"first" or "last"'),
        (lambda: Preview(-1), "negative"),
        (lambda: Preview().skip(-1), "cannot skip"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()
