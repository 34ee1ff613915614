"""Hostile values, results and tasks, sized so that every rung of the ladder is taken."""

from hypothesis import strategies as st

from engine import Result
from engine.result import codes
from tests.engine.envelope.envelopes import FORMATS, LARGEST, preview, step, task_result

# Each costs a different number of bytes in an envelope, or is changed by sanitizing.
AWKWARD = ["a", '"', "\x01", "日", "😀", "\udce9", "\ud800", "Ab", "İ", "\x1b[0m", " token=abc "]
OUR_NAMES = [
    *("Items", "Complete", "Value", "Status", "Issues", "Code", "Message", "Stderr", "Hint"),
    *("DetailsOmitted", "Steps", "password"),
]

repeats = st.sampled_from([1, 9, 70, 200, 700, 3000])
long_texts = st.builds(lambda piece, n: piece * n, st.sampled_from(AWKWARD), repeats)
texts = st.text(max_size=12) | long_texts
keys = st.sampled_from(OUR_NAMES) | texts | st.integers() | st.none() | st.floats()
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.sampled_from([2**64, -(2**63) - 1, 10**3000]),
    st.floats(),
    st.binary(max_size=5),
    st.frozensets(st.integers(), max_size=3),
    texts,
)


def previews_of(items):
    return st.builds(
        lambda some, times, limit, keep: preview(some * times, limit, keep),
        st.lists(items, max_size=4),
        st.sampled_from([1, 5, 12]),
        st.sampled_from([0, 3, 1000]),
        st.sampled_from(["first", "last"]),
    )


def nested(value, depth):
    return value if depth == 0 else nested([value], depth - 1)


values = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        st.dictionaries(keys, inner, max_size=5),
        previews_of(inner),
        st.builds(nested, inner, st.sampled_from([11, 17])),
        st.builds(dict.fromkeys, st.just(range(130)), st.booleans()),
    ),
    max_leaves=8,
)
reason_lists = st.lists(st.sampled_from(codes.ENGINE_REASONS) | texts, max_size=20)
fields = st.dictionaries(keys, values, max_size=4)
executions = st.builds(
    lambda own, exit_code: {**own, "ExitCode": exit_code},
    fields,
    st.sampled_from([None, 0, 1, -(2**32)]),
)
errors = st.builds(lambda own, code: {**own, "Code": code}, fields, texts)
outcomes = st.sampled_from(codes.OUTCOMES)

local_results = st.builds(
    Result, texts, outcomes, values, texts, executions, st.none() | errors, reason_lists
)
steps = st.builds(step, texts, outcomes, reason_lists, texts)
tasks = st.builds(
    task_result,
    st.lists(steps, max_size=6),
    st.lists(values, max_size=3) | st.dictionaries(keys, values, max_size=3),
    st.booleans(),
    st.booleans(),
)
results = local_results | tasks
formats = st.sampled_from(FORMATS)


def budgets(format):
    return st.just(1024) | st.integers(1024, 3000) | st.integers(1024, LARGEST[format])


# Values that sanitizing leaves exactly as they are, so that any loss is the budget's.
words = st.builds(lambda piece, n: piece * n, st.sampled_from('a"日😀'), st.integers(0, 120))
plain_values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=4,
)
