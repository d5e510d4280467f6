"""From a figure to the bytes of its files, without pyplot."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from affexp.report.figures.style import RC

# It narrates every font that it embeds in a PDF.
logging.getLogger("fontTools").setLevel(logging.ERROR)


@contextmanager
def styled() -> Iterator[None]:
    """The project's look, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r"Glyph \d+")
        yield


def png_and_pdf(draw: Callable[[], Figure]) -> tuple[bytes, bytes]:
    png, pdf = io.BytesIO(), io.BytesIO()
    with styled():
        figure = draw()
        figure.set_dpi(RC["savefig.dpi"])
        # savefig would lay the figure out in a dry run of its own for each format.
        FigureCanvasAgg(figure).print_png(png)
        figure.set_layout_engine(None)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()
