"""Every module's figures, rendered once for the same content.

Nothing here imports matplotlib until a figure has to be drawn.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affexp.cache import Arrays, Cache, content_key
from affexp.cache.packing import pack_json, unpack_json
from affexp.report.figures.colours import with_valence
from affexp.report.figures.fonts import fonts_for, other_scripts
from affexp.report.figures.spec import FigureSpec
from affexp.results import Findings, Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOLDER = Path(__file__).parent
# These modules' figures come first, and any other's follow.
_LEADING = ("geometry", "shape", "isomap", "uncertainty")
# The tables of the figures that colour classes by their valence.
_COLOURED = {"map", "umap_map", "isomap_line"}
# A run from before there were verdicts chose other layers for these figures.
_FORMER_MAP = (
    "Where alignment is tested, this is the best-aligned layer, turned onto the human ratings "
    "shown with it; otherwise it is the middle layer. Colour is human valence, where known."
)
_FORMER_CAPTIONS = {
    "map": f"The classes by classical MDS. {_FORMER_MAP}",
    "umap_map": f"The classes by UMAP. {_FORMER_MAP}",
    "shape_held_out": "Each emotion's rating as predicted from the others, in the best layer.",
}


@dataclass(frozen=True)
class Picture:
    """A rendered figure. `undrawn` holds its tables' characters for which there is no font."""

    name: str
    caption: str
    png: bytes
    pdf: bytes
    undrawn: frozenset[str] = frozenset()


def draw_figures(findings: Findings, width: float | None = None) -> dict[str, "Figure"]:
    """The figures whose tables these findings hold, in the user's matplotlib style."""
    from affexp.report.figures.canvas import styled

    tables, figures = _tables(findings), {}
    for spec in figure_specs().values():
        if tables.keys() >= set(spec.tables):
            needed = [tables[name] for name in spec.tables]
            with styled(width, fonts_for(other_scripts(needed))[0], users_style=True):
                figures[spec.name] = spec.draw(*needed)
                # Ticks are made when they are first drawn, in the style that is then in force.
                figures[spec.name].draw_without_rendering()
    return figures


def figure_cache(runs: Iterable[Outcome]) -> Cache:
    """The user's cache, or a temporary one if any of these runs had `cache=false`."""
    return Cache() if all(run.settings.get("cache", True) for run in runs) else Cache.temporary()


def render_figures(findings: Findings, store: Cache, width: float | None = None) -> list[Picture]:
    """The figures whose tables these findings hold, as PNG and PDF."""
    tables = _tables(findings)
    catalogue = store.get_or_compute("figures", _code_key(), _catalogue)
    former = _FORMER_CAPTIONS if "predictions" in tables and "verdicts" not in tables else {}
    pictures = []
    for name, caption, needed in unpack_json(catalogue["specs"]):
        if tables.keys() >= set(needed):
            draw, drawn = partial(_draw, name), [tables[table] for table in needed]
            pictures.append(render(name, former.get(name, caption), draw, drawn, store, width))
    return pictures


def render(
    name: str,
    caption: str,
    draw: Callable[..., "Figure"],
    tables: Sequence[pd.DataFrame],
    store: Cache,
    width: float | None = None,
) -> Picture:
    """One figure, cached. `draw` must be code of this package that depends on `tables` alone.

    With a `width` in inches, the figure is laid out for paper.
    """
    fonts, undrawn = fonts_for(other_scripts(tables))

    def compute() -> Arrays:
        from affexp.report.figures.canvas import png_and_pdf

        png, pdf = png_and_pdf(partial(draw, *tables), width, fonts)
        return {"png": np.frombuffer(png, np.uint8), "pdf": np.frombuffer(pdf, np.uint8)}

    key = content_key(_code_key(), name, width, fonts, [_table_key(table) for table in tables])
    saved = store.get_or_compute("figures", key, compute)
    return Picture(name, caption, saved["png"].tobytes(), saved["pdf"].tobytes(), undrawn)


def picture_files(pictures: Iterable[Picture]) -> dict[str, bytes]:
    return {
        f"figures/{picture.name}.{suffix}": content
        for picture in pictures
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf))
    }


def _tables(findings: Findings) -> dict[str, pd.DataFrame]:
    tables = findings.tables | ({"layers": findings.layers} if findings.series else {})
    for name in _COLOURED & tables.keys():
        tables[name] = with_valence(tables[name], tables.get("norms"))
    return tables


def _table_key(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table).to_numpy()
    return content_key([(str(name), str(dtype)) for name, dtype in table.dtypes.items()], rows)


@cache
def _code_key() -> str:
    """A hash of all the drawing code, since its modules share their style and helpers."""
    sources = [path.read_bytes() for path in sorted(_FOLDER.glob("*.py"))]
    return content_key(sources, version("matplotlib"))


@cache
def figure_specs() -> dict[str, FigureSpec]:
    names = [found.name for found in pkgutil.iter_modules([str(_FOLDER)])]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in (*_LEADING, *names)]
    return {spec.name: spec for module in modules for spec in getattr(module, "FIGURES", ())}


def _draw(name: str, *tables: pd.DataFrame) -> "Figure":
    return figure_specs()[name].draw(*tables)


def _catalogue() -> Arrays:
    specs = [(spec.name, spec.caption, spec.tables) for spec in figure_specs().values()]
    return {"specs": pack_json(specs)}
