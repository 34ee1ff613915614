import orjson
from hypothesis import example, given
from hypothesis import strategies as st

from engine.result.compact_json import compact_json

SCALARS = st.none() | st.booleans() | st.text() | st.integers(-(2**63), 2**64 - 1)
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(VALUES)
@example([0.0001, 0.00001, 1e-7, 1e-10, 1e15, "".join(map(chr, range(256))), "\u2028😀"])
def test_it_is_what_orjson_writes(value):
    ours, theirs = compact_json(value), orjson.dumps(value)
    # Releases of orjson differ among themselves on the plus sign of an exponent.
    assert ours.replace(b"e+", b"e") == theirs.replace(b"e+", b"e")
