import pytest

from benchmarks import geometry


def test_both_sides_agree_and_a_wrong_side_is_caught(monkeypatch):
    rows = geometry.compare(layers=2, classes=12, permutations=99)
    assert max(row["largest gap in a statistic"] for row in rows[:-1]) < 1e-8
    right = geometry.alignments
    monkeypatch.setattr(geometry, "alignments", lambda d, y, t: right(d, y[::-1], t))
    with pytest.raises(AssertionError):
        geometry.compare(layers=2, classes=12, permutations=99)
