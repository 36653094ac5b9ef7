from hypothesis import given
from hypothesis import strategies as st

from skimfold.core.edits import Hunk, hunks, moved_line

LINES = st.lists(st.sampled_from("aaabbcdefgh"), max_size=60)


@given(LINES, LINES)
def test_the_hunks_turn_the_old_lines_into_the_new(old, new):
    found, rebuilt = hunks(old, new), list(old)
    for old_start, old_stop, start, stop in reversed(found):
        rebuilt[old_start:old_stop] = new[start:stop]
    assert rebuilt == new
    for line, text in enumerate(old, 1):
        moved = moved_line(line, found)
        assert moved is None or new[moved - 1] == text


def test_scattered_changes_in_repetitive_lines_stay_apart():
    old = ["a", "b", "c"] * 5000
    new = [*old[:10], "new", *old[10:9000], *old[9001:14000], "other", *old[14001:]]
    assert hunks(old, new) == [Hunk(10, 10, 10, 11), Hunk(9000, 9001, 9001, 9001), Hunk(14000, 14001, 14000, 14001)]


def test_a_long_insertion_does_not_hide_the_lines_after_it():
    old = [str(number) for number in range(100)]
    assert hunks(old, ["x"] * 500 + old[:-1]) == [Hunk(0, 0, 0, 500), Hunk(99, 100, 599, 599)]
