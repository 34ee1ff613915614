import pytest

from engine import Record


@pytest.mark.parametrize("number", [2**64 - 1, 2**64, -(2**63) - 1, 10**40 + 1])
def test_json_keeps_an_integer_of_any_size(number):
    assert repr(Record("stdout", f'{{"id": {number}}}').json) == repr({"id": number})
    assert repr(Record("stdout", str(number)).json) == repr(number)
