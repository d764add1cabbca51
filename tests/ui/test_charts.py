import pytest

from callgate.core.formats import percent
from callgate.ui.charts import Bucket, stacked


@pytest.mark.parametrize("highest", [0, 0.3, 1, 3, 7, 99, 100, 101, 12_345_678])
def test_the_tallest_bar_fits_under_the_top_label(highest):
    chart = stacked([Bucket(0, {"calls": highest}, "")], 60, str)
    top = float(chart.levels[-1][1])
    assert highest <= top <= max(2, 1.5 * highest)
    assert sum(piece.height for piece in chart.bars[0].segments) == pytest.approx(100 * highest / top)


def test_one_block_among_a_million_still_shows():
    [bar] = stacked([Bucket(0, {"answered": 1e6, "errors": 0, "blocked": 1}, "")], 60, str).bars
    assert [(piece.series, piece.height >= 1) for piece in bar.segments] == [("answered", True), ("blocked", True)]


def test_a_share_is_never_rounded_to_all_or_to_none():
    assert [percent(share) for share in (1, 0.99999, 0.00001, 0)] == ["100%", "99.9%", "<0.1%", "0%"]
