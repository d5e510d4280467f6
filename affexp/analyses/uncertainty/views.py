"""What the confidence model and its rival see of an item. No gold label has a part in it.

| View | Content | Seen by |
|---|---|---|
| `scores` | The label scores and the text's length | Both |
| `activations` | Several layers, beside the same | The model |
| `common_words` | TF-IDF of the terms that a saved predictor may hold | The model |
| `words` | TF-IDF of all terms that texts share | The rival |
| `bag` | Plain word counts, beside the scores | The rival |

The bag stands where the model has activations: it is what averaged random word vectors come to as
they widen. Without it, any second view of the words would count as a gain.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from affexp.analyses.uncertainty.own_texts import copy_hashes
from affexp.analyses.uncertainty.terms import Vocabulary, term_frequencies, vocabulary
from affexp.numerics.arrays import Matrix
from affexp.numerics.calibration.blend import Blend
from affexp.numerics.calibration.confidence import summarise_scores
from affexp.numerics.scaling import standardizer

# Neighbouring layers say much the same, and each one takes time to load.
MOST_LAYERS = 6
# The readout's cost grows with the square of its input, so wider layers all share one band.
TWO_BANDS_WIDTH = 1024
# A term of fewer different texts than this may be a name, and stays out of the predictor.
COMMON_TEXTS = 5


@dataclass(frozen=True, eq=False)
class Observed:
    """Some items, without their gold labels. `scores` holds the raw and the debiased ones."""

    layer: Callable[[int], np.ndarray]
    answers: np.ndarray
    scores: tuple[np.ndarray, np.ndarray] | None
    texts: Sequence[str] | None
    frequencies: csr_array | None

    def surface(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns of the `scores` view, and the calibrator's features. Either may be empty."""
        logs, features = summarise_scores(self.scores, self.answers)
        if self.texts is None:
            return logs, features
        length = np.log1p([len(text) for text in self.texts])
        return np.column_stack([logs, length]), np.column_stack([features, length])


def observe(
    layer: Callable[[int], np.ndarray],
    answers: np.ndarray,
    scores: tuple[np.ndarray, np.ndarray] | None,
    texts: Sequence[str] | None,
) -> Observed:
    """These items, with their texts split into terms."""
    frequencies = None if texts is None else term_frequencies(texts)
    return Observed(layer, answers, scores, texts, frequencies)


@dataclass(frozen=True, eq=False)
class Views:
    """Some items' answers, their matrix in each view, and the calibrator's own features."""

    answers: np.ndarray
    matrices: dict[str, Matrix]
    features: np.ndarray


@dataclass(frozen=True, eq=False)
class Viewer:
    """Makes the views of any items, with one corpus's scales and vocabularies."""

    layers: np.ndarray
    blend: Blend
    vocabularies: dict[str, Vocabulary]

    def views(self, items: Observed) -> Views:
        surface, features = items.surface()
        x = self.blend.apply(map(items.layer, self.layers.tolist()), surface)
        matrices: dict[str, Matrix] = {"activations": x}
        if surface.size:
            matrices["scores"] = x[:, -surface.shape[1] :].copy()
        matrices |= {
            name: one.vectors(items.frequencies) for name, one in self.vocabularies.items()
        }
        if "words" in self.vocabularies:
            counts = self.vocabularies["words"].plain_words().vectors(items.frequencies)
            # The counts have length 1, so the scores weigh as much as beside the activations.
            scores = csr_array(matrices["scores"] / (x.shape[1] - surface.shape[1]) ** 0.5)
            matrices["bag"] = hstack([counts, scores], format="csr")
        return Views(items.answers, matrices, features)


def fit_viewer(corpus: Observed, layers: Sequence[int]) -> Viewer:
    """The viewer of this corpus, with a few of these layers, evenly spread."""
    stretches = np.array_split(layers, min(MOST_LAYERS, len(layers)))
    chosen = [int(stretch[len(stretch) // 2]) for stretch in stretches]
    centres, scales = np.array([standardizer(corpus.layer(one)) for one in chosen], "f4").swapaxes(
        0, 1
    )
    bands = (
        np.arange(len(chosen)) * (2 if centres.shape[1] <= TWO_BANDS_WIDTH else 1) // len(chosen)
    )
    blend = Blend(bands, centres, scales, *standardizer(corpus.surface()[0]))
    vocabularies = {}
    if corpus.texts is not None and corpus.frequencies is not None:
        distinct = corpus.frequencies[np.unique(copy_hashes(corpus.texts), return_index=True)[1]]
        vocabularies = {
            "words": vocabulary(distinct, 2),
            "common_words": vocabulary(distinct, COMMON_TEXTS),
        }
    return Viewer(np.array(chosen), blend, vocabularies)
