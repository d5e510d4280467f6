"""Tables for every figure of a run, and what a reader would hold against a figure on paper."""

import tarfile
from itertools import combinations
from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from affexp.data.goemotions import SENTIMENT
from tests.released.make_archive import ARCHIVE

LABELS = [*SENTIMENT, "a label that goes on for far too long"]


def unpack_released(folder):
    """The released `run` and `sweep`, under this folder."""
    with tarfile.open(ARCHIVE) as archive:
        wanted = [
            one for one in archive if one.name.removeprefix("./").startswith(("run", "sweep"))
        ]
        archive.extractall(folder, wanted, filter="data")


def table(*numbers, seed=0, **crossed):
    """A row for each combination of the `crossed` values, with random `numbers` from 0 to 1."""
    frame = pd.MultiIndex.from_product(crossed.values(), names=list(crossed)).to_frame(index=False)
    draw = np.random.default_rng(seed)
    return frame.assign(**{name: draw.uniform(size=len(frame)) for name in numbers})


def large_tables():
    """What the released run lacks, and 28 classes where it has a few."""
    layers, ratings, plane = (
        range(30),
        ["v", "how much control the writer felt"],
        ["valence", "arousal"],
    )
    classes = table("x", "y", "pc1", "pc2", "auc", "words_auc", *plane, label=LABELS)
    classes = classes.assign(layer=20, norms="glasgow", cluster=classes.index // 7, items=16021)
    cells = table("cosine", "shift", label=LABELS, second_label=LABELS)
    tests = table("p_corrected", norms=["anew", "glasgow"], effect=plane, layer=layers)
    fits = table("r", "r_low", "r_high", "partial_r", rating=ratings, layer=layers)
    held_out = table("rating", "predicted", axis=["valence", "partial arousal"], label=LABELS)
    components = table("r", "variance", rating=plane, layer=layers, component=[1, 2])
    rivals = {"words": 0.6, "embeddings": 0.6, "length": 0.5}
    return {
        "map": classes.assign(r2=0.5),
        "isomap_line": classes,
        "shape_held_out": held_out.assign(norms="glasgow", layer=20, r=0.5),
        "beyond_words_tests": tests.assign(alpha=0.05),
        "confidence_labels": classes.rename(columns={"label": "answer"}),
        "ratings_layers": fits.assign(blend_r=0.7, words_r=0.5, embeddings_r=0.5, length_r=0.0),
        "ratings_predictions": table("rated", "predicted", rating=ratings, item=range(50)),
        "ratings_plane": table(*plane, "rated_valence", "rated_arousal", item=range(50)),
        "transfer_layers": table("value", rating=["", "v"], layer=layers).assign(
            chosen=lambda rows: rows["layer"] == 20, **rivals
        ),
        "transfer_labels": classes,
        "transfer_cosines": cells,
        "vector_labels": classes,
        "vector_cosines": cells,
        "vector_steering": cells,
        "vector_components": components.assign(norms="glasgow"),
        "vector_accuracy": table("accuracy", layer=layers).assign(chance=0.03, **rivals),
    }


def drawn_texts(figure):
    """Each text that is drawn, with its box in pixels. Ticks outside the limits are not drawn."""
    found = {}

    def note(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)

    with mock.patch.object(Text, "draw", note):
        FigureCanvasAgg(figure).draw()
    return found


def faults(figure):
    """Texts that are under 7 points, leave the figure or overlap, and lines without a legend."""
    texts = {text: box.padded(-0.75) for text, box in drawn_texts(figure).items()}
    found = [f"small: {text}" for text in texts if text.get_fontsize() < 7]
    found += [
        f"clipped: {text}"
        for text, box in texts.items()
        if figure.bbox.count_contains(box.corners()) < 4
    ]
    found += [
        f"overlap: {first}, {second}"
        for first, second in combinations(texts, 2)
        if texts[first].overlaps(texts[second])
    ]
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    named = {" ".join(text.get_text().split()) for legend in legends for text in legend.texts}
    lines = [line for axes in figure.axes for line in axes.lines if line.get_linestyle() != "None"]
    return found + [f"no legend: {line}" for line in lines if line.get_label() not in named]
