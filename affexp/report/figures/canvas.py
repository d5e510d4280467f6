"""The style in force while a figure is drawn, and the bytes of its files, without pyplot."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
from matplotlib import rcParams, rcParamsDefault
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from affexp.report.figures.style import PRINTED, RC, at_width

# It narrates every font that it embeds in a PDF.
logging.getLogger("fontTools").setLevel(logging.ERROR)


@contextmanager
def styled(
    width: float | None = None, fonts: Sequence[str] = (), *, users_style: bool = False
) -> Iterator[None]:
    """The project's look.

    Args:
        width: That of the figures, in inches; by default each has its own.
        fonts: Families for the characters that the style's font lacks.
        users_style: Whether the rcParams that the user has changed stay in force.
    """
    look = RC | (PRINTED if width else {})
    if users_style:
        look = {key: value for key, value in look.items() if rcParams[key] == rcParamsDefault[key]}
    with (
        matplotlib.style.context(look, after_reset=not users_style),
        at_width(width),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", message=r"Glyph \d+")
        rcParams["font.family"] = [*rcParams["font.family"], "DejaVu Sans", *fonts]
        # A label may hold dollar signs or underscores.
        rcParams.update({"text.parse_math": False, "text.usetex": False})
        yield


def png_and_pdf(
    draw: Callable[[], Figure], width: float | None = None, fonts: Sequence[str] = ()
) -> tuple[bytes, bytes]:
    """The files of the figure that `draw` makes, whatever the user's matplotlibrc says."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with styled(width, fonts):
        figure = draw()
        figure.set_dpi(rcParams["savefig.dpi"])
        # savefig would lay the figure out in a dry run of its own for each format.
        FigureCanvasAgg(figure).print_png(png)
        figure.set_layout_engine(None)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()
