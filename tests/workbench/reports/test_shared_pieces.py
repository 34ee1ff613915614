from hypothesis import given
from hypothesis import strategies as st

from workbench.reports.html import SharedPieces


@given(st.lists(st.lists(st.integers(0, 5))))
def test_the_runs_spell_each_sequence(sequences):
    shared = SharedPieces()
    for sequence, runs in [(each, shared.add(each)) for each in sequences]:
        pairs = zip(runs[::2], runs[1::2], strict=True)
        assert [piece for at, n in pairs for piece in shared.pieces[at : at + n]] == sequence


def test_a_part_of_an_earlier_sequence_costs_one_run_however_its_pieces_repeat():
    sequence = [number.bit_count() % 2 for number in range(500)]
    shared = SharedPieces()
    assert {len(shared.add(sequence[start:])) for start in range(0, 500, 7)} == {2}
    assert shared.pieces == sequence
