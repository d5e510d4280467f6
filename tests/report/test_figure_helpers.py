import numpy as np
import pytest

from affexp.report.figures.canvas import styled
from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.scales import span_at_least
from affexp.report.figures.style import TALLEST, panels


@pytest.mark.parametrize(
    ("values", "include", "limits"),
    [
        ([0.700, 0.701], (), (0.6005, 0.8005)),
        ([0.99, 1.0], (), (0.8, 1.0)),
        ([0.1, 0.9], (), (0.1, 0.9)),
        ([0.9, 0.91], (0.5,), (0.5, 0.91)),
    ],
)
def test_an_axis_covers_a_span_that_matters(values, include, limits):
    _, (axes,) = panels()
    axes.plot(values)
    span_at_least(axes, 0.2, *include, within=(0, 1))
    margin = 0.05 * (limits[1] - limits[0])
    assert axes.get_ylim() == pytest.approx((limits[0] - margin, limits[1] + margin))


def test_only_curves_that_look_like_one_are_named():
    _, (axes,) = panels()
    curve = np.linspace(0, 1, 5)
    for label, shift in (("a", 0), ("b", 0.1), ("c", 0.002), ("_unnamed", 0)):
        axes.plot(curve + shift, label=label)
    axes.axhline(0.5, label="d")
    axes.axhline(0.5, label="e")
    axes.set_xlabel("Layer")
    name_coinciding(axes)
    assert axes.get_xlabel() == "Layer\nCoinciding: a ≈ c\nCoinciding: d ≈ e"


@pytest.mark.parametrize(("width", "count", "columns"), [(3.25, 2, 1), (6.5, 2, 2), (3.25, 10, 2)])
def test_panels_and_their_legend_fit_the_width(width, count, columns):
    with styled(width):
        figure, all_axes = panels(count, min(count, 3))
        for index in range(5):
            all_axes[0].plot([0, 1], label=f"model={'a long name ' * index}")
        add_legend(figure)
        box = figure.legends[0].get_window_extent()
    assert figure.get_figwidth() == width
    assert figure.get_figheight() <= TALLEST
    assert all_axes[0].get_gridspec().ncols == columns
    assert 0 < box.x0 < box.x1 < figure.bbox.x1
