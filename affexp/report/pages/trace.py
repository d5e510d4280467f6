"""The page of `python -m affexp.trace`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from affexp.analyses.vectors.saved import EmotionVectors
from affexp.data.chats import Chat
from affexp.errors import AffexpError
from affexp.report.pages.filling import fill

if TYPE_CHECKING:
    from affexp.lm.passages import Passage

# Scores are stored as 16-bit multiples of 1 / STEPS.
STEPS = 100
# About 10 MB of page.
MOST_SCORES = 4_000_000
MOST_CHARACTERS = 400_000


def require_readable(sources: Iterable[str | Chat]) -> None:
    """Refuse more text than a browser can shade."""
    parts = ([one] if isinstance(one, str) else [m.content for m in one] for one in sources)
    if (count := sum(len(text) for texts in parts for text in texts)) > MOST_CHARACTERS:
        raise AffexpError(
            f"The input has {count:,} characters, and a page takes {MOST_CHARACTERS:,}. Split it, "
            "or call affexp.trace_emotions for each text."
        )


def page_layers(vectors: EmotionVectors, tokens: int) -> Sequence[int]:
    """Evenly spaced layers, the main one among them, that keep a page near MOST_SCORES."""
    room = max(1, MOST_SCORES // (tokens * len(vectors.labels)))
    step = -(-len(vectors.layers) // room)
    return vectors.layers[vectors.place(None) % step :: step]


def trace_page(
    vectors: EmotionVectors,
    passages: Mapping[str, "Passage"],
    layers: Sequence[int],
    scores: Sequence[np.ndarray],
) -> str:
    """The HTML. `scores` holds layers x tokens x labels for each of the named passages."""
    steps = np.rint(np.concatenate(scores, axis=1) * STEPS).clip(-32767, 32767)
    source = vectors.source
    untrained = source is not None and source.settings["model"].get("weights") == "random"
    return fill(
        "trace.html",
        model=vectors.model + " with random weights" * untrained,
        vectors=vectors,
        passages=passages,
        layers=layers,
        start=min(layers, key=lambda layer: abs(layer - vectors.layer)),
        scores=steps.astype("<i2").tobytes(),
        steps=STEPS,
    )
